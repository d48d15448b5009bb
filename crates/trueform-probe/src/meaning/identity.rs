//! Guessing which attributes and keys say which object is meant.

use crate::words::{has_word, words};

pub(crate) const NAMES: &str =
    "name display_name title identifier slug key username user_name name_prefix";
/// Names that are only for people, unless the object has no other.
pub(crate) const LABELS: &str = "display_name title";
/// The attribute that says where an object is put.
pub(crate) const LOCATION: &str = "path";
const FILES: &str = "filename file_name output_path output_file destination";
/// The keys of a document that name its object, the likeliest first.
const DOCUMENT_NAMES: [&str; 5] = ["id", "name", "key", "slug", "title"];
/// Other keys by which an API may know an object.
const DOCUMENT_ALIASES: [&str; 7] =
    ["uid", "uuid", "identifier", "username", "user_name", "login", "email"];
/// The settings that say which member of a document is the id.
const ID_POINTERS: &str = "id_attribute id_field id_key id_property id_path";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It must be the probe's own, and the object then is too.
    Name,
    /// As [`Role::Name`], but it may stay as written if the object has another name.
    Label,
    /// It must be the probe's own, but may be of a part, so it shows nothing of the object.
    Alias,
}

/// Whether an attribute of this name may hold the name of an object of this type.
pub(crate) fn is_name(type_name: &str, attribute: &str) -> bool {
    has_word(NAMES, attribute)
        || is_id_of(type_name, attribute)
        || type_name.ends_with(&format!("_{attribute}"))
}

/// Whether the attribute is as `user_id` is to `acme_user`.
pub(crate) fn is_id_of(type_name: &str, attribute: &str) -> bool {
    let endings = ["_name", "_id", "_identifier", "_number"];
    let stem = endings.iter().find_map(|ending| attribute.strip_suffix(ending));
    stem.is_some_and(|stem| type_name.ends_with(&format!("_{stem}")))
}

pub(crate) fn is_file(attribute: &str) -> bool {
    has_word(FILES, attribute)
}

pub(crate) fn is_id_pointer(attribute: &str) -> bool {
    has_word(ID_POINTERS, attribute)
}

pub(crate) fn is_identity_key(key: &str) -> bool {
    key_role(key).is_some()
}

/// How likely a key is to name its document's object, where 0 is most, and in what role.
pub(crate) fn key_role(key: &str) -> Option<(usize, Role)> {
    let key = words(key).join("_");
    let rank = DOCUMENT_NAMES.iter().chain(&DOCUMENT_ALIASES).position(|known| *known == key)?;
    let role = if rank >= DOCUMENT_NAMES.len() {
        Role::Alias
    } else if has_word(LABELS, &key) {
        Role::Label
    } else {
        Role::Name
    };
    Some((rank, role))
}
