//! Where a field is in an API's requests and replies, and how it is spelt there.

use std::fmt;
use std::sync::Arc;

use super::{Field, Schema, Shape};
use crate::Value;

/// One field, as the API has it.
#[derive(Clone)]
pub(crate) struct Mapping {
    /// Absent if no request has it.
    pub(crate) send: Option<JsonPath>,
    /// Absent if no reply has it.
    pub(crate) read: Option<JsonPath>,
    /// Where the API names the variant, and its name for this one.
    pub(crate) tag: Option<(JsonPath, Value)>,
    pub(crate) cleared: Cleared,
    pub(crate) always_send: bool,
    pub(crate) update_only: bool,
}

/// How an update says that an input has no value.
#[derive(Clone, PartialEq)]
pub enum Cleared {
    /// As null.
    Null,
    /// As `""`, `0`, `false`, `[]` or `{}`. A reply may then leave those out.
    Empty,
    /// By leaving it out.
    Omitted,
    /// As this value, which also means "none" in a reply.
    As(Value),
}

/// One variant of an enum, as users write it, as requests do, and as replies do.
pub(crate) type Spellings = Arc<[[&'static str; 3]]>;

/// The keys that lead to a part of a JSON document. None at all is the document itself.
#[derive(Clone, Default)]
pub(crate) struct JsonPath(Vec<String>);

impl JsonPath {
    /// `text` has dots between its keys, and `\.` for a dot within one.
    pub(crate) fn parse(text: &str) -> Self {
        let mut keys = Vec::new();
        let mut key = String::new();
        for piece in text.split_terminator('.') {
            match piece.strip_suffix('\\') {
                Some(start) => key = format!("{key}{start}."),
                None => keys.push(std::mem::take(&mut key) + piece),
            }
        }
        Self(keys)
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    /// Null if `document` has no such part.
    pub(crate) fn get<'a>(&self, document: &'a Value) -> &'a Value {
        self.keys().fold(document, |part, key| part.get(key))
    }

    /// A document that has nothing but `value`, at this path.
    pub(crate) fn wrap(&self, value: Value) -> Value {
        self.0.iter().rfold(value, |inner, key| Value::map([(key, inner)]))
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

impl Mapping {
    pub(super) fn named(name: &str) -> Self {
        let path = JsonPath(vec![name.to_owned()]);
        Self {
            send: Some(path.clone()),
            read: Some(path),
            tag: None,
            cleared: Cleared::Null,
            always_send: false,
            update_only: false,
        }
    }
}

/// Only the derives need these, since an untyped resource does its own mapping.
#[doc(hidden)]
impl Field {
    pub fn api(mut self, send: Option<&str>, read: Option<&str>) -> Self {
        self.mapping.send = send.map(JsonPath::parse);
        self.mapping.read = read.map(JsonPath::parse);
        self
    }

    pub fn tagged(mut self, tag: &str, name: &str) -> Self {
        self.mapping.tag = Some((JsonPath::parse(tag), name.into()));
        self
    }

    pub fn cleared(mut self, cleared: Cleared) -> Self {
        self.shape.nothing = match &cleared {
            Cleared::Empty if self.shape.nullable && self.shape.is_scalar() => self.shape.zero(),
            Cleared::As(value) if self.shape.nullable => value.clone(),
            _ => Value::Null,
        };
        self.mapping.cleared = cleared;
        self
    }

    pub fn always_send(mut self) -> Self {
        self.mapping.always_send = true;
        self
    }

    pub fn update_only(mut self) -> Self {
        self.mapping.update_only = true;
        self
    }
}

#[doc(hidden)]
impl Schema {
    pub fn send_all(self) -> Self {
        Self { send_all: true, ..self }
    }

    pub fn merge_patch(self) -> Self {
        Self { merge_patch: true, ..self }
    }

    pub fn refuse_namesakes(self) -> Self {
        Self { refuses_namesakes: true, ..self }
    }
}

impl Shape {
    /// What requests call the variant that users write as `text`.
    pub(crate) fn as_sent<'a>(&self, text: &'a str) -> &'a str {
        let spelling = self.spellings.iter().find(|[written, ..]| *written == text);
        spelling.map_or(text, |[_, sent, _]| sent)
    }

    #[doc(hidden)]
    pub fn spelt(self, spellings: &[[&'static str; 3]]) -> Self {
        Self { spellings: spellings.into(), ..self }
    }
}
