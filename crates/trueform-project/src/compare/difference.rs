//! Finding where two outlines differ, and saying so without a secret.

use std::collections::{BTreeMap, BTreeSet};

use trueform_value::{Path, Redaction, Step, Text, Value, is_identifier};

use super::outline::{Aspect, Entry, Key, Outline, parts};

/// One place at which two plans differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// An object's address, or `output.NAME`.
    pub address: String,
    /// What about it differs.
    pub aspect: Aspect,
    /// Where in that value. It stops at a secret, since a key may be secret too.
    pub path: Path,
    /// What trueform has there.
    pub ours: Side,
    /// What the other tool has there.
    pub theirs: Side,
}

/// What one plan has where two differ.
#[derive(Clone, Debug, PartialEq)]
pub enum Side {
    /// Nothing.
    Absent,
    /// Something that either tool keeps secret.
    Secret,
    /// A value that it calls sensitive, or not, while the other tool says the opposite.
    Marking {
        /// Whether it does.
        is_sensitive: bool,
    },
    /// A primitive, a null or an unknown.
    Plain(Value),
    /// A list, a set or a tuple of this many elements.
    Elements(usize),
    /// A map or an object with this many keys.
    Entries(usize),
}

/// A place in an outline.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) address: String,
    pub(super) aspect: Aspect,
    pub(super) path: Vec<Key>,
}

impl Place {
    /// The place that the first `depth` steps lead to.
    pub(super) fn cut_to(&self, depth: usize) -> Self {
        let path = self.path.iter().take(depth).cloned().collect();
        Self { address: self.address.clone(), aspect: self.aspect, path }
    }
}

/// A difference as it is found, with its secrets.
pub(super) struct Mismatch<'a> {
    pub(super) place: Place,
    pub(super) kind: Kind,
    first: Option<&'a Value>,
    second: Option<&'a Value>,
    /// How many steps lead to the outermost part around it that either side calls sensitive.
    sensitive_depth: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// One side has nothing there.
    Presence,
    /// The values are of different kinds, as a null and a string are.
    Shape,
    /// Two strings, numbers or bools differ.
    Content,
    /// One side calls it sensitive.
    Marking,
}

/// Where two outlines differ, in order.
pub(super) fn mismatches<'a>(first: &'a Outline, second: &'a Outline) -> Vec<Mismatch<'a>> {
    let mut found = Vec::new();
    let addresses: BTreeSet<_> = first.entries.keys().chain(second.entries.keys()).collect();
    for address in addresses {
        let entries = [first, second].map(|outline| outline.entries.get(address));
        for aspect in aspects_to_compare(entries) {
            let [first, second] = entries.map(|entry| entry?.aspects.get(&aspect));
            let mut place = Place { address: address.clone(), aspect, path: Vec::new() };
            descend(&mut place, first, second, None, &mut found);
        }
    }
    found
}

/// Of an address that only one plan has, the first aspect says enough.
fn aspects_to_compare(entries: [Option<&Entry>; 2]) -> BTreeSet<Aspect> {
    let aspects = entries.into_iter().flatten().flat_map(|entry| entry.aspects.keys().copied());
    if entries.iter().all(Option::is_some) { aspects.collect() } else { aspects.take(1).collect() }
}

fn descend<'a>(
    place: &mut Place,
    first: Option<&'a Value>,
    second: Option<&'a Value>,
    outer_sensitive_depth: Option<usize>,
    found: &mut Vec<Mismatch<'a>>,
) {
    if first == second {
        return;
    }
    let sensitive = [first, second].map(is_sensitive);
    let mut sensitive_depth = outer_sensitive_depth;
    if sensitive.contains(&true) {
        sensitive_depth.get_or_insert(place.path.len());
    }
    let mut report = |kind| {
        found.push(Mismatch { place: place.clone(), kind, first, second, sensitive_depth });
    };
    let (Some(one), Some(other)) = (first, second) else { return report(Kind::Presence) };
    if sensitive[0] != sensitive[1] && outer_sensitive_depth.is_none() {
        report(Kind::Marking);
    }
    if std::mem::discriminant(one.data()) != std::mem::discriminant(other.data()) {
        return report(Kind::Shape);
    }
    if one.as_elements().is_none() && one.as_entries().is_none() {
        if one.data() != other.data() {
            report(Kind::Content);
        }
        return;
    }
    let [one, other] = [one, other].map(|value| BTreeMap::from_iter(parts(value)));
    for key in one.keys().chain(other.keys()).collect::<BTreeSet<_>>() {
        place.path.push(key.clone());
        descend(place, one.get(key).copied(), other.get(key).copied(), sensitive_depth, found);
        place.path.pop();
    }
}

fn is_sensitive(value: Option<&Value>) -> bool {
    value.is_some_and(|value| value.marks().is_sensitive())
}

impl Mismatch<'_> {
    /// As it may be shown. The first side is trueform's, and `entry` is what that has at the address.
    pub(super) fn to_difference(&self, entry: Option<&Entry>, secrets: &Redaction) -> Difference {
        let Place { address, aspect, path } = &self.place;
        let concealed_depth = entry.and_then(|entry| entry.concealed_depth(*aspect, path));
        let secret_depth = self.sensitive_depth.into_iter().chain(concealed_depth).min();
        let shown = &path[..secret_depth.unwrap_or(path.len())];
        let [ours, theirs] = [self.first, self.second].map(|value| match value {
            _ if self.kind == Kind::Marking => Side::Marking { is_sensitive: is_sensitive(value) },
            _ if shown.len() < path.len() => Side::Secret,
            None => Side::Absent,
            Some(_) if secret_depth.is_some() => Side::Secret,
            Some(value) => side(value, secrets),
        });
        let path = shown.iter().map(|key| step(key, secrets)).collect();
        Difference { address: address.clone(), aspect: *aspect, path, ours, theirs }
    }
}

/// A tool that has planned wrongly may have put a secret where nothing is marked.
fn side(value: &Value, secrets: &Redaction) -> Side {
    if let Some(elements) = value.as_elements() {
        return Side::Elements(elements.len());
    }
    if let Some(entries) = value.as_entries() {
        return Side::Entries(entries.len());
    }
    match value.as_str() {
        Some(text) if secrets.mask(text) != text => Side::Secret,
        _ => Side::Plain(value.clone()),
    }
}

fn step(key: &Key, secrets: &Redaction) -> Step {
    match key {
        Key::Index(index) => Step::Index(Value::number(*index as u64)),
        Key::Name(name) => match Text::from(secrets.mask(name)) {
            name if is_identifier(&name) => Step::Attr(name),
            name => Step::Index(Value::string(name)),
        },
    }
}
