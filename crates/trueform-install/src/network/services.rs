//! Service discovery: from a host's name to the URL of its registry, and the token for that.

use std::sync::PoisonError;

use serde_json::Value as Json;
use trueform_http::{Credential, Url};
use trueform_value::{Code, Diagnostic};

use super::{Document, Network};
use crate::hosts::{OPENTOFU_HOST, TERRAFORM_HOST};

/// A registry or a mirror.
#[derive(Clone)]
pub(crate) struct Service {
    base: Url,
    pub(crate) credential: Option<Credential>,
}

impl Service {
    /// The document at `path` within the service, or nothing if there is none.
    pub(crate) fn get(
        &self,
        network: &Network<'_>,
        path: &str,
    ) -> Result<Option<Document>, Diagnostic> {
        let url = self.base.join(&format!("./{path}")).ok_or_else(|| unusable(path))?;
        network.get(&url, self.credential.as_ref())
    }
}

impl Network<'_> {
    /// The host that is asked for what `host` names. HashiCorp's terms keep its registry for
    /// Terraform, so OpenTofu's stands in, unless a `host` block says where to go.
    pub(crate) fn origin<'h>(&self, host: &'h str) -> &'h str {
        let stands_in = host == TERRAFORM_HOST && !self.settings.services.contains_key(host);
        if stands_in { OPENTOFU_HOST } else { host }
    }

    /// The service `id`, such as `providers.v1`, for the addresses that begin with `host`.
    pub(crate) fn discover(&self, host: &str, id: &str) -> Result<Service, Diagnostic> {
        let host = self.origin(host);
        self.once(format!("{id} {host}"), || {
            let lacks = || {
                let detail = format!("{host} does not offer the service {id}. Check the source.");
                Diagnostic::error(Code::NotAvailable, "Host is not a registry", detail)
            };
            let well_known = Url::parse(&format!("https://{host}/.well-known/terraform.json"));
            let well_known = well_known.ok_or_else(|| unusable(host))?;
            if let Some(services) = self.settings.services.get(host) {
                // The user has said that this URL is the host's, so it gets the host's token.
                let base = well_known.join(services.get(id).ok_or_else(lacks)?);
                return self.service(base.ok_or_else(|| unusable(host))?, Some(host));
            }
            let own = self.service(well_known.clone(), Some(host))?.credential;
            let document = self.get(&well_known, own.as_ref())?.ok_or_else(lacks)?;
            let base = document.link(document.json::<Json>()?[id].as_str().ok_or_else(lacks)?)?;
            if base.origin() == well_known.origin() {
                return Ok(Service { base: base.as_folder(), credential: own });
            }
            // The service is elsewhere. It gets its own host's token, and only over HTTPS.
            let server = base.server();
            let token_of = if base.is_secure() { Some(&*server) } else { None };
            self.service(base, token_of)
        })
    }

    pub(crate) fn mirror(&self, base: &Url) -> Result<Service, Diagnostic> {
        self.once(base.target(), || self.service(base.clone(), Some(&base.server())))
    }

    /// The service at `base`, with the token of the host `token_of` if that has one.
    fn service(&self, base: Url, token_of: Option<&str>) -> Result<Service, Diagnostic> {
        let token = match token_of {
            Some(host) => self.settings.credentials.token(&self.settings.environment, host)?,
            None => None,
        };
        let credential = token.map(|token| Credential::token(&base, &token));
        Ok(Service { base: base.as_folder(), credential })
    }

    /// Runs `find` only the first time that it is asked for `key`.
    fn once(
        &self,
        key: String,
        find: impl FnOnce() -> Result<Service, Diagnostic>,
    ) -> Result<Service, Diagnostic> {
        let mut known = self.services.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(key).or_insert_with(find).clone()
    }
}

fn unusable(part: &str) -> Diagnostic {
    let detail = format!("{part:?} does not lead to a valid URL. Write a host's name in ASCII.");
    Diagnostic::error(Code::Download, "Invalid address", detail)
}
