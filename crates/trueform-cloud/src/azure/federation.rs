//! The ID token of a workload, which Entra ID exchanges for a token of its own.

use super::options::PrincipalOptions;
use super::web::{self, Web};
use crate::sign_in::SignInError;

const AUDIENCE: (&str, &str) = ("audience", "api://AzureADTokenExchange");

/// The token that was supplied, or else a new one from Azure DevOps or GitHub Actions.
pub(super) fn id_token(options: &PrincipalOptions, web: &Web) -> Result<String, SignInError> {
    if options.oidc_token.is_given() {
        return options.oidc_token.require("OIDC");
    }
    let (Some(url), Some(token)) = (&options.oidc_request_url, &options.oidc_request_token) else {
        return Err(SignInError(
            "signing in with OIDC needs both oidc_request_url and oidc_request_token. In Azure \
             DevOps, pass SYSTEM_ACCESSTOKEN to the step"
                .into(),
        ));
    };
    let bearer = format!("Bearer {token}");
    let authorization = ("Authorization", &*bearer);
    let Some(connection) = &options.ado_pipeline_service_connection_id else {
        let url = web::url("oidc_request_url", url, &[AUDIENCE])?;
        return web.ask("GET", &url, &[authorization], &[])?.text("/value");
    };
    let query = [("api-version", "7.1"), ("serviceConnectionId", connection), AUDIENCE];
    let headers = [
        authorization,
        ("Content-Type", "application/json"),
        // Without this, a refusal is a redirect to a page for signing in.
        ("X-TFS-FedAuthRedirect", "Suppress"),
    ];
    web.ask("POST", &web::url("oidc_request_url", url, &query)?, &headers, &[])?.text("/oidcToken")
}
