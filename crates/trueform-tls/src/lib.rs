//! Internal to trueform: whom to trust, and who to be, over TLS.

mod algorithms;
mod certificate;
mod chain;
mod issuer;
mod settings;
mod verifier;

pub use algorithms::cryptography;
pub use settings::{ClientIdentity, Tls, TlsError};
pub use verifier::Check;
