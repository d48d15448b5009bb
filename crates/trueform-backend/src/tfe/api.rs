//! Requests to one host's API, with its token.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value as Json;
use trueform_http::http::{Method, Request, StatusCode};
use trueform_http::{Retries, Tls, Url};
use trueform_install::{Network, Settings, token_variable_name};
use trueform_os::Environment;
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use crate::reader::Reader;
use crate::web::{self, Connection, RETRIES, Reply};

/// In seconds, the server's wish for the time between two states of one run.
const INTERVAL_HEADER: &str = "X-Terraform-Snapshot-Interval";
const LONGEST_INTERVAL: u64 = 3600;

pub(super) struct Api {
    pub(super) host: String,
    /// The token in the settings, which comes before the host's other tokens.
    own_token: Option<String>,
    environment: Environment,
    folder: PathBuf,
    connection: Connection,
    session: Mutex<Option<Session>>,
    /// Zero until the server names one.
    interval: AtomicU64,
}

/// Where the API is, and what it is sent.
#[derive(Clone, PartialEq)]
struct Session {
    base: Url,
    token: String,
}

impl Api {
    pub(super) fn new(settings: &Reader<'_>, host: String) -> Result<Self, Diagnostic> {
        let connection = Connection::new(web::proxies(settings), Tls::default(), RETRIES);
        let url = web::parse_url(settings, "hostname", &format!("https://{host}"))?;
        connection.check_proxy(settings, &url)?;
        Ok(Self {
            host,
            own_token: settings.text("token", &[]),
            environment: settings.environment.clone(),
            folder: settings.folder.into(),
            connection,
            session: Mutex::default(),
            interval: AtomicU64::default(),
        })
    }

    pub(super) fn requested_interval(&self) -> Option<Duration> {
        match self.interval.load(Ordering::Relaxed) {
            0 => None,
            seconds => Some(Duration::from_secs(seconds)),
        }
    }

    /// The document at `path`. `None` means that there is none, or that the token may not see it.
    pub(super) fn get(&self, path: &str) -> Result<Option<Json>, StoreError> {
        let reply = self.send(&Method::GET, path, &Json::Null)?;
        if reply.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        self.document(&reply).map(Some)
    }

    /// The items on every page of a listing. `path` has a query, which may be empty.
    pub(super) fn list(&self, path: &str) -> Result<Option<Vec<Json>>, StoreError> {
        let mut items = Vec::new();
        let mut number = 1;
        loop {
            let page = format!("{path}&page%5Bsize%5D=100&page%5Bnumber%5D={number}");
            let Some(page) = self.get(&page.replace("?&", "?"))? else { return Ok(None) };
            items.extend(page["data"].as_array().ok_or_else(|| self.invalid())?.iter().cloned());
            match page["meta"]["pagination"]["next-page"].as_u64() {
                Some(next) if next > number => number = next,
                Some(_) => return Err(self.invalid()),
                None => return Ok(Some(items)),
            }
        }
    }

    /// For a request that does no harm if it arrives twice. A null `body` is left out.
    pub(super) fn send(
        &self,
        method: &Method,
        path: &str,
        body: &Json,
    ) -> Result<Reply, StoreError> {
        self.send_by(&self.connection, method, path, body)
    }

    /// Sends a `POST`, and leaves it to the caller to decide on another try.
    pub(super) fn post_once(&self, path: &str, body: &Json) -> Result<Reply, StoreError> {
        let connection = Connection { retries: Retries::default(), ..self.connection.clone() };
        self.send_by(&connection, &Method::POST, path, body)
    }

    fn send_by(
        &self,
        connection: &Connection,
        method: &Method,
        path: &str,
        body: &Json,
    ) -> Result<Reply, StoreError> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let send = |Session { base, token }: &Session| {
            connection.send(|| {
                let request = Request::builder().method(method).uri(format!("{base}{path}"));
                let request = request
                    .header("Authorization", format!("Bearer {token}"))
                    .header("Accept", "application/vnd.api+json")
                    .header("Content-Type", "application/vnd.api+json");
                Ok(request.body(body.as_bytes())?)
            })
        };
        let session = self.session()?;
        let mut reply = send(&session)?;
        if reply.status() == StatusCode::UNAUTHORIZED
            && let Ok(renewed) = self.connect()
            && renewed != session
        {
            reply = send(&renewed)?;
        }
        let interval = reply.headers().get(INTERVAL_HEADER);
        if let Some(seconds) = interval.and_then(|it| it.to_str().ok()?.parse::<u64>().ok()) {
            self.interval.store(seconds.min(LONGEST_INTERVAL), Ordering::Relaxed);
        }
        Ok(reply)
    }

    /// Gets or puts a state, at a URL that the API gave. Only the API's own origin is sent the token.
    pub(super) fn transfer(
        &self,
        method: &Method,
        link: &Json,
        body: &[u8],
    ) -> Result<Reply, StoreError> {
        let Session { base, token } = self.session()?;
        let url = link.as_str().filter(|link| !link.is_empty()).and_then(|link| base.join(link));
        let url = url.filter(|url| url.is_secure() || !base.is_secure());
        let url = url.ok_or_else(|| self.invalid())?;
        let reply = self.connection.send(|| {
            let mut request = Request::builder().method(method).uri(url.target());
            if url.origin() == base.origin() {
                request = request.header("Authorization", format!("Bearer {token}"));
            }
            if !body.is_empty() {
                request = request.header("Content-Type", "application/octet-stream");
            }
            Ok(request.body(body)?)
        });
        // Whoever knows such a URL's path can use it.
        reply.map_err(|error| match error {
            StoreError::Unavailable(text) => StoreError::Unavailable(text.replace(url.path(), "")),
            StoreError::Other(text) => StoreError::Other(text.replace(url.path(), "")),
            other => other,
        })
    }

    fn session(&self) -> Result<Session, StoreError> {
        let known = self.session.lock().unwrap_or_else(PoisonError::into_inner).clone();
        known.map_or_else(|| self.connect(), Ok)
    }

    /// Finds the API and reads the token afresh, since a file or a helper may have a new one.
    fn connect(&self) -> Result<Session, StoreError> {
        let host = &self.host;
        let failed =
            |error: Diagnostic| StoreError::Other(error.detail.trim_end_matches('.').into());
        let mut settings = Settings::load(&self.environment, &self.folder).map_err(failed)?;
        if let Some(token) = &self.own_token {
            settings.set_token(host, token.trim());
        }
        let service = Network::new(&settings, &|_| {}).discover(host, "tfe.v2").map_err(failed)?;
        let Some(token) = service.token else {
            let variable = token_variable_name(host);
            return Err(StoreError::Denied(match service.advice.trim().trim_end_matches('.') {
                _ if !service.base.is_secure() => format!("the API of {host} is not on HTTPS"),
                "" => format!(
                    "there is no token for {host}. Run `trueform login {host}`, or set {variable}"
                ),
                advice => format!("the host {advice}"),
            }));
        };
        let session = Session { base: service.base, token: token.trim().into() };
        *self.session.lock().unwrap_or_else(PoisonError::into_inner) = Some(session.clone());
        Ok(session)
    }

    /// The body of a reply that must be a success.
    pub(super) fn document(&self, reply: &Reply) -> Result<Json, StoreError> {
        self.check(reply)?;
        serde_json::from_slice(reply.body()).map_err(|_| self.invalid())
    }

    /// Fails unless the reply is a success, with what the server says of it.
    pub(super) fn check(&self, reply: &Reply) -> Result<(), StoreError> {
        if reply.status().is_success() {
            return Ok(());
        }
        let body: Json = serde_json::from_slice(reply.body()).unwrap_or_default();
        let remark = match body["errors"][0]["detail"].as_str() {
            Some(detail) => format!(", with {:?}", detail.chars().take(200).collect::<String>()),
            None => String::new(),
        };
        Err(self.refusal(reply.status(), &remark))
    }

    /// `remark` follows the status, and begins with its own punctuation.
    pub(super) fn refusal(&self, status: StatusCode, remark: &str) -> StoreError {
        let host = &self.host;
        let advice = match status.as_u16() {
            401 => format!(". Get a new token with `trueform login {host}`"),
            403 | 404 => ". Check the token's permissions".into(),
            _ => String::new(),
        };
        web::refusal(status, format!("the server at {host} answered {status}{remark}{advice}"))
    }

    pub(super) fn invalid(&self) -> StoreError {
        StoreError::Other(format!("an answer from {} does not follow the API", self.host))
    }

    /// The ID of an object, for use in a path.
    pub(super) fn id_of(&self, object: &Json) -> Result<String, StoreError> {
        object["id"].as_str().map(web::escaped).ok_or_else(|| self.invalid())
    }
}
