//! Digests by which a note in the state can recognise values without holding them.
//!
//! Each has a salt of its own, so that two objects with one secret do not show that, and no table
//! reverses it. They are stored, so what is hashed must never change.

use sha2::{Digest, Sha256};
use trueform_value::{Value, json};

/// A salt and a hash of `values`, with a colon between. `None` if a state could not hold them.
pub(crate) fn new(values: &[&Value]) -> Option<String> {
    let (salt, ..) = uuid::Uuid::new_v4().as_fields();
    with_salt(&format!("{salt:08x}"), values)
}

/// Whether `digest` was made of `values`. Marks do not count.
pub(crate) fn is_of(digest: &str, values: &[&Value]) -> bool {
    let again = digest.split_once(':').and_then(|(salt, _)| with_salt(salt, values));
    again.is_some_and(|again| again == digest)
}

fn with_salt(salt: &str, values: &[&Value]) -> Option<String> {
    let mut hasher = Sha256::new_with_prefix(salt);
    for value in values {
        hasher.update("\n");
        hasher.update(json::encode(&value.unmarked(), value.ty()).ok()?.get());
    }
    Some(format!("{salt}:{:.32x}", hasher.finalize()))
}
