//! One workspace's state in Cloud Storage, with its lock.
//!
//! Every write and delete names the generation that it replaces, so one that is sent twice, or
//! arrives late, cannot undo a later one.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use trueform_state::{LockInfo, Placement, StateStore, StoreError};

use super::bucket::{ABSENT, Bucket, Generation, Object};
use super::encryption::Encryption;
use crate::remote;

/// How often a write is made again because the state had changed.
const WRITE_TRIES: u32 = 3;

pub(super) struct GcsStore {
    pub(super) bucket: Arc<Bucket>,
    pub(super) encryption: Encryption,
    pub(super) name: String,
    pub(super) lock_name: String,
    pub(super) placement: Placement,
    pub(super) generations: Mutex<Generations>,
}

#[derive(Default)]
pub(super) struct Generations {
    /// That of the state, when it was last read or written.
    state: Generation,
    /// That of the lock, while this process holds it.
    lock: Option<Generation>,
}

impl GcsStore {
    fn generations(&self) -> MutexGuard<'_, Generations> {
        self.generations.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A description that cannot be read still stands for a lock.
    fn holder(&self) -> Result<Option<(Generation, LockInfo)>, StoreError> {
        let lock = self.bucket.get(&self.lock_name, &Encryption::Default)?;
        Ok(lock.map(|it| (it.generation, LockInfo::from_json(&it.bytes).unwrap_or_default())))
    }

    fn fetch(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let state = self.bucket.get(&self.name, &self.encryption)?;
        self.generations().state = state.as_ref().map_or(ABSENT, |it| it.generation);
        Ok(state.map(|Object { bytes, .. }| bytes))
    }
}

/// The ID that Terraform shows and forces is the lock's generation, and not the one inside it.
fn as_shown(generation: Generation, holder: LockInfo) -> LockInfo {
    LockInfo { id: generation.to_string(), ..holder }
}

impl StateStore for GcsStore {
    fn location(&self) -> String {
        self.bucket.location(&self.name)
    }

    fn placement(&self) -> Option<Placement> {
        Some(self.placement.clone())
    }

    fn lock(&self, info: &LockInfo) -> Result<(), StoreError> {
        let made =
            self.bucket.put(&self.lock_name, &info.to_json(), ABSENT, &Encryption::Default)?;
        let generation = match made {
            Some(generation) => generation,
            None => match self.holder()? {
                // The reply to a first try was lost.
                Some((generation, holder)) if holder.id == info.id => generation,
                other => {
                    let holder = other.map(|(generation, it)| as_shown(generation, it).into());
                    return Err(StoreError::Locked(holder));
                }
            },
        };
        self.generations().lock = Some(generation);
        Ok(())
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        let ours = self.generations().lock;
        if ours.is_some() && self.bucket.generation(&self.lock_name)? != ours {
            return Err(StoreError::LockLost);
        }
        Ok(())
    }

    fn unlock(&self) -> Result<(), StoreError> {
        let ours = self.generations().lock.take();
        ours.map_or(Ok(()), |generation| self.bucket.delete(&self.lock_name, generation))
    }

    fn lock_outlives_holder(&self) -> bool {
        true
    }

    /// It takes either ID, since a run that fails to unlock gives the one inside.
    fn force_unlock(&self, id: &str) -> Result<(), StoreError> {
        match self.holder()? {
            Some((generation, holder)) if generation.to_string() == id || holder.id == id => {
                self.bucket.delete(&self.lock_name, generation)
            }
            Some((generation, holder)) => Err(remote::wrong_id(&as_shown(generation, holder))),
            None => self.bucket.check_exists(&self.lock_name).and(Err(remote::not_locked())),
        }
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let state = self.fetch()?;
        if state.is_none() {
            self.bucket.check_exists(&self.name)?;
        }
        Ok(state.filter(|bytes| !bytes.is_empty()))
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        for _ in 0..WRITE_TRIES {
            self.check_lock()?;
            let expected = self.generations().state;
            if let Some(new) = self.bucket.put(&self.name, bytes, expected, &self.encryption)? {
                self.generations().state = new;
                return Ok(());
            }
            // It was this write or an earlier one, whose reply was lost, or else another run's.
            if self.fetch()?.is_some_and(|stored| stored == bytes) {
                return Ok(());
            }
        }
        Err(StoreError::Unavailable("another run keeps writing it, without the lock".into()))
    }
}
