//! What the remote stores have in common.

use std::sync::{Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};
use trueform_state::{LockInfo, Placement, StoreError};

use crate::backend::LocalFiles;

/// Each remote state has a journal of its own, so that none is ever replayed onto another.
pub(crate) fn placement(location: &str, files: &LocalFiles) -> Placement {
    let name = format!("{:.16x}.journal", Sha256::digest(location));
    Placement { journal: files.journals.join(name), rescue: files.rescue.clone(), is_remote: true }
}

/// The lock that this process holds on a store, if any.
#[derive(Default)]
pub(crate) struct HeldLock(Mutex<Option<LockInfo>>);

impl HeldLock {
    pub(crate) fn get(&self) -> MutexGuard<'_, Option<LockInfo>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a refusal to lock comes to. The holder is we ourselves if the reply to a first try was lost.
pub(crate) fn refused(ours: &LockInfo, holder: Option<LockInfo>) -> Result<(), StoreError> {
    match holder {
        Some(holder) if holder.id == ours.id => Ok(()),
        holder => Err(StoreError::Locked(holder.map(Box::new))),
    }
}

pub(crate) fn not_locked() -> StoreError {
    StoreError::Other("it is not locked".into())
}

pub(crate) fn wrong_id(holder: &LockInfo) -> StoreError {
    StoreError::Other(format!("its lock has another ID, and is held by {holder}"))
}

/// Terraform treats a prefix as a path, so `/a//b/./` and `a/b` lead to the same states. The
/// result is empty, or ends in a slash.
pub(crate) fn cleaned(prefix: &str) -> String {
    let mut folders = Vec::new();
    for folder in prefix.split('/') {
        match folder {
            "" | "." => {}
            ".." if folders.last().is_some_and(|last| *last != "..") => drop(folders.pop()),
            _ => folders.push(folder),
        }
    }
    folders.iter().map(|folder| format!("{folder}/")).collect()
}
