//! The parts of a connection string that the `postgres` crate leaves to us.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use regex_lite::{Captures, Regex};

/// What the `postgres` crate reads by itself.
#[rustfmt::skip]
const DRIVERS_PARAMETERS: [&str; 18] = [
    "host", "hostaddr", "port", "dbname", "user", "password", "options", "application_name",
    "connect_timeout", "tcp_user_timeout", "keepalives", "keepalives_idle", "keepalives_interval",
    "keepalives_retries", "target_session_attrs", "load_balance_hosts", "channel_binding",
    "sslnegotiation",
];

/// These only tune the other tools' driver, or say what ours does anyway.
#[rustfmt::skip]
const NEEDLESS: [&str; 5] = [
    "binary_parameters", "disable_prepared_binary_result", "client_encoding", "sslsni",
    "fallback_application_name",
];

/// A connection string, split.
pub(super) struct ConnStr {
    /// What the `postgres` crate can parse.
    pub(super) rest: String,
    others: BTreeMap<String, String>,
}

impl ConnStr {
    /// `text` is a URL, or a list of `name=value`. `default_port` is the value of `PGPORT`.
    pub(super) fn split(text: &str, default_port: Option<&str>) -> Result<Self, regex_lite::Error> {
        if text.starts_with("postgres://") || text.starts_with("postgresql://") {
            Ok(Self::split_url(text, default_port))
        } else {
            Self::split_pairs(text)
        }
    }

    fn split_url(url: &str, default_port: Option<&str>) -> Self {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let query = query.replace('+', "%20");
        let mut others = BTreeMap::new();
        let mut kept = Vec::new();
        for pair in query.split('&') {
            match pair.split_once('=') {
                Some((name, value)) if !DRIVERS_PARAMETERS.contains(&name) => {
                    let value = percent_decode_str(value).decode_utf8_lossy();
                    others.insert(name.into(), value.into());
                }
                _ => kept.push(pair),
            }
        }
        let base = with_login_escaped(base);
        let base = default_port.map_or(base.clone(), |port| with_default_port(&base, port));
        Self { rest: format!("{base}?{}", kept.join("&")), others }
    }

    fn split_pairs(text: &str) -> Result<Self, regex_lite::Error> {
        let pair = Regex::new(r"(?s)([\w.]+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)*))")?;
        let escape = Regex::new(r"(?s)\\(.)")?;
        let mut others = BTreeMap::new();
        let rest = pair.replace_all(text, |pair: &Captures<'_>| {
            if DRIVERS_PARAMETERS.contains(&&pair[1]) {
                return pair[0].to_owned();
            }
            let value = pair.get(2).or(pair.get(3)).map_or("", |value| value.as_str());
            others.insert(pair[1].into(), escape.replace_all(value, "$1").into());
            String::new()
        });
        Ok(Self { rest: rest.into(), others })
    }

    /// Removes a parameter that the `postgres` crate does not read.
    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        self.others.remove(name).filter(|value| !value.is_empty())
    }

    /// What has not been taken, in the form of `options`. As with the other tools, each is a
    /// setting of the server, which refuses one that it does not have.
    pub(super) fn server_settings(&self) -> impl Iterator<Item = String> {
        let settings = self.others.iter().filter(|(name, _)| !NEEDLESS.contains(&name.as_str()));
        settings.map(|(name, value)| {
            let mut option = String::from("-c");
            for character in format!("{name}={value}").chars() {
                if character == '\\' || character.is_whitespace() {
                    option.push('\\');
                }
                option.push(character);
            }
            option
        })
    }
}

/// The login ends at the last `@`, where the `postgres` crate would take the first.
fn with_login_escaped(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let (server, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let in_login = server.matches('@').count().saturating_sub(1);
    format!("{scheme}://{}{path}", server.replacen('@', "%40", in_login))
}

/// The `postgres` crate gives 5432 to a URL with no port, so another default must go in first.
fn with_default_port(url: &str, port: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let host_start = rest.find('@').map_or(0, |at| at + 1);
    let host_end = rest[host_start..].find('/').map_or(rest.len(), |slash| host_start + slash);
    let host = &rest[host_start..host_end];
    let has_port = host.contains(':') && !host.ends_with(']');
    if host.is_empty() || has_port {
        return url.into();
    }
    format!("{scheme}://{}:{port}{}", &rest[..host_end], &rest[host_end..])
}
