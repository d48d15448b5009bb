//! `rsadecrypt`, with a key made here from two well-known primes so that none is stored.

use base64::prelude::{BASE64_STANDARD, Engine};
use num_bigint::BigUint;
use pkcs1::der::Encode;
use pkcs1::{RsaPrivateKey, UintRef};
use trueform_value::{Quoted, Value};

use crate::support::plan;

#[test]
fn a_message_is_decrypted_only_if_its_padding_is_valid() {
    let [p, q] = [521u32, 607].map(|bits| (BigUint::from(1u8) << bits) - 1u8);
    let modulus = &p * &q;
    let public = BigUint::from(65_537u32);
    let private = public.modinv(&((&p - 1u8) * (&q - 1u8))).unwrap();
    let [dp, dq] = [&p, &q].map(|prime| &private % (prime - 1u8));
    let numbers = [&modulus, &public, &private, &p, &q, &dp, &dq, &q.modinv(&p).unwrap()];
    let bytes = numbers.map(BigUint::to_bytes_be);
    let field = |at: usize| UintRef::new(&bytes[at]).unwrap();
    let key = RsaPrivateKey {
        modulus: field(0),
        public_exponent: field(1),
        private_exponent: field(2),
        prime1: field(3),
        prime2: field(4),
        exponent1: field(5),
        exponent2: field(6),
        coefficient: field(7),
        other_prime_infos: None,
    };
    let label = "RSA PRIVATE KEY";
    let body = BASE64_STANDARD.encode(key.encode_to_slice(&mut [0; 1024]).unwrap());
    let pem = format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");

    let decrypt = |block_type: u8| {
        let padded = [&[0, block_type][..], &vec![7; bytes[0].len() - 8], b"\0hello"].concat();
        let secret = BigUint::from_bytes_be(&padded).modpow(&public, &modulus).to_bytes_be();
        plan(&format!("rsadecrypt(\"{}\", {})", BASE64_STANDARD.encode(secret), Quoted(&pem)))
    };
    assert_eq!(decrypt(2).unwrap(), Value::string("hello"));
    assert!(decrypt(1).unwrap_err().to_string().contains("does not decrypt"));
}
