//! Reading the settings that say where the storage account is, and who we are.

use trueform_cloud::azure::{Account, AccountOptions, PrincipalOptions, Supplied};
use trueform_cloud::user_path;
use trueform_http::Client;
use trueform_value::Diagnostic;

use crate::reader::Reader;

pub(super) fn read(settings: &Reader<'_>, client: Client) -> Result<Account, Diagnostic> {
    let name = settings.required("storage_account_name", &[])?;
    // It becomes part of the name of the host that gets the credentials.
    if !name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
        let cause = "storage_account_name may have only lower-case letters and digits";
        return Err(settings.invalid(cause));
    }
    let is_on =
        |name, variable| Ok::<_, Diagnostic>(settings.flag(name, &[variable])? == Some(true));
    let options = AccountOptions {
        storage_account_name: name,
        environment: text(settings, "environment"),
        metadata_host: settings
            .text("metadata_host", &["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"]),
        access_key: text(settings, "access_key"),
        sas_token: text(settings, "sas_token"),
        use_azuread_auth: is_on("use_azuread_auth", "ARM_USE_AZUREAD")?,
        lookup_blob_endpoint: is_on("lookup_blob_endpoint", "ARM_USE_DNS_ZONE_ENDPOINT")?,
        subscription_id: text(settings, "subscription_id"),
        resource_group_name: settings.text("resource_group_name", &[]),
    };
    Account::new(options, principal(settings)?, settings.environment, client)
        .map_err(|cause| settings.invalid(cause))
}

fn principal(settings: &Reader<'_>) -> Result<PrincipalOptions, Diagnostic> {
    let flag = |name| settings.flag(name, &[&variable(name)]);
    let path =
        |name| Some(user_path(&text(settings, name)?, settings.folder, settings.environment));
    let supplied = |name, file: Option<_>| Supplied {
        name,
        values: Vec::from_iter(text(settings, name)),
        files: Vec::from_iter(file),
    };
    Ok(PrincipalOptions {
        tenant_id: supplied("tenant_id", None),
        client_id: supplied("client_id", path("client_id_file_path")),
        client_certificate: text(settings, "client_certificate"),
        client_certificate_path: path("client_certificate_path"),
        client_certificate_password: text(settings, "client_certificate_password"),
        client_secret: supplied("client_secret", path("client_secret_file_path")),
        use_oidc: flag("use_oidc")?.unwrap_or(false),
        use_aks_workload_identity: flag("use_aks_workload_identity")?.unwrap_or(false),
        oidc_token: supplied("oidc_token", path("oidc_token_file_path")),
        oidc_request_url: settings.text(
            "oidc_request_url",
            &["ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"],
        ),
        oidc_request_token: settings.text(
            "oidc_request_token",
            &["ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"],
        ),
        ado_pipeline_service_connection_id: settings.text(
            "ado_pipeline_service_connection_id",
            &[
                "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
                "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
                "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
            ],
        ),
        use_msi: flag("use_msi")?.unwrap_or(false),
        msi_endpoint: text(settings, "msi_endpoint"),
        use_cli: flag("use_cli")?,
    })
}

/// A setting whose variable has the usual name.
fn text(settings: &Reader<'_>, name: &str) -> Option<String> {
    settings.text(name, &[&variable(name)])
}

fn variable(setting: &str) -> String {
    format!("ARM_{}", setting.to_uppercase())
}
