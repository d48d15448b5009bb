//! Holding a write to what was planned: before it is sent, and when it comes back.

use std::cell::RefCell;

use foldhash::HashMap;
use trueform_contract::check_result;
use trueform_value::{Code, Diagnostic, Path, Severity, Value};

use crate::plan::Change;
use crate::program::{NodeId, Program};
use crate::walk::{Proposal, ResourceInstance, Walk};

/// The results of the older Go SDK that differed from their plans. They explain why a dependent's
/// argument is not what was planned.
#[derive(Default)]
pub(super) struct LegacyDifferences(RefCell<HashMap<NodeId, String>>);

impl LegacyDifferences {
    /// A sentence that names such a result in a block that `node` depends on, if there is one.
    pub(super) fn upstream_of(&self, program: &Program<'_>, node: NodeId) -> Option<String> {
        let legacy_differences = self.0.borrow();
        if legacy_differences.is_empty() {
            return None;
        }
        program.upstream[node].iter().find_map(|above| legacy_differences.get(above).cloned())
    }
}

/// Holds `proposal`, which was made with everything known, to the plan that was approved.
pub(super) fn hold_to_plan(
    walk: &Walk<'_>,
    legacy_differences: &LegacyDifferences,
    instance: &ResourceInstance<'_>,
    change: &Change,
    arguments: &Value,
    proposal: &Proposal,
) -> Result<(), Diagnostic> {
    let remote = &instance.remote;
    if proposal.replaces(&change.before) {
        let fault = "planned an update, and now wants a replacement for";
        return Err(remote.breach_with(Code::InconsistentPlan, fault, &proposal.replace_paths));
    }
    let violations = check_result(&remote.schema.block, &change.after, &proposal.object.value);
    let Some(first) = violations.first() else { return Ok(()) };
    let path = first.path.steps();
    let attribute = path.get(..1).unwrap_or_default();
    let given = arguments.at(path).or_else(|| arguments.at(attribute));
    if given.is_none_or(Value::is_null) {
        let fault = "changed its plan during the apply";
        return Err(remote.breach_with(Code::InconsistentPlan, fault, &violations));
    }

    // The provider is only passing on an argument, so the fault lies with where that came from.
    let upstream = legacy_differences.upstream_of(walk.program, instance.node);
    let cause = upstream
        .as_deref()
        .unwrap_or("A file or other outside value that it reads may have changed.");
    let list: String = violations.iter().map(|violation| format!("\n  {violation}")).collect();
    let summary = "An argument differs from the plan";
    let detail = format!("Nothing was done to this instance:{list}\n{cause} Plan again.");
    Err(Diagnostic::error(Code::ArgumentChanged, summary, detail).at_path(first.path.clone()))
}

/// What a provider returned from a write, beside what it had planned.
pub(super) struct WriteResult<'a> {
    pub(super) planned: &'a Value,
    pub(super) returned: &'a Value,
    /// The provider is on the older Go SDK, which is known to differ from its plans.
    pub(super) is_legacy: bool,
}

/// Holds a result to its proposal. A difference is not an error for the older Go SDK.
pub(super) fn hold_to_proposal(
    walk: &Walk<'_>,
    legacy_differences: &LegacyDifferences,
    instance: &ResourceInstance<'_>,
    WriteResult { planned, returned, is_legacy }: WriteResult<'_>,
) -> Result<(), Diagnostic> {
    let remote = &instance.remote;
    if !returned.is_wholly_known() {
        return Err(remote.breach(Code::UnknownResult, "left values unknown after applying"));
    }
    let violations = check_result(&remote.schema.block, planned, returned);
    if violations.is_empty() {
        return Ok(());
    }
    let fault = "returned something other than it planned";
    let mut breach = remote.breach_with(Code::InconsistentResult, fault, &violations);
    if !is_legacy {
        return Err(breach);
    }

    let cause = format!("The cause may be {}: {}", remote.address, breach.detail);
    legacy_differences.0.borrow_mut().entry(instance.node).or_insert(cause);
    if violations.iter().any(|violation| is_surprise(&violation.path, planned, returned)) {
        breach.severity = Severity::Warning;
        breach.detail += " The state and the outputs hold the real values.";
        walk.reporter.report(breach);
    }
    Ok(())
}

/// Most differences are `""` or 0 for null, which nobody needs to hear of. Text in a nested element
/// that was planned null is another matter.
fn is_surprise(path: &Path, planned: &Value, result: &Value) -> bool {
    let steps = path.steps();
    let text = result.at(steps).and_then(Value::as_str);
    steps.len() > 2
        && planned.at(steps).is_some_and(Value::is_null)
        && text.is_some_and(|text| !text.is_empty())
}
