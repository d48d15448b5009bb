//! Getting an answer to a request: its tries, its redirects, and what its status means.

use std::pin::pin;
use std::sync::atomic::Ordering;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, LOCATION};
use reqwest::{Method, StatusCode, Url};
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep, timeout};

use super::error::root_cause;
use super::{Client, HttpError, Reply};
use crate::operation::{Backoff, Operation};
use crate::{Error, ErrorKind, Result};

/// A server that is failing is tried for about this long.
const PATIENCE: Duration = Duration::from_secs(3);
/// The longest `Retry-After` of a failing server that is waited for, in all.
const LONGEST_OUTAGE: Duration = Duration::from_secs(15);
/// How long a 429 is put up with if it does not say how long to wait, or there is no operation.
const LONGEST_THROTTLE: Duration = Duration::from_mins(1);
/// After this, the user is told what the operation is waiting for.
const SLOW: Duration = Duration::from_secs(10);
const MOST_REDIRECTS: usize = 5;
const LARGEST_REPLY_MIB: usize = 64;

const MAY_HAVE_WORKED: &str = "\
The API may have carried this out all the same, so it was not sent again. If it was to create an \
object and that now exists, import it.";

const HAS_WORKED: &str = "was carried out. If it created an object, import that.";

#[derive(Clone)]
pub(super) struct Outgoing {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Vec<u8>>,
    pub(super) logged_body: Option<String>,
    pub(super) is_repeatable: bool,
}

/// Why one try gave no reply.
enum Failure {
    /// No connection was made, so the API knows nothing of the request.
    Unsent(String),
    /// The API may have got the request.
    Unanswered(String),
    /// Another try would do no better.
    Lasting(Error),
}

impl Client {
    pub(super) async fn exchange(&self, request: &Outgoing) -> Result<Reply> {
        let mut last = request.clone();
        match self.follow(&mut last).await {
            // A redirect has said that the write is done, and only the read after it has failed.
            Err(error) if last.method != request.method => {
                Err(Error::new(format!("{error}\n\n{} {HAS_WORKED}", self.name(request))))
            }
            result => result,
        }
    }

    /// Sends `request`, which becomes each one that a redirect asks for.
    async fn follow(&self, request: &mut Outgoing) -> Result<Reply> {
        for _ in 0..=MOST_REDIRECTS {
            let reply = self.persist(request).await?;
            if reply.status.is_success() {
                return Ok(reply);
            }
            if !reply.status.is_redirection() {
                return Err(self.refusal(request, &reply).await);
            }
            *request = self.redirected(request.clone(), &reply)?;
        }
        Err(self.unanswered(request, "the API redirects it in a circle".to_owned()).into())
    }

    /// Sends `request` until there is an answer that another try would not improve on.
    async fn persist(&self, request: &Outgoing) -> Result<Reply> {
        let mut backoff = Backoff::for_retrying();
        let mut first_failure = None;
        let mut first_throttle = None;
        let since = |first: &mut Option<Instant>| first.get_or_insert_with(Instant::now).elapsed();
        loop {
            let began = Instant::now();
            let outcome = self.signed_try(request).await;
            let (error, delay) = match outcome {
                Ok(reply) if reply.status == StatusCode::TOO_MANY_REQUESTS => {
                    let told = reply.retry_after();
                    let delay = told.unwrap_or_else(|| backoff.next());
                    let has_deadline = told.is_some() && Operation::current().is_some();
                    let waited = since(&mut first_throttle).saturating_add(delay);
                    if !has_deadline && waited > LONGEST_THROTTLE {
                        return Ok(reply);
                    }
                    self.0.settings.pace.hold(delay);
                    (HttpError::refused(self, &reply), delay)
                }
                Ok(reply) if matches!(reply.status(), 502..=504) && request.is_repeatable => {
                    let told = reply.retry_after();
                    let delay = told.unwrap_or_else(|| backoff.next());
                    let limit = if told.is_some() { LONGEST_OUTAGE } else { PATIENCE };
                    if since(&mut first_failure).saturating_add(delay) > limit {
                        return Ok(reply);
                    }
                    (HttpError::refused(self, &reply), delay)
                }
                Ok(reply) => return Ok(reply),
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Unanswered(why)) if !request.is_repeatable => {
                    return Err(in_doubt(self.unanswered(request, why)));
                }
                Err(Failure::Unsent(why) | Failure::Unanswered(why)) => {
                    let error = self.unanswered(request, why);
                    let delay = backoff.next();
                    if first_failure.get_or_insert(began).elapsed() + delay > PATIENCE {
                        return Err(error.into());
                    }
                    (error, delay)
                }
            };
            wait_to_retry(error, delay).await?;
        }
    }

    /// One try, and a second with a new token if the API refuses one that can expire.
    async fn signed_try(&self, request: &Outgoing) -> Result<Reply, Failure> {
        let settings = &self.0.settings;
        let mut headers = settings.headers.clone();
        headers.extend(request.headers.clone());
        let Some(tokens) = &settings.tokens else { return self.try_once(request, headers).await };
        let mut refused = None;
        loop {
            let token = tokens.header(refused.as_ref(), &settings.secrets).await;
            let token = token.map_err(Failure::Lasting)?;
            headers.insert(AUTHORIZATION, token.clone());
            let reply = self.try_once(request, headers.clone()).await?;
            if reply.status != StatusCode::UNAUTHORIZED || refused.replace(token).is_some() {
                return Ok(reply);
            }
        }
    }

    async fn try_once(&self, request: &Outgoing, headers: HeaderMap) -> Result<Reply, Failure> {
        let _permit = self.0.settings.pace.admit().await.map_err(Failure::Lasting)?;
        let name = self.name(request);
        if let Some(body) = &request.logged_body {
            tracing::trace!(body = self.mask(body), "sending {name}");
        }
        let began = Instant::now();
        let mut answer = pin!(self.transmit(request, headers));
        let outcome = match timeout(SLOW, &mut answer).await {
            Ok(outcome) => outcome,
            Err(_) => {
                if let Some(operation) = Operation::current() {
                    operation.progress(&format!("waiting for an answer to {name}"));
                }
                answer.await
            }
        };
        // No reply's body is logged, since the secrets in it are not yet known to be such.
        let status = outcome.as_ref().ok().map(Reply::status);
        let elapsed_ms = u64::try_from(began.elapsed().as_millis()).unwrap_or(u64::MAX);
        tracing::debug!(status, elapsed_ms, "{name}");
        outcome
    }

    async fn transmit(&self, request: &Outgoing, headers: HeaderMap) -> Result<Reply, Failure> {
        let mut outgoing = reqwest::Request::new(request.method.clone(), request.url.clone());
        *outgoing.headers_mut() = headers;
        *outgoing.body_mut() = request.body.clone().map(Into::into);
        if request.method == Method::GET {
            *outgoing.timeout_mut() = Some(self.0.settings.read_timeout);
        }
        let mut response = self.0.transport.execute(outgoing).await.map_err(failure)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failure)? {
            body.extend_from_slice(&chunk);
            if body.len() > LARGEST_REPLY_MIB << 20 {
                let why = format!("the reply is larger than {LARGEST_REPLY_MIB} MiB");
                return Err(Failure::Lasting(self.unanswered(request, why).into()));
            }
        }
        Ok(Reply {
            request: self.name(request),
            url: request.url.clone(),
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }

    /// The request that a redirect asks for. A write is neither turned into a read, which would
    /// pass for its success, nor repeated unless the status says that it was not carried out.
    fn redirected(&self, request: Outgoing, reply: &Reply) -> Result<Outgoing> {
        let refuse = |advice: String| Err(HttpError::refused(self, reply).advising(advice).into());
        let target = reply.header(LOCATION.as_str()).and_then(|it| request.url.join(it).ok());
        let Some(url) = target else { return refuse("It does not say where to go.".to_owned()) };
        if url.origin() != self.0.base.origin() {
            return refuse(format!(
                "It redirects to {}, where the credentials are not sent. If the API is there, use \
                 that in its URL.",
                url.origin().ascii_serialization()
            ));
        }
        match (reply.status(), &request.method) {
            (307 | 308, _) | (301..=303, &Method::GET) => Ok(Outgoing { url, ..request }),
            (301, method) if method != Method::POST => Ok(Outgoing { url, ..request }),
            (303, _) => Ok(Outgoing::get(url)),
            _ => Err(in_doubt(HttpError::refused(self, reply))),
        }
    }

    async fn refusal(&self, request: &Outgoing, reply: &Reply) -> Error {
        let error = HttpError::refused(self, reply);
        match reply.status() {
            404 | 410 => match self.doubt_about(reply).await {
                None => Error::from(error).with_kind(ErrorKind::NotFound),
                Some(doubt) => error.advising(doubt).into(),
            },
            409 if request.method == Method::DELETE => {
                Error::from(error).with_kind(ErrorKind::InUse)
            }
            401 => error.advising("Check the provider's credentials.").into(),
            500..=599 if !request.is_repeatable => in_doubt(error),
            _ => error.into(),
        }
    }

    /// Why a 404 may not mean that there is no such object. One that is not JSON may come from a
    /// proxy that has lost its way since the API was last confirmed.
    async fn doubt_about(&self, reply: &Reply) -> Option<String> {
        let is_json = serde_json::from_slice::<IgnoredAny>(reply.bytes()).is_ok();
        let cause = match self.0.settings.confirmation {
            _ if reply.is_html() => "a JSON API does not answer in HTML".to_owned(),
            Some(_) if is_json && self.0.is_confirmed.load(Ordering::Relaxed) => return None,
            Some(path) => self.confirm(path).await.err()?.to_string(),
            None if is_json || reply.bytes().is_empty() => return None,
            None => "it is not JSON, and the provider's client has no `confirm_with`".to_owned(),
        };
        Some(format!(
            "This is not taken to mean that the object is gone. Check the API's URL and the \
             credentials: {cause}"
        ))
    }

    async fn confirm(&self, path: &str) -> Result<()> {
        let reply =
            self.persist(&Outgoing::get(super::path::fill(&self.0.base, path, &[])?)).await?;
        if !reply.status.is_success() {
            return Err(HttpError::refused(self, &reply).into());
        }
        reply.json::<IgnoredAny>()?;
        self.0.is_confirmed.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// What messages call `request`. A query is left out, since APIs take tokens there.
    fn name(&self, request: &Outgoing) -> String {
        let Outgoing { method, url, .. } = request;
        self.mask(&format!("{method} {}{}", url.origin().ascii_serialization(), url.path()))
    }

    fn unanswered(&self, request: &Outgoing, why: String) -> HttpError {
        HttpError::unanswered(self.name(request), why)
    }
}

impl Outgoing {
    fn get(url: Url) -> Self {
        let headers = HeaderMap::new();
        Self {
            method: Method::GET,
            url,
            headers,
            body: None,
            logged_body: None,
            is_repeatable: true,
        }
    }
}

/// The error of a write that may have been carried out. No classifier can have it repeated.
fn in_doubt(error: HttpError) -> Error {
    Error::from(error.advising(MAY_HAVE_WORKED)).with_final_kind()
}

fn failure(error: reqwest::Error) -> Failure {
    match (error.is_connect(), error.is_timeout()) {
        (true, true) => Failure::Unsent("cannot connect: the server does not respond".to_owned()),
        (true, false) => Failure::Unsent(format!("cannot connect: {}", root_cause(&error))),
        (false, true) => Failure::Unanswered("the server did not answer in time".to_owned()),
        (false, false) => Failure::Unanswered(format!("no answer came: {}", root_cause(&error))),
    }
}

/// Waits for `delay`, unless the operation in progress is stopped or would run out of time.
async fn wait_to_retry(error: HttpError, delay: Duration) -> Result<()> {
    let Some(operation) = Operation::current() else {
        sleep(delay.max(Backoff::SHORTEST)).await;
        return Ok(());
    };
    let error = Error::from(error).with_kind(ErrorKind::RetryAfter(delay));
    operation.wait_to_retry(error, &mut Backoff::for_retrying()).await
}
