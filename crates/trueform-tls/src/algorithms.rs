//! The cryptography that TLS uses.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The algorithms for every TLS connection to a server.
#[allow(deprecated, reason = "it lacks post-quantum key exchange, but aws-lc slows every start")]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
