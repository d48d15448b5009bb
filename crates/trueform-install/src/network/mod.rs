//! Requests to registries, mirrors and file servers, with redirects, retries and credentials.

mod routes;
mod services;
mod url;

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use trueform_value::{Code, Diagnostic};
use ureq::Body;
use ureq::http::{HeaderMap, Response};

use self::routes::Routes;
pub(crate) use self::services::Service;
pub(crate) use self::url::Url;
use crate::Settings;

const MAX_REDIRECTS: usize = 10;
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
const MAX_DOWNLOAD_BYTES: u64 = 4 << 30;
const FIRST_WAIT: Duration = Duration::from_millis(300);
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
    routes: Routes,
    services: Mutex<HashMap<String, Result<Service, Diagnostic>>>,
}

/// A secret, and the only origin that may see it.
#[derive(Clone)]
pub(crate) struct Credential {
    origin: String,
    header: String,
}

impl Credential {
    pub(crate) fn token(url: &Url, token: &str) -> Self {
        Self { origin: url.origin(), header: format!("Bearer {}", token.trim()) }
    }

    pub(crate) fn login(url: &Url, login: &str) -> Self {
        Self { origin: url.origin(), header: format!("Basic {}", BASE64_STANDARD.encode(login)) }
    }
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

enum Failure {
    /// Another try may succeed.
    Passing(String),
    Lasting(String),
}

impl<'a> Network<'a> {
    /// Nothing is contacted yet.
    pub fn new(settings: &'a Settings, report: &'a (dyn Fn(Event<'_>) + Sync)) -> Self {
        let routes = Routes::from_environment(settings.tuning.silence);
        Self { settings, report, routes, services: Mutex::default() }
    }

    /// The settings that it follows.
    pub fn settings(&self) -> &'a Settings {
        self.settings
    }

    pub(crate) fn say(&self, step: &str) {
        (self.report)(Event::Step(step));
    }

    /// The document at `url`, or nothing if the server has none.
    pub(crate) fn get(
        &self,
        url: &Url,
        credential: Option<&Credential>,
    ) -> Result<Option<Document>, Diagnostic> {
        self.with_retries(url, self.settings.tuning.request_retries, || {
            let Some((url, response)) = self.open(url, credential)? else { return Ok(None) };
            let ((head, stream), mut body) = (response.into_parts(), Vec::new());
            receive(stream, &mut body, MAX_DOCUMENT_BYTES, |_| {})?;
            Ok(Some(Document { url, headers: head.headers, body }))
        })
    }

    /// The document at `url`, which must exist.
    pub(crate) fn require(
        &self,
        url: &Url,
        credential: Option<&Credential>,
    ) -> Result<Document, Diagnostic> {
        self.get(url, credential)?.ok_or_else(|| failed(url, NOT_FOUND))
    }

    /// Saves what `url` holds as the file `to`, reporting progress under the name `what`.
    pub(crate) fn download(
        &self,
        url: &Url,
        credential: Option<&Credential>,
        to: &Path,
        what: &str,
    ) -> Result<(), Diagnostic> {
        let outcome = self.with_retries(url, self.settings.tuning.download_retries, || {
            let opened = self.open(url, credential)?;
            let body = opened.ok_or_else(|| Failure::Lasting(NOT_FOUND.into()))?.1.into_body();
            let total = body.content_length();
            let progress = |bytes| (self.report)(Event::Received { what, bytes, total });
            receive(body, File::create(to).map_err(unsaved)?, MAX_DOWNLOAD_BYTES, progress)
        });
        (self.report)(Event::Ended(what));
        outcome
    }

    fn with_retries<T>(
        &self,
        url: &Url,
        retries: u32,
        attempt: impl Fn() -> Result<T, Failure>,
    ) -> Result<T, Diagnostic> {
        let (mut left, mut wait) = (retries, FIRST_WAIT);
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(Failure::Passing(cause)) if left > 0 => {
                    self.say(&format!("Trying {url} again, since {cause}"));
                }
                Err(Failure::Passing(cause) | Failure::Lasting(cause)) => {
                    return Err(failed(url, &cause));
                }
            }
            std::thread::sleep(wait);
            (left, wait) = (left - 1, LONGEST_WAIT.min(wait * 4));
        }
    }

    /// Follows redirects itself, so that each hop is judged for its proxy and its credential.
    fn open(
        &self,
        start: &Url,
        credential: Option<&Credential>,
    ) -> Result<Option<(Url, Response<Body>)>, Failure> {
        let written = start.login().map(|login| Credential::login(start, &login));
        let mut url = start.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request =
                self.routes.agent_for(&url).map_err(Failure::Lasting)?.get(url.target());
            let sent = written.iter().chain(credential).find(|it| it.origin == url.origin());
            if let Some(credential) = sent {
                request = request.header("Authorization", &credential.header);
            }
            let response = request.call().map_err(|error| unanswered(&url, error))?;
            let (status, server) = (response.status(), url.server());
            let answered = format!("{server} answered {status}");
            let lasting = |advice: &str| Err(Failure::Lasting(format!("{answered}{advice}")));
            match status.as_u16() {
                200..=299 => return Ok(Some((url, response))),
                404 => return Ok(None),
                301..=303 | 307 | 308 => {
                    let location = response.headers().get("location");
                    match location.and_then(|location| url.join(location.to_str().ok()?)) {
                        Some(next) if next.is_secure() || !url.is_secure() => url = next,
                        Some(_) => return lasting(", with a redirect from HTTPS to plain HTTP"),
                        None => return lasting(", but named no valid place"),
                    }
                }
                401 | 403 if sent.is_some() => return lasting(". Check its credentials"),
                401 | 403 => return lasting(". No credentials were sent to that host"),
                408 | 429 | 500 | 502..=504 => return Err(Failure::Passing(answered)),
                _ => return lasting(""),
            }
        }
        Err(Failure::Lasting(format!("it was redirected more than {MAX_REDIRECTS} times")))
    }
}

const NOT_FOUND: &str = "the server has no such file";

fn receive(
    body: Body,
    mut to: impl Write,
    limit: u64,
    progress: impl Fn(u64),
) -> Result<(), Failure> {
    let too_large = || Failure::Lasting(format!("it is larger than {} MiB", limit >> 20));
    if body.content_length().is_some_and(|length| length > limit) {
        return Err(too_large());
    }
    let (mut stream, mut buffer, mut bytes) = (body.into_reader(), vec![0; 1 << 17], 0);
    while bytes <= limit {
        let cut_off =
            |cause| Failure::Passing(format!("it was cut off after {bytes} bytes ({cause})"));
        let length = stream.read(&mut buffer).map_err(cut_off)?;
        if length == 0 {
            return Ok(());
        }
        to.write_all(&buffer[..length]).map_err(unsaved)?;
        bytes += length as u64;
        progress(bytes);
    }
    Err(too_large())
}

fn unsaved(cause: io::Error) -> Failure {
    Failure::Lasting(format!("it could not be saved ({cause})"))
}

fn unanswered(url: &Url, error: ureq::Error) -> Failure {
    let server = url.server();
    let untrusted = |cause: &dyn Display| {
        Failure::Lasting(format!(
            "there is no secure connection to {server} ({cause}). SSL_CERT_FILE can name the \
             authorities to trust"
        ))
    };
    match error {
        // These would quote the query or the credential.
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
            Failure::Lasting("its URL or its credential has a character that is not allowed".into())
        }
        ureq::Error::Rustls(cause) => untrusted(&cause),
        ureq::Error::Io(cause) if cause.kind() == ErrorKind::InvalidData => untrusted(&cause),
        cause => Failure::Passing(format!("{server} did not answer ({cause})")),
    }
}

fn failed(url: &Url, cause: &str) -> Diagnostic {
    Diagnostic::error(Code::Download, "Download failed", format!("{url}: {cause}."))
}
