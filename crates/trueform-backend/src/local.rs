//! The `local` backend: a file for each workspace.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use trueform_os::path::is_valid_name;
use trueform_state::{LocalStore, StateStore, StoreError};

use crate::backend::{Backend, DEFAULT_WORKSPACE, LocalFiles};
use crate::kind::{Kind, Shape};
use crate::reader::Reader;

const STATE_FILE: &str = "terraform.tfstate";

pub(crate) const KIND: Kind = Kind {
    name: "local",
    settings: &[(Shape::Text, &["path", "workspace_dir"])],
    only_in_opentofu: &[],
    unsupported: &[],
    open: |settings| Ok(Arc::new(Local::new(settings))),
};

struct Local {
    default_state: PathBuf,
    workspaces: PathBuf,
}

impl Local {
    fn new(settings: &Reader<'_>) -> Self {
        let path = |name, default: &str| {
            settings.folder.join(settings.text(name, &[]).as_deref().unwrap_or(default))
        };
        Self {
            default_state: path("path", STATE_FILE),
            workspaces: path("workspace_dir", "terraform.tfstate.d"),
        }
    }

    fn path(&self, workspace: &str) -> PathBuf {
        match workspace {
            DEFAULT_WORKSPACE => self.default_state.clone(),
            _ => self.workspaces.join(workspace).join(STATE_FILE),
        }
    }

    /// Refuses a name that this file system would take for something else, such as another
    /// workspace's folder.
    fn check_folder_name(&self, workspace: &str) -> Result<(), StoreError> {
        if !is_valid_name(workspace.as_ref()) {
            return Err(StoreError::Other(format!(
                "this system does not allow a folder named {workspace:?}. Choose another name"
            )));
        }
        let folder_exists = self.workspaces.join(workspace).is_dir();
        if folder_exists && !self.named_workspaces()?.iter().any(|name| name == workspace) {
            return Err(StoreError::Other(format!(
                "this file system takes {workspace:?} for the name of another workspace. Spell it \
                 as `trueform workspace list` does, or choose another name"
            )));
        }
        Ok(())
    }
}

impl Backend for Local {
    fn store(&self, workspace: &str, _: &LocalFiles) -> Result<Arc<dyn StateStore>, StoreError> {
        if workspace != DEFAULT_WORKSPACE {
            self.check_folder_name(workspace)?;
        }
        Ok(Arc::new(LocalStore::new(self.path(workspace))))
    }

    fn local_path(&self, workspace: &str) -> Option<PathBuf> {
        Some(self.path(workspace))
    }

    fn named_workspaces(&self) -> Result<Vec<String>, StoreError> {
        let entries: Vec<_> = match fs::read_dir(&self.workspaces).and_then(Iterator::collect) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            entries => entries?,
        };
        let folders = entries.iter().filter(|entry| entry.path().is_dir());
        Ok(folders.map(|folder| folder.file_name().to_string_lossy().into()).collect())
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError> {
        Ok(fs::remove_dir_all(self.workspaces.join(workspace))?)
    }
}
