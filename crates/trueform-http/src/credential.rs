//! Secrets for the `Authorization` header.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::origin::Origin;
use crate::url::Url;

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
        Self { origin: url.origin(), header: format!("Basic {}", BASE64_STANDARD.encode(login)) }
    }

    /// The header's value, if `origin` may see it.
    pub(crate) fn header_for(&self, origin: &Origin) -> Option<&str> {
        if self.origin == origin.to_string() { Some(&self.header) } else { None }
    }
}
