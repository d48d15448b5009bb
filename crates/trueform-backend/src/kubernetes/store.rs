//! One workspace's state in Secrets, with its Lease.

use std::sync::atomic::{AtomicBool, Ordering};

use trueform_state::{LockInfo, Placement, StateStore, StoreError};

use super::api::Detail;
use super::lease::Lease;
use super::place::Place;
use super::secrets::{Secrets, Stored};
use crate::backend::LocalFiles;
use crate::remote::{self, HeldLock};

pub(super) struct SecretStore {
    place: Place,
    placement: Placement,
    held: HeldLock,
    has_begun_write: AtomicBool,
}

impl SecretStore {
    pub(super) fn new(place: Place, files: &LocalFiles) -> Self {
        let placement = remote::placement(&location(&place), files);
        Self {
            place,
            placement,
            held: HeldLock::default(),
            has_begun_write: AtomicBool::new(false),
        }
    }

    fn lease(&self) -> Lease<'_> {
        Lease(&self.place)
    }

    fn held_id(&self) -> Option<String> {
        self.held.get().as_ref().map(|info| info.id.clone())
    }

    /// This also finishes a write that was cut short, so that other tools can read the state again,
    /// if `may_finish` allows that for `holder`.
    fn read_as(&self, holder: Option<&str>) -> Result<Option<Vec<u8>>, StoreError> {
        let secrets = Secrets::list(&self.place, Detail::Whole)?;
        let Some(Stored { state, unfinished }) = secrets.read()? else { return Ok(None) };
        if let Some(stream) = unfinished
            && self.may_finish(holder)?
        {
            secrets.finish(&stream)?;
        }
        Ok(Some(state))
    }

    /// Only the lock's holder may, or a store that has begun a write. That one must, or else fail:
    /// its caller takes a failed write for done if it reads the same state back.
    fn may_finish(&self, holder: Option<&str>) -> Result<bool, StoreError> {
        if self.has_begun_write.load(Ordering::Relaxed) {
            return self.check_lock().map(|()| true);
        }
        holder.map_or(Ok(false), |id| self.is_held_by(id))
    }

    fn is_held_by(&self, id: &str) -> Result<bool, StoreError> {
        Ok(self.lease().holder()?.is_some_and(|holder| holder.id == id))
    }
}

fn location(place: &Place) -> String {
    format!("{} {}/{}", place.api.cluster.server(), place.api.namespace, place.name)
}

impl StateStore for SecretStore {
    fn location(&self) -> String {
        location(&self.place)
    }

    fn placement(&self) -> Option<Placement> {
        Some(self.placement.clone())
    }

    fn lock(&self, info: &LockInfo) -> Result<(), StoreError> {
        self.lease().take(info)?;
        *self.held.get() = Some(info.clone());
        Ok(())
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        match self.held_id() {
            Some(id) if !self.is_held_by(&id)? => Err(StoreError::LockLost),
            _ => Ok(()),
        }
    }

    fn unlock(&self) -> Result<(), StoreError> {
        let held = self.held.get().take();
        held.map_or(Ok(()), |info| self.lease().release(&info.id))
    }

    fn lock_outlives_holder(&self) -> bool {
        true
    }

    fn force_unlock(&self, id: &str) -> Result<(), StoreError> {
        match self.lease().holder()? {
            None => Err(remote::not_locked()),
            Some(holder) if holder.id != id => Err(remote::wrong_id(&holder)),
            Some(_) => {
                // A state that cannot be read must not keep its lock. The next run reports it.
                let _ = self.read_as(Some(id));
                self.lease().release(id)
            }
        }
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        self.read_as(self.held_id().as_deref())
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        self.has_begun_write.store(true, Ordering::Relaxed);
        Secrets::list(&self.place, Detail::Metadata)?.write(bytes, || self.check_lock())
    }
}
