//! Requests to registries, mirrors and file servers.

mod services;

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use serde::de::DeserializeOwned;
use trueform_http::http::{self, HeaderMap, Request, StatusCode};
use trueform_http::{
    Client, ClientOptions, Credential, Error, Exchange, ProxyRules, Response, Retries, Tls, Url,
};
use trueform_value::{Code, Diagnostic};

pub(crate) use self::services::Discovery;
pub use self::services::Service;
use crate::Settings;

const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
const MAX_DOWNLOAD_BYTES: u64 = 4 << 30;
const ANY_TYPE: &str = "*/*";
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// What an installation is doing. Several threads report at once.
#[derive(Debug)]
pub enum Event<'a> {
    /// A step is finished, or is being tried again. The text is a line for people.
    Step(&'a str),
    /// More of a download has arrived.
    Received {
        /// The provider or module.
        what: &'a str,
        /// How many bytes have come.
        bytes: u64,
        /// How many will, if the server said.
        total: Option<u64>,
    },
    /// A download is over, for better or worse.
    Ended(&'a str),
}

/// The way to other machines, for the length of one command.
pub struct Network<'a> {
    pub(crate) settings: &'a Settings,
    report: &'a (dyn Fn(Event<'_>) + Sync),
    pub(crate) client: Client,
    services: Mutex<HashMap<String, Result<Service, Diagnostic>>>,
}

/// A small answer, read whole.
pub(crate) struct Document {
    /// Where the redirects ended.
    pub(crate) url: Url,
    headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Document {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        serde_json::from_slice(&self.body).map_err(|cause| self.invalid(cause))
    }

    pub(crate) fn link(&self, reference: &str) -> Result<Url, Diagnostic> {
        self.url.join(reference).ok_or_else(|| self.invalid("it holds a URL that is not valid"))
    }

    pub(crate) fn invalid(&self, cause: impl Display) -> Diagnostic {
        let detail = format!("The answer from {} does not follow the protocol: {cause}.", self.url);
        Diagnostic::error(Code::Download, "Invalid answer", detail)
    }
}

impl<'a> Network<'a> {
    /// Nothing is contacted yet.
    pub fn new(settings: &'a Settings, report: &'a (dyn Fn(Event<'_>) + Sync)) -> Self {
        let client = Client::new(ClientOptions {
            proxies: ProxyRules::from_environment(&settings.environment),
            tls: Tls::default(),
            connect_timeout: settings.tuning.timeout,
            idle_timeout: settings.tuning.timeout,
        });
        Self { settings, report, client, services: Mutex::default() }
    }

    /// The settings that it follows.
    pub fn settings(&self) -> &'a Settings {
        self.settings
    }

    pub(crate) fn download_retries(&self) -> Retries {
        with_waits(self.settings.tuning.download_retries)
    }

    pub(crate) fn report_step(&self, step: &str) {
        (self.report)(Event::Step(step));
    }

    /// The document at `url`, or nothing if the server has none.
    pub(crate) fn get(
        &self,
        url: &Url,
        credential: Option<&Credential>,
    ) -> Result<Option<Document>, Diagnostic> {
        self.get_as(ANY_TYPE, url, credential)
    }

    /// Like [`Network::get`], for a server that chooses among media types by `accept`.
    pub(crate) fn get_as(
        &self,
        accept: &str,
        url: &Url,
        credential: Option<&Credential>,
    ) -> Result<Option<Document>, Diagnostic> {
        self.fetch(accept, url, credential, self.settings.tuning.request_retries, |response| {
            let url = response.url(url);
            let (head, body) = response.read(MAX_DOCUMENT_BYTES)?.into_parts();
            Ok(Document { url, headers: head.headers, body })
        })
    }

    /// The document at `url`, which must exist.
    pub(crate) fn require(
        &self,
        url: &Url,
        credential: Option<&Credential>,
    ) -> Result<Document, Diagnostic> {
        self.get(url, credential)?.ok_or_else(|| not_found(url))
    }

    /// Sends an encoded form, only once, and gives the answer whatever its status.
    pub(crate) fn post_form(
        &self,
        url: &Url,
        form: &str,
    ) -> Result<http::Response<Vec<u8>>, Error> {
        let request = || {
            let request = Request::post(url.target()).header("Accept", "application/json");
            let request = request.header("Content-Type", "application/x-www-form-urlencoded");
            Ok(request.body(form.as_bytes())?)
        };
        self.client.send(Exchange::default(), request, |response| response.read(MAX_DOCUMENT_BYTES))
    }

    /// Saves what `url` holds as the file `to`, reporting progress under the name `what`.
    pub(crate) fn download(
        &self,
        url: &Url,
        credential: Option<&Credential>,
        to: &Path,
        what: &str,
    ) -> Result<(), Diagnostic> {
        let saved = self.fetch(
            ANY_TYPE,
            url,
            credential,
            self.settings.tuning.download_retries,
            |response| {
                let total = response.content_length();
                let progress = |bytes| (self.report)(Event::Received { what, bytes, total });
                let file = File::create(to).map_err(Error::NotSaved)?;
                response.copy_to(file, MAX_DOWNLOAD_BYTES, progress)
            },
        );
        (self.report)(Event::Ended(what));
        saved?.ok_or_else(|| not_found(url))
    }

    /// How the server says to sign in, if it refuses an anonymous request for `url`.
    pub(crate) fn challenge(&self, url: &Url) -> Result<Option<String>, Diagnostic> {
        self.exchange(ANY_TYPE, url, None, self.settings.tuning.request_retries, |response| {
            let challenge = response.headers().get("WWW-Authenticate");
            Ok(challenge.and_then(|it| it.to_str().ok()).map(String::from))
        })
    }

    /// What `read` makes of a successful answer, or nothing if the server has no such file.
    fn fetch<T>(
        &self,
        accept: &str,
        url: &Url,
        credential: Option<&Credential>,
        retries: u32,
        read: impl Fn(Response) -> Result<T, Error>,
    ) -> Result<Option<T>, Diagnostic> {
        self.exchange(accept, url, credential, retries, |response| match response.status() {
            status if status.is_success() => read(response).map(Some),
            StatusCode::NOT_FOUND => Ok(None),
            _ => Err(response.status_error()),
        })
    }

    /// What `read` makes of the answer, whatever its status.
    fn exchange<T>(
        &self,
        accept: &str,
        url: &Url,
        credential: Option<&Credential>,
        retries: u32,
        read: impl Fn(Response) -> Result<T, Error>,
    ) -> Result<T, Diagnostic> {
        let in_url = url.login().map(|login| Credential::login(url, &login));
        let credentials: Vec<_> = in_url.into_iter().chain(credential.cloned()).collect();
        let on_retry =
            |cause: &Error| self.report_step(&format!("Trying {url} again, since {cause}"));
        let exchange = Exchange {
            retries: with_waits(retries),
            credentials: &credentials,
            on_retry: Some(&on_retry),
        };
        let request = || Ok(Request::get(url.target()).header("Accept", accept).body(&[][..])?);
        self.client.send(exchange, request, read).map_err(|cause| failed(url, cause))
    }
}

fn with_waits(count: u32) -> Retries {
    Retries { count, first_wait: FIRST_WAIT, longest_wait: LONGEST_WAIT }
}

fn not_found(url: &Url) -> Diagnostic {
    failed(url, "the server has no such file")
}

fn failed(url: &Url, cause: impl Display) -> Diagnostic {
    Diagnostic::error(Code::Download, "Download failed", format!("{url}: {cause}."))
}
