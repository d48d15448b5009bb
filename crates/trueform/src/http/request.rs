//! Putting a request together.

use std::fmt::Display;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::Level;

use super::credentials::header;
use super::outgoing::Outgoing;
use super::{Client, Pages, Paging, Reply, path};
use crate::json::exposure::Exposure;
use crate::{Error, ErrorKind, Found, Result};

/// A request that has not been sent. A fault in it is reported when it is.
#[must_use = "nothing is sent until `send`, `fetch` or `found` is awaited"]
pub struct Request<'a> {
    client: &'a Client,
    method: Method,
    path: &'static str,
    arguments: Vec<String>,
    query: Vec<(String, String)>,
    headers: HeaderMap,
    body: Option<Vec<u8>>,
    /// The body with its secrets masked, if it is to be logged.
    logged_body: Option<String>,
    is_repeatable: Option<bool>,
    paging: Option<Paging>,
    fault: Option<Error>,
}

impl<'a> Request<'a> {
    pub(crate) fn new(client: &'a Client, method: Method, path: &'static str) -> Self {
        Self {
            client,
            method,
            path,
            arguments: Vec::new(),
            query: Vec::new(),
            headers: HeaderMap::new(),
            body: None,
            logged_body: None,
            is_repeatable: None,
            paging: None,
            fault: None,
        }
    }

    /// Fills the next placeholder of the path. The value is escaped, so it stays one segment.
    pub fn arg(mut self, value: impl Display) -> Self {
        self.arguments.push(value.to_string());
        self
    }

    /// Adds a parameter to the query.
    pub fn query(mut self, name: &str, value: impl Display) -> Self {
        self.query.push((name.to_owned(), value.to_string()));
        self
    }

    /// Sets a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        match header(name, value) {
            Ok((name, value)) => _ = self.headers.insert(name, value),
            Err(fault) => self.fault = Some(fault),
        }
        self
    }

    /// Sends `body` as JSON, with its secrets. The log has them masked.
    pub fn json(mut self, body: &impl Serialize) -> Self {
        self.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        match Exposure::Shown.during(|| serde_json::to_vec(body)) {
            Ok(bytes) => self.body = Some(bytes),
            Err(error) => {
                self.fault = Some(Error::new(format!("cannot write the request: {error}")))
            }
        }
        if tracing::enabled!(Level::TRACE) {
            self.logged_body = Exposure::Masked.during(|| serde_json::to_string(body)).ok();
        }
        self
    }

    /// Sends a body that is not JSON. It is not logged.
    pub fn body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self.header(CONTENT_TYPE.as_str(), content_type) }
    }

    /// Whether it does no harm if the API gets this request twice. By default that holds of all but
    /// a `POST` or a `PATCH` without the [idempotency header](super::Builder::idempotency_header).
    pub fn repeatable(self, is_repeatable: bool) -> Self {
        Self { is_repeatable: Some(is_repeatable), ..self }
    }

    /// How this list is split into pages, if not as the client's others are.
    pub fn paging(self, paging: Paging) -> Self {
        Self { paging: Some(paging), ..self }
    }

    /// Sends it. Any status but one from 200 to 299 is an [error](super::HttpError).
    pub async fn send(self) -> Result<Reply> {
        let client = self.client;
        client.exchange(&self.outgoing()?).await
    }

    /// Sends it, and reads the reply as JSON.
    pub async fn fetch<T: DeserializeOwned>(self) -> Result<T> {
        self.send().await?.json()
    }

    /// Like [`fetch`](Self::fetch), for a resource's `read`: a 404 is [`Found::Gone`].
    pub async fn found<T: DeserializeOwned>(self) -> Result<Found<T>> {
        match self.send().await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Found::Gone),
            reply => reply?.json().map(Found::Ready),
        }
    }

    /// The pages of a list, of which none is fetched until it is asked for.
    pub fn pages<T: DeserializeOwned>(mut self) -> Pages<'a, T> {
        let client = self.client;
        let paging = self.paging.take().unwrap_or_else(|| client.paging());
        Pages::new(client, paging, self.outgoing())
    }

    fn outgoing(self) -> Result<Outgoing> {
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        let mut url: Url = path::fill(&self.client.0.base, self.path, &self.arguments)?;
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        let has_key =
            self.client.idempotency_header().is_some_and(|it| self.headers.contains_key(it));
        Ok(Outgoing {
            is_repeatable: self.is_repeatable.unwrap_or(self.method.is_idempotent() || has_key),
            method: self.method,
            url,
            headers: self.headers,
            body: self.body,
            logged_body: self.logged_body,
        })
    }
}
