//! The `gcs` backend: an object in Cloud Storage for each workspace, locked by a second object.

mod bucket;
mod encryption;
mod store;

use std::sync::Arc;

use trueform_state::{StateStore, StoreError};
use trueform_value::Diagnostic;

use bucket::Bucket;
use encryption::Encryption;
use store::GcsStore;

use crate::backend::{Backend, LocalFiles};
use crate::kind::{Kind, Shape};
use crate::reader::Reader;
use crate::remote;

const STATE_SUFFIX: &str = ".tfstate";

#[rustfmt::skip]
pub(crate) const KIND: Kind = Kind {
    name: "gcs",
    settings: &[
        (Shape::Text, &[
            "bucket", "prefix", "access_token", "credentials", "impersonate_service_account",
            "encryption_key", "kms_encryption_key", "storage_custom_endpoint",
        ]),
        (Shape::List, &["impersonate_service_account_delegates"]),
    ],
    only_in_opentofu: &[],
    unsupported: &[],
    open: |settings| Ok(Arc::new(Gcs::new(settings)?)),
};

struct Gcs {
    bucket: Arc<Bucket>,
    /// Empty, or ending in a slash.
    prefix: String,
    encryption: Encryption,
}

impl Gcs {
    fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        Ok(Self {
            bucket: Arc::new(Bucket::new(settings)?),
            prefix: remote::cleaned(&settings.text("prefix", &[]).unwrap_or_default()),
            encryption: Encryption::new(settings)?,
        })
    }

    fn state_name(&self, workspace: &str) -> String {
        format!("{}{workspace}{STATE_SUFFIX}", self.prefix)
    }
}

impl Backend for Gcs {
    fn store(
        &self,
        workspace: &str,
        files: &LocalFiles,
    ) -> Result<Arc<dyn StateStore>, StoreError> {
        let name = self.state_name(workspace);
        Ok(Arc::new(GcsStore {
            bucket: self.bucket.clone(),
            encryption: self.encryption.clone(),
            placement: remote::placement(&self.bucket.url_of(&name), files),
            lock_name: format!("{}{workspace}.tflock", self.prefix),
            name,
            generations: Default::default(),
        }))
    }

    fn named_workspaces(&self) -> Result<Vec<String>, StoreError> {
        let names = self.bucket.list(&self.prefix)?;
        let workspaces =
            names.iter().filter_map(|it| it.strip_prefix(&self.prefix)?.strip_suffix(STATE_SUFFIX));
        Ok(workspaces.map(String::from).collect())
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError> {
        let name = self.state_name(workspace);
        match self.bucket.generation(&name)? {
            Some(generation) => self.bucket.delete(&name, generation),
            None => Ok(()),
        }
    }
}
