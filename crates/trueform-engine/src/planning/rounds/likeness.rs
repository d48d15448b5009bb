//! The signs that a new object may be an old one.

use trueform_contract::{Block, Presence};
use trueform_value::Value;

use crate::leaves::{self, Texts, words};
use crate::record::id_of;

/// How alike two objects are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// The old one may well stay. The new one's names are unknown, or the old one has no name that
    /// can be told and they agree in every required string.
    Loose,
    /// The old one is to be deleted, and the new one's names are unknown.
    Possible,
    /// They have the same id or names. Or the old one is to be deleted, has no name that can be
    /// told, and they agree in every required string.
    Close,
}

/// Whether two types may stand for the same objects: one name only adds a version, or words in the
/// middle, as `kubernetes_secret_v1` and `local_sensitive_file` do.
pub(super) fn are_kindred(one: &str, other: &str) -> bool {
    let (one, other) = (without_version(one), without_version(other));
    let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
    let mut long_words = long.split('_');
    short.split('_').next() == long.split('_').next()
        && short.rsplit('_').next() == long.rsplit('_').next()
        && short.split('_').all(|word| long_words.any(|it| it == word))
}

fn without_version(type_name: &str) -> &str {
    match type_name.rsplit_once("_v") {
        Some((stem, version)) if version.starts_with(|c: char| c.is_ascii_digit()) => stem,
        _ => type_name,
    }
}

/// The words of the arguments that name `object`: `name`, and each that is a part of its id.
pub(super) fn names_of(schema: &Block, object: &Value) -> Texts {
    let id = words(id_of(object).unwrap_or_default());
    let is_argument = |name: &str| {
        name != "id" && schema.attributes().get(name).is_none_or(|it| it.presence.is_configurable())
    };
    leaves::texts(object, |attribute, leaf| {
        let text = words(leaf.text);
        let is_in_id = !text.trim().is_empty() && id.contains(&text);
        let is_name = leaf.is_string && (leaf.place == "name" || is_in_id);
        (is_name && is_argument(attribute)).then_some(text)
    })
}

/// The words of the required strings, which must do for an object with no names.
pub(super) fn required_strings(schema: &Block, object: &Value) -> Texts {
    let is_required = |name: &str| {
        schema.attributes().get(name).is_some_and(|it| it.presence == Presence::Required)
    };
    leaves::texts(object, |attribute, leaf| {
        (leaf.is_string && is_required(attribute)).then(|| words(leaf.text))
    })
}
