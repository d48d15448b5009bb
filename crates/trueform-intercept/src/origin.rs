//! The one server that requests are forwarded to, and finding its URLs in a text.

use std::fmt;
use std::str::FromStr;

use hyper::Uri;
use regex::{Captures, Regex};

use crate::Error;

/// A scheme, a host and a port.
#[derive(Clone, Debug)]
pub struct Origin {
    pub(crate) is_secure: bool,
    /// In lower case. An IPv6 address has its brackets.
    host: String,
    pub(crate) port: u16,
    /// Matches the start of a URL of this scheme, with its `user` and its `server`.
    url_start: Regex,
}

impl FromStr for Origin {
    type Err = Error;

    /// The origin of a URL. Its user, password, path and query are dropped.
    fn from_str(url: &str) -> Result<Self, Error> {
        let url: Uri = url.parse().map_err(|_| Error::Url)?;
        let scheme = url.scheme_str().unwrap_or_default();
        let is_secure = match scheme {
            "https" => true,
            "http" => false,
            _ => return Err(Error::Url),
        };
        let server = url.authority().and_then(|it| it.as_str().rsplit('@').next());
        let (host, port) = server.and_then(|it| split(it, is_secure)).ok_or(Error::Url)?;
        let user = r#"(?<user>[^/?#\s"\\]*@)?"#;
        let server = r"(?<server>(?:\[[0-9a-f:.]+\]|[0-9a-z._-]+)(?::[0-9]+)?)";
        let url_start = Regex::new(&format!("(?i:{scheme}://{user}{server})"));
        Ok(Self { is_secure, host, port, url_start: url_start.map_err(|_| Error::Url)? })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_secure { "https" } else { "http" };
        write!(f, "{scheme}://{}", self.server())
    }
}

impl Origin {
    /// Whether `text` holds a URL of this origin, or is its `host:port`.
    pub fn is_in(&self, text: &str) -> bool {
        self.is_bare(text)
            || self.url_start.captures_iter(text).any(|url| self.is_server(&url["server"]))
    }

    /// `text` with each URL of this origin leading to `address` over plain HTTP.
    pub(crate) fn redirect(&self, text: &str, address: &str) -> String {
        if self.is_bare(text) {
            return address.into();
        }
        let redirect = |url: &Captures<'_>| {
            if !self.is_server(&url["server"]) {
                return url[0].to_owned();
            }
            let user = url.name("user").map_or("", |user| user.as_str());
            format!("http://{user}{address}")
        };
        self.url_start.replace_all(text, redirect).into_owned()
    }

    /// A client that is given no scheme keeps its own, so that cannot be changed from HTTPS.
    fn is_bare(&self, text: &str) -> bool {
        !self.is_secure && text.eq_ignore_ascii_case(&format!("{}:{}", self.host, self.port))
    }

    /// Whether `server`, which is a host and perhaps a port, is this origin's.
    pub(crate) fn is_server(&self, server: &str) -> bool {
        split(server, self.is_secure)
            .is_some_and(|(host, port)| host == self.host && port == self.port)
    }

    /// The host, with its port unless that is the scheme's own.
    pub(crate) fn server(&self) -> String {
        if self.port == usual_port(self.is_secure) {
            self.host.clone()
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }

    /// The host as a resolver or a certificate has it.
    pub(crate) fn name(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }
}

fn split(server: &str, is_secure: bool) -> Option<(String, u16)> {
    let (host, port) = match server.rsplit_once(':') {
        Some((host, port)) if !server.ends_with(']') => (host, port.parse().ok()?),
        _ => (server, usual_port(is_secure)),
    };
    if host.is_empty() { None } else { Some((host.to_lowercase(), port)) }
}

fn usual_port(is_secure: bool) -> u16 {
    if is_secure { 443 } else { 80 }
}
