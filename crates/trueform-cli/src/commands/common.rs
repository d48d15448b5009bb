//! Flags that several commands read for themselves.

use std::path::PathBuf;

use trueform_project::{Approval, Project, Safety, test_files};
use trueform_value::Diagnostic;

use crate::flags::{Field, flags, off, value};

flags! {
    /// The flag of each command that, in Terraform, also covers test files.
    struct TestFlags {
        directory: Option<PathBuf> =
            value("test-directory", "DIR", "Fail if this holds tests, since none are read"),
    }
}

impl TestFlags {
    pub(super) fn check(&self, project: &Project) -> Result<(), Diagnostic> {
        self.directory.iter().try_for_each(|folder| test_files::refuse_tests(project, folder))
    }
}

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
