//! The OpenPGP signature of a release.

use std::fmt::Display;

use pgp::composed::{Deserializable, DetachedSignature, SignedSecretKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::crypto::public_key::PublicKeyAlgorithm;
use pgp::packet::{Signature, SignatureType};
use pgp::ser::Serialize;
use pgp::types::{KeyDetails, Password, SigningKey as Signer};
use trueform_value::{Code, Diagnostic};

/// A secret key that can sign, and its passphrase.
pub struct SigningKey {
    key: Box<dyn Signer>,
    passphrase: Password,
}

impl SigningKey {
    /// Reads what `gpg --export-secret-keys` wrote, with or without `--armor`. Like gpg, it signs
    /// with the newest subkey that is for signing, or else with the primary key.
    pub fn parse(exported: &[u8], passphrase: &str) -> Result<Self, Diagnostic> {
        // The parser's own message could quote the key.
        let not_a_key =
            |_| unusable("It is not what `gpg --armor --export-secret-keys KEY_ID` prints.");
        let (keys, _) = SignedSecretKey::from_reader_many(exported).map_err(not_a_key)?;
        let keys: Vec<_> = keys.collect::<Result<_, _>>().map_err(not_a_key)?;
        let [key] = <[_; 1]>::try_from(keys).map_err(|keys| {
            unusable(format_args!("It holds {} secret keys. Export one, by its id.", keys.len()))
        })?;
        let signs = |signatures: &[Signature]| {
            signatures.iter().any(|signature| signature.key_flags().sign())
                && signatures
                    .iter()
                    .all(|signature| signature.typ() != Some(SignatureType::SubkeyRevocation))
        };
        let subkeys = key.secret_subkeys.into_iter().filter(|subkey| signs(&subkey.signatures));
        let key: Box<dyn Signer> = match subkeys.max_by_key(|subkey| subkey.key.created_at()) {
            Some(subkey) => Box::new(subkey.key),
            None if key.details.users.iter().any(|user| signs(&user.signatures)) => {
                Box::new(key.primary_key)
            }
            None => return Err(unusable("Neither it nor any of its subkeys is for signing.")),
        };
        Ok(Self { key, passphrase: passphrase.into() })
    }

    /// Why the Terraform Registry would refuse this key, if it would.
    pub fn objection(&self) -> Option<Diagnostic> {
        use PublicKeyAlgorithm::{DSA, RSA, RSASign};
        if matches!(self.key.algorithm(), RSA | RSASign | DSA) {
            return None;
        }
        let summary = "The Terraform Registry will refuse this key";
        let detail = "It takes only RSA and DSA keys. Other registries may take this one.";
        Some(Diagnostic::warning(Code::Authoring, summary, detail))
    }

    /// A detached signature, in binary.
    pub(crate) fn sign(&self, data: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        let Self { key, passphrase } = self;
        let key: Box<&dyn Signer> = Box::new(&**key);
        let random = rand::thread_rng();
        let hash = match key.hash_alg() {
            hash @ (HashAlgorithm::Sha384 | HashAlgorithm::Sha512) => hash,
            _ => HashAlgorithm::Sha256,
        };
        let signature = DetachedSignature::sign_binary_data(random, &key, passphrase, hash, data);
        signature.and_then(|signature| signature.to_bytes()).map_err(|cause| {
            unusable(format_args!("Its passphrase may be missing or wrong: {cause}."))
        })
    }
}

fn unusable(detail: impl Display) -> Diagnostic {
    Diagnostic::error(Code::Authoring, "Cannot use the signing key", detail.to_string())
}
