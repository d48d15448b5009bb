//! Asking Entra ID, Resource Manager and the issuers of tokens, through our own client.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use azure_core::error::ErrorKind;
use azure_core::http::headers::Headers;
use azure_core::http::{AsyncRawResponse, HttpClient, StatusCode, Url};
use serde_json::Value as Json;
use trueform_http::http::Request;
use trueform_http::{Client, Exchange, Retries};

use crate::sign_in::SignInError;

const LARGEST_REPLY: u64 = 1 << 20;
const RETRIES: Retries = Retries {
    count: 4,
    first_wait: Duration::from_millis(250),
    longest_wait: Duration::from_secs(10),
};

#[derive(Clone)]
pub(super) struct Web(pub(super) Client);

/// An answer of success.
pub(super) struct Answer {
    server: String,
    pub(super) json: Json,
}

impl Answer {
    /// The text at a JSON pointer.
    pub(super) fn text(&self, pointer: &str) -> Result<String, SignInError> {
        match self.json.pointer(pointer) {
            Some(Json::String(text)) if !text.is_empty() => Ok(text.clone()),
            _ => Err(SignInError(format!("the answer of {} lacks {pointer}", self.server))),
        }
    }
}

impl Web {
    pub(super) fn ask(
        &self,
        method: &str,
        url: &Url,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Answer, SignInError> {
        let server = url.host_str().unwrap_or_default().to_owned();
        let make = || {
            let mut request = Request::builder().method(method).uri(url.as_str());
            for (name, value) in headers {
                request = request.header(*name, *value);
            }
            Ok(request.body(body)?)
        };
        let exchange = Exchange { retries: RETRIES, ..Exchange::default() };
        let reply = self.0.send(exchange, make, |response| response.read(LARGEST_REPLY));
        let reply = reply.map_err(|cause| {
            SignInError(format!("the request to {server} failed, since {cause}"))
        })?;
        let json = serde_json::from_slice(reply.body()).unwrap_or_default();
        if !reply.status().is_success() {
            let reason = reason(&json).map(|it| format!(": {it}")).unwrap_or_default();
            return Err(SignInError(format!("{server} answered {}{reason}", reply.status())));
        }
        Ok(Answer { server, json })
    }
}

/// Each service has a place of its own for it. The lines after the first are trace IDs.
fn reason(refusal: &Json) -> Option<&str> {
    let places = ["/error_description", "/error/message", "/message"];
    let text = places.into_iter().find_map(|place| refusal.pointer(place)?.as_str())?;
    Some(text.lines().next()?.trim_end_matches('.'))
}

/// `text`, which `what` names, with `query` added to its own.
pub(super) fn url(what: &str, text: &str, query: &[(&str, &str)]) -> Result<Url, SignInError> {
    Url::parse_with_params(text, query).map_err(|_| SignInError(format!("{what} is not a URL")))
}

impl fmt::Debug for Web {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Web").finish_non_exhaustive()
    }
}

/// It blocks, which holds up only the thread that waits for the token. A refusal is an error here,
/// because the library drops any description from Entra ID that has a line break.
#[async_trait]
impl HttpClient for Web {
    async fn execute_request(
        &self,
        request: &azure_core::http::Request,
    ) -> azure_core::Result<AsyncRawResponse> {
        let headers = request.headers().iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let headers: Vec<_> = headers.collect();
        let body = azure_core::Bytes::from(request.body());
        let answer = self
            .ask(request.method().as_str(), request.url(), &headers, &body)
            .and_then(|answer| answer.text("/access_token").map(|_| answer.json))
            .map_err(|cause| azure_core::Error::new(ErrorKind::Credential, cause))?;
        Ok(AsyncRawResponse::from_bytes(StatusCode::Ok, Headers::new(), answer.to_string()))
    }
}
