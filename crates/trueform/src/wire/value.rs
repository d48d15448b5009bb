//! Values on their way in from an author, or out to an engine.

use trueform_value::{Refinements, Type, Value as Raw, normalize};

use super::schema::{object_type, ty};
use crate::schema::{Field, Kind, Schema, Shape};
use crate::{Error, Result, Value};

/// How a value is written. A collection of blocks is empty where an attribute would be null, and
/// nothing inside an attribute is a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Block,
    Attribute,
}

/// `object` for an engine. `sources` are what it was made from, with the configuration first if
/// there is one: they give back the exact types of dynamic values and what is known of unknowns.
pub(crate) fn to_raw(schema: &Schema, object: &Value, sources: &[&Raw]) -> Raw {
    if object.is_null() {
        Raw::null(object_type(schema))
    } else {
        members(schema, object, sources, Syntax::Block)
    }
}

fn members(schema: &Schema, object: &Value, sources: &[&Raw], syntax: Syntax) -> Raw {
    Raw::object(schema.fields.iter().map(|field| {
        let sources: Vec<_> = sources.iter().filter_map(|raw| raw.get(&field.name)).collect();
        (field.name.as_str(), member(field, object.get(&field.name), &sources, syntax))
    }))
}

fn member(field: &Field, value: &Value, sources: &[&Raw], syntax: Syntax) -> Raw {
    let shape = &field.shape;
    let syntax = if field.block { syntax } else { Syntax::Attribute };
    let is_ours = field.is_output() || sources.first().is_some_and(|config| config.is_null());
    match value {
        Value::Unknown if is_ours && !shape.nullable => {
            Raw::refined(ty(shape), Refinements::not_null())
        }
        Value::Null if syntax == Syntax::Block && shape.element().is_some() => {
            part(shape, &shape.zero(), &[], Syntax::Block)
        }
        _ => part(shape, value, sources, syntax),
    }
}

pub(crate) fn part(shape: &Shape, value: &Value, sources: &[&Raw], syntax: Syntax) -> Raw {
    if (*value == Value::Unknown || shape.leaf().schema().is_none())
        && let Some(&source) = sources.iter().find(|raw| Value::from_raw(raw) == *value)
    {
        return source.clone();
    }
    match (&shape.kind, value) {
        (_, Value::Null) => Raw::null(ty(shape)),
        (_, Value::Unknown) => Raw::unknown(ty(shape)),
        (Kind::Object(schema), _) => members(schema, value, sources, syntax),
        (Kind::List(element, arrangement), _) if arrangement.set => {
            Raw::set(&ty(element), value.items().iter().map(|v| part(element, v, &[], syntax)))
        }
        (Kind::List(element, _), _) => {
            let items = value.items().iter().enumerate().map(|(at, item)| {
                let sources: Vec<_> =
                    sources.iter().filter_map(|raw| raw.as_elements()?.get(at)).collect();
                part(element, item, &sources, syntax)
            });
            Raw::list(&ty(element), items)
        }
        (Kind::Map(element), _) => {
            let entries = value.entries().iter().map(|(key, item)| {
                let sources: Vec<_> = sources.iter().filter_map(|raw| raw.get(key)).collect();
                (key.as_str(), part(element, item, &sources, syntax))
            });
            Raw::map(&ty(element), entries)
        }
        _ => inferred(value),
    }
}

pub(crate) fn inferred(value: &Value) -> Raw {
    match value {
        Value::Null => Raw::null(Type::Dynamic),
        Value::Unknown => Raw::unknown(Type::Dynamic),
        Value::Bool(value) => Raw::bool(*value),
        Value::Number(number) => Raw::number(number.0.clone()),
        Value::String(text) => Raw::string(text.as_str()),
        Value::List(items) => Raw::tuple(items.iter().map(inferred)),
        Value::Map(entries) => Raw::object(entries.iter().map(|(k, v)| (k.as_str(), inferred(v)))),
    }
}

/// An author's `object`, checked against its schema, with its text in the form that engines keep.
pub(crate) fn conform(schema: &Schema, object: &Value) -> Result<Value> {
    if !matches!(object, Value::Map(_)) {
        return Err(misfit());
    }
    let members = schema.fields.iter().map(|field| {
        let value = match object.get(&field.name) {
            _ if field.is_carried() => Ok(Value::Null),
            value => conform_part(&field.shape, value).map_err(|error| error.at(&field.name)),
        };
        Ok((field.name.clone(), value?))
    });
    members.collect::<Result<_>>().map(Value::Map)
}

pub(crate) fn conform_part(shape: &Shape, value: &Value) -> Result<Value> {
    match (&shape.kind, value) {
        (Kind::Dynamic, _) if value.is_known() => Ok(Value::from_raw(&inferred(value))),
        (_, Value::Null) if shape.nullable => Ok(Value::Null),
        (Kind::List(..) | Kind::Map(_), Value::Null) => Ok(shape.zero()),
        (_, Value::Null) => Err(Error::new("the provider gave no value, and this cannot be null")),
        (Kind::Bool, Value::Bool(_)) | (Kind::Number, Value::Number(_)) => Ok(value.clone()),
        (Kind::String, Value::String(text)) => Ok((*normalize(text.as_str())).into()),
        (Kind::Object(schema), _) => conform(schema, value),
        (Kind::List(element, _), Value::List(items)) => {
            let each = |(at, item)| conform_part(element, item).map_err(|error| error.at_index(at));
            items.iter().enumerate().map(each).collect::<Result<_>>().map(Value::List)
        }
        (Kind::Map(element), Value::Map(entries)) => {
            let each = |(key, item): (&String, _)| {
                let item = conform_part(element, item).map_err(|error| error.at_key(key))?;
                Ok((normalize(key.as_str()).to_string(), item))
            };
            entries.iter().map(each).collect::<Result<_>>().map(Value::Map)
        }
        _ => Err(misfit()),
    }
}

fn misfit() -> Error {
    Error::new("the provider gave a value of the wrong type")
}
