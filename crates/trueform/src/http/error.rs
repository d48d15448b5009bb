//! A request that was refused, or that got no answer.

use std::error::Error as StdError;
use std::fmt;

use super::{Client, Reply};
use crate::Error;

/// The most of a refusal's body that is shown, in characters.
const LONGEST_QUOTE: usize = 600;

const MAY_HAVE_WORKED: &str = "\
The API may have carried this out all the same, so it was not sent again. If it was to create an \
object and that now exists, import it.";

/// Why a request failed. Find it with [`Error::cause`](crate::Error::cause), or give it a kind
/// with [`Provider::classify`](crate::Provider::classify).
///
/// | Status | [Kind](crate::ErrorKind) |
/// |---|---|
/// | 404 or 410, [if it is believed](super::Builder::confirm_with) | `NotFound` |
/// | 409, to a `DELETE` | `InUse` |
/// | any other, or none | `Other` |
#[derive(Debug)]
pub struct HttpError {
    /// The method, and the URL without its query.
    request: String,
    status: Option<u16>,
    /// What follows the request in the message.
    outcome: String,
    body: String,
    advice: Option<String>,
}

impl HttpError {
    /// The status of the answer, if there was one.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// The body of the answer, with secrets masked.
    pub fn body(&self) -> &str {
        &self.body
    }

    pub(super) fn refused(client: &Client, reply: &Reply) -> Self {
        // Masked before it is cut, since half of a secret would not be recognised.
        let body = client.mask(&String::from_utf8_lossy(reply.bytes()));
        let quote: String = body.trim().chars().take(LONGEST_QUOTE).collect();
        let quote = quote.replace(char::is_control, " ");
        let status = reply.status;
        let outcome = match quote.as_str() {
            "" => format!("the API answered {status}"),
            _ if reply.is_html() => format!("the server answered {status} with an HTML page"),
            _ => format!("the API answered {status}: {quote}"),
        };
        let request = reply.request.clone();
        Self { request, status: Some(status.as_u16()), outcome, body, advice: None }
    }

    pub(super) fn unanswered(request: String, outcome: String) -> Self {
        Self { request, status: None, outcome, body: String::new(), advice: None }
    }

    /// The error of a write that may have been carried out. No classifier can have it repeated.
    pub(super) fn in_doubt(self) -> Error {
        Error::from(self.advising(MAY_HAVE_WORKED)).with_final_kind()
    }

    pub(super) fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.request, self.outcome)?;
        self.advice.iter().try_for_each(|advice| write!(f, ".\n\n{advice}"))
    }
}

impl StdError for HttpError {}

/// The innermost cause of `error`, which is the one that says what happened.
pub(super) fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}
