//! The `azurerm` backend: a blob for each workspace, locked by a lease on it.

mod account;
mod blob;
mod container;
mod store;

use std::sync::Arc;

use trueform_state::{StateStore, StoreError};
use trueform_value::Diagnostic;

use blob::Blob;
use container::Container;
use store::BlobStore;

use crate::backend::{Backend, DEFAULT_WORKSPACE, LocalFiles};
use crate::kind::{Kind, Shape};
use crate::reader::Reader;

#[rustfmt::skip]
pub(crate) const KIND: Kind = Kind {
    name: "azurerm",
    settings: &[
        (Shape::Text, &[
            "storage_account_name", "container_name", "key", "resource_group_name",
            "subscription_id", "environment", "metadata_host", "endpoint", "access_key", "sas_token",
            "tenant_id", "client_id", "client_id_file_path", "client_secret",
            "client_secret_file_path", "client_certificate", "client_certificate_path",
            "client_certificate_password", "oidc_token", "oidc_token_file_path", "oidc_request_url",
            "oidc_request_token", "ado_pipeline_service_connection_id", "msi_endpoint",
        ]),
        (Shape::Flag, &[
            "snapshot", "lookup_blob_endpoint", "use_azuread_auth", "use_oidc",
            "use_aks_workload_identity", "use_msi", "use_cli",
        ]),
        (Shape::Number, &["timeout_seconds"]),
    ],
    only_in_opentofu: &["timeout_seconds"],
    unsupported: &["endpoint"],
    open: |settings| Ok(Arc::new(Azure::new(settings)?)),
};

struct Azure {
    container: Arc<Container>,
    key: String,
    takes_snapshots: bool,
}

impl Azure {
    fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        let key = settings.required("key", &[])?;
        // Terraform decodes the first, and the service takes the second for a slash.
        if key.contains(['%', '\\']) {
            return Err(settings.invalid(
                "key may not hold % or a backslash. Write the blob's name as the container lists it",
            ));
        }
        Ok(Self {
            key,
            container: Arc::new(Container::new(settings)?),
            takes_snapshots: settings.flag("snapshot", &["ARM_SNAPSHOT"])?.unwrap_or(false),
        })
    }

    fn workspace_prefix(&self) -> String {
        format!("{}env:", self.key)
    }

    fn blob(&self, workspace: &str) -> Blob {
        let name = match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => self.workspace_prefix() + workspace,
        };
        Blob { container: self.container.clone(), name }
    }
}

impl Backend for Azure {
    fn store(
        &self,
        workspace: &str,
        files: &LocalFiles,
    ) -> Result<Arc<dyn StateStore>, StoreError> {
        Ok(Arc::new(BlobStore::new(self.blob(workspace), self.takes_snapshots, files)))
    }

    fn named_workspaces(&self) -> Result<Vec<String>, StoreError> {
        let prefix = self.workspace_prefix();
        let blobs = self.container.list(&prefix)?;
        let names = blobs.iter().filter_map(|blob| blob.strip_prefix(&prefix));
        Ok(names.filter(|name| !name.is_empty() && !name.contains('/')).map(Into::into).collect())
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError> {
        let blob = self.blob(workspace);
        let Some(properties) = blob.properties(None)? else { return Ok(()) };
        blob.delete(properties.holder().map(|holder| holder.id).as_deref())
    }
}
