//! What the backends that speak HTTP have in common.

use std::cell::OnceCell;
use std::fmt;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use trueform_http::http::{HeaderMap, Request, Response, StatusCode, Uri};
use trueform_http::{Client, ClientOptions, Error, Exchange, ProxyRules, Retries, Tls};
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use crate::reader::Reader;

const LARGEST_REPLY: u64 = 4 << 30;
/// How long a server may take to accept a connection, or stay silent.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
/// For a backend whose settings do not say. The waits add up to 16 seconds.
pub(crate) const RETRIES: Retries = Retries {
    count: 6,
    first_wait: Duration::from_millis(250),
    longest_wait: Duration::from_secs(30),
};
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(crate) type Reply = Response<Vec<u8>>;

/// A client, and how a backend's settings say to try again.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) client: Client,
    pub(crate) retries: Retries,
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").finish_non_exhaustive()
    }
}

impl Connection {
    pub(crate) fn new(proxies: ProxyRules, tls: Tls, retries: Retries) -> Self {
        let options =
            ClientOptions { proxies, tls, connect_timeout: TIMEOUT, idle_timeout: TIMEOUT };
        Self { client: Client::new(options), retries }
    }

    /// Refuses at once a proxy that would fail the requests for `url`, perhaps in mid-apply.
    pub(crate) fn check_proxy(&self, settings: &Reader<'_>, url: &Uri) -> Result<(), Diagnostic> {
        self.client.proxies().check(url).map_err(|cause| settings.invalid(cause))
    }

    /// Sends the request that `make` gives, and a new one after each transient failure.
    pub(crate) fn send<'b>(
        &self,
        make: impl Fn() -> Result<Request<&'b [u8]>, Error>,
    ) -> Result<Reply, StoreError> {
        self.send_until(make, |_| true)
    }

    /// Like [`Connection::send`], and also tries again after a reply that `is_final` rejects, as
    /// when a service says in the body that it is throttling. The last reply is returned as it is.
    pub(crate) fn send_until<'b>(
        &self,
        make: impl Fn() -> Result<Request<&'b [u8]>, Error>,
        is_final: impl Fn(&Reply) -> bool,
    ) -> Result<Reply, StoreError> {
        for earlier in 0..self.retries.count {
            let headers = match self.send_once(&make) {
                Ok(reply) if is_final(&reply) && !Error::is_transient_status(reply.status()) => {
                    return Ok(reply);
                }
                Ok(reply) => reply.into_parts().0.headers,
                Err(StoreError::Unavailable(_)) => HeaderMap::new(),
                Err(error) => return Err(error),
            };
            std::thread::sleep(self.retries.wait(earlier, &headers));
        }
        self.send_once(&make)
    }

    fn send_once<'b>(
        &self,
        make: impl Fn() -> Result<Request<&'b [u8]>, Error>,
    ) -> Result<Reply, StoreError> {
        let url = OnceCell::new();
        let make_and_note = || {
            let request = make()?;
            url.get_or_init(|| without_secrets(request.uri()));
            Ok(request)
        };
        let reply = self.client.send(Exchange::default(), make_and_note, |response| {
            // Some servers hide a state from an anonymous reader, and it must not pass for absent.
            if response.status() == StatusCode::NOT_FOUND && response.left_headers_behind() {
                return Err(response.status_error());
            }
            response.read(LARGEST_REPLY)
        });
        reply.map_err(|error| {
            let cause = match url.get() {
                Some(url) => format!("the request to {url} failed, since {error}"),
                None => error.to_string(),
            };
            if error.is_transient() {
                StoreError::Unavailable(cause)
            } else {
                StoreError::Other(cause)
            }
        })
    }
}

/// The proxies that the environment names.
pub(crate) fn proxies(settings: &Reader<'_>) -> ProxyRules {
    ProxyRules::from_environment(settings.environment)
}

/// The error for an answer with an unwanted `status`, which `account` describes.
pub(crate) fn refusal(status: StatusCode, account: String) -> StoreError {
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => StoreError::Denied(account),
        _ if Error::is_transient_status(status) => StoreError::Unavailable(account),
        _ => StoreError::Other(account),
    }
}

/// A URL with no user, password or query.
pub(crate) fn without_secrets(url: &Uri) -> String {
    let host = url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default();
    format!("{}://{host}{}", url.scheme_str().unwrap_or_default(), url.path())
}

/// `text`, which is the value of the setting `name`, as a URL.
pub(crate) fn parse_url(settings: &Reader<'_>, name: &str, text: &str) -> Result<Uri, Diagnostic> {
    match text.parse::<Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => Ok(url),
        _ => Err(settings.invalid(format!("{name} must be an http or https URL"))),
    }
}

/// `text` as one segment of a path, or one value in a query.
pub(crate) fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(crate) fn base64_md5(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(bytes))
}
