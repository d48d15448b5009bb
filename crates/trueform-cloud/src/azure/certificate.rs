//! Proving that we hold a client certificate. The library's own way needs OpenSSL.

use std::fs;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use p12_keystore::KeyStore;
use ring::digest::{SHA256, digest};
use ring::rand::{self, SystemRandom};
use ring::signature::{RSA_PSS_SHA256, RsaKeyPair};
use serde_json::json;

use super::options::PrincipalOptions;
use crate::sign_in::SignInError;

const LIFETIME_SECONDS: i64 = 600;

/// A JWT from `client` to the token endpoint `audience`, signed with the certificate's key.
pub(super) fn assertion(
    options: &PrincipalOptions,
    client: &str,
    audience: &str,
) -> Result<String, SignInError> {
    let (certificate, key) = open(options)?;
    let unsigned = |_| unusable("cannot sign");
    let random = SystemRandom::new();
    let id: [u8; 16] = rand::generate(&random).map_err(unsigned)?.expose();
    let now = Timestamp::now().as_second();
    let thumbprint = encode(digest(&SHA256, &certificate));
    let header = json!({ "alg": "PS256", "typ": "JWT", "x5t#S256": thumbprint });
    let claims = json!({
        "aud": audience,
        "iss": client,
        "sub": client,
        "jti": encode(id),
        "nbf": now,
        "exp": now + LIFETIME_SECONDS,
    });
    let text = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PSS_SHA256, &random, text.as_bytes(), &mut signature).map_err(unsigned)?;
    Ok(format!("{text}.{}", encode(signature)))
}

/// The certificate in DER, and its key.
fn open(options: &PrincipalOptions) -> Result<(Vec<u8>, RsaKeyPair), SignInError> {
    let bundle = match (&options.client_certificate, &options.client_certificate_path) {
        (None, Some(path)) => fs::read(path)
            .map_err(|cause| unusable(&format!("{} cannot be read: {cause}", path.display())))?,
        (text, _) => {
            let text: String = text.iter().flat_map(|text| text.split_whitespace()).collect();
            BASE64_STANDARD.decode(text).map_err(|_| unusable("is not in base64"))?
        }
    };
    let password = options.client_certificate_password.as_deref().unwrap_or_default();
    let store = KeyStore::from_pkcs12(&bundle, password).map_err(|_| {
        unusable("is not in PKCS#12 form, or else client_certificate_password is wrong")
    })?;
    let (_, entry) = store.private_key_chain().ok_or_else(|| unusable("has no private key"))?;
    let own = entry.chain().first().ok_or_else(|| unusable("has only a private key"))?;
    let key = RsaKeyPair::from_pkcs8(entry.key())
        .map_err(|_| unusable("needs an RSA key of 2048 to 4096 bits"))?;
    Ok((own.as_der().into(), key))
}

fn unusable(cause: &str) -> SignInError {
    SignInError(format!("the client certificate {cause}"))
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
