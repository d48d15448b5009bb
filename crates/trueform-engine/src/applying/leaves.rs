//! The plain values inside an object, for judging whether two objects are one.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use trueform_value::{Data, Step, Type, Value};

/// One known string, number or bool.
pub(super) struct Leaf<'a> {
    /// The names that lead to it, such as `rule[].group`. Indexes and the keys of maps are left
    /// out, and a string that is a JSON document is looked into.
    pub(super) place: &'a str,
    pub(super) text: &'a str,
    pub(super) is_string: bool,
    pub(super) is_secret: bool,
}

/// The texts at each place, in order.
pub(super) type Texts = BTreeMap<String, Vec<String>>;

/// Visits each leaf of one attribute or nested block.
pub(super) fn visit(name: &str, value: &Value, visitor: &mut dyn FnMut(Leaf<'_>)) {
    Walk { place: name.into(), is_secret: false, visitor }.value(value);
}

/// What `choose` makes of each leaf of `object` that is neither secret nor empty.
pub(super) fn texts(object: &Value, choose: impl Fn(&str, &Leaf<'_>) -> Option<String>) -> Texts {
    let mut texts = Texts::new();
    for (name, value) in object.as_entries().into_iter().flat_map(|entries| entries.iter()) {
        visit(name, value, &mut |leaf| {
            if !leaf.is_secret
                && !leaf.text.is_empty()
                && let Some(text) = choose(name, &leaf)
            {
                texts.entry(leaf.place.into()).or_default().push(text);
            }
        });
    }
    texts.values_mut().for_each(|texts| texts.sort_unstable());
    texts
}

/// Whether the two have other texts at a place that both have. A value that only one of them has
/// shows nothing, since an import leaves out what a create records.
pub(super) fn differ(one: &Texts, other: &Texts) -> bool {
    one.iter().any(|(place, texts)| other.get(place).is_some_and(|others| others != texts))
}

/// The attribute or nested block that `place` lies in.
pub(super) fn attribute_of(place: &str) -> &str {
    place.split_once(['.', '[']).map_or(place, |(name, _)| name)
}

/// Whether `text` begins as a JSON document does.
pub(super) fn is_document(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

struct Walk<'v> {
    place: String,
    is_secret: bool,
    visitor: &'v mut dyn FnMut(Leaf<'_>),
}

impl Walk<'_> {
    fn value(&mut self, value: &Value) {
        let was_secret = self.is_secret;
        self.is_secret |= !value.marks().is_empty();
        match value.data() {
            Data::Null(_) | Data::Unknown(_) => {}
            Data::Bool(flag) => self.leaf(&flag.to_string(), false),
            Data::Number(number) => self.leaf(&number.to_string(), false),
            Data::String(text) => self.string(text),
            _ => {
                for (step, child) in value.children() {
                    let name = match (&step, value.ty()) {
                        (Step::Attr(name), Type::Object(_)) => Some(&**name),
                        _ => None,
                    };
                    self.inside(name, |walk| walk.value(child));
                }
            }
        }
        self.is_secret = was_secret;
    }

    fn string(&mut self, text: &str) {
        match is_document(text).then(|| serde_json::from_str(text)) {
            Some(Ok(document)) => self.document(&document),
            _ => self.leaf(text, true),
        }
    }

    fn document(&mut self, document: &Json) {
        match document {
            Json::Null => {}
            Json::Bool(_) | Json::Number(_) => self.leaf(&document.to_string(), false),
            Json::String(text) => self.leaf(text, true),
            Json::Array(elements) => {
                for element in elements {
                    self.inside(None, |walk| walk.document(element));
                }
            }
            Json::Object(members) => {
                for (name, member) in members {
                    self.inside(Some(name), |walk| walk.document(member));
                }
            }
        }
    }

    fn inside(&mut self, name: Option<&str>, walk: impl FnOnce(&mut Self)) {
        let length = self.place.len();
        match name {
            Some(name) => self.place.extend([".", name]),
            None => self.place.push_str("[]"),
        }
        walk(self);
        self.place.truncate(length);
    }

    fn leaf(&mut self, text: &str, is_string: bool) {
        (self.visitor)(Leaf { place: &self.place, text, is_string, is_secret: self.is_secret });
    }
}
