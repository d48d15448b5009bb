//! Where the services of one of Azure's clouds are.

use super::web::{self, Web};
use crate::sign_in::SignInError;

#[derive(Clone)]
pub(super) struct Cloud {
    /// Entra ID's URL.
    pub(super) login: String,
    /// Resource Manager's URL, which is also the resource that its tokens name.
    pub(super) resource_manager: String,
    /// What follows `ACCOUNT.blob.` in the name of an account's host.
    pub(super) storage_suffix: String,
}

impl Cloud {
    pub(super) fn named(environment: &str) -> Result<Self, SignInError> {
        let [login, resource_manager, storage_suffix] = match &*environment.to_lowercase() {
            "public" | "global" => {
                ["login.microsoftonline.com", "management.azure.com", "core.windows.net"]
            }
            "usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod" => [
                "login.microsoftonline.us",
                "management.usgovcloudapi.net",
                "core.usgovcloudapi.net",
            ],
            "china" => {
                ["login.chinacloudapi.cn", "management.chinacloudapi.cn", "core.chinacloudapi.cn"]
            }
            _ => {
                return Err(SignInError(
                    "environment must be public, usgovernment or china".into(),
                ));
            }
        };
        Ok(Self {
            login: format!("https://{login}"),
            resource_manager: format!("https://{resource_manager}"),
            storage_suffix: storage_suffix.into(),
        })
    }

    /// The cloud that the Resource Manager at `host` describes.
    pub(super) fn described_by(host: &str, web: &Web) -> Result<Self, SignInError> {
        let url = format!("https://{host}/metadata/endpoints");
        let url = web::url("metadata_host", &url, &[("api-version", "2022-09-01")])?;
        let answer = web.ask("GET", &url, &[], &[])?;
        Ok(Self {
            login: answer.text("/authentication/loginEndpoint")?,
            resource_manager: answer.text("/resourceManager")?,
            storage_suffix: answer.text("/suffixes/storage")?,
        })
    }
}
