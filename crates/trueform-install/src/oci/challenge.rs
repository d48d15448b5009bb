//! Answering an OCI registry's demand for a login, or for a token from its token service.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex_lite::Regex;
use serde::Deserialize;
use trueform_http::{Credential, Url};
use trueform_value::{Code, Diagnostic};

use super::Repository;
use crate::Network;
use crate::settings::Login;

#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

/// What the registry wants with each request for `repository`, if anything.
pub(super) fn sign_in(
    network: &Network<'_>,
    repository: &Repository,
) -> Result<Option<Credential>, Diagnostic> {
    let Some(challenge) = network.challenge(&repository.url("tags/list?n=1")?)? else {
        return Ok(None);
    };
    let settings = network.settings;
    let login =
        settings.oci_logins.find(&settings.environment, &repository.server, &repository.name)?;
    let is_bearer = challenge.to_lowercase().starts_with("bearer ");
    let token = match login {
        Some(Login::Password(login)) if !is_bearer => {
            return Ok(Some(Credential::login(&repository.base, &login)));
        }
        _ if !is_bearer => return Err(refused(repository, "it needs a user and a password")),
        Some(Login::AccessToken(token)) => token,
        login => ask_for_token(network, repository, &challenge, login)?,
    };
    Ok(Some(Credential::token(&repository.base, &token)))
}

fn ask_for_token(
    network: &Network<'_>,
    repository: &Repository,
    challenge: &str,
    login: Option<Login>,
) -> Result<String, Diagnostic> {
    let realm = parameter(challenge, "realm").and_then(Url::parse).filter(Url::is_secure);
    let realm = realm.ok_or_else(|| refused(repository, "it names no token service on HTTPS"))?;
    let escaped = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let query = format!(
        "service={}&scope={}",
        escaped(parameter(challenge, "service").unwrap_or_default()),
        escaped(&format!("repository:{}:pull", repository.name)),
    );
    let answer = match login {
        Some(Login::RefreshToken(token)) => {
            let grant = "grant_type=refresh_token&client_id=trueform";
            let form = format!("{grant}&{query}&refresh_token={}", escaped(&token));
            let answer = network.post_form(&realm, &form);
            answer.map_err(|cause| refused(repository, &cause.to_string()))?.into_body()
        }
        login => {
            let credential = match login {
                Some(Login::Password(login)) => Some(Credential::login(&realm, &login)),
                _ => None,
            };
            let target = realm.target();
            let joint = if target.contains('?') { '&' } else { '?' };
            let url = Url::parse(&format!("{target}{joint}{query}")).unwrap_or(realm);
            let answer = network.require(&url, credential.as_ref());
            answer.map_err(|error| refused(repository, error.detail.trim_end_matches('.')))?.body
        }
    };
    let grant = serde_json::from_slice::<Grant>(&answer).ok();
    let token = grant.and_then(|grant| grant.token.or(grant.access_token));
    token.ok_or_else(|| refused(repository, "its token service gave no token"))
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let pattern = Regex::new(&format!(r#"(?i)\b{name}="([^"]*)""#)).ok()?;
    Some(pattern.captures(challenge)?.get(1)?.as_str())
}

fn refused(repository: &Repository, cause: &str) -> Diagnostic {
    let detail = format!(
        "{repository}: {cause}. Run `docker login {}`, or add an oci_credentials block to the CLI \
         configuration.",
        repository.server
    );
    Diagnostic::error(Code::Download, "Cannot sign in to the OCI registry", detail)
}
