//! The MD5 digest of a state, which every tool that locks with DynamoDB holds the state to.
//!
//! Every tool accepts a missing digest, and none a stale one. So a run deletes the digest before its
//! first write and stores it after its last, and a kill between them does no harm.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use md5::{Digest, Md5};
use serde_json::json;
use trueform_state::StoreError;

use super::table::Table;

const ATTRIBUTE: &str = "Digest";

pub(super) struct DigestItem {
    table: Table,
    id: String,
    is_absent: AtomicBool,
    /// The state may have changed since the digest was stored.
    is_owed: AtomicBool,
}

impl DigestItem {
    /// `path` is `BUCKET/KEY`.
    pub(super) fn new(table: Table, path: &str) -> Self {
        Self { table, id: format!("{path}-md5"), is_absent: false.into(), is_owed: false.into() }
    }

    /// Whether the table has a digest of some other state. One that cannot be read is no evidence,
    /// and nor is one that this run has failed to delete.
    pub(super) fn contradicts(&self, state: Option<&str>) -> bool {
        let Ok(stored) = self.table.briefly().get(&self.id, ATTRIBUTE) else { return false };
        self.is_absent.store(stored.is_none(), Relaxed);
        !self.is_owed() && stored.is_some_and(|it| !it.is_empty() && Some(&*it) != state)
    }

    /// Makes way for a write, which goes ahead even if this fails.
    pub(super) fn clear(&self) {
        self.is_owed.store(true, Relaxed);
        if !self.is_absent.load(Relaxed) {
            self.is_absent.store(self.table.briefly().delete(&self.id).is_ok(), Relaxed);
        }
    }

    pub(super) fn is_owed(&self) -> bool {
        self.is_owed.load(Relaxed)
    }

    /// Stores the digest of the state that the run ends with, if that is known. It fails only if a
    /// stale one is left.
    pub(super) fn settle(&self, state: Option<&str>) -> Result<(), StoreError> {
        self.is_owed.store(false, Relaxed);
        let was_absent = self.is_absent.swap(false, Relaxed);
        let is_stored = state.is_some_and(|it| self.table.put(&self.id, ATTRIBUTE, it).is_ok());
        if is_stored || was_absent {
            return Ok(());
        }
        self.delete().map_err(|cause| {
            StoreError::Other(format!(
                "the state's digest in DynamoDB is stale, since {cause}. No tool will read the \
                 state until you {}",
                self.cure()
            ))
        })
    }

    pub(super) fn delete(&self) -> Result<(), StoreError> {
        self.table.delete(&self.id)
    }

    /// What to do about a stale digest, as an order.
    pub(super) fn cure(&self) -> String {
        let key = json!({ "LockID": { "S": self.id } }).to_string().replace('\'', r"'\''");
        let table = &self.table.name;
        format!(
            "delete the item, with `aws dynamodb delete-item --table-name {table} --key '{key}'`"
        )
    }
}

pub(super) fn digest_of(bytes: &[u8]) -> String {
    format!("{:x}", Md5::digest(bytes))
}
