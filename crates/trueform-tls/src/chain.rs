//! Chains from the certificates that rustls builds none from. See [`crate::certificate`].

use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::{CertificateError, Error};
use x509_cert::Certificate;
use x509_cert::Version;
use x509_cert::der::oid::db::rfc5280::{
    ID_CE_BASIC_CONSTRAINTS, ID_CE_EXT_KEY_USAGE, ID_CE_KEY_USAGE, ID_CE_NAME_CONSTRAINTS,
    ID_CE_SUBJECT_ALT_NAME,
};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage};

use crate::certificate::{self, Algorithms};

/// As in rustls. It bounds the work that a server can cause.
const MOST_INTERMEDIATES: usize = 6;

/// Whether rustls refuses this as a server's, whoever issued it.
pub(crate) fn is_needed_for(own: &Certificate) -> bool {
    own.tbs_certificate.version == Version::V1 || authority(own).is_some()
}

/// Fails unless one of `roots` issued `own`, directly or by way of `intermediates`.
pub(crate) fn check(
    own: Certificate,
    intermediates: &[CertificateDer<'_>],
    roots: &[CertificateDer<'_>],
    now: UnixTime,
    algorithms: Algorithms,
) -> Result<(), Error> {
    certificate::check_use(&own, now)?;
    if !is_understood(&own) {
        return Err(CertificateError::UnhandledCriticalExtension.into());
    }
    // Limits on names are not evaluated here, so an issuer that has any must have no name to limit.
    let has_names = has_extension(&own, |it| it.extn_id == ID_CE_SUBJECT_ALT_NAME);
    let limits_names = |issuer: &Certificate| {
        has_names && has_extension(issuer, |it| it.extn_id == ID_CE_NAME_CONSTRAINTS)
    };
    let mut last = own;
    for below in 0..=MOST_INTERMEDIATES {
        let as_issuer = |der: &CertificateDer<'_>| {
            let issuer = certificate::parse(der).ok()?;
            let is_issuer = issuer.tbs_certificate.subject == last.tbs_certificate.issuer
                && !limits_names(&issuer)
                && certificate::has_issued(der, &last, algorithms);
            if is_issuer { Some(issuer) } else { None }
        };
        if roots.iter().filter_map(as_issuer).any(|root| has_room_for(&root, below)) {
            return Ok(());
        }
        let mut issuers = intermediates.iter().take(MOST_INTERMEDIATES).filter_map(as_issuer);
        let Some(issuer) = issuers.find(|issuer| may_issue(issuer, below, now)) else { break };
        last = issuer;
    }
    Err(CertificateError::UnknownIssuer.into())
}

/// Whether this can be an intermediate authority, with `below` others between it and the server.
fn may_issue(issuer: &Certificate, below: usize, now: UnixTime) -> bool {
    let signs_certificates = match issuer.tbs_certificate.get::<KeyUsage>() {
        Ok(Some((_, usage))) => usage.key_cert_sign(),
        Ok(None) => true,
        Err(_) => false,
    };
    authority(issuer).is_some()
        && signs_certificates
        && has_room_for(issuer, below)
        && is_understood(issuer)
        && certificate::check_use(issuer, now).is_ok()
}

fn has_room_for(issuer: &Certificate, below: usize) -> bool {
    let most = authority(issuer).and_then(|constraints| constraints.path_len_constraint);
    most.is_none_or(|most| below <= most.into())
}

/// Its constraints, if it is an authority.
fn authority(certificate: &Certificate) -> Option<BasicConstraints> {
    match certificate.tbs_certificate.get::<BasicConstraints>() {
        Ok(Some((_, constraints))) if constraints.ca => Some(constraints),
        _ => None,
    }
}

/// Whether each of its critical extensions is one that this crate takes into account.
fn is_understood(certificate: &Certificate) -> bool {
    let known = [
        ID_CE_BASIC_CONSTRAINTS,
        ID_CE_EXT_KEY_USAGE,
        ID_CE_KEY_USAGE,
        ID_CE_NAME_CONSTRAINTS,
        ID_CE_SUBJECT_ALT_NAME,
    ];
    !has_extension(certificate, |it| it.critical && !known.contains(&it.extn_id))
}

fn has_extension(certificate: &Certificate, test: impl Fn(&Extension) -> bool) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().any(test)
}
