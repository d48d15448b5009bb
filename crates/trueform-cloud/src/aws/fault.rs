//! What an AWS service says when it refuses a request.

use std::fmt;

use aws_runtime::retries::classifiers::{THROTTLING_ERRORS, TRANSIENT_ERRORS};
use serde::Deserialize;
use trueform_http::http::{Response, StatusCode};

/// Beside the SDK's: a clash with another request for the object, and a body that was damaged.
const OTHER_TRANSIENT_ERRORS: [&str; 3] =
    ["OperationAborted", "ConditionalRequestConflict", "BadDigest"];
const EXPIRY_ERRORS: [&str; 3] = ["ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired"];

/// A refusal. `Display` gives its status, code and message, and any remedy, with no full stop.
pub struct Fault {
    status: StatusCode,
    /// Such as `NoSuchKey`. It is empty if the body has none.
    pub code: String,
    message: String,
    /// The bucket's region, if the request went to another.
    region: Option<String>,
}

/// S3 writes it in XML, and DynamoDB in JSON.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Body {
    #[serde(alias = "__type")]
    code: String,
    #[serde(alias = "message")]
    message: String,
    region: Option<String>,
}

impl Fault {
    /// `None` if the request succeeded.
    pub fn of(reply: &Response<Vec<u8>>) -> Option<Self> {
        let status = reply.status();
        if status.is_success() {
            return None;
        }
        let bytes = &reply.body()[..];
        let body = serde_json::from_slice(bytes).or_else(|_| quick_xml::de::from_reader(bytes));
        let Body { code, message, region } = body.unwrap_or_default();
        let code = code.rsplit('#').next().unwrap_or_default().to_owned();
        // S3 sends the header with other refusals too, and from the right region.
        let is_misdirected =
            status.is_redirection() || code == "IllegalLocationConstraintException";
        let region = match reply.headers().get("x-amz-bucket-region") {
            Some(header) if is_misdirected => header.to_str().ok().map(String::from),
            _ => region,
        };
        Some(Self { status, code, message: first_paragraph(&message).into(), region })
    }

    /// Whether the same request may succeed in a moment. A throttle's status is often 400.
    pub fn is_transient(&self) -> bool {
        let lists = [THROTTLING_ERRORS, TRANSIENT_ERRORS, &OTHER_TRANSIENT_ERRORS];
        trueform_http::Error::is_transient_status(self.status)
            || lists.iter().any(|codes| codes.contains(&&*self.code))
    }

    /// Whether the credentials do not allow the request.
    pub fn is_denial(&self) -> bool {
        matches!(self.status.as_u16(), 401 | 403)
            || self.code == "AccessDeniedException"
            || self.is_expiry()
    }

    pub(super) fn is_expiry(&self) -> bool {
        EXPIRY_ERRORS.contains(&&*self.code)
    }
}

/// In a later one, AWS may quote a request whose signature it refuses, with the session token.
pub(super) fn first_paragraph(message: &str) -> &str {
    message.split_once("\n\n").map_or(message, |(first, _)| first)
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, code, message, region } = self;
        f.write_str(format!("{status}: {code} {message}").trim_end_matches([' ', ':', '.']))?;
        match region {
            Some(region) => write!(f, ". The bucket is in {region}, so give that as its region"),
            None if self.is_expiry() => f.write_str(". Sign in to AWS again"),
            None => Ok(()),
        }
    }
}
