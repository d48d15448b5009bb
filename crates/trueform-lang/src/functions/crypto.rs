//! Hashes, UUIDs, bcrypt and RSA.

use std::io::{self, Write};

use md5::Md5;
use num_bigint::BigUint;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use trueform_value::Type;
use uuid::Uuid;

use super::encoding::{base64, base64_argument, decode_base64};
use super::file::with_file;
use super::signature::{Call, NUMBER, Outcome, STRING, bad_argument};
use super::{Library, string};

const DEFAULT_BCRYPT_COST: u32 = 10;
const LONGEST_BCRYPT_INPUT: usize = 72;
const LONGEST_RSA_MODULUS: usize = 16_384 / 8 + 1;

pub(super) fn declare(library: &mut Library) {
    let mut hash = |name, body| {
        library.fixed(name, &[STRING], Type::String, body);
    };
    hash("md5", |call| hex(&Md5::digest(call.text(0))));
    hash("sha1", |call| hex(&Sha1::digest(call.text(0))));
    hash("sha256", |call| hex(&Sha256::digest(call.text(0))));
    hash("sha512", |call| hex(&Sha512::digest(call.text(0))));
    hash("base64sha256", |call| base64(&Sha256::digest(call.text(0))));
    hash("base64sha512", |call| base64(&Sha512::digest(call.text(0))));
    hash("filemd5", |call| hex(&file_digest::<Md5>(call)?));
    hash("filesha1", |call| hex(&file_digest::<Sha1>(call)?));
    hash("filesha256", |call| hex(&file_digest::<Sha256>(call)?));
    hash("filesha512", |call| hex(&file_digest::<Sha512>(call)?));
    hash("filebase64sha256", |call| base64(&file_digest::<Sha256>(call)?));
    hash("filebase64sha512", |call| base64(&file_digest::<Sha512>(call)?));
    library.fixed("bcrypt", &[STRING], Type::String, bcrypt).rest(NUMBER).impure();
    library.fixed("rsadecrypt", &[STRING, STRING], Type::String, rsadecrypt);
    library.fixed("uuid", &[], Type::String, |_| string(Uuid::new_v4().to_string())).impure();
    library.fixed("uuidv5", &[STRING, STRING], Type::String, uuidv5);
}

fn hex(bytes: &[u8]) -> Outcome {
    string(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

fn file_digest<D: Digest + Write>(call: &Call) -> Outcome<Vec<u8>> {
    let mut hasher = D::new();
    with_file(call, |mut file| io::copy(&mut file, &mut hasher))?;
    Ok(hasher.finalize().to_vec())
}

fn uuidv5(call: &mut Call) -> Outcome {
    let namespace = match call.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::parse_str(other)
            .map_err(|_| bad_argument(0, "a namespace is dns, url, oid, x500 or a UUID"))?,
    };
    let digest = Sha1::new().chain_update(namespace).chain_update(call.text(1)).finalize();
    let bytes = std::array::from_fn(|at| digest[at]);
    string(uuid::Builder::from_sha1_bytes(bytes).into_uuid().to_string())
}

fn bcrypt(call: &mut Call) -> Outcome {
    let cost = match call.values.len() {
        1 => DEFAULT_BCRYPT_COST,
        2 if call.integer(1)? < 4 => DEFAULT_BCRYPT_COST,
        2 => u32::try_from(call.integer(1)?).unwrap_or(u32::MAX),
        _ => return Err("it takes one or two arguments".into()),
    };
    if call.text(0).len() > LONGEST_BCRYPT_INPUT {
        return Err(bad_argument(0, format!("it is over {LONGEST_BCRYPT_INPUT} bytes")));
    }
    let hash = bcrypt::hash_with_result(call.text(0), cost);
    let hash = hash.map_err(|_| bad_argument(1, "the cost must be at most 31"))?;
    string(hash.format_for_version(bcrypt::Version::TwoA))
}

/// PKCS #1 v1.5. The key's owner supplies both arguments, so timing reveals nothing to anyone else.
fn rsadecrypt(call: &mut Call) -> Outcome {
    let ciphertext = BigUint::from_bytes_be(&base64_argument(call, 0)?);
    let (modulus, exponent) = private_key(call.text(1)).ok_or_else(|| {
        bad_argument(1, "an RSA private key in PEM, with no passphrase, is required")
    })?;
    let message =
        decrypt(&ciphertext, &modulus, &exponent).ok_or("the key does not decrypt the text")?;
    string(str::from_utf8(&message).map_err(|_| "the decrypted bytes are not UTF-8 text")?)
}

/// The message, without its padding: the bytes 0 and 2, at least eight that are not 0, and a 0.
fn decrypt(ciphertext: &BigUint, modulus: &BigUint, exponent: &BigUint) -> Option<Vec<u8>> {
    if ciphertext >= modulus {
        return None;
    }
    // As a number, it has lost its first byte.
    let padded = ciphertext.modpow(exponent, modulus).to_bytes_be();
    if padded.len() as u64 + 1 != modulus.bits().div_ceil(8) {
        return None;
    }
    let rest = padded.strip_prefix(&[2])?;
    let filler = rest.iter().position(|&byte| byte == 0)?;
    if filler < 8 {
        return None;
    }
    Some(rest[filler + 1..].to_vec())
}

/// The modulus and the private exponent.
fn private_key(pem: &str) -> Option<(BigUint, BigUint)> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let der = decode_base64(&rest.split_once("-----END ")?.0.replace([' ', '\t'], ""))?;
    let pkcs1 = |der| {
        let key = pkcs1::RsaPrivateKey::try_from(der).ok()?;
        Some((key.modulus.as_bytes(), key.private_exponent.as_bytes()))
    };
    let (modulus, exponent) = match label {
        "RSA PRIVATE KEY" => pkcs1(der.as_slice())?,
        "PRIVATE KEY" => pkcs1(pkcs8::PrivateKeyInfo::try_from(der.as_slice()).ok()?.private_key)?,
        "OPENSSH PRIVATE KEY" => openssh_key(&der)?,
        _ => return None,
    };
    if modulus.len().max(exponent.len()) > LONGEST_RSA_MODULUS {
        return None;
    }
    Some((BigUint::from_bytes_be(modulus), BigUint::from_bytes_be(exponent)))
}

fn openssh_key(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    fn field<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
        let (length, after) = rest.split_first_chunk()?;
        let found;
        (found, *rest) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        Some(found)
    }
    let unencrypted_single_key = b"openssh-key-v1\0\0\0\0\x04none\0\0\0\x04none\0\0\0\0\0\0\0\x01";
    let mut rest = bytes.strip_prefix(unencrypted_single_key)?;
    let _public = field(&mut rest)?;
    let mut private = field(&mut rest)?.get(8..)?;
    let [kind, modulus, _public_exponent, exponent] = std::array::from_fn(|_| field(&mut private));
    if kind? != b"ssh-rsa" {
        return None;
    }
    Some((modulus?, exponent?))
}
