//! Secrets for the `Authorization` header.

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::http::{HeaderValue, Uri};

use crate::origin::Origin;
use crate::url::{Url, decode_login};

/// A secret, and the only origin that may see it. It has no `Debug`.
#[derive(Clone)]
pub struct Credential {
    origin: String,
    header: String,
}

impl Credential {
    /// A bearer token for the origin of `url`.
    pub fn token(url: &Url, token: &str) -> Self {
        Self { origin: url.origin(), header: format!("Bearer {}", token.trim()) }
    }

    /// `USER:PASSWORD`, for the origin of `url`.
    pub fn login(url: &Url, login: &str) -> Self {
        Self { origin: url.origin(), header: basic_authorization(login) }
    }

    /// The header's value, if `origin` may see it.
    pub(crate) fn header_for(&self, origin: &Origin) -> Option<&str> {
        if self.origin == origin.to_string() { Some(&self.header) } else { None }
    }
}

/// The header for the user and the password that are written in `uri`, if there are any.
pub(crate) fn login_in(uri: &Uri) -> Option<HeaderValue> {
    let (written, _host) = uri.authority()?.as_str().rsplit_once('@')?;
    basic_authorization(decode_login(written)).parse().ok()
}

/// The value of an `Authorization` header for `USER:PASSWORD`.
pub fn basic_authorization(login: impl AsRef<[u8]>) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(login))
}
