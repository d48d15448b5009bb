//! Telling a credential that nothing marks as sensitive, by its name or by its place in a URL.

use std::sync::LazyLock;

use regex::Regex;

use crate::places::{Form, Place};
use crate::words::{is_named, pattern, words};

/// A value that is only named like a credential is a switch, such as `false`, if it is shorter.
const MIN_LENGTH: usize = 6;
/// How the name of a credential ends, in lower case and without its separators.
const ENDINGS: [&str; 10] = [
    "password",
    "passphrase",
    "secret",
    "token",
    "authorization",
    "credentials",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
];
/// Words that suggest a credential in a provider's settings or in a URL's query.
pub(super) const LOGIN_WORDS: &str = "token secret password passphrase key apikey credential auth \
    authorization cookie signature sig header";
/// The headers that hold no credential.
const PLAIN_HEADERS: &str = "accept content agent";

pub(crate) fn is_credential_name(name: &str) -> bool {
    let name = words(name).concat();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The credentials in `value`, which stands under `name`.
pub(crate) fn in_named_value<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let mut found = in_url(value);
    if is_credential_name(name) {
        found.extend(in_value(value));
    }
    found
}

/// A value that is taken for a credential, with and without a scheme such as `Bearer`.
pub(crate) fn in_value(value: &str) -> Vec<&str> {
    let bare = value.rsplit(' ').next().unwrap_or(value);
    [value, bare].into_iter().filter(|text| text.len() >= MIN_LENGTH).collect()
}

/// Whether a value in a `provider` block may be what the provider logs in with.
pub(crate) fn is_login_setting(place: Place<'_>) -> bool {
    let key = place.key.unwrap_or_default();
    place.form == Form::Value
        && (is_named(place.member.name, LOGIN_WORDS) || is_named(key, LOGIN_WORDS))
        && !is_named(key, PLAIN_HEADERS)
}

/// The password of a URL, and the credentials in its query or in a connection string.
fn in_url(text: &str) -> Vec<&str> {
    /// A user name by itself may be a token, if it is long.
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"://[^/@:\s]*:([^/\s]+)@|://([^/@:\s]{16,})@"));
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:^|[?&;\s])([\w-]+)=([^&;\s]+)"));
    let mut found = Vec::new();
    for (_, [password]) in PASSWORD.captures_iter(text).map(|found| found.extract()) {
        found.push(password);
    }
    for (_, [name, value]) in PARAMETER.captures_iter(text).map(|found| found.extract()) {
        if is_named(name, LOGIN_WORDS) {
            found.extend(in_value(value));
        }
    }
    found
}
