//! One workspace's state in a blob.
//!
//! The lock is a lease on the blob, with its description in the metadata. The description is
//! written before the lease is taken and removed after it ends, so a kill never leaves a lease
//! whose ID nobody can learn. A description with no lease means nothing to any tool.

use std::sync::atomic::{AtomicBool, Ordering};

use trueform_state::{LockInfo, Placement, StateStore, StoreError};

use super::blob::{Blob, Properties};
use crate::backend::LocalFiles;
use crate::remote::{self, HeldLock};

pub(super) struct BlobStore {
    blob: Blob,
    placement: Placement,
    held: HeldLock,
    /// A run takes one snapshot, before its first write.
    owes_snapshot: AtomicBool,
}

impl BlobStore {
    pub(super) fn new(blob: Blob, takes_snapshot: bool, files: &LocalFiles) -> Self {
        let placement = remote::placement(&location(&blob), files);
        Self { blob, placement, held: HeldLock::default(), owes_snapshot: takes_snapshot.into() }
    }

    fn lease(&self) -> Option<String> {
        self.held.get().as_ref().map(|info| info.id.clone())
    }

    /// Only a blob that exists can be leased.
    fn properties_once_created(&self) -> Result<Properties, StoreError> {
        if let Some(properties) = self.blob.properties(None)? {
            return Ok(properties);
        }
        self.blob.create()?;
        Ok(self.blob.properties(None)?.unwrap_or_default())
    }

    /// `properties` were read while the blob had `lease`.
    fn release(&self, lease: &str, properties: Properties) -> Result<(), StoreError> {
        self.blob.release(lease)?;
        // The lock is free whatever comes of this. The ETag spares the next holder's description.
        let _ = self.blob.set_metadata(properties.metadata.without_lock(), Some(&properties.etag));
        Ok(())
    }
}

fn location(blob: &Blob) -> String {
    format!("{}/{}/{}", blob.container.account.name(), blob.container.name, blob.name)
}

impl StateStore for BlobStore {
    fn location(&self) -> String {
        location(&self.blob)
    }

    fn placement(&self) -> Option<Placement> {
        Some(self.placement.clone())
    }

    fn lock(&self, info: &LockInfo) -> Result<(), StoreError> {
        let found = self.properties_once_created()?;
        let etag = match found.holder() {
            // An earlier try may have arrived unawares. The service says whether the lease is ours.
            Some(holder) if holder.id == info.id => Some(found.etag),
            holder if found.is_leased => return Err(StoreError::Locked(holder.map(Box::new))),
            _ => self.blob.set_metadata(found.metadata.with_lock(info), None)?,
        };
        if !etag.map_or(Ok(false), |etag| self.blob.acquire(&info.id, &etag))? {
            let holder = self.blob.properties(None)?.and_then(|it| it.holder());
            return Err(StoreError::Locked(holder.filter(|it| it.id != info.id).map(Box::new)));
        }
        *self.held.get() = Some(info.clone());
        Ok(())
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        let Some(lease) = self.lease() else { return Ok(()) };
        self.blob.properties(Some(&lease)).map(drop)
    }

    fn unlock(&self) -> Result<(), StoreError> {
        let Some(LockInfo { id, .. }) = self.held.get().take() else { return Ok(()) };
        match self.blob.properties(Some(&id)) {
            Ok(Some(properties)) => self.release(&id, properties),
            Ok(None) | Err(StoreError::LockLost) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn lock_outlives_holder(&self) -> bool {
        true
    }

    fn force_unlock(&self, id: &str) -> Result<(), StoreError> {
        let properties = self.blob.properties(None)?.unwrap_or_default();
        match properties.holder() {
            Some(holder) if holder.id != id => return Err(remote::wrong_id(&holder)),
            Some(_) => self.release(id, properties)?,
            None if properties.is_leased => return Err(unknown_lease()),
            None => return Err(remote::not_locked()),
        }
        // The description is out of date if another program leased the blob after a kill.
        match self.blob.properties(None)?.and_then(|it| it.holder()) {
            Some(holder) if holder.id == id => Err(unknown_lease()),
            _ => Ok(()),
        }
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.blob.read()?.filter(|bytes| !bytes.is_empty()))
    }

    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        let lease = self.lease();
        let lease = lease.as_deref();
        let old = self.blob.properties(lease)?;
        let has_state = old.as_ref().is_some_and(|old| !old.is_empty);
        if has_state && self.owes_snapshot.load(Ordering::Relaxed) {
            self.blob.snapshot(lease)?;
        }
        self.owes_snapshot.store(false, Ordering::Relaxed);
        self.blob.write(lease, old.unwrap_or_default().metadata, bytes)
    }
}

fn unknown_lease() -> StoreError {
    let cause = "its lease is not one that the blob's metadata describes. Break it with \
                 `az storage blob lease break`";
    StoreError::Other(cause.into())
}
