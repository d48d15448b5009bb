//! Reusing the result of a costly expression or call whose inputs have not changed.
//!
//! Each instance of a block evaluates its expressions anew. Without this, a part that is the same
//! for all of them, such as `sort(local.names)`, would be worked out and held once for each.
//!
//! An evaluation learns of the world in two ways. It resolves references, and the values of all of
//! those are the inputs that a result is kept under. Or it has an effect: it calls a provider or an
//! impure function, renders a template, or asks for the environment, as every read of a file must.
//! Each effect is counted, and a result is kept only if the count did not move.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use trueform_value::{Diagnostic, Span, Step, Value};

use super::{Evaluator, traverse};
use crate::functions::{Failure, Function};
use crate::memo::{Memo, Recall};
use crate::{Expr, Traversal};

/// A step that takes less work than this, counted in parts of values, is simply taken again.
const COSTLY: u64 = 256;

/// What the evaluations of one run share.
#[derive(Clone, Default)]
pub(crate) struct Reuse {
    /// The expressions that have proved costly. Each gets its references when it is next evaluated.
    costly: HashMap<SameExpr, Option<Arc<[Traversal]>>>,
    expressions: Memo<SameExpr, (Value, Vec<Diagnostic>)>,
    /// Calls are shared among different expressions too.
    calls: Memo<&'static str, Result<Value, Failure>>,
}

impl Evaluator<'_> {
    /// Like `compute`, but a costly expression is not worked out for each of many instances, or
    /// turns of a loop, in which its references have the same values.
    pub(super) fn recall_or_compute(&mut self, expr: &Expr) -> Value {
        let reuse = &self.scope.environment().reuse;
        let recall = match self.inputs_if_costly(expr) {
            Some(inputs) => reuse.borrow_mut().expressions.recall(SameExpr(expr.clone()), &inputs),
            None => Recall::New,
        };
        if let Recall::Known((value, errors)) = recall {
            self.errors.extend(errors);
            return value;
        }

        let work = self.work;
        let effects = self.effects.get();
        let known_errors = self.errors.len();
        let value = self.compute(expr);
        let is_repeatable = self.effects.get() == effects && self.fatal.is_empty();
        // A template is parsed anew for each call, so its expressions are never met again.
        if !is_repeatable || self.rendering.is_some() {
            return value;
        }
        if let Recall::Repeated(step) = recall {
            let result = (value.clone(), self.errors[known_errors..].to_vec());
            reuse.borrow_mut().expressions.keep(step, result, value.weight());
        } else if self.work - work >= COSTLY {
            reuse.borrow_mut().costly.entry(SameExpr(expr.clone())).or_default();
        }
        value
    }

    /// Keeps the results of the enclosing calls and expressions from being reused.
    pub(crate) fn count_effect(&self) {
        self.effects.set(self.effects.get() + 1);
    }

    /// All that the value of `expr` depends on: for each reference, the value that it reaches and
    /// the number of its steps that are left over.
    fn inputs_if_costly(&self, expr: &Expr) -> Option<Vec<Value>> {
        let references = self.scope.environment().reuse.borrow_mut().references_if_costly(expr)?;
        let mut inputs = Vec::with_capacity(2 * references.len());
        for reference in references.iter() {
            let (whole, steps) = self.resolve(reference).ok()?;
            match traverse(&whole, steps, &reference.span) {
                Ok(part) => inputs.extend([part, Value::number(0)]),
                // The error, which `try` may catch, depends on the whole.
                Err(_) => inputs.extend([whole, Value::number(steps.len())]),
            }
        }
        Some(inputs)
    }

    /// Like `function.call`, but a costly call is not made over and over with the same arguments.
    pub(super) fn recall_or_call(
        &mut self,
        function: &Function,
        arguments: &[Value],
        span: &Span,
    ) -> Result<Value, Failure> {
        if function.is_selective() {
            return function.call(arguments, self, span);
        }
        let reuse = &self.scope.environment().reuse;
        let weight: u64 = arguments.iter().map(Value::weight).sum();
        self.work += weight;
        let recall = match weight {
            COSTLY.. => reuse.borrow_mut().calls.recall(function.name(), arguments),
            _ => Recall::New,
        };
        if let Recall::Known(result) = recall {
            return result;
        }
        let effects = self.effects.get();
        let result = function.call(arguments, self, span);
        let result_weight = result.as_ref().map_or(0, Value::weight);
        self.work += result_weight;
        if let Recall::Repeated(step) = recall
            && self.effects.get() == effects
        {
            reuse.borrow_mut().calls.keep(step, result.clone(), result_weight);
        }
        result
    }
}

impl Reuse {
    fn references_if_costly(&mut self, expr: &Expr) -> Option<Arc<[Traversal]>> {
        if self.costly.is_empty() {
            return None;
        }
        let references = self.costly.get_mut(&SameExpr(expr.clone()))?;
        Some(references.get_or_insert_with(|| distinct_references(expr)).clone())
    }
}

fn distinct_references(expr: &Expr) -> Arc<[Traversal]> {
    let mut all = expr.references();
    all.sort_by(|a, b| a.root.cmp(&b.root).then_with(|| Step::order_all(&a.steps, &b.steps)));
    all.dedup_by(|a, b| a.root == b.root && a.steps == b.steps);
    all.into()
}

/// The values may be secret.
impl fmt::Debug for Reuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reuse").finish_non_exhaustive()
    }
}

/// An expression that equals only its own clones.
#[derive(Clone)]
struct SameExpr(Expr);

impl PartialEq for SameExpr {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0.kind(), other.0.kind())
    }
}

impl Eq for SameExpr {}

impl Hash for SameExpr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0.kind(), state);
    }
}
