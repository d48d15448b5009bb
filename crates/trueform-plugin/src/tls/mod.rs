//! Mutual TLS between two processes that have exchanged self-signed certificates.
//!
//! Go peers mark their certificate as an authority, so the usual chain verifier will not do: each
//! side pins the certificate that it was told about.

mod signatures;

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, SignatureScheme};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use self::signatures::ALGORITHMS;

/// The name that both sides put in their certificates.
pub(crate) const HOST: &str = "localhost";

/// A key and self-signed certificate made for one connection.
pub(crate) struct Credentials {
    pub(crate) certificate: rcgen::Certificate,
    key: PrivateKeyDer<'static>,
}

impl Credentials {
    pub(crate) fn generate() -> io::Result<Self> {
        let generate = || {
            // With rcgen's default, P-384, the keys take most of the time of a provider's start.
            let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let certificate = rcgen::CertificateParams::new([HOST.into()])?.self_signed(&key)?;
            Ok(Self { certificate, key: PrivateKeyDer::Pkcs8(key.serialize_der().into()) })
        };
        generate().map_err(io::Error::other::<rcgen::Error>)
    }

    /// Connects only to the holder of `server`.
    pub(crate) fn connector(self, server: CertificateDer<'static>) -> io::Result<TlsConnector> {
        let mut config = rustls::ClientConfig::builder_with_provider(ring())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Pinned(server)))
            .with_client_auth_cert(vec![self.certificate.into()], self.key)
            .map_err(io::Error::other)?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Arc::new(config).into())
    }

    /// Accepts only the holder of `client`.
    pub(crate) fn acceptor(self, client: CertificateDer<'static>) -> io::Result<TlsAcceptor> {
        let mut config = rustls::ServerConfig::builder_with_provider(ring())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map_err(io::Error::other)?
            .with_client_cert_verifier(Arc::new(Pinned(client)))
            .with_single_cert(vec![self.certificate.into()], self.key)
            .map_err(io::Error::other)?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Arc::new(config).into())
    }
}

#[allow(deprecated, reason = "post-quantum key exchange adds nothing on a local socket")]
fn ring() -> Arc<crypto::CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

/// Trusts exactly one certificate. The handshake signature proves that the peer holds its key.
#[derive(Debug)]
struct Pinned(CertificateDer<'static>);

impl Pinned {
    fn check(&self, presented: &CertificateDer<'_>) -> Result<(), rustls::Error> {
        if *presented == self.0 { Ok(()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }
}

/// The methods that rustls asks of both kinds of verifier.
macro_rules! verify_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            crypto::verify_tls12_signature(message, certificate, signed, &ALGORITHMS)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            crypto::verify_tls13_signature(message, certificate, signed, &ALGORITHMS)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            ALGORITHMS.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.check(presented).map(|()| ServerCertVerified::assertion())
    }

    verify_signatures!();
}

impl ClientCertVerifier for Pinned {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        self.check(presented).map(|()| ClientCertVerified::assertion())
    }

    verify_signatures!();
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn both_accept(server_knows_client: bool, client_knows_server: bool) -> bool {
        let [client, server, stranger] = [(); 3].map(|()| Credentials::generate().unwrap());
        let pin = |known, peer: &Credentials| {
            if known { peer } else { &stranger }.certificate.der().clone()
        };
        let pins = (pin(server_knows_client, &client), pin(client_knows_server, &server));
        let (near, far) = tokio::io::duplex(1 << 16);
        let (accepted, connected) = tokio::join!(
            server.acceptor(pins.0).unwrap().accept(far),
            client.connector(pins.1).unwrap().connect(HOST.try_into().unwrap(), near),
        );
        accepted.is_ok() && connected.is_ok()
    }

    #[tokio::test]
    async fn each_side_accepts_only_the_announced_certificate() {
        assert!(both_accept(true, true).await);
        assert!(!both_accept(false, true).await);
        assert!(!both_accept(true, false).await);
    }
}
