//! Finding the values that an expression read, to show them beside its error.

use std::collections::BTreeMap;

use trueform_value::{UsedValue, Value};

use super::{Evaluator, traverse};
use crate::{Expr, Scope, Traversal};

/// The most values that one error shows.
const MAX_VALUES: usize = 20;

/// The values that `expr` refers to, in the order of their names, without the secret ones.
pub fn used_values(expr: &Expr, scope: &dyn Scope) -> Vec<UsedValue> {
    Evaluator::new(scope).used_values(expr)
}

impl Evaluator<'_> {
    /// Adds the values of `expr` to those errors, from `first` on, that no part of it has explained.
    pub(super) fn explain_errors(&mut self, expr: &Expr, first: usize) {
        if self.is_catching || self.errors[first..].iter().all(|error| error.values.is_some()) {
            return;
        }
        let values = self.used_values(expr);
        for error in &mut self.errors[first..] {
            error.values.get_or_insert_with(|| values.clone());
        }
    }

    fn used_values(&self, expr: &Expr) -> Vec<UsedValue> {
        let references = expr.references();
        let by_name: BTreeMap<_, _> = references.iter().filter_map(|it| self.reach(it)).collect();
        let shown = by_name.into_iter().filter_map(|(name, value)| UsedValue::new(name, value));
        shown.take(MAX_VALUES).collect()
    }

    /// The name and the value of the longest start of `reference` that leads somewhere.
    fn reach(&self, reference: &Traversal) -> Option<(String, Value)> {
        let (mut value, rest) = self.resolve(reference).ok()?;
        let mut taken = reference.steps.len() - rest.len();
        for step in rest.chunks(1) {
            let Ok(part) = traverse(&value, step, &reference.span) else { break };
            value = part;
            taken += 1;
        }
        let steps = reference.steps[..taken].iter();
        Some((steps.fold(reference.root.to_string(), |name, step| format!("{name}{step}")), value))
    }
}
