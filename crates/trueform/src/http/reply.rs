//! What the API answered.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{StatusCode, Url};
use serde::de::DeserializeOwned;
use trueform_value::json::describe_error;

use crate::{Error, Result};

/// A successful answer. It has no `Debug`, since it may hold a secret.
pub struct Reply {
    /// The method, and the URL without its query.
    pub(super) request: String,
    pub(super) url: Url,
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

impl Reply {
    /// The status, from 200 to 299.
    pub fn status(&self) -> u16 {
        self.status.as_u16()
    }

    /// The first header of this name, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body as JSON. An empty one is null.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        let body = if body.trim_ascii().is_empty() { b"null" } else { body };
        serde_json::from_slice(body).map_err(|error| {
            if self.is_html() {
                self.unexpected("it is an HTML page. Check the API's URL.")
            } else if error.is_data() {
                self.unexpected(describe_error(&error)).mismatch()
            } else {
                self.unexpected(describe_error(&error))
            }
        })
    }

    /// An error about what the body holds.
    pub(crate) fn unexpected(&self, why: impl std::fmt::Display) -> Error {
        Error::new(format!("{}: cannot use the reply: {why}", self.request))
    }

    pub(super) fn is_html(&self) -> bool {
        self.header(CONTENT_TYPE.as_str()).is_some_and(|kind| kind.starts_with("text/html"))
    }

    /// The header holds a number of seconds, or a date.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER.as_str())?;
        if let Ok(seconds) = text.parse() {
            return Some(Duration::from_secs(seconds));
        }
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        date.duration_since(Timestamp::now()).try_into().ok()
    }
}
