//! Showing the Blob service that a request is allowed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use ring::hmac;
use trueform_http::Error;
use trueform_http::http::{HeaderValue, Request, header};

use super::web;
use crate::sign_in::SignInError;

/// The standard headers that a signature covers, in its order.
const SIGNED_HEADERS: [&str; 11] = [
    "content-encoding",
    "content-language",
    "content-length",
    "content-md5",
    "content-type",
    "date",
    "if-modified-since",
    "if-match",
    "if-none-match",
    "if-unmodified-since",
    "range",
];

/// Where an account's Blob service is, and what lets us in.
pub struct Access {
    /// A URL with no slash at the end.
    pub endpoint: String,
    pub(super) permit: Permit,
    /// In seconds since 1970.
    pub(super) expires: i64,
}

#[derive(Clone)]
pub(super) enum Permit {
    Key { account: String, key: hmac::Key },
    Signature(String),
    Token(String),
}

impl Permit {
    pub(super) fn key(account: &str, base64: &str) -> Result<Self, SignInError> {
        let bytes = BASE64_STANDARD.decode(base64.trim());
        let bytes = bytes.map_err(|_| SignInError("access_key is not in base64".into()))?;
        Ok(Self::Key { account: account.into(), key: hmac::Key::new(hmac::HMAC_SHA256, &bytes) })
    }
}

impl Access {
    /// Dates a request that is otherwise complete, and adds the credential.
    pub fn authorize(&self, request: &mut Request<&[u8]>) -> Result<(), Error> {
        let value = |text: String| HeaderValue::try_from(text).map_err(|_| Error::Malformed);
        let date = Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
        request.headers_mut().insert("x-ms-date", value(date)?);
        let authorization = match &self.permit {
            Permit::Signature(query) => {
                let joint = if request.uri().query().is_some() { '&' } else { '?' };
                let url = format!("{}{joint}{query}", request.uri());
                *request.uri_mut() = url.parse().map_err(|_| Error::Malformed)?;
                return Ok(());
            }
            Permit::Token(token) => format!("Bearer {token}"),
            Permit::Key { account, key } => {
                let signature = hmac::sign(key, text_to_sign(account, request)?.as_bytes());
                format!("SharedKey {account}:{}", BASE64_STANDARD.encode(signature))
            }
        };
        request.headers_mut().insert(header::AUTHORIZATION, value(authorization)?);
        Ok(())
    }
}

/// As the Shared Key scheme has it, for a request that repeats no header or parameter.
fn text_to_sign(account: &str, request: &Request<&[u8]>) -> Result<String, SignInError> {
    let headers = request.headers();
    let value = |name: &str| {
        String::from_utf8_lossy(headers.get(name).map_or(&[], HeaderValue::as_bytes)).into_owned()
    };
    let mut lines = vec![request.method().to_string()];
    lines.extend(SIGNED_HEADERS.map(|name| match name {
        "content-length" if !request.body().is_empty() => request.body().len().to_string(),
        name => value(name),
    }));

    let names = headers.keys().map(|name| name.as_str());
    let mut names: Vec<_> = names.filter(|name| name.starts_with("x-ms-")).collect();
    // The service puts an underscore before any digit, which matters for names of metadata.
    names.sort_by_key(|name| name.replace('_', " "));
    lines.extend(names.into_iter().map(|name| format!("{name}:{}", value(name))));

    lines.push(format!("/{account}{}", request.uri().path()));
    let url = web::url("the blob's address", &request.uri().to_string(), &[])?;
    let mut parameters: Vec<_> = url.query_pairs().collect();
    parameters.sort();
    lines.extend(parameters.into_iter().map(|(name, value)| format!("{name}:{value}")));
    Ok(lines.join("\n"))
}
