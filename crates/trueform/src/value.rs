//! Values whose type is known only at run time.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::location::{Location, Step};
use crate::{Error, Result};

/// Any Terraform value. As the type of a field, it accepts whatever the user writes.
///
/// It is displayed as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    #[default]
    Null,
    /// Not known until apply. Create, read, update and delete are never given one.
    Unknown,
    /// A bool.
    Bool(bool),
    /// A number.
    Number(Number),
    /// A string.
    String(String),
    /// A list, a set or a tuple.
    List(Vec<Value>),
    /// A map or an object.
    Map(BTreeMap<String, Value>),
}

impl Value {
    /// A map or an object with these entries.
    pub fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// The value that a JSON document stands for.
    pub fn from_json(text: &str) -> Result<Self> {
        let json = serde_json::from_str(text)
            .map_err(|error| Error::new(format!("must be JSON: {error}")))?;
        Ok(Self::from_raw(&trueform_value::json::infer(&json)?))
    }

    /// One entry of a map or an object: null if there is none, and unknown if this is unknown.
    pub fn get(&self, key: &str) -> &Value {
        match self {
            Self::Map(entries) => entries.get(key).unwrap_or(&Self::Null),
            Self::Unknown => self,
            _ => &Self::Null,
        }
    }

    /// The elements of a list. Any other value has none.
    pub fn items(&self) -> &[Value] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// The text of a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// Whether this is null.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether there is no unknown at any depth.
    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown) && self.children().all(Self::is_known)
    }

    /// Like [`get`](Self::get), where an empty name is that of a flattened field, and so means this.
    pub(crate) fn attribute(&self, name: &str) -> &Value {
        if name.is_empty() { self } else { self.get(name) }
    }

    pub(crate) fn entries(&self) -> &BTreeMap<String, Value> {
        static NONE: BTreeMap<String, Value> = BTreeMap::new();
        if let Self::Map(entries) = self { entries } else { &NONE }
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Value> {
        self.items().iter().chain(self.entries().values())
    }

    /// The part at `location`, or null if there is none.
    pub(crate) fn at(&self, location: &Location) -> &Value {
        location.steps().iter().fold(self, |value, step| match step {
            Step::Attr(key) | Step::Key(key) => value.get(key),
            Step::Index(at) | Step::Member(at) => value.items().get(*at).unwrap_or(&Value::Null),
        })
    }

    pub(crate) fn at_mut(&mut self, location: &Location) -> Option<&mut Value> {
        location.steps().iter().try_fold(self, |value, step| match (value, step) {
            (Value::Map(entries), Step::Attr(key) | Step::Key(key)) => entries.get_mut(key),
            (Value::List(items), Step::Index(at) | Step::Member(at)) => items.get_mut(*at),
            _ => None,
        })
    }

    /// This with null for each unknown.
    pub(crate) fn with_nulls(&self) -> Self {
        match self {
            Self::Unknown => Self::Null,
            Self::List(items) => Self::List(items.iter().map(Self::with_nulls).collect()),
            Self::Map(entries) => {
                Self::map(entries.iter().map(|(key, item)| (key, item.with_nulls())))
            }
            _ => self.clone(),
        }
    }

    /// Sets one entry, if this is a map or an object.
    pub(crate) fn set(&mut self, key: &str, value: Value) {
        if let Self::Map(entries) = self {
            entries.insert(key.to_owned(), value);
        }
    }

    /// Sets each entry of `other`, if both are maps or objects.
    pub(crate) fn extend(&mut self, other: Value) {
        if let (Self::Map(entries), Self::Map(added)) = (self, other) {
            entries.extend(added);
        }
    }

    pub(crate) fn from_raw(raw: &trueform_value::Value) -> Self {
        use trueform_value::Data as Raw;
        match raw.data() {
            Raw::Null(_) => Self::Null,
            Raw::Unknown(_) => Self::Unknown,
            Raw::Bool(value) => Self::Bool(*value),
            Raw::Number(number) => Self::Number(Number(number.clone())),
            Raw::String(text) => Self::String(text.to_string()),
            Raw::List(items) | Raw::Set(items) | Raw::Tuple(items) => {
                Self::List(items.iter().map(Self::from_raw).collect())
            }
            Raw::Map(entries) | Raw::Object(entries) => {
                Self::map(entries.iter().map(|(key, item)| (&**key, Self::from_raw(item))))
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |at| if at == 0 { "" } else { ", " };
        match self {
            Self::Null => f.write_str("null"),
            Self::Unknown => f.write_str("(known after apply)"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::String(text) => write!(f, "{}", serde_json::Value::from(&**text)),
            Self::List(items) => {
                f.write_str("[")?;
                for (at, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", separator(at))?;
                }
                f.write_str("]")
            }
            Self::Map(entries) => {
                f.write_str("{")?;
                for (at, (key, item)) in entries.iter().enumerate() {
                    write!(f, "{}{}: {item}", separator(at), serde_json::Value::from(&**key))?;
                }
                f.write_str("}")
            }
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

/// A number exactly as Terraform holds it, with 512 bits of precision.
///
/// It is parsed from and displayed as decimal text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(pub(crate) trueform_value::Number);

impl Number {
    /// The number, if it is a whole one that fits.
    pub fn to_i64(&self) -> Option<i64> {
        self.0.to_i64()
    }

    /// The nearest `f64`.
    pub fn to_f64(&self) -> f64 {
        self.0.to_f64()
    }
}

impl From<i64> for Number {
    fn from(number: i64) -> Self {
        Self(number.into())
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self(text.parse()?))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
