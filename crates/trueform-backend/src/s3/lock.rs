//! The two places that can hold the lock on a state in S3.

use trueform_state::{LockInfo, StoreError};

use super::bucket::Bucket;
use super::table::Table;
use crate::remote;

const ATTRIBUTE: &str = "Info";

/// Each holds the lock's description, under a name.
pub(super) enum Lock {
    File(Bucket, String),
    Item(Table, String),
}

impl Lock {
    pub(super) fn take(&self, info: &LockInfo) -> Result<(), StoreError> {
        let is_taken = match self {
            Lock::File(bucket, key) => bucket.create(key, &info.to_json())?,
            Lock::Item(table, id) => {
                table.create(id, ATTRIBUTE, &String::from_utf8_lossy(&info.to_json()))?
            }
        };
        if is_taken { Ok(()) } else { remote::refused(info, self.holder()?) }
    }

    pub(super) fn holder(&self) -> Result<Option<LockInfo>, StoreError> {
        Ok(match self {
            Lock::File(bucket, key) => bucket.get(key)?.map(|bytes| described(&bytes)),
            Lock::Item(table, id) => table.get(id, ATTRIBUTE)?.map(|it| described(it.as_bytes())),
        })
    }

    /// Releases the lock if it has this ID. Otherwise returns whoever holds it. A delete whose reply
    /// was lost is never simply sent again, since the lock may be another's by then.
    pub(super) fn release(&self, id: &str) -> Result<Option<LockInfo>, StoreError> {
        match self {
            Lock::File(bucket, key) => {
                let holder = self.holder()?;
                if holder.as_ref().is_none_or(|holder| holder.id != id) {
                    return Ok(holder);
                }
                bucket.delete_while(key, || Ok(self.holder()?.is_some_and(|it| it.id == id)))?;
            }
            Lock::Item(table, item) => {
                let Some(text) = table.get(item, ATTRIBUTE)? else { return Ok(None) };
                let holder = described(text.as_bytes());
                if holder.id != id {
                    return Ok(Some(holder));
                }
                table.delete_if(item, ATTRIBUTE, &text)?;
            }
        }
        Ok(None)
    }
}

/// A description that cannot be read still stands for a lock.
fn described(bytes: &[u8]) -> LockInfo {
    LockInfo::from_json(bytes).unwrap_or_default()
}
