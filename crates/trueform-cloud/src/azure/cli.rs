//! The session that a user has in the Azure CLI.

use std::ffi::OsStr;
use std::process::{Command, Output};
use std::sync::Arc;
use std::{fmt, io};

use async_trait::async_trait;
use azure_core::credentials::TokenCredential;
use azure_identity::{AzureCliCredential, AzureCliCredentialOptions, Executor};
use serde::Deserialize;
use trueform_os::{Environment, shell};

use crate::sign_in::SignInError;

#[derive(Clone)]
pub(super) struct Cli(pub(super) Environment);

/// The one that `az account set` chose.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Subscription {
    pub(super) id: String,
    tenant_id: String,
    #[serde(default)]
    user: User,
}

/// Who is signed in.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct User {
    /// That of a service principal is its client ID.
    name: String,
    /// `MSIClient-ID`, for a managed identity that was chosen by its client ID.
    assigned_identity_info: Option<String>,
}

impl Cli {
    pub(super) fn is_signed_in_as(&self, client_id: &str) -> Result<bool, SignInError> {
        let User { name, assigned_identity_info } = self.subscription()?.user;
        let managed =
            assigned_identity_info.as_deref().and_then(|it| it.strip_prefix("MSIClient-"));
        Ok(managed.unwrap_or(&name).eq_ignore_ascii_case(client_id))
    }

    pub(super) fn subscription(&self) -> Result<Subscription, SignInError> {
        let [shell, flag] = shell::DEFAULT;
        let output = self.output(shell, &[flag, "az account show -o json"]);
        let output = output.map_err(|cause| failure(&cause.to_string()))?;
        if !output.status.success() {
            return Err(failure(&String::from_utf8_lossy(&output.stderr)));
        }
        serde_json::from_slice(&output.stdout).map_err(|_| failure("it shows no subscription"))
    }

    pub(super) fn credential(
        &self,
        mut tenant_id: Option<String>,
    ) -> Result<Arc<dyn TokenCredential>, SignInError> {
        // In Cloud Shell and with a managed identity, the CLI refuses to be told its own tenant.
        if let Some(wanted) = &tenant_id
            && self.subscription()?.tenant_id.eq_ignore_ascii_case(wanted)
        {
            tenant_id = None;
        }
        let executor: Arc<dyn Executor> = Arc::new(self.clone());
        let options =
            AzureCliCredentialOptions { tenant_id, subscription: None, executor: Some(executor) };
        Ok(AzureCliCredential::new(Some(options))?)
    }

    fn output<S: AsRef<OsStr>>(&self, program: S, args: &[S]) -> io::Result<Output> {
        Command::new(program).args(args).env_clear().envs(self.0.variables.iter().cloned()).output()
    }
}

pub(super) fn failure(cause: &str) -> SignInError {
    SignInError(format!(
        "the Azure CLI failed ({}). Run `az login`, or give the backend other credentials",
        cause.trim().trim_end_matches('.')
    ))
}

impl fmt::Debug for Cli {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cli").finish_non_exhaustive()
    }
}

#[async_trait]
impl Executor for Cli {
    async fn run(&self, program: &OsStr, args: &[&OsStr]) -> io::Result<Output> {
        self.output(program, args)
    }
}
