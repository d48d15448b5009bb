//! Chains from the certificates that rustls builds none from. See [`crate::certificate`].

use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::{CertificateError, Error};
use x509_cert::Certificate;
use x509_cert::Version;
use x509_cert::der::oid::db::rfc5280::{ID_CE_NAME_CONSTRAINTS, ID_CE_SUBJECT_ALT_NAME};

use crate::certificate::{self, Algorithms, has_extension};
use crate::issuer::{authority, may_issue};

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
    let mut last = own;
    let mut has_names = false;
    for below in 0..=MOST_INTERMEDIATES {
        // Limits on names are not evaluated here, so an issuer that has any must have no name to
        // limit.
        has_names |= has_extension(&last, |it| it.extn_id == ID_CE_SUBJECT_ALT_NAME);
        let limits_names = |issuer: &Certificate| {
            has_names && has_extension(issuer, |it| it.extn_id == ID_CE_NAME_CONSTRAINTS)
        };
        let as_issuer = |der: &CertificateDer<'_>| {
            let issuer = certificate::parse(der).ok()?;
            let is_issuer = issuer.tbs_certificate.subject == last.tbs_certificate.issuer
                && !limits_names(&issuer)
                && may_issue(&issuer, below, now)
                && certificate::has_issued(der, &last, algorithms);
            if is_issuer { Some(issuer) } else { None }
        };
        if roots.iter().any(|root| as_issuer(root).is_some()) {
            return Ok(());
        }
        let mut issuers = intermediates.iter().take(MOST_INTERMEDIATES).filter_map(as_issuer);
        let Some(issuer) = issuers.find(|issuer| authority(issuer).is_some()) else { break };
        last = issuer;
    }
    Err(CertificateError::UnknownIssuer.into())
}
