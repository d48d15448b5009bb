//! The attributes that a reply has no key for.

use crate::Value;
use crate::location::Location;
use crate::schema::{JsonPath, Kind, Schema};

/// The attributes of `schema`, at any depth, that `json` has no key for. Their locations have names
/// alone, and one element stands for a collection.
pub(super) fn absent(schema: &Schema, json: &Value) -> Vec<Location> {
    let mut found = Vec::new();
    collect(schema, json, &Location::default(), &mut found);
    found
}

fn collect(schema: &Schema, json: &Value, at: &Location, found: &mut Vec<Location>) {
    for field in schema.fields.iter().filter(|field| !field.is_carried()) {
        let Some(path) = &field.mapping.read else { continue };
        let at = at.attr(&field.name);
        let Some(part) = part_at(path, json) else {
            found.push(at);
            continue;
        };
        let object = match field.shape.kind {
            Kind::Object(_) => Some(part),
            _ => part.children().next(),
        };
        if let (Some(inner), Some(object @ Value::Map(_))) = (field.shape.nested(), object) {
            collect(inner, object, &at, found);
        }
    }
}

fn part_at<'a>(path: &JsonPath, json: &'a Value) -> Option<&'a Value> {
    path.keys().try_fold(json, |part, key| part.entries().get(key))
}
