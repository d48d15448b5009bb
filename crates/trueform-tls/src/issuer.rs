//! What Go asks of every issuer in a chain. rustls asks none of it of a root, and does not look at
//! what an intermediate's key is for.

use rustls::RootCertStore;
use rustls::pki_types::{CertificateDer, UnixTime};
use webpki::{EndEntityCert, VerifiedPath, anchor_from_trusted_cert};
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage};
use x509_cert::{Certificate, Version};

use crate::certificate::{self, Algorithms};

/// Whether rustls finds a chain from `own` in which every issuer [may issue](may_issue). `store`
/// holds `roots`.
pub(crate) fn has_sound_chain(
    own: &CertificateDer<'_>,
    intermediates: &[CertificateDer<'_>],
    roots: &[CertificateDer<'_>],
    store: &RootCertStore,
    now: UnixTime,
    algorithms: Algorithms,
) -> bool {
    // One that only rustls can read is left to rustls.
    let is_fit = |der: &CertificateDer<'_>, below| {
        certificate::parse(der).ok().is_none_or(|issuer| may_issue(&issuer, below, now))
    };
    let check_issuers = |path: &VerifiedPath<'_>| {
        let between = Vec::from_iter(path.intermediate_certificates().map(|it| it.der()));
        let is_anchor = |root| anchor_from_trusted_cert(root).as_ref() == Ok(path.anchor());
        let is_sound = between.iter().enumerate().all(|(below, der)| is_fit(der, below))
            && roots.iter().any(|root| is_anchor(root) && is_fit(root, between.len()));
        if is_sound { Ok(()) } else { Err(webpki::Error::UnknownIssuer) }
    };
    let Ok(own) = EndEntityCert::try_from(own) else { return false };
    let usage = webpki::KeyUsage::server_auth();
    let anchors = &store.roots;
    own.verify_for_usage(algorithms, anchors, intermediates, now, usage, None, Some(&check_issuers))
        .is_ok()
}

/// Whether this can issue, with `below` authorities between it and the server. One that is older
/// than version 3 cannot say that it is an authority, and so is good only as a root.
pub(crate) fn may_issue(issuer: &Certificate, below: usize, now: UnixTime) -> bool {
    let has_room = match authority(issuer) {
        Some(limits) => limits.path_len_constraint.is_none_or(|most| below <= most.into()),
        None => issuer.tbs_certificate.version != Version::V3,
    };
    let signs_certificates = match issuer.tbs_certificate.get::<KeyUsage>() {
        Ok(Some((_, usage))) => usage.key_cert_sign(),
        Ok(None) => true,
        Err(_) => false,
    };
    has_room && signs_certificates && certificate::check_use(issuer, now).is_ok()
}

/// Its constraints, if it is an authority.
pub(crate) fn authority(certificate: &Certificate) -> Option<BasicConstraints> {
    match certificate.tbs_certificate.get::<BasicConstraints>() {
        Ok(Some((_, constraints))) if constraints.ca => Some(constraints),
        _ => None,
    }
}
