//! TLS with the degrees of checking that PostgreSQL's `sslmode` names.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use trueform_value::Diagnostic;

use crate::reader::Reader;

/// What must be true of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

/// The files of a client's certificate chain and private key.
pub(super) struct IdentityFiles {
    pub(super) chain: String,
    pub(super) key: String,
}

/// `roots` is a file of authorities, or `system`.
pub(super) fn config(
    settings: &Reader<'_>,
    check: Check,
    roots: Option<String>,
    identity: Option<IdentityFiles>,
) -> Result<ClientConfig, Diagnostic> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(match roots.as_deref() {
        _ if check == Check::Nothing => Vec::new(),
        None | Some("system") => rustls_native_certs::load_native_certs().certs,
        Some(path) => certificates(settings, path)?,
    });
    let provider = trueform_http::cryptography();
    let verifier =
        Verifier { check, roots: store, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|cause| settings.invalid(cause))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some(IdentityFiles { chain, key }) = identity else {
        return Ok(builder.with_no_client_auth());
    };
    let secret = PrivateKeyDer::from_pem_file(settings.folder.join(&key))
        .map_err(|_| settings.invalid(format!("{key} holds no private key")))?;
    builder
        .with_client_auth_cert(certificates(settings, &chain)?, secret)
        .map_err(|cause| settings.invalid(format!("{key}: {cause}")))
}

fn certificates(
    settings: &Reader<'_>,
    path: &str,
) -> Result<Vec<CertificateDer<'static>>, Diagnostic> {
    CertificateDer::pem_file_iter(settings.folder.join(path))
        .and_then(Iterator::collect)
        .map_err(|cause| settings.invalid(format!("{path}: {cause}")))
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check != Check::Nothing {
            let parsed = ParsedCertificate::try_from(certificate)?;
            let all = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, all)?;
            if self.check == Check::IssuerAndName {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
