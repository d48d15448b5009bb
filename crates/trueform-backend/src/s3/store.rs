//! One workspace's state in S3, with its locks and its digest.

use std::sync::Arc;
use std::time::Duration;

use md5::{Digest, Md5};
use trueform_state::{LockInfo, Placement, StateStore, StoreError};

use super::S3;
use super::bucket::Bucket;
use super::table::Table;
use crate::remote::{self, HeldLock};

/// A reader without the lock can meet a state and a digest from either side of a write.
const DIGEST_TRIES: u32 = 5;
const DIGEST_PAUSE: Duration = Duration::from_millis(400);

/// One of the two places that can hold a lock's description.
enum Lock {
    File(Arc<Bucket>, String),
    Item(Arc<Table>, String),
}

impl Lock {
    fn take(&self, info: &LockInfo) -> Result<(), StoreError> {
        let is_taken = match self {
            Lock::File(bucket, key) => bucket.create(key, &info.to_json())?,
            Lock::Item(table, id) => {
                table.create(id, "Info", &String::from_utf8_lossy(&info.to_json()))?
            }
        };
        if is_taken { Ok(()) } else { remote::refused(info, self.holder()?) }
    }

    /// A description that cannot be read still stands for a lock.
    fn holder(&self) -> Result<Option<LockInfo>, StoreError> {
        let description = match self {
            Lock::File(bucket, key) => bucket.get(key)?,
            Lock::Item(table, id) => table.get(id, "Info")?.map(String::into_bytes),
        };
        Ok(description.map(|bytes| LockInfo::from_json(&bytes).unwrap_or_default()))
    }

    /// Releases the lock if it has this ID. Otherwise returns whoever holds it.
    fn release(&self, id: &str) -> Result<Option<LockInfo>, StoreError> {
        match (self.holder()?, self) {
            (Some(holder), Lock::File(bucket, key)) if holder.id == id => bucket.delete(key)?,
            (Some(holder), Lock::Item(table, item)) if holder.id == id => table.delete(item)?,
            (other, _) => return Ok(other),
        }
        Ok(None)
    }
}

pub(super) struct S3Store {
    backend: S3,
    key: String,
    placement: Placement,
    locks: Vec<Lock>,
    held: HeldLock,
}

impl S3Store {
    pub(super) fn new(backend: S3, key: String, placement: Placement) -> Self {
        let mut locks = Vec::new();
        if backend.uses_lock_file {
            locks.push(Lock::File(backend.bucket.clone(), format!("{key}.tflock")));
        }
        if let Some(table) = &backend.table {
            locks.push(Lock::Item(table.clone(), format!("{}/{key}", backend.bucket.name)));
        }
        Self { backend, key, placement, locks, held: HeldLock::default() }
    }

    /// Tries every lock, the last taken first. Returns the holder of any that has another ID.
    fn release(&self, id: &str) -> Result<Option<LockInfo>, StoreError> {
        let outcomes: Vec<_> = self.locks.iter().rev().map(|lock| lock.release(id)).collect();
        outcomes.into_iter().try_fold(None, |other, outcome| Ok(other.or(outcome?)))
    }
}

impl StateStore for S3Store {
    fn location(&self) -> String {
        format!("s3://{}/{}", self.backend.bucket.name, self.key)
    }

    fn placement(&self) -> Option<Placement> {
        Some(self.placement.clone())
    }

    fn lock(&self, info: &LockInfo) -> Result<(), StoreError> {
        for (taken, lock) in self.locks.iter().enumerate() {
            if let Err(refusal) = lock.take(info) {
                for earlier in &self.locks[..taken] {
                    earlier.release(&info.id)?;
                }
                return Err(refusal);
            }
        }
        *self.held.get() = Some(info.clone());
        Ok(())
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        let Some(ours) = self.held.get().clone() else { return Ok(()) };
        self.locks.iter().try_for_each(|lock| match lock.holder()? {
            Some(holder) if holder.id == ours.id => Ok(()),
            _ => Err(StoreError::LockLost),
        })
    }

    fn unlock(&self) -> Result<(), StoreError> {
        let held = self.held.get().take();
        held.map_or(Ok(()), |info| self.release(&info.id).map(drop))
    }

    fn lock_outlives_holder(&self) -> bool {
        true
    }

    fn force_unlock(&self, id: &str) -> Result<(), StoreError> {
        self.release(id)?.map_or(Ok(()), |holder| Err(remote::wrong_id(&holder)))
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let S3 { bucket, table, .. } = &self.backend;
        let item = self.backend.digest_item(&self.key);
        for _ in 0..DIGEST_TRIES {
            let state = bucket.get(&self.key)?;
            let expected = match table {
                Some(table) => table.get(&item, "Digest")?,
                None => None,
            };
            if expected.is_none() || expected == state.as_deref().map(digest) {
                return Ok(state.filter(|bytes| !bytes.is_empty()));
            }
            std::thread::sleep(DIGEST_PAUSE);
        }
        Err(StoreError::Other(format!(
            "it does not match the digest that DynamoDB has for it. Make sure that it is the \
             latest state, and then delete the item {item}"
        )))
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        self.check_lock()?;
        let S3 { bucket, table, .. } = &self.backend;
        let item = self.backend.digest_item(&self.key);
        let Some(table) = table else { return bucket.put(&self.key, bytes) };
        // Every tool accepts a missing digest, and none a stale one, which a kill could leave.
        table.delete(&item)?;
        bucket.put(&self.key, bytes)?;
        table.put(&item, "Digest", &digest(bytes))
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Md5::digest(bytes))
}
