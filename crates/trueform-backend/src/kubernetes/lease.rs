//! The Lease that locks one workspace. It stays when the lock is released.

use serde_json::{Value as Json, json};
use trueform_state::{LockInfo, StoreError};

use super::api::Resource;
use super::place::Place;
use crate::remote;

const LOCK_INFO: &str = "app.terraform.io/lock-info";
/// After a conflict the Lease is read again, since the other writer may have been we ourselves.
const TRIES: usize = 4;

pub(super) struct Lease<'a>(pub(super) &'a Place);

impl Lease<'_> {
    pub(super) fn holder(&self) -> Result<Option<LockInfo>, StoreError> {
        Ok(self.get()?.as_ref().and_then(holder))
    }

    pub(super) fn take(&self, info: &LockInfo) -> Result<(), StoreError> {
        for _ in 0..TRIES {
            let lease = self.get()?;
            if let Some(holder) = lease.as_ref().and_then(holder) {
                return remote::refused(info, Some(holder));
            }
            if self.set(lease.as_ref(), Some(info))? {
                return Ok(());
            }
        }
        remote::refused(info, self.holder()?)
    }

    /// Releases the lock if it has this ID.
    pub(super) fn release(&self, id: &str) -> Result<(), StoreError> {
        for _ in 0..TRIES {
            let lease = self.get()?;
            let is_held = lease.as_ref().and_then(holder).is_some_and(|holder| holder.id == id);
            if !is_held || self.set(lease.as_ref(), None)? {
                return Ok(());
            }
        }
        Err(StoreError::Other(format!("another program keeps changing the Lease {}", self.name())))
    }

    pub(super) fn delete(&self) -> Result<(), StoreError> {
        let Some(lease) = self.get()? else { return Ok(()) };
        self.0.api.delete(Resource::Lease, &lease).map(drop)
    }

    fn name(&self) -> String {
        format!("lock-{}", self.0.name)
    }

    fn get(&self) -> Result<Option<Json>, StoreError> {
        self.0.api.get(Resource::Lease, &self.name())
    }

    /// Says whether it did, which it does only if the Lease is still `old`.
    fn set(&self, old: Option<&Json>, holder: Option<&LockInfo>) -> Result<bool, StoreError> {
        let mut metadata = self.0.metadata(&self.name(), old);
        if let Some(annotations) = metadata["annotations"].as_object_mut() {
            match holder {
                Some(info) => annotations.insert(LOCK_INFO.into(), json!(info).to_string().into()),
                None => annotations.remove(LOCK_INFO),
            };
        }
        let spec = json!({ "holderIdentity": holder.map(|info| &info.id) });
        let lease = json!({ "metadata": metadata, "spec": spec });
        Ok(self.0.api.put(Resource::Lease, &lease)?.is_some())
    }
}

/// A holder with no description is a holder still.
fn holder(lease: &Json) -> Option<LockInfo> {
    let id = lease["spec"]["holderIdentity"].as_str().filter(|id| !id.is_empty())?;
    let description = lease["metadata"]["annotations"][LOCK_INFO].as_str().unwrap_or_default();
    let info = LockInfo::from_json(description.as_bytes()).unwrap_or_default();
    Some(LockInfo { id: id.into(), ..info })
}
