//! From the JSON of an API's reply to a declared value.

use crate::schema::meaning::is_empty;
use crate::schema::{Cleared, Field, Kind, Schema, Shape};
use crate::{Error, Result, Value};

/// The value that `json` stands for. No error quotes it, since it may be a secret.
pub(crate) fn decode(shape: &Shape, json: &Value) -> Result<Value> {
    match (&shape.kind, json) {
        (Kind::Dynamic, _) | (_, Value::Null) => Ok(json.clone()),
        (Kind::Object(schema), Value::Map(_)) => object(schema, json, &Value::Null),
        (Kind::List(element, _), Value::List(items)) => {
            let item = |(at, item)| decode(element, item).map_err(|error| error.at_index(at));
            items.iter().enumerate().map(item).collect::<Result<_>>().map(Value::List)
        }
        (Kind::Map(element), Value::Map(entries)) => {
            let entry = |(key, item): (&String, _)| {
                Ok((key.clone(), decode(element, item).map_err(|error| error.at_key(key))?))
            };
            entries.iter().map(entry).collect::<Result<_>>().map(Value::Map)
        }
        (Kind::String, Value::String(text)) => {
            Ok(match shape.spellings.iter().find(|[.., read]| read == text) {
                Some(&[written, ..]) => written.into(),
                None => json.clone(),
            })
        }
        (Kind::Bool, Value::Bool(_)) | (Kind::Number, Value::Number(_)) => Ok(json.clone()),
        // APIs write ids and large numbers either way.
        (Kind::String, Value::Number(number)) => Ok(number.to_string().into()),
        (Kind::Number, Value::String(text)) => {
            text.parse().map(Value::Number).map_err(|_| misfit(shape, json))
        }
        _ => Err(misfit(shape, json)),
    }
}

/// The object that `json` stands for, with what `known` has for each field that it lacks.
pub(crate) fn object(schema: &Schema, json: &Value, known: &Value) -> Result<Value> {
    let member = |field: &Field| Ok((field.name.clone(), member(field, json, known)?));
    schema.fields.iter().map(member).collect::<Result<_>>().map(Value::Map)
}

/// One field of [`object`].
pub(crate) fn member(field: &Field, json: &Value, known: &Value) -> Result<Value> {
    let value = match found(field, json) {
        Ok(Value::Null) if !known.get(&field.name).is_null() => Ok(known.get(&field.name).clone()),
        Ok(Value::Null) => missing(field),
        found => found,
    };
    value.map_err(|error| error.at(&field.name).mismatch())
}

/// Null if the reply has no value for `field`.
fn found(field: &Field, json: &Value) -> Result<Value> {
    let shape = &field.shape;
    let Some(path) = &field.mapping.read else { return Ok(Value::Null) };
    if field.is_carried() {
        return Ok(Value::Null);
    }
    let part = match (&field.mapping.tag, path.get(json)) {
        (Some((tag, name)), _) if tag.get(json) != name => return Ok(Value::Null),
        (Some(_), Value::Null) if shape.schema().is_some() => &Value::Map(Default::default()),
        (_, part) => part,
    };
    if shape.nullable && part.as_str().is_some() && is_empty(shape, part) {
        return Ok(Value::Null);
    }
    let value = decode(shape, part)?;
    Ok(if value == shape.nothing && is_empty(shape, &value) { Value::Null } else { value })
}

/// What it means that a reply has no value for `field`.
fn missing(field: &Field) -> Result<Value> {
    let shape = &field.shape;
    let is_empty_if_missing = shape.element().is_some()
        || matches!(shape.kind, Kind::Dynamic)
        || field.mapping.cleared == Cleared::Empty && !field.id;
    match &field.mapping.read {
        _ if shape.nullable || field.is_carried() => Ok(Value::Null),
        Some(path) if !is_empty_if_missing => Err(Error::new(format!(
            "the API's reply has no `{path}`.\n\nFor the provider's author: give its name there \
             with `api` or `read_as`, or make the type an `Option` or `Unreadable`."
        ))),
        _ => Ok(shape.zero()),
    }
}

fn misfit(shape: &Shape, json: &Value) -> Error {
    let expected = match shape.kind {
        Kind::Bool => "true or false",
        Kind::Number => "a number",
        Kind::String => "a string",
        Kind::List(..) => "a list",
        Kind::Dynamic | Kind::Map(_) | Kind::Object(_) => "an object",
    };
    let found = match json {
        Value::Bool(_) => "a bool",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::List(_) => "a list",
        Value::Null | Value::Unknown | Value::Map(_) => "an object",
    };
    Error::new(format!("the API's reply has {found} where the provider expects {expected}"))
}
