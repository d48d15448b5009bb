//! Which workspace is selected.

use std::path::PathBuf;

use trueform_backend::DEFAULT_WORKSPACE;
use trueform_value::{Code, Diagnostic};

use crate::folder::{read_data_file, write_data_file};
use crate::project::Project;

/// The variable that overrides the selection.
pub(crate) const WORKSPACE_VARIABLE: &str = "TF_WORKSPACE";

pub(crate) fn current_workspace(project: &Project) -> Result<String, Diagnostic> {
    let name = match project.environment.get(WORKSPACE_VARIABLE) {
        Some(name) => name,
        None => read_data_file(&selection_path(project))?.unwrap_or_default().trim().to_owned(),
    };
    if name.is_empty() {
        return Ok(DEFAULT_WORKSPACE.into());
    }
    check_workspace_name(&name)?;
    Ok(name)
}

pub(crate) fn select_workspace(project: &Project, name: &str) -> Result<(), Diagnostic> {
    write_data_file(&selection_path(project), name)
}

/// A name must be safe as a directory's, and as part of a URL.
pub(crate) fn check_workspace_name(name: &str) -> Result<(), Diagnostic> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(c);
    if name.chars().all(is_safe) && !matches!(name, "" | "." | "..") {
        return Ok(());
    }
    let detail = format!("{name:?} cannot name a workspace. Use letters, digits, - and _.");
    Err(Diagnostic::error(Code::Usage, "Invalid workspace name", detail))
}

fn selection_path(project: &Project) -> PathBuf {
    project.data_dir().join("environment")
}
