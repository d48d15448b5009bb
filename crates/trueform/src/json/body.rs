//! From a declared value to the JSON that an API is sent.

use serde::ser::Error as _;
use serde::{Serialize, Serializer};

use super::exposure::{Exposure, REFUSAL};
use crate::schema::{Cleared, Fallback, Field, JsonPath, Kind, Schema, Shape};
use crate::secrets::MASK;
use crate::{Error, Result, Value};

/// A value that is serialised as its declaration says.
pub(crate) struct Body<'a> {
    pub(crate) shape: &'a Shape,
    pub(crate) value: &'a Value,
    pub(crate) purpose: Purpose,
    /// Where in the body the value goes.
    pub(crate) within: JsonPath,
}

/// Which of a value's attributes a body has.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// Every one that is not null, as a reply would give it.
    Reply,
    /// The inputs that are not null.
    Create,
    /// The inputs, with each null spelt as its field is cleared. An unknown one is left out.
    Update,
}

impl Serialize for Body<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = encode(self.shape, self.value, self.purpose).map_err(S::Error::custom)?;
        self.within.wrap(json).serialize(serializer)
    }
}

fn encode(shape: &Shape, value: &Value, purpose: Purpose) -> Result<Value> {
    if shape.sensitive && !value.is_null() {
        match Exposure::current() {
            Exposure::Refused => return Err(Error::new(REFUSAL)),
            Exposure::Masked => return Ok(MASK.into()),
            Exposure::Shown => {}
        }
    }
    match (&shape.kind, value) {
        (Kind::Object(schema), Value::Map(_)) => object(schema, value, purpose),
        (Kind::List(element, _), Value::List(items)) => {
            let items = items.iter().map(|item| encode(element, item, purpose));
            items.collect::<Result<_>>().map(Value::List)
        }
        (Kind::Map(element), Value::Map(entries)) => {
            let entry =
                |(key, item): (&String, _)| Ok((key.clone(), encode(element, item, purpose)?));
            entries.iter().map(entry).collect::<Result<_>>().map(Value::Map)
        }
        (_, Value::String(text)) if matches!(purpose, Purpose::Reply) => {
            let spelling = shape.spellings.iter().find(|[written, ..]| written == text);
            Ok(spelling.map_or(text.as_str(), |[.., read]| read).into())
        }
        (_, Value::String(text)) => Ok(shape.as_sent(text).into()),
        _ => Ok(value.clone()),
    }
}

fn object(schema: &Schema, object: &Value, purpose: Purpose) -> Result<Value> {
    let mut json = Value::Map(Default::default());
    for field in schema.fields.iter().filter(|field| purpose.takes(field)) {
        let path = match purpose {
            Purpose::Reply => &field.mapping.read,
            _ => &field.mapping.send,
        };
        let (Some(path), Some(value)) = (path, object.entries().get(&field.name)) else { continue };
        let encoded = match value {
            Value::Null => cleared(field, purpose),
            Value::Unknown if matches!(purpose, Purpose::Update) => None,
            _ => Some(encode(&field.shape, value, purpose)),
        };
        let Some(encoded) = encoded else { continue };
        merge(&mut json, path.wrap(encoded.map_err(|error| error.at(&field.name))?));
        if let Some((tag, name)) = &field.mapping.tag {
            merge(&mut json, tag.wrap(name.clone()));
        }
    }
    Ok(json)
}

impl Purpose {
    fn takes(self, field: &Field) -> bool {
        match self {
            Self::Reply => true,
            _ if field.is_output() || field.is_local() => false,
            Self::Create => !field.mapping.update_only,
            Self::Update => true,
        }
    }
}

/// What is sent for a field that has no value, if anything is.
fn cleared(field: &Field, purpose: Purpose) -> Option<Result<Value>> {
    if field.mapping.tag.is_some() || matches!(purpose, Purpose::Reply | Purpose::Create) {
        return None;
    }
    match (&field.mapping.cleared, &field.fallback) {
        (Cleared::As(value), _) => Some(encode(&field.shape, value, purpose)),
        (Cleared::Omitted, _) => None,
        _ if field.variant => Some(Ok(Value::Null)),
        (_, Fallback::Server(Some(default))) => Some(encode(&field.shape, default, purpose)),
        (Cleared::Empty, _) if field.shape.schema().is_none() => Some(Ok(field.shape.zero())),
        (Cleared::Empty | Cleared::Null, _) => Some(Ok(Value::Null)),
    }
}

/// Adds `part` to `json`. Objects that both have are joined, so that fields can share a path.
fn merge(json: &mut Value, part: Value) {
    match (json, part) {
        (Value::Map(entries), Value::Map(added)) => {
            for (key, item) in added {
                merge(entries.entry(key).or_default(), item);
            }
        }
        (Value::Map(_), Value::Null) => {}
        (json, part) => *json = part,
    }
}
