//! What every backend does.

use std::path::PathBuf;
use std::sync::Arc;

use trueform_state::{StateStore, StoreError};

/// The workspace that every backend has.
pub const DEFAULT_WORKSPACE: &str = "default";

/// The places on this machine that a remote store uses.
#[derive(Default)]
pub struct LocalFiles {
    /// The folder for journals.
    pub journals: PathBuf,
    /// Where a state goes if the store does not take it.
    pub rescue: PathBuf,
}

/// A place that keeps one state for each workspace.
pub trait Backend: Send + Sync {
    /// The state of a workspace, which need not exist yet.
    fn store(&self, workspace: &str, files: &LocalFiles)
    -> Result<Arc<dyn StateStore>, StoreError>;

    /// The workspaces that exist, but for the default one, in any order.
    fn named_workspaces(&self) -> Result<Vec<String>, StoreError>;

    /// Deletes a workspace's state. The caller holds its lock.
    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError>;

    /// The file that holds a workspace's state, if that is on this machine.
    fn local_path(&self, _workspace: &str) -> Option<PathBuf> {
        None
    }
}
