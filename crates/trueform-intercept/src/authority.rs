//! A certificate authority that vouches for the proxy as the API, and for nothing else.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tempfile::{NamedTempFile, TempPath};
use tokio_rustls::TlsAcceptor;

const PEM_LINE_BYTES: usize = 48;

/// Its key signs one certificate and is then dropped, so trusting it lets no other host be forged.
pub(crate) struct Authority {
    pub(crate) acceptor: TlsAcceptor,
    bundle: TempPath,
}

impl Authority {
    pub(crate) fn new(host: &str) -> io::Result<Self> {
        let (root, certificate, key) = issue(host).map_err(io::Error::other)?;
        let config = ServerConfig::builder_with_provider(trueform_tls::cryptography())
            .with_safe_default_protocol_versions()
            .and_then(|it| it.with_no_client_auth().with_single_cert(vec![certificate], key))
            .map_err(io::Error::other)?;
        // The file takes the place of the system's, which the hosts in `NO_PROXY` still need.
        let roots = [root].into_iter().chain(rustls_native_certs::load_native_certs().certs);
        let mut bundle = NamedTempFile::with_suffix(".pem")?;
        bundle.write_all(roots.map(|root| pem(&root)).collect::<String>().as_bytes())?;
        Ok(Self { acceptor: Arc::new(config).into(), bundle: bundle.into_temp_path() })
    }

    /// A file of this authority's certificate and the system's, which lasts as long as this does.
    pub(crate) fn bundle(&self) -> &Path {
        &self.bundle
    }
}

type Issued = (CertificateDer<'static>, CertificateDer<'static>, PrivateKeyDer<'static>);

/// The authority's certificate, and the certificate and the key of `host`.
fn issue(host: &str) -> Result<Issued, rcgen::Error> {
    let mut root = CertificateParams::default();
    root.distinguished_name.push(DnType::CommonName, "trueform intercept");
    root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let root = CertifiedIssuer::self_signed(root, KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)?;

    let mut server = CertificateParams::new([host.to_owned()])?;
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    let certificate = server.signed_by(&key, &root)?;
    Ok((root.der().clone(), certificate.into(), PrivateKeyDer::Pkcs8(key.serialize_der().into())))
}

fn pem(certificate: &[u8]) -> String {
    let lines = certificate.chunks(PEM_LINE_BYTES).map(|line| BASE64_STANDARD.encode(line) + "\n");
    format!("-----BEGIN CERTIFICATE-----\n{}-----END CERTIFICATE-----\n", String::from_iter(lines))
}
