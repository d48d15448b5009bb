//! Settings for a TLS client, with the feature `tls`.
//!
//! rustls alone refuses some certificates that Go accepts, and that servers therefore have: those
//! of version 1, and those that are an authority as well as a server. [`Tls`] accepts them.
//!
//! ```
//! use trueform::tls::Tls;
//!
//! fn settings(authorities: Option<&str>) -> trueform::Result<Tls> {
//!     let mut tls = Tls::default();
//!     if let Some(pem) = authorities {
//!         tls.trust(pem)?;
//!     }
//!     Ok(tls)
//! }
//! ```

pub use trueform_tls::{Check, ClientIdentity, Tls, TlsError};
