//! One proxy: how a client is led to it, and what it does with a request.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use regex::{Captures, Regex};
use tokio::sync::Notify;

use crate::api::Api;
use crate::authority::Authority;
use crate::fault::{Armed, RETRY_AFTER_SECONDS};
use crate::lag::{self, Hidden};
use crate::{Exchange, Fault, FaultKind, Request, Response, Tally, lock};

const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

/// What the proxies of one API have in common.
pub(crate) struct Shared {
    pub(crate) api: Api,
    /// Absent for plain HTTP.
    pub(crate) authority: Option<Authority>,
    pub(crate) clock: Box<dyn Fn() -> Instant + Send + Sync>,
    pub(crate) watch: Box<dyn Fn(&Exchange) + Send + Sync>,
    pub(crate) seen: Mutex<Seen>,
}

#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) has_requests: bool,
    pub(crate) refused: BTreeSet<String>,
}

/// How a client is led to a proxy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It is given the proxy's URL in place of the API's.
    Rewriting,
    /// It keeps the API's URL, and is told to use a proxy and to trust its authority.
    ProxyVariables,
}

/// A proxy on one loopback port. Clones are the same proxy.
#[derive(Clone)]
pub struct Proxy {
    pub(crate) shared: Arc<Shared>,
    address: Arc<str>,
    log: Arc<Mutex<Log>>,
    answered: Arc<Notify>,
}

#[derive(Default)]
struct Log {
    armed: Option<Armed>,
    exchanges: Vec<Arc<Exchange>>,
    /// How many requests have come and not yet ended.
    under_way: usize,
}

impl Proxy {
    pub(crate) fn new(shared: Arc<Shared>, address: SocketAddr) -> Self {
        let address = address.to_string().into();
        Self { shared, address, log: Arc::default(), answered: Arc::default() }
    }

    /// Its host and port.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// `text` with this proxy's URL in place of the API's.
    pub fn rewrite(&self, text: &str) -> String {
        self.shared.api.origin.redirect(text, &self.address)
    }

    /// The variables to set for a client whose environment is otherwise `inherited`.
    pub fn variables(&self, route: Route, inherited: &[(String, String)]) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        for (name, value) in inherited {
            if self.shared.api.origin.is_in(value) {
                variables.push((name.clone(), self.rewrite(value)));
            }
        }
        if route == Route::ProxyVariables {
            let url = format!("http://{}", self.address);
            variables.extend(PROXY_VARIABLES.map(|name| (name.to_owned(), url.clone())));
            if let Some(authority) = &self.shared.authority {
                variables.push(("SSL_CERT_FILE".into(), authority.bundle().display().to_string()));
            }
        }
        variables
    }

    /// Forgets the exchanges so far, and takes `fault` in place of any other.
    pub fn reset(&self, fault: Option<Fault>) {
        let mut log = lock(&self.log);
        log.armed = fault.map(Armed::new);
        log.exchanges.clear();
    }

    /// How many exchanges have ended since the last reset.
    pub fn count(&self) -> usize {
        lock(&self.log).exchanges.len()
    }

    /// Whether the API has yet to answer a request. No exchange shows what that will do.
    pub fn is_busy(&self) -> bool {
        lock(&self.log).under_way > 0
    }

    /// The exchanges since the last reset, but for the first `skipped`, in the order of their ends.
    pub fn exchanges(&self, skipped: usize) -> Vec<Arc<Exchange>> {
        lock(&self.log).exchanges.get(skipped..).unwrap_or_default().to_vec()
    }

    /// Ready when a write has been carried out since this was last ready.
    pub async fn written(&self) {
        self.answered.notified().await;
    }

    /// What has happened since the last reset.
    pub fn tally(&self) -> Tally {
        let log = lock(&self.log);
        Tally::of(&log.exchanges, log.armed.as_ref().map(|armed| &armed.fault.at))
    }

    /// What the client is told, if anything.
    pub(crate) async fn answer(self, request: Request) -> Option<Response> {
        lock(&self.shared.seen).has_requests = true;
        lock(&self.log).under_way += 1;
        let fault = self.fault_for(&request);
        let refusal = fault.and_then(refusal);
        let is_forwarded = refusal.is_none();
        let reply = if is_forwarded { self.shared.api.send(&request).await.ok() } else { None };
        let substitute = match (fault, &reply) {
            (Some(FaultKind::Dropped), Some(_)) => Some(None),
            (Some(kind), Some(reply)) => self.spoil(kind, &request, reply).await.map(Some),
            _ => refusal.map(Some),
        };
        let is_disturbed = substitute.is_some();
        let told = substitute.unwrap_or_else(|| reply.clone());

        let exchange = Arc::new(Exchange { request, is_forwarded, reply, is_disturbed });
        (self.shared.watch)(&exchange);
        let mut log = lock(&self.log);
        log.exchanges.push(exchange.clone());
        log.under_way -= 1;
        if exchange.has_written() {
            self.answered.notify_one();
        }
        told
    }

    fn fault_for(&self, request: &Request) -> Option<FaultKind> {
        let mut log = lock(&self.log);
        let armed = log.armed.as_mut()?;
        if armed.hits(request, (self.shared.clock)()) { Some(armed.fault.kind) } else { None }
    }

    /// What takes the place of the API's `reply`, if the fault has anything to go on.
    async fn spoil(&self, kind: FaultKind, read: &Request, reply: &Response) -> Option<Response> {
        match kind {
            FaultKind::BadGateway => Some(failure(StatusCode::BAD_GATEWAY)),
            FaultKind::Garbled => with_body(reply, r#"{"garbled"#),
            FaultKind::Emptied => with_body(reply, "{}"),
            FaultKind::Stale => lag::stale_reply(&self.exchanges(0), read),
            FaultKind::Missing => match lag::hide(&self.exchanges(0), read, reply)? {
                Hidden::Unlisted(reply) => Some(reply),
                Hidden::NotFound => {
                    let own = lag::not_found(&self.shared.api, read).await;
                    Some(own.unwrap_or_else(|| failure(StatusCode::NOT_FOUND)))
                }
            },
            _ => None,
        }
    }

    /// `reply` with its redirects and its links to a next page leading to this proxy. Any other URL
    /// in a body may be stored in a state, and so stays as it is.
    pub(crate) fn lead_back(&self, mut reply: Response) -> Response {
        #[expect(clippy::expect_used, reason = "the pattern is a constant that the tests compile")]
        static NEXT_PAGE: LazyLock<Regex> = LazyLock::new(|| {
            let member = r#""(?i:next|next_?(?:page|link|ur[il])\w*|@odata\.nextLink)""#;
            Regex::new(&format!(r#"{member}\s*:\s*"[^"]*""#)).expect("a valid pattern")
        });
        for value in reply.headers_mut().values_mut() {
            if let Ok(text) = value.to_str()
                && let Ok(rewritten) = HeaderValue::try_from(self.rewrite(text))
            {
                *value = rewritten;
            }
        }
        if let Ok(body) = str::from_utf8(reply.body()) {
            let body = NEXT_PAGE.replace_all(body, |link: &Captures<'_>| self.rewrite(&link[0]));
            *reply.body_mut() = body.into_owned().into();
        }
        reply
    }
}

/// The answer of a fault that keeps its request from the API.
fn refusal(kind: FaultKind) -> Option<Response> {
    match kind {
        FaultKind::Forbidden => Some(failure(StatusCode::FORBIDDEN)),
        FaultKind::ServerError => Some(failure(StatusCode::INTERNAL_SERVER_ERROR)),
        FaultKind::Throttled => {
            let mut reply = failure(StatusCode::TOO_MANY_REQUESTS);
            reply.headers_mut().insert(RETRY_AFTER, RETRY_AFTER_SECONDS.into());
            Some(reply)
        }
        _ => None,
    }
}

fn failure(status: StatusCode) -> Response {
    let body = serde_json::json!({ "message": status.canonical_reason() });
    let mut reply = Response::new(body.to_string().into());
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    reply
}

/// A success with another body, which has none of the true one's secrets for an error to quote.
fn with_body(reply: &Response, body: &'static str) -> Option<Response> {
    if !reply.status().is_success() || reply.body().is_empty() {
        return None;
    }
    let mut spoiled = reply.clone().map(|_| Bytes::from_static(body.as_bytes()));
    spoiled.headers_mut().remove(CONTENT_ENCODING);
    Some(spoiled)
}
