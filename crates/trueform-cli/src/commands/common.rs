//! Flags that several commands read for themselves.

use trueform_project::{Approval, Safety};

use crate::flags::{Field, off};

/// `-json`, for a command that prints one document.
pub(super) fn json() -> Field<bool> {
    off("json", "Print JSON")
}

pub(super) fn auto_approve() -> Field<Approval> {
    off("auto-approve", "Go ahead without asking").choose(Approval::Given, Approval::Ask)
}

pub(super) fn force() -> Field<Safety> {
    off("force", "Skip the safety checks").choose(Safety::Forced, Safety::Checked)
}
