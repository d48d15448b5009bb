//! Where a request goes.

use std::fmt;

use ureq::http::Uri;

/// A scheme, a host and a port. Two ways of writing one server are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) is_secure: bool,
    /// In lower case. An IPv6 address has its brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl Origin {
    pub(crate) fn of(uri: &Uri) -> Self {
        let is_secure = uri.scheme_str() == Some("https");
        Self {
            is_secure,
            host: uri.host().unwrap_or_default().to_lowercase(),
            port: uri.port_u16().unwrap_or(usual_port(is_secure)),
        }
    }

    /// The host, with its port unless that is the scheme's own.
    pub(crate) fn server(&self) -> String {
        if self.port == usual_port(self.is_secure) {
            self.host.clone()
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_secure { "https" } else { "http" };
        write!(f, "{scheme}://{}", self.server())
    }
}

fn usual_port(is_secure: bool) -> u16 {
    if is_secure { 443 } else { 80 }
}
