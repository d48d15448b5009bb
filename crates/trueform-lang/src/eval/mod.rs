//! Evaluation.
//!
//! An expression that fails records its error and still gives a value: an unknown of the type it
//! would have had. So one run finds every error, and a conditional can take a type from the branch
//! that it does not choose.

mod access;
mod call;
mod conditional;
mod construct;
pub(crate) mod equality;
mod later_reads;
mod operators;
mod reuse;
mod used_values;

use std::cell::Cell;

pub use access::traverse;
use construct::RepeatedKey;
pub use later_reads::note_later_reads;
pub(crate) use reuse::Reuse;
use trueform_value::{
    Code, Diagnostic, Diagnostics, Fields, PathError, Span, Step, Type, Value, convert,
};
pub use used_values::used_values;

use crate::limits::{self, Exceeded};
use crate::syntax::ast::Kind;
use crate::unknown::dynamic;
use crate::{Expr, Scope, Text, Traversal, error};

/// The value of `expr`, which may hold unknowns and marks.
pub fn evaluate(expr: &Expr, scope: &dyn Scope) -> Result<Value, Diagnostics> {
    let mut evaluator = Evaluator::new(scope);
    let value = evaluator.eval(expr);
    let mut errors = evaluator.fatal;
    if !evaluator.stopped {
        errors.extend(evaluator.errors);
    }
    if errors.is_empty() {
        if !value.is_wholly_known() {
            note_later_reads(expr, scope);
        }
        Ok(value)
    } else {
        Err(errors.into_iter().take(limits::ERRORS).collect())
    }
}

/// The kind of template function that is rendering the expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rendering {
    File,
    String,
}

/// The value of an expression, with errors that count only if the value turns out to be needed.
struct Attempt {
    value: Value,
    errors: Vec<Diagnostic>,
}

pub(crate) struct Evaluator<'a> {
    pub(crate) scope: &'a dyn Scope,
    /// The variables of the enclosing loops, innermost last.
    locals: Vec<(Text, Value)>,
    rendering: Option<Rendering>,
    /// The variables of the template that is being rendered.
    variables: Fields<Value>,
    errors: Vec<Diagnostic>,
    /// Whether this is inside `try` or `can`, whose errors need no values.
    is_catching: bool,
    /// Errors that nothing catches.
    fatal: Vec<Diagnostic>,
    /// Whether a limit has ended the evaluation.
    stopped: bool,
    iterations: u64,
    /// Roughly the parts of expressions and of values that have been read so far.
    work: u64,
    /// The calls so far whose results may not follow from their arguments alone.
    effects: Cell<u64>,
}

impl<'a> Evaluator<'a> {
    fn new(scope: &'a dyn Scope) -> Self {
        Self {
            scope,
            locals: Vec::new(),
            rendering: None,
            variables: Fields::default(),
            errors: Vec::new(),
            is_catching: false,
            fatal: Vec::new(),
            stopped: false,
            iterations: 0,
            work: 0,
            effects: Cell::new(0),
        }
    }

    fn eval(&mut self, expr: &Expr) -> Value {
        let before = self.errors.len();
        let value = self.eval_within_limits(expr);
        if self.errors.len() > before {
            self.explain_errors(expr, before);
        }
        value
    }

    fn eval_within_limits(&mut self, expr: &Expr) -> Value {
        if self.stopped {
            return dynamic();
        }
        self.work += 1;
        let value = match expr.kind() {
            Kind::Literal(value) => return value.clone(),
            Kind::Reference(reference) => return self.reference(reference),
            _ => limits::with_stack(|| self.recall_or_compute(expr)),
        };
        match limits::check_built(&value) {
            Ok(()) => value,
            Err(limit) => self.stop(limit, expr.span()),
        }
    }

    fn compute(&mut self, expr: &Expr) -> Value {
        let span = expr.span();
        match expr.kind() {
            Kind::Literal(value) => value.clone(),
            Kind::Reference(reference) => self.reference(reference),
            Kind::Parenthesized(inner) | Kind::Interpolation(inner) => self.eval(inner),
            Kind::Access(base, accessors) => {
                let base = self.eval(base);
                self.access(base, accessors)
            }
            Kind::Negate(operand) => self.negate(operand),
            Kind::Not(operand) => self.not(operand),
            Kind::Binary(first, rest) => self.binary(first, rest, span),
            Kind::Conditional { condition, then, otherwise } => {
                self.conditional(condition, then, otherwise)
            }
            Kind::Tuple(items) => self.tuple(items),
            Kind::Object(entries) => self.object(entries, RepeatedKey::Replaces),
            Kind::JsonObject(entries) => self.object(entries, RepeatedKey::IsAnError),
            Kind::BareKey(key) if key.steps.is_empty() => Value::string(key.root.clone()),
            Kind::BareKey(_) => {
                let detail = "Put a reference in parentheses, or a key with dots in quotes.";
                self.fail("Ambiguous object key", detail, span)
            }
            Kind::For(expression) => self.for_expression(expression),
            Kind::Call(call) => self.call(call, span),
            Kind::Template(parts) => self.template(parts, span),
            Kind::JsonString(string) => {
                // Where only a constant may stand, a JSON string is plain text.
                let is_constant = self.scope.environment().phase.is_none();
                let template = if is_constant { None } else { string.template(span) };
                match template {
                    None => {
                        let text = Value::string(string.text.as_str());
                        self.work += text.weight();
                        text
                    }
                    Some(Ok(template)) => self.eval(template),
                    Some(Err(errors)) => {
                        self.errors.extend(errors.iter().cloned());
                        dynamic()
                    }
                }
            }
        }
    }

    fn reference(&mut self, reference: &Traversal) -> Value {
        match self.resolve(reference) {
            Ok((whole, steps)) => self.or_unknown(traverse(&whole, steps, &reference.span)),
            Err(errors) => {
                for error in errors {
                    if self.fatal.len() < limits::ERRORS && !self.fatal.contains(&error) {
                        self.fatal.push(error);
                    }
                }
                dynamic()
            }
        }
    }

    /// The value that `reference` starts from, and the steps that lead into it.
    fn resolve<'r>(&self, reference: &'r Traversal) -> Result<(Value, &'r [Step]), Diagnostics> {
        let local = self.locals.iter().rev().find(|(name, _)| *name == reference.root);
        let bound = local.map(|(_, value)| value).or_else(|| self.variables.get(&reference.root));
        let (value, used) = match bound {
            Some(value) => (value.clone(), 0),
            None => self.scope.resolve(reference)?,
        };
        Ok((value, reference.steps.get(used..).unwrap_or_default()))
    }

    /// Evaluates a template, in which `variables` are the only names.
    pub(crate) fn render(
        &mut self,
        template: &Expr,
        variables: Fields<Value>,
        rendering: Rendering,
    ) -> Result<Value, Diagnostics> {
        let outer = std::mem::take(&mut self.locals);
        self.variables = variables;
        self.rendering = Some(rendering);
        let Attempt { value, errors } = self.attempt(template);
        self.locals = outer;
        self.variables = Fields::default();
        self.rendering = None;
        if errors.is_empty() { Ok(value) } else { Err(errors.into_iter().collect()) }
    }

    /// Evaluates `expr`, and hands back its errors instead of recording them.
    fn attempt(&mut self, expr: &Expr) -> Attempt {
        let before = self.errors.len();
        let value = self.eval(expr);
        Attempt { value, errors: self.errors.split_off(before) }
    }

    /// An attempt whose errors will never be reported as they are.
    fn catch(&mut self, expr: &Expr) -> Attempt {
        let outer = std::mem::replace(&mut self.is_catching, true);
        let attempt = self.attempt(expr);
        self.is_catching = outer;
        attempt
    }

    fn or_unknown(&mut self, result: Result<Value, impl Into<Diagnostics>>) -> Value {
        result.unwrap_or_else(|errors| {
            self.errors.extend(errors.into());
            dynamic()
        })
    }

    fn fail(&mut self, summary: &str, detail: impl Into<String>, span: &Span) -> Value {
        self.errors.push(error(Code::InvalidValue, summary, detail, span));
        dynamic()
    }

    fn stop(&mut self, limit: Exceeded, span: &Span) -> Value {
        if !self.stopped {
            self.stopped = true;
            self.fatal.push(limit.at(span));
        }
        dynamic()
    }

    /// Terraform would have converted a number that is out of our range, so `try` must not see it.
    fn stop_if_past_limit(&mut self, cause: &PathError, span: &Span) {
        if cause.is_past_limit {
            self.stop(Exceeded::NumberRange, span);
        }
    }

    /// `value` as a primitive of type `ty` that is not null. `role` names it in an error.
    fn require(&mut self, value: &Value, ty: &Type, role: &str, span: &Span) -> Option<Value> {
        let problem = match convert(value, ty) {
            _ if value.is_null() => "it is null".to_owned(),
            Ok(converted) => return Some(converted),
            Err(cause) => {
                self.stop_if_past_limit(&cause, span);
                cause.to_string()
            }
        };
        self.fail(&format!("Invalid {role}"), format!("This {role} is unusable: {problem}."), span);
        None
    }
}
