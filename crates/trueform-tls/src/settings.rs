//! The settings of a TLS client.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::algorithms::cryptography;
use crate::certificate;
use crate::verifier::{Check, Verifier};

/// The default trusts the system's authorities, and shows no certificate.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    /// Absent for the system's.
    roots: Option<Vec<CertificateDer<'static>>>,
    check: Check,
    identity: Option<Arc<CertifiedKey>>,
    /// What the server's certificate must name, if that is not the host of the URL.
    name: Option<ServerName<'static>>,
}

/// A client's certificate chain and private key, both in PEM.
pub struct ClientIdentity {
    /// The certificates, the client's own first.
    pub chain: String,
    /// The key.
    pub key: String,
}

/// A setting for TLS that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// It holds no certificate.
    #[error("A certificate is not in PEM form")]
    Certificate,
    /// It holds no private key.
    #[error("The client's private key is not an unencrypted RSA, ECDSA or Ed25519 key in PEM form")]
    PrivateKey,
    /// The key is for another certificate.
    #[error("The client's private key does not belong to its certificate")]
    KeyMismatch,
    /// No certificate could have this name.
    #[error("The name for the server's certificate is neither a host name nor an address")]
    Name,
}

impl Tls {
    /// Trusts the authorities in `pem`, instead of the system's.
    pub fn trust(&mut self, pem: &str) -> Result<(), TlsError> {
        self.roots = Some(certificates(pem)?);
        Ok(())
    }

    /// Shows a certificate to a server that asks for one.
    pub fn identify(&mut self, identity: &ClientIdentity) -> Result<(), TlsError> {
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).ok();
        let key = key.and_then(|key| cryptography().key_provider.load_private_key(key).ok());
        let key = key.ok_or(TlsError::PrivateKey)?;
        let chain = certificates(&identity.chain)?;
        let certified = chain.first().and_then(|own| certificate::public_key(own).ok());
        if key.public_key() != Some(certified.ok_or(TlsError::Certificate)?) {
            return Err(TlsError::KeyMismatch);
        }
        self.identity = Some(Arc::new(CertifiedKey::new(chain, key)));
        Ok(())
    }

    /// Sets what must be true of the server's certificate.
    pub fn check(&mut self, check: Check) {
        self.check = check;
    }

    /// Accepts any certificate at all.
    pub fn skip_verification(&mut self) {
        self.check(Check::Nothing);
    }

    /// Asks for, and checks, a certificate of this name instead of the URL's host.
    pub fn expect_name(&mut self, name: &str) -> Result<(), TlsError> {
        self.name = Some(ServerName::try_from(name.to_owned()).map_err(|_| TlsError::Name)?);
        Ok(())
    }

    /// The name given to [`expect_name`](Self::expect_name). Whoever connects must ask for it.
    pub fn expected_name(&self) -> Option<&ServerName<'static>> {
        self.name.as_ref()
    }

    /// These settings as rustls takes them. It may read the system's authorities, which is slow.
    pub fn config(&self) -> Result<ClientConfig, rustls::Error> {
        let verifier = Verifier::new(self.roots.clone(), self.check)?;
        let builder = ClientConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match self.identity.clone() {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        })
    }
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let pem = pem.trim_start_matches('\u{feff}');
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect();
    if certificates.is_empty() { Err(TlsError::Certificate) } else { Ok(certificates) }
}
