//! Which certificates of a server are accepted.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, SigningKey,
};
use rustls::pki_types::CertificateDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use trueform_http::http::Request;
use trueform_http::{Check, ClientIdentity, Error, Exchange, ProxyRules, Tls, cryptography};
use x509_cert::der::asn1::BitString;
use x509_cert::der::{Decode, Encode};

use crate::exchanges::client_with;

type Authority = CertifiedIssuer<'static, KeyPair>;

/// A self-signed certificate for `localhost` that is an authority too, as `openssl req -x509` makes.
fn authority(change: impl FnOnce(&mut CertificateParams)) -> Authority {
    let mut params = CertificateParams::new(["localhost".into()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "authority");
    change(&mut params);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn issued(issuer: &Authority, name: &str, key: &KeyPair) -> CertificateDer<'static> {
    CertificateParams::new([name.into()]).unwrap().signed_by(key, issuer).unwrap().into()
}

fn issued_as_version_1(issuer: &Authority, key: &KeyPair) -> CertificateDer<'static> {
    let mut certificate = x509_cert::Certificate::from_der(&issued(issuer, "a", key)).unwrap();
    certificate.tbs_certificate.version = x509_cert::Version::V1;
    certificate.tbs_certificate.extensions = None;
    let signature = issuer.key().sign(&certificate.tbs_certificate.to_der().unwrap()).unwrap();
    certificate.signature = BitString::from_bytes(&signature).unwrap();
    certificate.to_der().unwrap().into()
}

fn trusting(root: &Authority, check: Check) -> Tls {
    let mut tls = Tls::default();
    tls.trust(&root.pem()).unwrap();
    tls.check(check);
    tls
}

/// Whether `tls` accepts a server on `localhost`. TLS 1.2 and 1.3 must agree.
fn accepts(tls: &Tls, certificate: &CertificateDer<'static>, key: &KeyPair) -> bool {
    let [older, newer] = [&TLS12, &TLS13].map(|version| {
        let key = key.serialize_der().try_into().unwrap();
        let key = cryptography().key_provider.load_private_key(key).unwrap();
        let identity = SingleCertAndKey::from(CertifiedKey::new(vec![certificate.clone()], key));
        let config = ServerConfig::builder_with_provider(cryptography())
            .with_protocol_versions(&[version])
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(identity));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://localhost:{}", listener.local_addr().unwrap().port());
        std::thread::spawn(move || {
            let connection = ServerConnection::new(Arc::new(config)).unwrap();
            let mut stream = StreamOwned::new(connection, listener.accept()?.0);
            stream.read_exact(&mut [0])?;
            stream.write_all(b"HTTP/1.1 204 -\r\n\r\n")?;
            stream.read_to_end(&mut Vec::new())
        });
        let client = client_with(ProxyRules::default(), tls.clone());
        let failure =
            client.send(Exchange::default(), || Ok(Request::get(&url).body(&[][..])?), Ok).err();
        assert!(matches!(failure, None | Some(Error::Untrusted { .. })), "{failure:?}");
        failure.is_none()
    });
    assert_eq!(older, newer);
    newer
}

#[test]
fn each_degree_of_checking_accepts_what_go_does() {
    let (root, stranger) = (authority(|_| {}), authority(|_| {}));
    let key = KeyPair::generate().unwrap();
    // Accepted under: no check, a check of the issuer, a check of the name too.
    for (what, certificate, key, expected) in [
        ("ordinary", issued(&root, "localhost", &key), &key, [true, true, true]),
        ("another name", issued(&root, "other.test", &key), &key, [true, true, false]),
        ("another issuer", issued(&stranger, "localhost", &key), &key, [true, false, false]),
        ("its own root", root.der().clone(), root.key(), [true, true, true]),
        ("another's root", stranger.der().clone(), stranger.key(), [true, false, false]),
        ("version 1", issued_as_version_1(&root, &key), &key, [true, true, false]),
        (
            "a stranger's version 1",
            issued_as_version_1(&stranger, &key),
            &key,
            [true, false, false],
        ),
        ("the root without its key", root.der().clone(), &key, [false, false, false]),
        ("version 1 without its key", issued_as_version_1(&root, &key), root.key(), [false; 3]),
    ] {
        let checks = [Check::Nothing, Check::Issuer, Check::IssuerAndName];
        let found = checks.map(|check| accepts(&trusting(&root, check), &certificate, key));
        assert_eq!(found, expected, "{what}");
    }
}

#[test]
fn its_own_root_is_still_held_to_its_dates_its_purpose_and_its_name() {
    let changes: [fn(&mut CertificateParams); 4] = [
        |it| it.not_after = rcgen::date_time_ymd(2001, 1, 1),
        |it| it.not_before = rcgen::date_time_ymd(3001, 1, 1),
        |it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth],
        |it| it.subject_alt_names.clear(),
    ];
    for change in changes {
        let root = authority(change);
        assert!(!accepts(&trusting(&root, Check::IssuerAndName), root.der(), root.key()));
    }
}

#[test]
fn another_name_can_be_expected() {
    let (root, key) = (authority(|_| {}), KeyPair::generate().unwrap());
    let mut tls = trusting(&root, Check::IssuerAndName);
    tls.expect_name("other.test").unwrap();
    assert!(accepts(&tls, &issued(&root, "other.test", &key), &key));
    assert!(!accepts(&tls, &issued(&root, "localhost", &key), &key));
}

#[test]
fn a_client_needs_the_key_of_its_certificate() {
    let (own, other) = (authority(|_| {}), authority(|_| {}));
    let identify = |key: &KeyPair| {
        Tls::default().identify(&ClientIdentity { chain: own.pem(), key: key.serialize_pem() })
    };
    identify(own.key()).unwrap();
    assert!(identify(other.key()).unwrap_err().to_string().contains("does not belong"));
}
