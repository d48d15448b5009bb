//! Whom to trust, and who to be, over TLS.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

/// The default trusts the system's authorities, and shows no certificate.
#[derive(Clone, Debug)]
pub struct Tls {
    roots: RootCerts,
    identity: Option<ClientCert>,
    skips_verification: bool,
}

/// A client's certificate chain and private key, both in PEM.
pub struct ClientIdentity {
    /// The certificates, the client's own first.
    pub chain: String,
    /// The key.
    pub key: String,
}

/// Text that should have been PEM.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// It holds no certificate.
    #[error("A certificate is not in PEM form")]
    Certificate,
    /// It holds no private key.
    #[error("The client's private key is not in PEM form")]
    PrivateKey,
}

impl Default for Tls {
    fn default() -> Self {
        Self { roots: RootCerts::PlatformVerifier, identity: None, skips_verification: false }
    }
}

impl Tls {
    /// Trusts the authorities in `pem`, instead of the system's.
    pub fn trust(&mut self, pem: &str) -> Result<(), TlsError> {
        self.roots = RootCerts::new_with_certs(&certificates(pem)?);
        Ok(())
    }

    /// Shows a certificate to a server that asks for one.
    pub fn identify(&mut self, identity: &ClientIdentity) -> Result<(), TlsError> {
        let key =
            PrivateKey::from_pem(identity.key.as_bytes()).map_err(|_| TlsError::PrivateKey)?;
        self.identity = Some(ClientCert::new_with_certs(&certificates(&identity.chain)?, key));
        Ok(())
    }

    /// Accepts any certificate at all.
    pub fn skip_verification(&mut self) {
        self.skips_verification = true;
    }

    pub(crate) fn config(&self) -> TlsConfig {
        TlsConfig::builder()
            .unversioned_rustls_crypto_provider(cryptography())
            .root_certs(self.roots.clone())
            .client_cert(self.identity.clone())
            .disable_verification(self.skips_verification)
            .build()
    }
}

/// The algorithms for every TLS connection to a server.
#[allow(deprecated, reason = "it lacks post-quantum key exchange, but aws-lc slows every start")]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn certificates(pem: &str) -> Result<Vec<Certificate<'static>>, TlsError> {
    let mut certificates = Vec::new();
    for item in parse_pem(pem.as_bytes()) {
        if let Ok(PemItem::Certificate(certificate)) = item {
            certificates.push(certificate);
        }
    }
    if certificates.is_empty() { Err(TlsError::Certificate) } else { Ok(certificates) }
}
