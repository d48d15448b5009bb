//! Reading the certificates that rustls refuses and Go accepts: those of version 1, which OpenSSL
//! makes when it is given no extensions, and those that are an authority as well as a server.

use rustls::pki_types::{
    CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error};
use webpki::RawPublicKeyEntity;
use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc5280::{self, ANY_EXTENDED_KEY_USAGE, ID_KP_SERVER_AUTH};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{ExtendedKeyUsage, NameConstraints};

pub(crate) type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

pub(crate) fn parse(der: &CertificateDer<'_>) -> Result<Certificate, Error> {
    Certificate::from_der(der).map_err(bad_encoding)
}

pub(crate) fn public_key(
    der: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    if let Ok(parsed) = ParsedCertificate::try_from(der) {
        return Ok(parsed.subject_public_key_info());
    }
    let key = parse(der)?.tbs_certificate.subject_public_key_info;
    Ok(key.to_der().map_err(bad_encoding)?.into())
}

/// Whether the holder of the key in `signer` made `signature`, by any of the algorithms.
pub(crate) fn has_signed(
    signer: &CertificateDer<'_>,
    message: &[u8],
    signature: &[u8],
    algorithms: Algorithms,
) -> bool {
    let Ok(key) = public_key(signer) else { return false };
    let Ok(key) = RawPublicKeyEntity::try_from(&key) else { return false };
    algorithms.iter().any(|&algorithm| key.verify_signature(algorithm, message, signature).is_ok())
}

pub(crate) fn has_issued(
    issuer: &CertificateDer<'_>,
    certificate: &Certificate,
    algorithms: Algorithms,
) -> bool {
    let signature = certificate.signature.raw_bytes();
    let signed = certificate.tbs_certificate.to_der();
    signed.is_ok_and(|signed| has_signed(issuer, &signed, signature, algorithms))
}

/// Fails unless it is valid now, is understood, and may be in a server's chain.
pub(crate) fn check_use(certificate: &Certificate, now: UnixTime) -> Result<(), Error> {
    let contents = &certificate.tbs_certificate;
    if now.as_secs() < contents.validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now.as_secs() > contents.validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired.into());
    }
    if has_extension(certificate, |it| it.critical && !is_understood(it)) {
        return Err(CertificateError::UnhandledCriticalExtension.into());
    }
    let is_for_servers = |purpose| [ID_KP_SERVER_AUTH, ANY_EXTENDED_KEY_USAGE].contains(purpose);
    match contents.get::<ExtendedKeyUsage>().map_err(bad_encoding)? {
        Some((_, purposes)) if !purposes.0.iter().any(is_for_servers) => {
            Err(CertificateError::InvalidPurpose.into())
        }
        _ => Ok(()),
    }
}

pub(crate) fn has_extension(certificate: &Certificate, test: impl Fn(&Extension) -> bool) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().any(test)
}

/// Whether this crate takes it into account, or it makes no difference to Go.
fn is_understood(extension: &Extension) -> bool {
    match extension.extn_id {
        rfc5280::ID_CE_BASIC_CONSTRAINTS
        | rfc5280::ID_CE_CERTIFICATE_POLICIES
        | rfc5280::ID_CE_CRL_DISTRIBUTION_POINTS
        | rfc5280::ID_CE_EXT_KEY_USAGE
        | rfc5280::ID_CE_KEY_USAGE
        | rfc5280::ID_CE_SUBJECT_ALT_NAME => true,
        rfc5280::ID_CE_NAME_CONSTRAINTS => {
            NameConstraints::from_der(extension.extn_value.as_bytes()).is_ok_and(|limits| {
                let lists = [limits.permitted_subtrees, limits.excluded_subtrees];
                lists.iter().flatten().flatten().all(|subtree| is_limited_by_go(&subtree.base))
            })
        }
        _ => false,
    }
}

fn is_limited_by_go(name: &GeneralName) -> bool {
    use GeneralName::{DnsName, IpAddress, Rfc822Name, UniformResourceIdentifier};
    matches!(name, DnsName(_) | IpAddress(_) | Rfc822Name(_) | UniformResourceIdentifier(_))
}

fn bad_encoding(_: x509_cert::der::Error) -> Error {
    CertificateError::BadEncoding.into()
}
