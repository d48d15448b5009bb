//! The signatures by which a peer may prove that it holds its key.
//!
//! Two that providers use are missing from ring. Go's SDKs sign with P-521, and the Python package
//! `tf` with an RSA key of 1,024 bits. Terraform accepts both.

use std::sync::LazyLock;

use p521::ecdsa::signature::Verifier;
use rsa::pkcs1::DecodeRsaPublicKey;
use rsa::traits::PublicKeyParts;
use rsa::{Pss, RsaPublicKey};
use rustls::SignatureScheme;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};
use sha2::{Digest, Sha256};

/// The smallest RSA key that Terraform accepts.
const MIN_RSA_BYTES: usize = 1024 / 8;

pub(super) static ALGORITHMS: LazyLock<WebPkiSupportedAlgorithms> = LazyLock::new(|| {
    let ring = super::ring().signature_verification_algorithms;
    let mut mapping = ring.mapping.to_vec();
    // A peer takes the first scheme that suits its key, and only this one takes a small key.
    mapping.retain(|(scheme, _)| *scheme != SignatureScheme::RSA_PSS_SHA256);
    mapping.insert(0, (SignatureScheme::RSA_PSS_SHA256, &[&RsaPssSha256]));
    mapping.push((SignatureScheme::ECDSA_NISTP521_SHA512, &[&P521]));
    WebPkiSupportedAlgorithms { all: ring.all, mapping: mapping.leak() }
});

#[derive(Debug)]
struct P521;

impl SignatureVerificationAlgorithm for P521 {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        p521::ecdsa::VerifyingKey::from_sec1_bytes(key)
            .and_then(|key| key.verify(message, &p521::ecdsa::Signature::from_der(signature)?))
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }
}

/// For keys of 1,024 to 4,096 bits.
#[derive(Debug)]
struct RsaPssSha256;

impl SignatureVerificationAlgorithm for RsaPssSha256 {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let key = RsaPublicKey::from_pkcs1_der(key).map_err(|_| InvalidSignature)?;
        if key.size() < MIN_RSA_BYTES {
            return Err(InvalidSignature);
        }
        key.verify(Pss::new::<Sha256>(), &Sha256::digest(message), signature)
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_ENCRYPTION
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_PSS_SHA256
    }
}
