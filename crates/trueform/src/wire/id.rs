//! Ids: in an object, and as text in an import.

use super::value::conform_part;
use crate::planning::validate;
use crate::schema::meaning::same;
use crate::schema::{Field, Kind, Schema, Shape};
use crate::{Error, Result, Value};

fn only_id(schema: &Schema) -> Option<&Field> {
    let mut ids = schema.ids();
    let first = ids.next()?;
    if ids.next().is_none() && !schema.has_flattened_id { Some(first) } else { None }
}

/// The id of `object`, in the form that authors are given.
pub(crate) fn id_of(schema: &Schema, object: &Value) -> Value {
    match only_id(schema) {
        Some(field) => object.get(&field.name).clone(),
        None => {
            Value::map(schema.ids().map(|field| (&field.name, object.get(&field.name).clone())))
        }
    }
}

/// `object` with an `id` that an author gave. What it already has, in any spelling, is kept.
pub(crate) fn with_id(schema: &Schema, object: &Value, id: &Value) -> Result<Value> {
    let mut object = object.clone();
    for field in schema.ids() {
        let part = if only_id(schema).is_some() { id } else { id.get(&field.name) };
        let part = conform_part(&field.shape, part).map_err(|error| error.at(&field.name))?;
        if !same(&field.shape, &part, object.get(&field.name)) {
            object.set(&field.name, part);
        }
    }
    Ok(object)
}

/// Whether `id` is a value of the resource's `Id` type.
pub(crate) fn is_id(schema: &Schema, id: &Value) -> bool {
    match only_id(schema) {
        Some(field) => fits(field, id),
        None => {
            matches!(id, Value::Map(_))
                && schema.ids().all(|field| fits(field, id.get(&field.name)))
        }
    }
}

/// The id of `object`, where an author has `given` something of another type in its place.
///
/// Each part comes from the member of `given` with its name, or else from `object`. If that leaves
/// one part unknown, it is `given` itself. Numbers and strings convert as they do in Terraform.
pub(crate) fn recover_id(schema: &Schema, object: &Value, given: &Value) -> Option<Value> {
    let unknown = schema.ids().filter(|field| !object.get(&field.name).is_known()).count();
    let mut object = object.clone();
    for field in schema.ids() {
        let part = match given.entries().get(&field.name) {
            Some(member) => member,
            None if object.get(&field.name).is_known() => continue,
            None if unknown == 1 => given,
            None => return None,
        };
        let part = match (&field.shape.kind, part) {
            (Kind::String, Value::Number(_)) => part.to_string().into(),
            (Kind::Number, Value::String(text)) => Value::Number(text.parse().ok()?),
            _ => part.clone(),
        };
        if !fits(field, &part) {
            return None;
        }
        object.set(&field.name, part);
    }
    Some(id_of(schema, &object))
}

/// An input's rules are for users, and the API may respell it against them. An output has only the
/// rules of its type.
fn fits(field: &Field, part: &Value) -> bool {
    conform_part(&field.shape, part).is_ok()
        && (!field.is_output() || validate::alone(&field.shape, part).is_empty())
}

/// A template such as `{database}/{role}`.
pub(crate) struct ImportSyntax<'a> {
    schema: &'a Schema,
    pub(crate) template: String,
    prefix: String,
    /// Each field, with the text that follows it.
    parts: Vec<(&'a Field, String)>,
}

impl<'a> ImportSyntax<'a> {
    pub(crate) fn of(schema: &'a Schema) -> Result<Self> {
        let template = schema.import.clone().unwrap_or_else(|| {
            if schema.singleton {
                return schema.name.clone();
            }
            schema.ids().map(|field| format!("{{{}}}", field.name)).collect::<Vec<_>>().join("/")
        });
        let mut pieces = template.split('{');
        let prefix = pieces.next().unwrap_or_default().to_owned();
        let parts = pieces.map(|piece| {
            let (name, after) = piece.split_once('}')?;
            Some((schema.ids().find(|field| field.name == name)?, after.to_owned()))
        });
        let parts: Vec<_> = parts.collect::<Option<_>>().unwrap_or_default();
        let once =
            |id: &Field| parts.iter().filter(|(field, _)| field.name == id.name).count() == 1;
        let apart = parts.iter().rev().skip(1).all(|(_, after)| !after.is_empty());
        if schema.ids().all(once) && apart {
            Ok(Self { schema, template, prefix, parts })
        } else {
            Err(Error::new(format!(
                "the import syntax {template:?} must name each id field once, in braces, with \
                 something between them"
            )))
        }
    }

    /// The id that `text` stands for.
    pub(crate) fn parse(&self, text: &str) -> Result<Value> {
        let malformed =
            || Error::new(format!("the id {text:?} is not of the form {}", self.template));
        let mut rest = text.strip_prefix(&self.prefix).ok_or_else(malformed)?;
        let mut object = Value::Map(Default::default());
        for (at, (field, after)) in self.parts.iter().enumerate() {
            let split = if at + 1 == self.parts.len() {
                rest.strip_suffix(after).map(|part| (part, ""))
            } else {
                let may_end = self.parts[at + 1..].iter().all(|(field, _)| field.shape.nullable);
                match rest.split_once(after) {
                    None if may_end => Some((rest, "")),
                    split => split,
                }
            };
            let part;
            (part, rest) = split.ok_or_else(malformed)?;
            let value = parse_part(&field.shape, part).ok_or_else(malformed)?;
            if let Some(error) = validate::alone(&field.shape, &value).pop() {
                return Err(Error::new(format!("in the id {text:?}, {}", error.at(&field.name))));
            }
            object.set(&field.name, value);
        }
        if !rest.is_empty() {
            return Err(malformed());
        }
        Ok(id_of(self.schema, &object))
    }

    /// How an import would name `object`.
    pub(crate) fn name(&self, object: &Value) -> String {
        let part = |(field, after): &(&Field, String)| spell(object.get(&field.name)) + after;
        self.prefix.clone() + &self.parts.iter().map(part).collect::<String>()
    }
}

fn spell(part: &Value) -> String {
    match part {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::List(items) => items.iter().map(spell).collect::<Vec<_>>().join(","),
        _ => part.to_string(),
    }
}

fn parse_part(shape: &Shape, text: &str) -> Option<Value> {
    match &shape.kind {
        _ if text.is_empty() && shape.nullable => Some(Value::Null),
        Kind::List(element, _) => {
            let items = text.split_terminator(',').map(|item| parse_part(element, item));
            items.collect::<Option<_>>().map(Value::List)
        }
        Kind::String if text.is_empty() => None,
        Kind::String => Some(text.into()),
        Kind::Number => text.parse().ok().map(Value::Number),
        Kind::Bool => text.parse().ok().map(Value::Bool),
        Kind::Dynamic | Kind::Map(_) | Kind::Object(_) => None,
    }
}
