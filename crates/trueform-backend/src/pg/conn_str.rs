//! The parts of a connection string that the `postgres` crate leaves to us.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use regex_lite::{Captures, Regex};

const TLS_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

/// A connection string, split.
#[derive(Default)]
pub(super) struct ConnStr {
    /// What the `postgres` crate can parse.
    pub(super) rest: String,
    pub(super) tls_parameters: BTreeMap<String, String>,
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
        let mut tls_parameters = BTreeMap::new();
        let mut kept = Vec::new();
        for pair in query.split('&') {
            match pair.split_once('=') {
                Some((name, value)) if TLS_PARAMETERS.contains(&name) => {
                    let value = percent_decode_str(value).decode_utf8_lossy();
                    tls_parameters.insert(name.into(), value.into());
                }
                _ => kept.push(pair),
            }
        }
        let base = default_port.map_or(base.into(), |port| with_default_port(base, port));
        Self { rest: format!("{base}?{}", kept.join("&")), tls_parameters }
    }

    fn split_pairs(text: &str) -> Result<Self, regex_lite::Error> {
        let pair = Regex::new(r"(\w+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|\S)*)")?;
        let mut tls_parameters = BTreeMap::new();
        let rest = pair.replace_all(text, |pair: &Captures<'_>| {
            if !TLS_PARAMETERS.contains(&&pair[1]) {
                return pair[0].to_owned();
            }
            tls_parameters.insert(pair[1].into(), pair[2].trim_matches('\'').into());
            String::new()
        });
        Ok(Self { rest: rest.into(), tls_parameters })
    }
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
