//! A resource's identity, which is its id fields.

use std::collections::BTreeMap;

use trueform_contract::{Attribute, Block, IdentitySchema, Presence, Stored, StoredAttributes};
use trueform_value::json::{self, Document};
use trueform_value::{Type, Value as Raw, convert};

use super::id::id_of;
use super::schema::{docs, ty};
use super::value::inferred;
use crate::planning::{inputs, validate};
use crate::schema::{Field, Kind, Schema};
use crate::{Error, Result, Value};

/// The protocol allows plain values and lists of them.
fn type_of(field: &Field) -> Option<Type> {
    match &field.shape.kind {
        Kind::List(element, _) if element.is_scalar() => Some(Type::list(ty(element))),
        _ if field.shape.is_scalar() => Some(ty(&field.shape)),
        _ => None,
    }
}

fn is_required(field: &Field) -> bool {
    field.is_required()
        || !field.shape.nullable && (field.is_output() || field.has_server_default())
}

/// None for a singleton, or if an id field has a type that an identity cannot.
pub(crate) fn schema(schema: &Schema) -> Option<IdentitySchema> {
    if schema.singleton {
        return None;
    }
    let attributes = schema.ids().map(|field| {
        let presence = if is_required(field) { Presence::Required } else { Presence::Optional };
        let attribute = Attribute::new(type_of(field)?, presence);
        Some((field.name.as_str(), Attribute { docs: docs(&field.doc, None), ..attribute }))
    });
    let block = Block::of(attributes.collect::<Option<Vec<_>>>()?);
    Some(IdentitySchema { version: schema.version, block })
}

/// The identity of `object`, unless there is no object or its id is not known.
pub(crate) fn of(schema: &Schema, object: &Value) -> Option<Raw> {
    if object.is_null() || schema.singleton {
        return None;
    }
    let mut parts = Vec::new();
    for field in schema.ids() {
        let part = object.get(&field.name);
        if !part.is_known() || (part.is_null() && !field.shape.nullable) {
            return None;
        }
        parts.push((field.name.as_str(), convert(&inferred(part), &type_of(field)?).ok()?));
    }
    Some(Raw::object(parts))
}

/// The id that the `identity` of an `import` block stands for.
pub(crate) fn to_id(schema: &Schema, identity: &Raw) -> Result<Value> {
    let object = inputs::with_defaults(schema, &Value::from_raw(identity));
    for field in schema.ids() {
        let part = object.get(&field.name);
        let error = if part.is_null() && is_required(field) {
            Some(Error::new("must be set"))
        } else {
            validate::alone(&field.shape, part).pop()
        };
        if let Some(error) = error {
            return Err(Error::new(format!("in the identity, {}", error.at(&field.name))));
        }
    }
    Ok(id_of(schema, &object))
}

/// What still fits of a stored identity. Nothing reads it: each call takes it from the state anew.
pub(crate) fn upgrade(schema: &Schema, stored: &Stored) -> Raw {
    let old: BTreeMap<String, Document> = match &stored.attributes {
        StoredAttributes::Json(text) => serde_json::from_str(text).unwrap_or_default(),
        StoredAttributes::Flat(_) => BTreeMap::new(),
    };
    let identity = Raw::object(schema.ids().filter_map(|field| {
        let ty = type_of(field)?;
        let part = old.get(&field.name).and_then(|part| json::decode(part, &ty).ok());
        Some((field.name.as_str(), part.unwrap_or_else(|| Raw::null(ty))))
    }));
    let is_empty = identity.children().all(|(_, part)| part.is_null());
    if is_empty { Raw::null(identity.ty().clone()) } else { identity }
}
