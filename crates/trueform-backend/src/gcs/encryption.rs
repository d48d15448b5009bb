//! Whose key a state is encrypted with. Terraform gives a lock no key, so neither do we.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};
use trueform_cloud::user_path;
use trueform_value::Diagnostic;

use crate::reader::Reader;

#[derive(Clone)]
pub(super) enum Encryption {
    /// Whatever the bucket uses.
    Default,
    /// The user's own key, which goes with every read and write.
    Supplied([u8; 32]),
    /// The name of a key in Cloud KMS, which goes with every write.
    Managed(String),
}

impl Encryption {
    pub(super) fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        let supplied = settings.text("encryption_key", &["GOOGLE_ENCRYPTION_KEY"]);
        match (supplied, settings.text("kms_encryption_key", &["GOOGLE_KMS_ENCRYPTION_KEY"])) {
            (None, None) => Ok(Self::Default),
            (None, Some(name)) => Ok(Self::Managed(name)),
            (Some(given), None) => {
                let path = user_path(&given, settings.folder, settings.environment);
                let text = std::fs::read_to_string(path).unwrap_or(given);
                let key =
                    BASE64_STANDARD.decode(text.trim()).ok().and_then(|it| it.try_into().ok());
                key.map(Self::Supplied).ok_or_else(|| {
                    settings.invalid("encryption_key must be 32 bytes in base64, or a file of that")
                })
            }
            _ => Err(settings.invalid("Set only one of encryption_key and kms_encryption_key")),
        }
    }

    pub(super) fn headers(&self) -> Vec<(&'static str, String)> {
        let Self::Supplied(key) = self else { return Vec::new() };
        vec![
            ("x-goog-encryption-algorithm", "AES256".into()),
            ("x-goog-encryption-key", BASE64_STANDARD.encode(key)),
            ("x-goog-encryption-key-sha256", BASE64_STANDARD.encode(Sha256::digest(key))),
        ]
    }
}
