//! Which workspace is selected.

use std::path::PathBuf;

use trueform_value::{Code, Diagnostic};

use super::DEFAULT_WORKSPACE;
use crate::project::{data_dir, read_if_present, write_data_file};
use crate::{Outcome, environment};

/// The name of the current workspace.
pub(crate) fn workspace() -> Outcome<String> {
    let name = match environment("TF_WORKSPACE") {
        Some(name) => name,
        None => read_if_present(&selection_path())?.unwrap_or_default().trim().to_owned(),
    };
    if name.is_empty() {
        Ok(DEFAULT_WORKSPACE.into())
    } else {
        check_workspace_name(&name).map(|()| name)
    }
}

pub(crate) fn select_workspace(name: &str) -> Outcome {
    write_data_file(&selection_path(), name)
}

/// A name must be safe as a directory's, and as part of a URL.
pub(crate) fn check_workspace_name(name: &str) -> Outcome {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(c);
    if name.chars().all(is_safe) && !matches!(name, "" | "." | "..") {
        return Ok(());
    }
    let detail = format!("{name:?} cannot name a workspace. Use letters, digits, - and _.");
    Err(Diagnostic::error(Code::Usage, "Invalid workspace name", detail).into())
}

fn selection_path() -> PathBuf {
    data_dir().join("environment")
}
