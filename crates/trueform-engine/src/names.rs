//! The signs that a new object may be an old one. No schema says which arguments name an object.

use trueform_contract::{Block, Presence};
use trueform_value::Value;

use crate::leaves::{self, Leaf, Texts, words};
use crate::record::id_of;

/// How many objects deep a name may lie, as in `manifest.metadata.name`.
const MAX_NAME_DEPTH: usize = 2;

/// Whether two types may stand for the same objects: one name only adds a version, or words in the
/// middle, as `kubernetes_secret_v1` and `local_sensitive_file` do.
pub(crate) fn are_kindred(one: &str, other: &str) -> bool {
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
pub(crate) fn names_of(schema: &Block, object: &Value) -> Texts {
    let mut names = parts_of_id(schema, object);
    names.extend(string_arguments(schema, object, |leaf| leaf.place == "name"));
    names
}

fn parts_of_id(schema: &Block, object: &Value) -> Texts {
    let id = words(id_of(object).unwrap_or_default());
    string_arguments(schema, object, |leaf| {
        let text = words(leaf.text);
        !text.trim().is_empty() && id.contains(&text)
    })
}

/// The words of each string among the arguments that `is_wanted`.
fn string_arguments(
    schema: &Block,
    object: &Value,
    is_wanted: impl Fn(&Leaf<'_>) -> bool,
) -> Texts {
    let is_argument = |name: &str| {
        name != "id" && schema.attributes().get(name).is_none_or(|it| it.presence.is_configurable())
    };
    leaves::texts(object, |attribute, leaf| {
        (leaf.is_string && is_argument(attribute) && is_wanted(leaf)).then(|| words(leaf.text))
    })
}

/// The words of the required strings, which must do for an object with no names.
pub(crate) fn required_strings(schema: &Block, object: &Value) -> Texts {
    let is_required = |name: &str| {
        schema.attributes().get(name).is_some_and(|it| it.presence == Presence::Required)
    };
    leaves::texts(object, |attribute, leaf| {
        (leaf.is_string && is_required(attribute)).then(|| words(leaf.text))
    })
}

/// Some of an object's arguments, which another object could not share and be another.
pub(crate) struct Name {
    /// Their words.
    pub(crate) texts: Texts,
    /// They are called a name, or make up the id. Otherwise they are merely required.
    pub(crate) is_likely: bool,
}

/// How freely to take an argument for a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Suspicion {
    /// For an object whose delete should wait, unless its name is taken.
    Low,
    /// For an object whose delete may as well go first.
    High,
}

/// Each thing that could be the name of `object`, which has no marks.
pub(crate) fn possible_names(
    schema: &Block,
    type_name: &str,
    object: &Value,
    suspicion: Suspicion,
) -> Vec<Name> {
    let called = called_names(schema, type_name, object);
    let mut in_id = parts_of_id(schema, object);
    // A part that the provider can fill in, such as a default project, is unknown in a create.
    let is_given = |place: &String| !is_computed(schema, place) || called.contains_key(place);
    if in_id.keys().any(is_given) {
        in_id.retain(|place, _| is_given(place));
    }
    let mut required = required_strings(schema, object);
    let unlikely = match suspicion {
        Suspicion::High if called.is_empty() && in_id.is_empty() => singly(required).collect(),
        Suspicion::High => vec![required],
        Suspicion::Low if !called.is_empty() => Vec::new(),
        Suspicion::Low => {
            // Two grants for one role overlap, whichever optional tables their ids also list.
            required.retain(|place, _| in_id.is_empty() || in_id.contains_key(place));
            vec![required]
        }
    };

    let likely = singly(called).chain([in_id]);
    let mut names: Vec<_> = likely.map(|texts| Name { texts, is_likely: true }).collect();
    names.extend(unlikely.into_iter().map(|texts| Name { texts, is_likely: false }));
    names.retain(|name| !name.texts.is_empty());
    names
}

/// The words of every string in `object`, to look for [`Name`]s in.
pub(crate) fn strings_of(object: &Value) -> Texts {
    leaves::texts(object, |_, leaf| leaf.is_string.then(|| words(leaf.text)))
}

/// The outermost arguments that are called a name: `name`, `filename`, or `function_name` and
/// `username` in types that end in those words. A `cluster_name` in another type is its parent's.
fn called_names(schema: &Block, type_name: &str, object: &Value) -> Texts {
    let is_called_a_name = |word: &str| match word.strip_suffix("name") {
        Some("" | "file") => true,
        Some(kind) => type_name.ends_with(&format!("_{}", kind.trim_end_matches('_'))),
        None => false,
    };
    let mut names = string_arguments(schema, object, |leaf| {
        is_called_a_name(leaf.place.rsplit('.').next().unwrap_or_default())
    });
    let depth = |place: &String| place.matches('.').count();
    let outermost = names.keys().map(depth).min();
    names.retain(|place, _| Some(depth(place)) == outermost && depth(place) <= MAX_NAME_DEPTH);
    names
}

fn is_computed(schema: &Block, place: &str) -> bool {
    let attribute = schema.attributes().get(leaves::attribute_of(place));
    attribute.is_some_and(|it| it.presence.is_computed())
}

fn singly(texts: Texts) -> impl Iterator<Item = Texts> {
    texts.into_iter().map(|entry| Texts::from([entry]))
}
