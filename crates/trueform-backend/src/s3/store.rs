//! One workspace's state in S3, with its locks and its digest.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use trueform_state::{LockInfo, Placement, StateStore, StoreError};

use super::S3;
use super::bucket::Bucket;
use super::digest::{DigestItem, digest_of};
use super::lock::Lock;
use crate::remote::{self, HeldLock};

/// A reader without the lock can meet a state and a digest from either side of a write.
const DIGEST_TRIES: u32 = 5;
const DIGEST_PAUSE: Duration = Duration::from_millis(400);

/// It is `None` if there is no state.
type Digest = Option<String>;

pub(super) struct S3Store {
    bucket: Bucket,
    key: String,
    placement: Placement,
    locks: Vec<Lock>,
    held: HeldLock,
    digest: Option<DigestItem>,
    /// If there is a table, the digest of the state that was last written, or else of the first that
    /// was read under the lock.
    seen: Mutex<Option<Digest>>,
}

impl S3Store {
    pub(super) fn new(backend: &S3, key: String, placement: Placement) -> Self {
        let bucket = backend.bucket.clone();
        let mut locks = Vec::new();
        if backend.uses_lock_file {
            locks.push(Lock::File(bucket.clone(), format!("{key}.tflock")));
        }
        if let Some(table) = &backend.table {
            locks.push(Lock::Item(table.clone(), bucket.path(&key)));
        }
        let digest = backend.digest_item(&key);
        Self { bucket, key, placement, locks, held: HeldLock::default(), digest, seen: None.into() }
    }

    /// Tries every lock, the last taken first. Returns the holder of any that has another ID.
    fn release(&self, id: &str) -> Result<Option<LockInfo>, StoreError> {
        let outcomes: Vec<_> = self.locks.iter().rev().map(|lock| lock.release(id)).collect();
        outcomes.into_iter().try_fold(None, |other, outcome| Ok(other.or(outcome?)))
    }

    fn seen(&self) -> MutexGuard<'_, Option<Digest>> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The digest of what the bucket has now.
    fn current_digest(&self) -> Result<Digest, StoreError> {
        Ok(self.bucket.get(&self.key)?.as_deref().map(digest_of))
    }

    fn check(&self, lock: &Lock) -> Result<(), StoreError> {
        let Some(ours) = self.held.get().clone() else { return Ok(()) };
        match lock.holder()? {
            Some(holder) if holder.id == ours.id => Ok(()),
            _ => Err(StoreError::LockLost),
        }
    }

    /// A table that will not say who has the lock must not keep a state out of its bucket. It is
    /// enough then that nobody else has written.
    fn check_leniently(&self, lock: &Lock) -> Result<(), StoreError> {
        let Lock::Item(table, id) = lock else { return self.check(lock) };
        match self.check(&Lock::Item(table.briefly(), id.clone())) {
            Err(StoreError::LockLost) => Err(StoreError::LockLost),
            Err(_) if Some(self.current_digest()?) != *self.seen() => self.check(lock),
            _ => Ok(()),
        }
    }
}

impl StateStore for S3Store {
    fn location(&self) -> String {
        format!("s3://{}", self.bucket.path(&self.key))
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
        *self.seen() = None;
        Ok(())
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        self.locks.iter().try_for_each(|lock| self.check_leniently(lock))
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
        let unless_empty = |state: Option<Vec<u8>>| state.filter(|bytes| !bytes.is_empty());
        let Some(item) = &self.digest else { return self.bucket.get(&self.key).map(unless_empty) };
        for _ in 0..DIGEST_TRIES {
            let state = self.bucket.get(&self.key)?;
            let digest = state.as_deref().map(digest_of);
            if !item.contradicts(digest.as_deref()) {
                self.seen().get_or_insert(digest);
                return Ok(unless_empty(state));
            }
            std::thread::sleep(DIGEST_PAUSE);
        }
        Err(StoreError::Other(format!(
            "it does not match the digest that DynamoDB has for it. Make sure that it is the \
             latest state, and then {}",
            item.cure()
        )))
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        self.check_lock()?;
        let Some(item) = &self.digest else { return self.bucket.put(&self.key, bytes) };
        item.clear();
        self.bucket.put(&self.key, bytes)?;
        *self.seen() = Some(Some(digest_of(bytes)));
        Ok(())
    }

    fn finish(&self) -> Result<(), StoreError> {
        let Some(item) = self.digest.as_ref().filter(|item| item.is_owed()) else { return Ok(()) };
        // The bucket is asked, since a write may have failed, or the workspace been deleted. Once
        // the lock is lost, another run may write at any moment.
        let current = self.check_lock().and_then(|()| self.current_digest());
        item.settle(current.ok().flatten().as_deref())
    }
}
