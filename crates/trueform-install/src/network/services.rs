//! Service discovery: from a host's name to the URL of a service, and the token for that.

use std::sync::PoisonError;

use serde_json::{Value as Json, json};
use trueform_http::{Credential, Url};
use trueform_value::{Code, Diagnostic};

use super::{Document, Network};
use crate::hosts::{OPENTOFU_HOST, TERRAFORM_HOST, normal_host};
use crate::settings::token_variable_name;

/// To Terraform this stands for the host of a `remote` or `cloud` backend, and is never contacted.
const BACKENDS_HOST: &str = "localterraform.com";

/// A registry, a mirror or an API.
#[derive(Clone)]
pub struct Service {
    /// Where it is, with a final slash.
    pub base: Url,
    /// The token that may be sent there.
    pub token: Option<String>,
    pub(crate) credential: Option<Credential>,
    /// Empty, or else sentences on how to give it a token, which begin with a space.
    pub advice: String,
}

impl Service {
    fn new(base: &Url, token: Option<String>) -> Self {
        let credential = token.as_ref().map(|token| Credential::token(base, token));
        Self { base: base.as_folder(), token, credential, advice: String::new() }
    }

    /// The document at `path` within the service, or nothing if there is none.
    pub(crate) fn get(
        &self,
        network: &Network<'_>,
        path: &str,
    ) -> Result<Option<Document>, Diagnostic> {
        let url = self.base.join(&format!("./{path}")).ok_or_else(|| unusable(path))?;
        let document = network.get(&url, self.credential.as_ref()).map_err(|mut error| {
            error.detail += &self.advice;
            error
        })?;
        if document.is_none() && !self.advice.is_empty() {
            network.report_step(&format!("{url} was not found.{}", self.advice));
        }
        Ok(document)
    }
}

/// The services that a host offers.
pub(crate) struct Discovery {
    /// What their links start from.
    pub(crate) url: Url,
    pub(crate) services: Json,
    /// The host's own token.
    token: Option<String>,
}

impl Discovery {
    pub(crate) fn url_of(&self, id: &str) -> Result<Option<Url>, Diagnostic> {
        let link = self.services[id].as_str();
        link.map(|link| self.url.join(link).ok_or_else(|| unusable(link))).transpose()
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
    pub fn discover(&self, host: &str, id: &str) -> Result<Service, Diagnostic> {
        let host = &normal_host(self.origin(host));
        if host == BACKENDS_HOST && !self.settings.services.contains_key(host) {
            let detail = format!(
                "trueform does not take {host} for the backend's host. Write that host in the \
                 source, or give {host} a host block in the CLI configuration."
            );
            return Err(Diagnostic::error(Code::Unsupported, "Unsupported registry", detail));
        }
        self.once(format!("{id} {host}"), || {
            let discovery = self.services_of(host)?;
            let Some(base) = discovery.url_of(id)? else {
                let detail =
                    format!("{host} does not offer the service {id}. Check the host's name.");
                return Err(Diagnostic::error(
                    Code::NotAvailable,
                    "Host is not a registry",
                    detail,
                ));
            };
            // With a `host` block, the user has said that the URL is the host's.
            if self.settings.services.contains_key(host)
                || base.origin() == format!("https://{host}")
            {
                return Ok(Service::new(&base, discovery.token));
            }
            self.service_elsewhere(host, &base, discovery)
        })
    }

    /// From a `host` block, or else from the host itself.
    pub(crate) fn services_of(&self, host: &str) -> Result<Discovery, Diagnostic> {
        let url = Url::parse(&format!("https://{host}/.well-known/terraform.json"));
        let url = url.ok_or_else(|| unusable(host))?;
        let token = self.token(host)?;
        if let Some(services) = self.settings.services.get(host) {
            return Ok(Discovery { url, services: json!(services), token });
        }
        Ok(match self.get(&url, Service::new(&url, token.clone()).credential.as_ref())? {
            Some(document) => Discovery { services: document.json()?, url: document.url, token },
            None => Discovery { url, services: Json::Null, token },
        })
    }

    /// A service that `host` has put on another server. Over HTTPS, it gets that server's token.
    /// Failing that it gets the host's, if the host itself has named a server in its own domain.
    fn service_elsewhere(
        &self,
        host: &str,
        base: &Url,
        discovery: Discovery,
    ) -> Result<Service, Diagnostic> {
        if !base.is_secure() {
            return Ok(Service::new(base, None));
        }
        let server = base.server();
        let is_in_domain = |url: &Url| format!(".{}", url.server()).ends_with(&format!(".{host}"));
        let mut service = Service::new(base, self.token(&server)?);
        if service.token.is_some() || discovery.token.is_none() {
            return Ok(service);
        }
        if is_in_domain(base) && is_in_domain(&discovery.url) {
            return Ok(Service::new(base, discovery.token));
        }
        service.advice = format!(
            " {host} has this service on {server}, which is not sent the token of {host}. If it \
             needs one, set {}.",
            token_variable_name(&server)
        );
        Ok(service)
    }

    pub(crate) fn mirror(&self, base: &Url) -> Result<Service, Diagnostic> {
        self.once(base.target(), || Ok(Service::new(base, self.token(&base.server())?)))
    }

    fn token(&self, host: &str) -> Result<Option<String>, Diagnostic> {
        self.settings.credentials.token(&self.settings.environment, host)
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
