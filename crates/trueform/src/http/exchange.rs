//! Getting a successful reply to a request: its redirects, and what any other status means.

use std::sync::atomic::Ordering;

use reqwest::Method;
use reqwest::header::LOCATION;
use serde::de::IgnoredAny;

use super::outgoing::Outgoing;
use super::{Client, HttpError, Reply};
use crate::operation::Operation;
use crate::{Error, ErrorKind, Result};

const MOST_REDIRECTS: usize = 5;

const HAS_WORKED: &str = "was carried out. If it created an object, import that.";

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
        for redirects in 0..=MOST_REDIRECTS {
            let reply = self.persist(request).await?;
            if reply.status.is_success() {
                if let Some(operation) = Operation::current() {
                    operation.note_answer(request.url.as_str(), redirects > 0);
                }
                return Ok(reply);
            }
            if !reply.status.is_redirection() {
                return Err(self.refusal(request, &reply).await);
            }
            *request = self.redirected(request.clone(), &reply)?;
        }
        Err(self.unanswered(request, "the API redirects it in a circle".to_owned()).into())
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
            _ => Err(HttpError::refused(self, reply).in_doubt()),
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
            500..=599 if !request.is_repeatable => error.in_doubt(),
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
}
