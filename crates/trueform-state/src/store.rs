//! Where a state is kept, and the lock on it.

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trueform_os::{Disk, RealDisk, atomic, lock, user};

use crate::journal::fingerprint_during;
use crate::{State, TERRAFORM_VERSION};

/// The bytes of one workspace's state. Calls block, and never overlap.
pub trait StateStore: Send + Sync {
    /// Where the state is, for messages.
    fn location(&self) -> String;

    /// Where its files go on this machine; `None` for a store that no kill can outlive.
    fn placement(&self) -> Option<Placement>;

    /// What writes those files.
    fn disk(&self) -> Arc<dyn Disk> {
        Arc::new(RealDisk)
    }

    /// Takes the lock without waiting.
    fn lock(&self, info: &LockInfo) -> Result<(), StoreError>;

    /// Fails with [`StoreError::LockLost`] if the lock was taken, and is known not to be ours now.
    fn check_lock(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// Whether a lock stays when its holder is killed, until someone forces it.
    fn lock_outlives_holder(&self) -> bool {
        false
    }

    /// Releases another process's lock, if it has this ID. A lock that ends with its holder cannot
    /// be forced, and this only checks that it is free.
    fn force_unlock(&self, _id: &str) -> Result<(), StoreError> {
        self.lock(&LockInfo::new("force-unlock", self.location()))?;
        self.unlock()
    }

    /// Releases the lock that [`lock`](StateStore::lock) took.
    fn unlock(&self) -> Result<(), StoreError>;

    /// The stored bytes, or `None` if there has never been a state.
    fn read(&self) -> Result<Option<Vec<u8>>, StoreError>;

    /// Replaces the stored bytes durably, unless the lock is lost. After a crash, `read` gives the
    /// old or the new.
    fn write(&self, bytes: &[u8]) -> Result<(), StoreError>;

    /// Completes a run's writes, before any lock is released. If it fails, they are still stored.
    fn finish(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// How long the server has asked to be left alone between two writes of one run.
    fn requested_interval(&self) -> Option<Duration> {
        None
    }

    /// Has other tools refuse the stored state until the next write, because it lacks work that is
    /// about to be reported. Only a store that is not remote is asked to.
    fn mark_stale(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// Stores `state`, and returns the fingerprint of what was stored.
pub(crate) fn save(store: &dyn StateStore, state: &State) -> Result<String, StoreError> {
    let bytes = encode(state)?;
    let (fingerprint, written) = fingerprint_during(&bytes, || write_or_confirm(store, &bytes));
    written.map(|()| fingerprint)
}

/// Writes `bytes`. If a remote store fails, what it holds decides: a write whose reply was lost has
/// arrived, and the server may have refused only its repetition.
pub(crate) fn write_or_confirm(store: &dyn StateStore, bytes: &[u8]) -> Result<(), StoreError> {
    let Err(error) = store.write(bytes) else { return Ok(()) };
    let is_remote = store.placement().is_some_and(|placement| placement.is_remote);
    let has_arrived = is_remote && store.read().is_ok_and(|held| held.as_deref() == Some(bytes));
    if has_arrived { Ok(()) } else { Err(error) }
}

impl State {
    /// Keeps a copy of the state in a private file, outside any store. The file is whole and
    /// durable, or else is as it was.
    pub fn write_file(&self, disk: &dyn Disk, path: &Path) -> Result<(), StoreError> {
        atomic::write_durably(disk, path, &encode(self)?[..])?;
        Ok(())
    }
}

/// The bytes that stand for a whole state, in a store or in a file.
pub(crate) fn encode(state: &State) -> Result<Vec<u8>, StoreError> {
    state.to_json().map_err(|error| StoreError::Other(error.to_string()))
}

/// The files that protect a store's state on this machine.
#[derive(Clone, Debug)]
pub struct Placement {
    /// Where the journal goes.
    pub journal: PathBuf,
    /// Where a state goes that the store would not take.
    pub rescue: PathBuf,
    /// The store may outlive this machine, so it is kept up to date whatever that costs.
    pub is_remote: bool,
}

impl Placement {
    /// Whether a run on this machine is writing the journal at this moment.
    pub fn has_live_journal(&self) -> bool {
        lock::is_held(&self.journal)
    }
}

/// Why a store could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Someone else holds the lock.
    #[error("it is locked by {}", .0.as_ref().map_or("another process".into(), ToString::to_string))]
    Locked(Option<Box<LockInfo>>),
    /// The lock that this process took is no longer its own.
    #[error("this run has lost its lock")]
    LockLost,
    /// The lock ended with the connection that held it. Nobody forced it, so it may be taken again.
    #[error("the connection that held the lock was lost")]
    LockLapsed,
    /// A write failed, and the store turned out to hold a state that this run has not seen.
    #[error("another run has written it meanwhile")]
    Overtaken,
    /// The storage failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The server does not accept the credentials, or what was asked with them. The text is a
    /// lower-case phrase.
    #[error("{0}")]
    Denied(String),
    /// The server did not answer, or said to try again. The text is a lower-case phrase.
    #[error("{0}")]
    Unavailable(String),
    /// Anything else, as a lower-case phrase.
    #[error("{0}")]
    Other(String),
}

impl StoreError {
    /// Whether the same call may succeed later with no help from a person.
    pub(crate) fn may_pass(&self) -> bool {
        match self {
            StoreError::LockLost | StoreError::Overtaken => false,
            StoreError::Io(error) => {
                !matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
            }
            // Credentials that have expired may be renewed by whatever supplies them.
            StoreError::Denied(_) => true,
            StoreError::Locked(_)
            | StoreError::LockLapsed
            | StoreError::Unavailable(_)
            | StoreError::Other(_) => true,
        }
    }
}

/// Who holds a lock, in the form that Terraform and OpenTofu read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct LockInfo {
    /// Names this one holding of the lock.
    #[serde(rename = "ID")]
    pub id: String,
    /// What it is for, such as `OperationTypeApply`.
    pub operation: String,
    /// Free text.
    pub info: String,
    /// `user@host`.
    pub who: String,
    /// The holder's Terraform version.
    pub version: String,
    /// When it was taken, in RFC 3339.
    pub created: String,
    /// The state's location.
    pub path: String,
}

impl LockInfo {
    /// A description of this process taking a lock now.
    pub fn new(operation: &str, path: String) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.into(),
            info: "trueform".into(),
            who: user::name_at_host(),
            version: TERRAFORM_VERSION.into(),
            created: jiff::Timestamp::now().to_string(),
            path,
        }
    }

    /// Reads a description, if `bytes` is one.
    pub fn from_json(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok().filter(|info: &Self| !info.id.is_empty())
    }

    /// Writes the description.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::json!(self).to_string().into_bytes()
    }
}

impl fmt::Display for LockInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} since {} ({}, lock ID {})", self.who, self.created, self.operation, self.id)
    }
}

/// A state in memory, for a single user such as a test.
#[derive(Debug, Default)]
pub struct MemoryStore(Mutex<Option<Vec<u8>>>);

impl StateStore for MemoryStore {
    fn location(&self) -> String {
        "memory".into()
    }

    fn placement(&self) -> Option<Placement> {
        None
    }

    fn lock(&self, _: &LockInfo) -> Result<(), StoreError> {
        Ok(())
    }

    fn unlock(&self) -> Result<(), StoreError> {
        Ok(())
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.0.lock().unwrap_or_else(PoisonError::into_inner).clone())
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(bytes.to_vec());
        Ok(())
    }
}
