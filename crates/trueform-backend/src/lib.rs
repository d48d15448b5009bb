//! Internal to trueform: the backends that keep state, with their locks and workspaces.
//!
//! Each uses the layout and the lock that Terraform and OpenTofu use, so the three can share a
//! state. Every call blocks, and must not be made from an async task.

mod http;
mod local;
mod pg;
mod remote;
mod s3;
mod settings;
mod web;

use std::path::Path;
use std::sync::Arc;

use trueform_state::{StateStore, StoreError};
use trueform_value::{Code, Diagnostic};

pub use settings::{Declaration, Settings};

/// The workspace that every backend has.
pub const DEFAULT_WORKSPACE: &str = "default";

/// A place that keeps one state for each workspace.
pub trait Backend: Send + Sync {
    /// The state of a workspace, which need not exist yet. Journals that cannot sit beside their
    /// state go in `journals`.
    fn store(&self, workspace: &str, journals: &Path) -> Result<Arc<dyn StateStore>, StoreError>;

    /// The workspaces that exist, but for the default one, in any order.
    fn named_workspaces(&self) -> Result<Vec<String>, StoreError>;

    /// Deletes a workspace's state. The caller holds its lock.
    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError>;
}

impl Settings {
    /// The backend that these describe. Nothing is contacted until it is used.
    pub fn backend(&self) -> Result<Arc<dyn Backend>, Diagnostic> {
        (self.kind.open)(self).map_err(|cause| {
            let summary = format!("Invalid settings for the {} backend", self.kind.name);
            Diagnostic::error(Code::Backend, summary, format!("{cause}."))
        })
    }
}

fn failure(cause: impl Into<String>) -> StoreError {
    StoreError::Other(cause.into())
}

/// An environment variable that is set to something.
fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
