//! Getting a token from a host: by OAuth in a browser, or from a page of its own.

mod oauth;

use serde_json::Value as Json;
use trueform_http::{Credential, Url};
use trueform_value::{Code, Diagnostic};

pub use self::oauth::{Authorization, OAuthClient};
use crate::Network;

/// How a host gives out tokens.
pub enum LoginMethod {
    /// By the service `login.v1`.
    OAuth(OAuthClient),
    /// On a page, from which the user copies one.
    Page(TokenPage),
}

/// Where a host with the service `tfe.v2` makes tokens.
pub struct TokenPage {
    /// The page's address.
    pub url: String,
    api: Url,
}

impl Network<'_> {
    /// Asks `host` how to log in to it.
    pub fn login_method(&self, host: &str) -> Result<LoginMethod, Diagnostic> {
        let discovery = self.services_of(host)?;
        if let Some(client) = OAuthClient::offered_by(&discovery)? {
            return Ok(LoginMethod::OAuth(client));
        }
        let Some(api) = discovery.url_of("tfe.v2")? else {
            let variable = crate::settings::token_variable_name(host);
            let cause = format!("{host} offers no way to log in. Put its token in {variable}");
            return Err(failed(cause));
        };
        let url = format!("https://{host}/app/settings/tokens?source=terraform-login");
        Ok(LoginMethod::Page(TokenPage { url, api: secure(api)?.as_folder() }))
    }
}

impl TokenPage {
    /// Fails unless the host accepts a token that the user has pasted.
    pub fn check(&self, network: &Network<'_>, token: &str) -> Result<(), Diagnostic> {
        let url = self.api.join("account/details").ok_or_else(|| failed("Its URL is not valid"))?;
        let account = network.require(&url, Some(&Credential::token(&self.api, token)));
        let account = account.map_err(|error| failed(error.detail.trim_end_matches('.')))?;
        account.json::<Json>().map(drop)
    }
}

/// A secret goes to no server over plain HTTP.
fn secure(url: Url) -> Result<Url, Diagnostic> {
    if url.is_secure() {
        Ok(url)
    } else {
        Err(failed(format!("The host names {url}, without HTTPS")))
    }
}

/// `cause` is a sentence with no full stop.
fn failed(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Code::Download, "Cannot log in", format!("{cause}. No token was stored."))
}
