//! Sending one request until it is answered, or until it is unsafe or useless to go on.

use std::pin::pin;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap};
use reqwest::{Method, StatusCode};
use tokio::time::{Instant, sleep, timeout};

use super::error::root_cause;
use super::outgoing::Outgoing;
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
const LARGEST_REPLY_MIB: usize = 64;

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
    /// Sends `request` until there is an answer that another try would not improve on.
    pub(super) async fn persist(&self, request: &Outgoing) -> Result<Reply> {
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
                    return Err(self.unanswered(request, why).in_doubt());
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

    /// What messages call `request`. A query is left out, since APIs take tokens there.
    pub(super) fn name(&self, request: &Outgoing) -> String {
        let Outgoing { method, url, .. } = request;
        self.mask(&format!("{method} {}{}", url.origin().ascii_serialization(), url.path()))
    }

    pub(super) fn unanswered(&self, request: &Outgoing, why: String) -> HttpError {
        HttpError::unanswered(self.name(request), why)
    }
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
