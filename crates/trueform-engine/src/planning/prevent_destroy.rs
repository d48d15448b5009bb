//! The refusal of a change that `prevent_destroy` forbids.

use trueform_value::{Code, Diagnostic};

use crate::plan::{Change, Reason};

/// The error for a delete or a replacement of an instance that has `prevent_destroy`.
pub(super) fn prevented(change: &Change) -> Diagnostic {
    let verb = if change.action.replaces() { "replace" } else { "destroy" };
    let detail = format!(
        "The plan would {verb} {}, which has prevent_destroy set.{} Remove that setting, or leave \
         the instance out of the plan.",
        change.address.instance,
        cause(change),
    );
    Diagnostic::error(Code::DestroyPrevented, "Instance may not be destroyed", detail)
}

/// A sentence, after a space, that says what forces a replacement.
fn cause(change: &Change) -> String {
    match change.reason {
        Some(Reason::ReplaceBecauseTainted) if change.yields_to_untaint => {
            " It is tainted, but reads as configured, so `trueform untaint` would keep it.".into()
        }
        Some(Reason::ReplaceByTriggers) if change.yields_to_untaint => {
            " Its replace_triggered_by fired earlier, which `trueform untaint` calls off.".into()
        }
        Some(Reason::ReplaceBecauseTainted) => " It is tainted.".into(),
        Some(Reason::ReplaceByTriggers) => " Its replace_triggered_by has fired.".into(),
        Some(Reason::ReplaceByRequest) => " -replace names it.".into(),
        Some(Reason::ReplaceBecauseCannotUpdate) => {
            // The rest of a path may hold a key of a sensitive map.
            let first_steps = change.replace_paths.iter().filter_map(|path| path.steps().first());
            let mut names: Vec<_> = first_steps.filter_map(|step| step.name()).collect();
            names.dedup();
            format!(" The change to {} cannot be made in place.", names.join(" and "))
        }
        _ => String::new(),
    }
}
