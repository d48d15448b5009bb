//! What a user says about a storage account, and about who they are.

use std::fs;
use std::path::PathBuf;

use crate::sign_in::SignInError;

/// The fields are named for the settings of the `azurerm` backend.
#[allow(missing_docs)]
pub struct AccountOptions {
    pub storage_account_name: String,
    pub environment: Option<String>,
    pub metadata_host: Option<String>,
    pub access_key: Option<String>,
    pub sas_token: Option<String>,
    pub use_azuread_auth: bool,
    pub lookup_blob_endpoint: bool,
    pub subscription_id: Option<String>,
    pub resource_group_name: Option<String>,
}

/// The ways to sign in to Entra ID. The fields are named for the settings of the `azurerm` backend.
#[allow(missing_docs)]
pub struct PrincipalOptions {
    pub tenant_id: Supplied,
    pub client_id: Supplied,
    pub client_certificate: Option<String>,
    pub client_certificate_path: Option<PathBuf>,
    pub client_certificate_password: Option<String>,
    pub client_secret: Supplied,
    pub use_oidc: bool,
    pub use_aks_workload_identity: bool,
    pub oidc_token: Supplied,
    pub oidc_request_url: Option<String>,
    pub oidc_request_token: Option<String>,
    pub ado_pipeline_service_connection_id: Option<String>,
    pub use_msi: bool,
    pub msi_endpoint: Option<String>,
    /// If it is not set, the CLI is used unless that would pass over `client_id`.
    pub use_cli: Option<bool>,
}

/// A value that may be given in several ways, which must then agree.
pub struct Supplied {
    /// Its setting, for messages.
    pub name: &'static str,
    /// Those that were given directly.
    pub values: Vec<String>,
    /// The files that hold it.
    pub files: Vec<PathBuf>,
}

impl Supplied {
    pub(super) fn is_given(&self) -> bool {
        !self.values.is_empty() || !self.files.is_empty()
    }

    /// Reads the files each time, since whatever supplies them may renew them.
    pub(super) fn read(&self) -> Result<Option<String>, SignInError> {
        let name = self.name;
        let mut values = self.values.clone();
        for file in &self.files {
            values.push(fs::read_to_string(file).map_err(|cause| {
                SignInError(format!("{name} cannot be read from {}: {cause}", file.display()))
            })?);
        }
        let mut values = values.iter().map(|value| value.trim_start_matches('\u{feff}').trim());
        let Some(first) = values.next() else { return Ok(None) };
        if values.any(|other| other != first) {
            return Err(SignInError(format!(
                "{name} is given in more than one way, and the values differ. Keep only one"
            )));
        }
        Ok(Some(first.into()))
    }

    /// `way` names the way of signing in that needs it.
    pub(super) fn require(&self, way: &str) -> Result<String, SignInError> {
        match self.read()? {
            Some(value) if !value.is_empty() => Ok(value),
            _ => Err(SignInError(format!("signing in with {way} needs {}", self.name))),
        }
    }
}
