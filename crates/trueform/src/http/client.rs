//! One API: where it is, how to sign in to it, and how much it will take.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::FutureExt;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue, USER_AGENT};
use reqwest::{Method, Url, redirect};

use super::credentials::{TokenSource, header};
use super::pace::Pace;
use super::{Paging, Request};
use crate::operation::Operation;
use crate::secrets::Secrets;
use crate::tls::Tls;
use crate::{Error, Result, Secret};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Under what servers commonly allow, so that a create is not sent on a connection that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// A client of one API. Clones share its connections and its limits.
#[derive(Clone)]
pub struct Client(pub(super) Arc<Api>);

pub(super) struct Api {
    pub(super) transport: reqwest::Client,
    pub(super) base: Url,
    pub(super) settings: Settings,
    /// The request of [`Builder::confirm_with`] has succeeded.
    pub(super) is_confirmed: AtomicBool,
}

pub(super) struct Settings {
    pub(super) headers: HeaderMap,
    pub(super) tokens: Option<TokenSource>,
    pub(super) secrets: Secrets,
    pub(super) paging: Paging,
    pub(super) pace: Pace,
    pub(super) read_timeout: Duration,
    pub(super) confirmation: Option<&'static str>,
    pub(super) idempotency_header: Option<&'static str>,
    envelope: Option<&'static str>,
}

/// The settings of a [`Client`]. A fault in one is reported by [`build`](Self::build).
#[must_use]
pub struct Builder {
    base: String,
    tls: Tls,
    settings: Settings,
    fault: Option<Error>,
}

impl Client {
    /// Begins a client for the API at `base_url`, which every path follows.
    pub fn builder(base_url: impl Into<String>) -> Builder {
        let agent = concat!("trueform/", env!("CARGO_PKG_VERSION"));
        let headers = [(ACCEPT, "application/json"), (USER_AGENT, agent)];
        let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
        let settings = Settings {
            headers: headers.into_iter().collect(),
            tokens: None,
            secrets: Secrets::new(),
            paging: Paging::links(),
            pace: Pace::default(),
            read_timeout: Duration::from_secs(30),
            confirmation: None,
            idempotency_header: None,
            envelope: None,
        };
        Builder { base: base_url.into(), tls: Tls::default(), settings, fault: None }
    }

    /// Begins a `GET`. Each `{}` in `path` takes an [argument](Request::arg).
    pub fn get(&self, path: &'static str) -> Request<'_> {
        Request::new(self, Method::GET, path)
    }

    /// Begins a `POST`.
    pub fn post(&self, path: &'static str) -> Request<'_> {
        Request::new(self, Method::POST, path)
    }

    /// Begins a `PUT`.
    pub fn put(&self, path: &'static str) -> Request<'_> {
        Request::new(self, Method::PUT, path)
    }

    /// Begins a `PATCH`.
    pub fn patch(&self, path: &'static str) -> Request<'_> {
        Request::new(self, Method::PATCH, path)
    }

    /// Begins a `DELETE`.
    pub fn delete(&self, path: &'static str) -> Request<'_> {
        Request::new(self, Method::DELETE, path)
    }

    pub(crate) fn paging(&self) -> Paging {
        self.0.settings.paging.clone()
    }

    pub(crate) fn idempotency_header(&self) -> Option<&'static str> {
        self.0.settings.idempotency_header
    }

    pub(crate) fn envelope(&self) -> Option<&'static str> {
        self.0.settings.envelope
    }

    /// `text` without the client's credentials, or the secrets of the operation in progress.
    pub(super) fn mask(&self, text: &str) -> String {
        let text = self.0.settings.secrets.mask(text);
        Operation::current().map_or_else(|| text.clone(), |operation| operation.mask(&text))
    }
}

impl AsRef<Client> for Client {
    fn as_ref(&self) -> &Client {
        self
    }
}

impl Builder {
    /// Signs in with a user's name and password.
    pub fn basic(self, user: &str, password: &Secret<String>) -> Self {
        self.settings.secrets.add(password.expose());
        let pair = BASE64_STANDARD.encode(format!("{user}:{}", password.expose()));
        self.header(AUTHORIZATION.as_str(), &format!("Basic {pair}"))
    }

    /// Signs in with a bearer token.
    pub fn bearer(self, token: &Secret<String>) -> Self {
        self.settings.secrets.add(token.expose());
        self.header(AUTHORIZATION.as_str(), &format!("Bearer {}", token.expose()))
    }

    /// Signs in with a bearer token that expires. `fetch` is called before the first request, and
    /// again when the API answers 401. It must not use this client.
    pub fn bearer_from<F>(mut self, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Secret<String>>> + Send + 'static,
    {
        self.settings.tokens = Some(TokenSource::new(Box::new(move || fetch().boxed())));
        self
    }

    /// Signs in with a header of the API's own, such as `X-Api-Key`.
    pub fn secret_header(self, name: &str, value: &Secret<String>) -> Self {
        self.settings.secrets.add(value.expose());
        self.header(name, value.expose())
    }

    /// Sends this header with every request.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        match header(name, value) {
            Ok((name, value)) => _ = self.settings.headers.insert(name, value),
            Err(fault) => self.fault = Some(fault),
        }
        self
    }

    /// Whom to trust, and which certificate to show. By default, the system's authorities and none.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls, ..self }
    }

    /// How the API's lists are split into pages. By default, with `Link` headers.
    pub fn paging(mut self, paging: Paging) -> Self {
        self.settings.paging = paging;
        self
    }

    /// Starts at most `requests` in any `period`, evenly spaced.
    pub fn rate(mut self, requests: u32, period: Duration) -> Self {
        self.settings.pace.set_interval(period / requests.max(1));
        self
    }

    /// Has at most this many requests under way at once.
    pub fn concurrency(mut self, requests: u16) -> Self {
        self.settings.pace.set_concurrency(requests.max(1));
        self
    }

    /// How long a `GET` may take, which is 30 seconds by default. Any other request has as long as
    /// its operation, since to give up on it could lose an object.
    pub fn read_timeout(mut self, timeout: Duration) -> Self {
        self.settings.read_timeout = timeout;
        self
    }

    /// Believes no 404 until a `GET` of `path`, such as `/user`, has given JSON.
    ///
    /// A wrong base URL, or a token that may not see the objects, would otherwise look as if every
    /// object had been deleted. Without this, a 404 is believed if its body is JSON or empty.
    pub fn confirm_with(mut self, path: &'static str) -> Self {
        self.settings.confirmation = Some(path);
        self
    }

    /// The header in which the API takes an [idempotency key](crate::Context::idempotency_key).
    /// A request that has it is safe to repeat, and [`rest::create`](crate::rest::create) sends it.
    pub fn idempotency_header(mut self, name: &'static str) -> Self {
        self.settings.idempotency_header = Some(name);
        self
    }

    /// A key under which replies may have their object, such as `data`. The operations of
    /// [`rest`](crate::rest) take the object from there whenever a reply has one there, unless the
    /// resource has `reply_in` or reads a field from that key.
    pub fn envelope(mut self, key: &'static str) -> Self {
        self.settings.envelope = Some(key);
        self
    }

    /// The client. Nothing is contacted yet.
    pub fn build(self) -> Result<Client> {
        let Self { base, mut tls, settings, fault } = self;
        if let Some(fault) = fault {
            return Err(fault);
        }
        if tls.expected_name().is_some() {
            return Err(Error::new("the HTTP client can check only the name in the API's URL"));
        }
        let base = parse_base(&base)?;
        let mut transport = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        if is_loopback(&base) {
            // As in Go programs.
            transport = transport.no_proxy();
            if base.scheme() == "http" {
                // No TLS can be used, which spares reading the system's authorities.
                tls.skip_verification();
            }
        }
        let transport = transport.tls_backend_preconfigured(tls.config()?).build()?;
        Ok(Client(Arc::new(Api {
            transport,
            base,
            settings,
            is_confirmed: AtomicBool::new(false),
        })))
    }
}

/// No error repeats `text`, which may hold a password.
fn parse_base(text: &str) -> Result<Url> {
    let refuse = |why: &str| Err(Error::new(format!("the API's URL {why}")));
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            refuse("cannot hold a user or a password; give those in their own settings")
        }
        Ok(url) if url.query().is_some() || url.fragment().is_some() => {
            refuse("cannot hold a `?` or a `#`")
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => refuse("must be of the form https://host/path or http://host:port/path"),
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}
