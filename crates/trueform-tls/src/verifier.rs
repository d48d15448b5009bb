//! Whether a server's certificate is accepted, by the rules of Go programs.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::verify_tls13_signature_with_raw_key;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};

use crate::algorithms::{SIGNATURES, cryptography};
use crate::issuer::has_sound_chain;
use crate::{certificate, chain};

const UNFIT_ISSUER: &str = "an issuer in its chain is out of date, or has no right to issue it";

/// What must be true of a server's certificate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Check {
    /// Only that the server holds its key.
    Nothing,
    /// A trusted authority has issued it, to anyone.
    Issuer,
    /// A trusted authority has issued it to this server.
    #[default]
    IssuerAndName,
}

#[derive(Debug)]
pub(crate) struct Verifier {
    trust: Trust,
    checks_name: bool,
}

#[derive(Debug)]
enum Trust {
    Anyone,
    /// The system decides, and always checks the name.
    System(Arc<dyn ServerCertVerifier>),
    Roots(Vec<CertificateDer<'static>>),
}

impl Verifier {
    /// With no `roots`, it trusts the system's.
    pub(crate) fn new(
        roots: Option<Vec<CertificateDer<'static>>>,
        check: Check,
    ) -> Result<Self, Error> {
        let trust = match (check, roots) {
            (Check::Nothing, _) => Trust::Anyone,
            (_, Some(roots)) => Trust::Roots(roots),
            (Check::Issuer, None) => Trust::Roots(system_roots()),
            // Linux has no verifier of its own, only roots.
            (_, None) if cfg!(target_os = "linux") => Trust::Roots(system_roots()),
            (Check::IssuerAndName, None) => {
                Trust::System(Arc::new(rustls_platform_verifier::Verifier::new(cryptography())?))
            }
        };
        Ok(Self { trust, checks_name: check == Check::IssuerAndName })
    }

    fn check_issuer(
        &self,
        roots: &[CertificateDer<'static>],
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        if roots.contains(own) {
            return certificate::check_use(&certificate::parse(own)?, now);
        }
        let algorithms = SIGNATURES.all;
        if let Ok(parsed) = certificate::parse(own)
            && chain::is_needed_for(&parsed)
        {
            return chain::check(parsed, chain, roots, now, algorithms);
        }
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        if has_sound_chain(own, chain, roots, &store, now, algorithms) {
            return Ok(());
        }
        // rustls gives the reason, unless it would have accepted the chain.
        let own = ParsedCertificate::try_from(own)?;
        verify_server_cert_signed_by_trust_anchor(&own, &store, chain, now, algorithms)?;
        let reason = Box::<dyn std::error::Error + Send + Sync>::from(UNFIT_ISSUER);
        Err(CertificateError::Other(OtherError(reason.into())).into())
    }
}

fn system_roots() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match &self.trust {
            Trust::Anyone => {}
            Trust::Roots(roots) => self.check_issuer(roots, own, chain, now)?,
            Trust::System(system) => return system.verify_server_cert(own, chain, name, ocsp, now),
        }
        if self.checks_name {
            verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let is_valid = SIGNATURES.mapping.iter().any(|&(scheme, algorithms)| {
            scheme == signed.scheme
                && certificate::has_signed(own, message, signed.signature(), algorithms)
        });
        if !is_valid {
            return Err(CertificateError::BadSignature.into());
        }
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = certificate::public_key(own)?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &SIGNATURES)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        SIGNATURES.supported_schemes()
    }
}
