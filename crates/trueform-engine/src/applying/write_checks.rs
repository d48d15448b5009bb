//! Holding a write to what was planned: before it is sent, and when it comes back.

use std::cell::RefCell;

use foldhash::HashMap;
use trueform_contract::check_result;
use trueform_value::{Code, Diagnostic, Path, Severity, Value};

use crate::plan::Change;
use crate::program::{NodeId, Program};
use crate::walk::{Proposal, ResourceInstance, Walk};

/// How each provider on the older Go SDK has strayed from its plan, to explain a later surprise.
#[derive(Default)]
pub(super) struct Strays(RefCell<HashMap<NodeId, String>>);

impl Strays {
    /// A sentence on a stray in something that `node` depends on.
    pub(super) fn above(&self, program: &Program<'_>, node: NodeId) -> Option<String> {
        let strays = self.0.borrow();
        if strays.is_empty() {
            return None;
        }
        program.upstream[node].iter().find_map(|above| strays.get(above).cloned())
    }
}

/// Holds `proposal`, which was made with everything known, to the plan that was approved.
pub(super) fn hold_to_plan(
    walk: &Walk<'_>,
    strays: &Strays,
    instance: &ResourceInstance<'_>,
    change: &Change,
    arguments: &Value,
    proposal: &Proposal,
) -> Result<(), Diagnostic> {
    let remote = &instance.remote;
    if proposal.replaces(&change.before) {
        let deed = "planned an update, and now wants a replacement for";
        return Err(remote.breach_with(Code::InconsistentPlan, deed, &proposal.replace_paths));
    }
    let violations = check_result(&remote.schema.block, &change.after, &proposal.object.value);
    let Some(first) = violations.first() else { return Ok(()) };
    let path = first.path.steps();
    let attribute = path.get(..1).unwrap_or_default();
    let given = arguments.at(path).or_else(|| arguments.at(attribute));
    if given.is_none_or(Value::is_null) {
        let deed = "changed its plan during the apply";
        return Err(remote.breach_with(Code::InconsistentPlan, deed, &violations));
    }

    // The provider is only passing on an argument, so the fault lies with where that came from.
    let stray = strays.above(walk.program, instance.node);
    let cause =
        stray.as_deref().unwrap_or("A file or other outside value that it reads may have changed.");
    let list: String = violations.iter().map(|violation| format!("\n  {violation}")).collect();
    let summary = "An argument differs from the plan";
    let detail = format!("Nothing was done to this instance:{list}\n{cause} Plan again.");
    Err(Diagnostic::error(Code::ArgumentChanged, summary, detail).at_path(first.path.clone()))
}

/// Holds a result to its proposal. The older Go SDK is known to stray, and is let off.
pub(super) fn hold_to_proposal(
    walk: &Walk<'_>,
    strays: &Strays,
    instance: &ResourceInstance<'_>,
    proposal: &Proposal,
    result: &Value,
) -> Result<(), Diagnostic> {
    let remote = &instance.remote;
    if !result.is_wholly_known() {
        return Err(remote.breach(Code::UnknownResult, "left values unknown after applying"));
    }
    let planned = &proposal.object.value;
    let violations = check_result(&remote.schema.block, planned, result);
    if violations.is_empty() {
        return Ok(());
    }
    let deed = "returned something other than it planned";
    let mut breach = remote.breach_with(Code::InconsistentResult, deed, &violations);
    if !proposal.is_legacy {
        return Err(breach);
    }

    let cause = format!("The cause may be {}: {}", remote.address, breach.detail);
    strays.0.borrow_mut().entry(instance.node).or_insert(cause);
    if violations.iter().any(|violation| is_surprise(&violation.path, planned, result)) {
        breach.severity = Severity::Warning;
        breach.detail += " The state and the outputs hold the real values.";
        walk.reporter.report(breach);
    }
    Ok(())
}

/// Most strays are `""` or 0 for null, which nobody needs to hear of. Text in a nested element that
/// was planned null is another matter.
fn is_surprise(path: &Path, planned: &Value, result: &Value) -> bool {
    let steps = path.steps();
    let text = result.at(steps).and_then(Value::as_str);
    steps.len() > 2
        && planned.at(steps).is_some_and(Value::is_null)
        && text.is_some_and(|text| !text.is_empty())
}
