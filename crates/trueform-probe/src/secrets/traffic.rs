//! The credentials in what passes through the proxy, which a provider may have from anywhere.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;
use trueform_intercept::Exchange;

use super::credentials::{LOGIN_WORDS, in_named_value, in_value};
use crate::words::is_named;

/// Words that suggest a credential in the name of a header, beside those of a login.
const SESSION_WORDS: &str = "session jwt csrf xsrf";
/// A value this long is taken for a token where a shorter one may be an ordinary word.
const TOKEN_LENGTH: usize = 12;

/// The credentials in the headers, cookies, query and bodies of an exchange. A value that holds
/// `stem` is one that the run has made up, and is none.
pub(crate) fn in_exchange(exchange: &Exchange, stem: &str) -> Vec<String> {
    let Exchange { request, reply, .. } = exchange;
    let mut found = Vec::new();
    for (name, value) in request.headers().iter().chain(reply.iter().flat_map(|it| it.headers())) {
        found.extend(in_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes())));
    }
    for (name, value) in form_urlencoded::parse(request.uri().query().unwrap_or("").as_bytes()) {
        if is_login(&name) {
            found.extend(in_value(&value).into_iter().map(String::from));
        }
    }
    for body in reply.iter().map(|reply| reply.body()).chain([request.body()]) {
        let mut in_body = Vec::new();
        match serde_json::from_slice(body) {
            Ok(document) => in_document("", &document, &mut in_body),
            Err(_) => {
                for (name, value) in form_urlencoded::parse(body) {
                    in_body.extend(in_named_value(&name, &value).into_iter().map(String::from));
                }
            }
        }
        // The run gives its own objects plain words for secrets, and findings use those words too.
        if exchange.mentions(stem) || String::from_utf8_lossy(body).contains(stem) {
            in_body.retain(|value| value.len() >= TOKEN_LENGTH);
        }
        found.extend(in_body);
    }
    found.retain(|value| !value.to_lowercase().contains(stem));
    found
}

/// The credentials in a URL of the API, whose path may hold a token too.
pub(crate) fn in_api_url(url: &str) -> Vec<String> {
    let path = url.split(['?', '#']).next().unwrap_or_default().split('/').skip(3);
    let tokens = path.filter(|segment| segment.len() >= TOKEN_LENGTH);
    tokens.chain(in_named_value("", url)).map(Into::into).collect()
}

fn is_login(name: &str) -> bool {
    is_named(name, LOGIN_WORDS) || is_named(name, SESSION_WORDS)
}

fn in_header(name: &str, value: &str) -> Vec<String> {
    let cookies = match name {
        "cookie" => usize::MAX,
        // What follows the first are its attributes.
        "set-cookie" => 1,
        // It lists the names of other headers.
        _ if name.starts_with("access-control-") || !is_login(name) => return Vec::new(),
        _ => return with_basic_password(value),
    };
    let values = value.split(';').take(cookies).filter_map(|cookie| cookie.split_once('='));
    values.flat_map(|(_, value)| in_value(value)).map(Into::into).collect()
}

/// The value of a header without its scheme, and the password that it encodes under `Basic`.
fn with_basic_password(value: &str) -> Vec<String> {
    let (scheme, credential) = value.split_once(' ').unwrap_or(("", value));
    let mut found = Vec::from_iter(in_value(credential).into_iter().map(String::from));
    if scheme.eq_ignore_ascii_case("basic")
        && let Ok(pair) = BASE64_STANDARD.decode(credential)
        && let Some((user, password)) = String::from_utf8_lossy(&pair).split_once(':')
    {
        // With no password, the user's name is the key.
        let secret = if password.is_empty() { user } else { password };
        found.extend(in_value(secret).into_iter().map(String::from));
    }
    found
}

fn in_document(name: &str, document: &Json, found: &mut Vec<String>) {
    match document {
        Json::String(text) if !in_value(text).is_empty() => {
            found.extend(in_named_value(name, text).into_iter().map(String::from));
        }
        Json::Array(items) => items.iter().for_each(|item| in_document(name, item, found)),
        Json::Object(members) => members.iter().for_each(|(key, it)| in_document(key, it, found)),
        _ => {}
    }
}
