//! Internal to trueform: the HTTP client of the backends and the installer.
//!
//! It follows redirects itself, so that each hop gets its own proxy and a secret reaches only its
//! own origin. Every call blocks.

mod client;
mod credential;
mod error;
mod origin;
mod proxy;
mod response;
mod retry;
mod transport;
mod url;

pub use client::{Client, ClientOptions, Exchange};
pub use credential::{Credential, basic_authorization};
pub use error::Error;
pub use proxy::ProxyRules;
pub use response::Response;
pub use retry::Retries;
pub use trueform_tls::{Check, ClientIdentity, Tls, TlsError, cryptography};
pub use ureq::http;
pub use url::Url;
