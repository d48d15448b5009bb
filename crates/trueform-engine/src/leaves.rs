//! The plain values inside an object, for judging whether two objects are one.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use trueform_value::{Data, Step, Type, Value};

/// One known string, number or bool.
pub(crate) struct Leaf<'a> {
    /// The names that lead to it, such as `rule[].group`. Indexes and the keys of maps are left
    /// out, and a string that is a JSON document is looked into.
    pub(crate) place: &'a str,
    pub(crate) text: &'a str,
    pub(crate) is_string: bool,
    pub(crate) is_secret: bool,
}

/// The texts at each place, in order.
pub(crate) type Texts = BTreeMap<String, Vec<String>>;

/// Visits each leaf of one attribute or nested block.
pub(crate) fn visit(name: &str, value: &Value, visitor: &mut dyn FnMut(Leaf<'_>)) {
    LeafFinder { place: name.into(), is_secret: false, visitor }.value(value);
}

/// What `choose` makes of each leaf of `object` that is neither secret nor empty.
pub(crate) fn texts(object: &Value, choose: impl Fn(&str, &Leaf<'_>) -> Option<String>) -> Texts {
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
pub(crate) fn differ(one: &Texts, other: &Texts) -> bool {
    one.iter().any(|(place, texts)| other.get(place).is_some_and(|others| others != texts))
}

/// The runs of letters and digits in `text`, in lower case, each with a space on either side.
pub(crate) fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".into(), |all, word| all + &word.to_lowercase() + " ")
}

/// The attribute or nested block that `place` lies in.
pub(crate) fn attribute_of(place: &str) -> &str {
    place.split_once(['.', '[']).map_or(place, |(name, _)| name)
}

/// Whether `text` begins as a JSON document does.
pub(crate) fn is_document(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

struct LeafFinder<'v> {
    place: String,
    is_secret: bool,
    visitor: &'v mut dyn FnMut(Leaf<'_>),
}

impl LeafFinder<'_> {
    fn value(&mut self, value: &Value) {
        let was_secret = self.is_secret;
        self.is_secret |= !value.marks().is_empty();
        match value.data() {
            Data::Null(_) | Data::Unknown(_) => {}
            Data::Bool(flag) => self.other_leaf(flag),
            Data::Number(number) => self.other_leaf(number),
            Data::String(text) => self.string(text),
            _ => {
                for (step, child) in value.children() {
                    let name = match (&step, value.ty()) {
                        (Step::Attr(name), Type::Object(_)) => Some(&**name),
                        _ => None,
                    };
                    self.inside(name, |finder| finder.value(child));
                }
            }
        }
        self.is_secret = was_secret;
    }

    fn string(&mut self, text: &str) {
        if is_document(text)
            && let Ok(document) = serde_json::from_str(text)
        {
            self.document(&document);
        } else {
            self.string_leaf(text);
        }
    }

    fn document(&mut self, document: &Json) {
        match document {
            Json::Null => {}
            Json::Bool(_) | Json::Number(_) => self.other_leaf(document),
            Json::String(text) => self.string_leaf(text),
            Json::Array(elements) => {
                for element in elements {
                    self.inside(None, |finder| finder.document(element));
                }
            }
            Json::Object(members) => {
                for (name, member) in members {
                    self.inside(Some(name), |finder| finder.document(member));
                }
            }
        }
    }

    fn inside(&mut self, name: Option<&str>, visit: impl FnOnce(&mut Self)) {
        let length = self.place.len();
        match name {
            Some(name) => self.place.extend([".", name]),
            None => self.place.push_str("[]"),
        }
        visit(self);
        self.place.truncate(length);
    }

    fn string_leaf(&mut self, text: &str) {
        let Self { place, is_secret, visitor } = self;
        visitor(Leaf { place, text, is_string: true, is_secret: *is_secret });
    }

    fn other_leaf(&mut self, scalar: impl ToString) {
        let Self { place, is_secret, visitor } = self;
        visitor(Leaf { place, text: &scalar.to_string(), is_string: false, is_secret: *is_secret });
    }
}
