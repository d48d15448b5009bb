//! Finding the files that an apply will read, though the plan did not get as far as reading them.

use trueform_value::{Marks, Value};

use super::Evaluator;
use crate::functions::{read_made_by, reads_files};
use crate::syntax::ast::Call;
use crate::{Expr, Phase, Scope};

/// In a plan, notes the files that an apply will read for `expr`, which is a provisioner's or has a
/// value that is not yet known.
pub fn note_later_reads(expr: &Expr, scope: &dyn Scope) {
    if scope.environment().phase != Some(Phase::Plan) {
        return;
    }
    let mut has_reads = false;
    expr.visit_calls(&mut |call, _| has_reads |= reads_files(call.core_name()));
    if has_reads {
        scope.environment().look_ahead(|| drop(Evaluator::new(scope).eval(expr)));
        note_known_paths(expr, scope);
    }
}

/// Notes each file that `expr` names by a known path, though evaluating it does not reach the call:
/// that may be in a loop over an unknown value, or have an unknown argument.
fn note_known_paths(expr: &Expr, scope: &dyn Scope) {
    expr.visit_calls(&mut |call, bound| {
        let mut marks = Marks::NONE;
        let mut argument = |at: usize| {
            let value = known_argument(call, at, bound, scope)?;
            marks |= value.marks();
            value.as_str().map(str::to_owned)
        };
        if let Some(read) = read_made_by(call.core_name(), &mut argument)
            && !marks.is_ephemeral()
        {
            scope.environment().note_later_read(read, marks);
        }
    });
}

/// `bound` has the variables of the loops around the call, which have no value here.
fn known_argument(
    call: &Call,
    at: usize,
    bound: &[crate::Text],
    scope: &dyn Scope,
) -> Option<Value> {
    let argument = call.arguments.get(at)?;
    if argument.references().iter().any(|reference| bound.contains(&reference.root)) {
        return None;
    }
    Some(Evaluator::new(scope).eval(argument))
}
