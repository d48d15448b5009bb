//! The `kubernetes` backend: Secrets for each workspace, locked by a Lease.

mod api;
mod cluster;
mod lease;
mod place;
mod secrets;
mod store;
mod stream;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trueform_state::{StateStore, StoreError};
use trueform_value::Diagnostic;

use api::{Api, Detail};
use lease::Lease;
use place::{IS_STATE, Place, SUFFIX, WORKSPACE};
use secrets::Secrets;
use store::SecretStore;

use crate::backend::{Backend, DEFAULT_WORKSPACE, LocalFiles};
use crate::kind::{Kind, Shape};
use crate::reader::Reader;

#[rustfmt::skip]
pub(crate) const KIND: Kind = Kind {
    name: "kubernetes",
    settings: &[
        (Shape::Text, &[
            "secret_suffix", "namespace", "host", "username", "password", "token", "proxy_url",
            "client_certificate", "client_key", "cluster_ca_certificate", "config_path",
            "config_context", "config_context_auth_info", "config_context_cluster",
            "exec.api_version", "exec.command",
        ]),
        (Shape::Flag, &["in_cluster_config", "insecure", "load_config_file"]),
        (Shape::List, &["config_paths", "exec.args"]),
        (Shape::Map, &["labels", "exec.env"]),
        (Shape::Block, &["exec"]),
    ],
    only_in_opentofu: &[],
    unsupported: &[],
    open: |settings| Ok(Arc::new(Kubernetes::new(settings)?)),
};

struct Kubernetes {
    api: Arc<Api>,
    suffix: String,
    labels: BTreeMap<String, String>,
}

impl Kubernetes {
    fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        let suffix = settings.required("secret_suffix", &[])?;
        let namespace = settings.text("namespace", &["KUBE_NAMESPACE"]).unwrap_or("default".into());
        for (setting, name) in [("secret_suffix", &suffix), ("namespace", &namespace)] {
            place::check_name(setting, name).map_err(|cause| settings.invalid(cause))?;
        }
        if suffix.rsplit_once('-').is_some_and(|(_, last)| last.parse::<u64>().is_ok()) {
            let cause =
                "secret_suffix must not end in a hyphen and a number, as a state's parts do";
            return Err(settings.invalid(cause));
        }
        let labels = settings.map("labels");
        if let Some(own) = [IS_STATE, SUFFIX, WORKSPACE].iter().find(|it| labels.contains_key(**it))
        {
            return Err(settings.invalid(format!("labels must not set {own}")));
        }
        let api = Arc::new(Api { cluster: cluster::read(settings)?, namespace });
        Ok(Self { api, suffix, labels })
    }

    fn place(&self, workspace: &str) -> Result<Place, StoreError> {
        Place::new(self.api.clone(), workspace, &self.suffix, self.labels.clone())
    }
}

impl Backend for Kubernetes {
    fn store(
        &self,
        workspace: &str,
        files: &LocalFiles,
    ) -> Result<Arc<dyn StateStore>, StoreError> {
        Ok(Arc::new(SecretStore::new(self.place(workspace)?, files)))
    }

    fn named_workspaces(&self) -> Result<Vec<String>, StoreError> {
        let selector = format!("{IS_STATE}=true,{SUFFIX}={}", self.suffix);
        let secrets = self.api.list_secrets(&selector, Detail::Metadata)?;
        if secrets.is_empty() {
            self.api.check_namespace()?;
        }
        let names = secrets.iter().filter_map(|it| it["metadata"]["labels"][WORKSPACE].as_str());
        let names: BTreeSet<_> = names.filter(|&name| name != DEFAULT_WORKSPACE).collect();
        Ok(names.into_iter().map(Into::into).collect())
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError> {
        let place = self.place(workspace)?;
        Secrets::list(&place, Detail::Metadata)?.delete_all()?;
        Lease(&place).delete()
    }
}
