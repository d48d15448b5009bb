//! HTTP and HTTPS URLs.

use std::fmt;

use fluent_uri::{Uri, UriRef};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// Servers and people write these into URLs as they are.
const SLOPPY: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'^').add(b'{').add(b'|').add(b'}');

/// An HTTP or HTTPS URL. `Display` leaves out the user, the password and the query, which may be secrets.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Url(Uri<String>);

impl Url {
    /// `None` unless `text` is an HTTP or HTTPS URL with a host. Any fragment is dropped.
    pub fn parse(text: &str) -> Option<Self> {
        Self::checked(Uri::parse(utf8_percent_encode(text, SLOPPY).to_string()).ok()?)
    }

    fn checked(uri: Uri<String>) -> Option<Self> {
        let is_web = ["http", "https"].contains(&&*uri.scheme().as_str().to_lowercase());
        let has_host = uri.authority().is_some_and(|authority| !authority.host().is_empty());
        if is_web && has_host { Some(Self(uri.with_fragment(None))) } else { None }
    }

    /// What a link to `reference` leads to from here.
    pub fn join(&self, reference: &str) -> Option<Self> {
        let reference = UriRef::parse(utf8_percent_encode(reference, SLOPPY).to_string()).ok()?;
        Self::checked(reference.resolve_against(&self.0).ok()?)
    }

    /// With a final slash, so that relative links lead inside it.
    pub fn as_folder(&self) -> Self {
        match self.path().rsplit('/').next() {
            None | Some("") => self.clone(),
            Some(last) => self.join(&format!("./{last}/")).unwrap_or_else(|| self.clone()),
        }
    }

    /// Whether it is HTTPS.
    pub fn is_secure(&self) -> bool {
        self.0.scheme().as_str().eq_ignore_ascii_case("https")
    }

    /// The host, in lower case.
    pub fn host(&self) -> String {
        self.0.authority().map(|authority| authority.host().to_lowercase()).unwrap_or_default()
    }

    /// The host, with its port unless that is the scheme's own.
    pub fn server(&self) -> String {
        let usual = if self.is_secure() { "443" } else { "80" };
        match self.0.authority().and_then(|it| it.port()).map(|port| port.as_str()) {
            Some(port) if !port.is_empty() && port != usual => format!("{}:{port}", self.host()),
            _ => self.host(),
        }
    }

    /// The scheme and the server.
    pub fn origin(&self) -> String {
        format!("{}://{}", if self.is_secure() { "https" } else { "http" }, self.server())
    }

    /// The path, as it is written.
    pub fn path(&self) -> &str {
        self.0.path().as_str()
    }

    /// `USER:PASSWORD`, if the URL holds either.
    pub fn login(&self) -> Option<String> {
        let written = self.0.authority()?.userinfo()?.as_str();
        Some(String::from_utf8_lossy(&decode_login(written)).into_owned())
    }

    /// With the user and password of `other`, if the two have one origin.
    pub(crate) fn with_login_of(&self, other: &Url) -> Self {
        match other.0.authority().and_then(|authority| authority.userinfo()) {
            Some(login) if self.origin() == other.origin() => {
                let text = self.target().replacen("://", &format!("://{login}@"), 1);
                Self::parse(&text).unwrap_or_else(|| self.clone())
            }
            _ => self.clone(),
        }
    }

    /// What a request is sent to: everything but the login.
    pub fn target(&self) -> String {
        let query = self.0.query().map(|query| format!("?{query}")).unwrap_or_default();
        format!("{self}{query}")
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin(), self.path())
    }
}

/// `USER:PASSWORD`, from what a URL has before its `@`. The password may be left out there.
pub(crate) fn decode_login(written: &str) -> Vec<u8> {
    let mut login: Vec<u8> = percent_decode_str(written).collect();
    if !written.contains(':') {
        login.push(b':');
    }
    login
}
