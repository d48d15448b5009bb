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

/// Which workspaces a backend can have, and what its server calls them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Naming {
    /// The default workspace, and perhaps others.
    Usual,
    /// Exactly one.
    One {
        /// What users call it, and `terraform.workspace` gives.
        workspace: String,
        /// What the server calls it.
        on_server: String,
    },
    /// Any but the default. On the server each has this prefix, which may be empty.
    Prefixed(String),
}

impl Naming {
    /// What the server calls `workspace`, if it can have that one and gives it a name.
    pub fn on_server(&self, workspace: &str) -> Option<String> {
        match self {
            Self::One { workspace: only, on_server } if only == workspace => {
                Some(on_server.clone())
            }
            Self::Prefixed(prefix) if workspace != DEFAULT_WORKSPACE => {
                Some(format!("{prefix}{workspace}"))
            }
            _ => None,
        }
    }
}

/// How a workspace stands to a backend whose server must know of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    /// The server shows none of that name, so it has no store to read.
    Absent,
    /// The server has it, but the backend's settings leave it out. It may be someone else's.
    Outside,
    /// It needs no adding.
    Member,
}

/// A place that keeps one state for each workspace.
pub trait Backend: Send + Sync {
    /// The state of a workspace, which need not exist yet.
    fn store(&self, workspace: &str, files: &LocalFiles)
    -> Result<Arc<dyn StateStore>, StoreError>;

    /// The workspaces that exist, but for the default one, in any order.
    fn named_workspaces(&self) -> Result<Vec<String>, StoreError>;

    /// Which workspaces it can have.
    fn naming(&self) -> Naming {
        Naming::Usual
    }

    /// Whether a workspace has yet to be added. This changes nothing.
    fn membership(&self, _workspace: &str) -> Result<Membership, StoreError> {
        Ok(Membership::Member)
    }

    /// Makes a workspace one of this backend's, where its store cannot be used before that. It may
    /// exist already.
    fn add_workspace(&self, _workspace: &str) -> Result<(), StoreError> {
        Ok(())
    }

    /// Fails if a workspace's plans and applies are meant to run on the server.
    fn check_runs_here(&self, _workspace: &str) -> Result<(), StoreError> {
        Ok(())
    }

    /// Deletes a workspace's state. The caller holds its lock, and after [`StoreError::Locked`]
    /// tries once more without it.
    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError>;

    /// The file that holds a workspace's state, if that is on this machine.
    fn local_path(&self, _workspace: &str) -> Option<PathBuf> {
        None
    }
}
