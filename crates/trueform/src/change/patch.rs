//! What the body of an update is made from.

use std::collections::BTreeSet;

use super::Change;
use crate::location::Location;
use crate::schema::{Field, Kind, Schema, Shape, Stability};
use crate::{Data, Value};

/// A typed change as values again, for a request. The derive fills it in.
pub struct Patch {
    before: Value,
    /// It has an unknown for each input that is withheld.
    pub(crate) wanted: Value,
    pub(crate) changed: BTreeSet<String>,
}

impl Patch {
    /// Sends the inputs of `wanted` that are `changed`, to an object of which nothing is known.
    pub(crate) fn new(wanted: Value, changed: BTreeSet<String>) -> Self {
        Self { before: Value::Map(Default::default()), wanted, changed }
    }

    /// Adds the change to the input `name`.
    pub fn with<T: Data, I: Data>(mut self, name: &str, change: &Change<T, I>) -> Self {
        self.before.set(name, change.before.to_value());
        self.wanted.set(name, change.wanted.to_value());
        if change.changed {
            self.changed.insert(name.to_owned());
        }
        self.withholding(&change.withheld)
    }

    /// Adds the changes to the inputs of a flattened object.
    pub fn with_flattened<T: Data, I: Data>(mut self, change: &Change<T, I>) -> Self {
        self.before.extend(change.before.to_value());
        self.wanted.extend(change.wanted.to_value());
        self.changed.extend(change.members.iter().cloned());
        self.withholding(&change.withheld)
    }

    fn withholding(mut self, places: &[Location]) -> Self {
        for at in places {
            if let Some(value) = self.wanted.at_mut(at) {
                *value = Value::Unknown;
            }
        }
        self
    }

    /// An object of only the inputs that the update sends.
    pub(crate) fn body(&self, schema: &Schema) -> Value {
        schema.rebuild(&self.wanted, |field, wanted| {
            let before = self.before.get(&field.name);
            if !self.changed.contains(&field.name) {
                return self.unchanged(schema, field);
            }
            Some(if schema.merge_patch {
                with_removals(&field.shape, before, wanted)
            } else {
                wanted.clone()
            })
        })
    }

    /// What is sent of an input that has not changed, if anything is. One that the API never shows
    /// is left out even of everything, since it may have been changed elsewhere.
    fn unchanged(&self, schema: &Schema, field: &Field) -> Option<Value> {
        let is_sent = field.mapping.always_send || schema.send_all && !field.shape.unreadable;
        let (before, wanted) = (self.before.get(&field.name), self.wanted.get(&field.name));
        if !is_sent {
            return None;
        }
        if !field.has_undeclared_default() || *wanted != Value::Unknown {
            return Some(wanted.clone());
        }
        // The server's own choice goes back to it, or a `PUT` would have it choose again. It should
        // choose again if what the value follows has changed.
        let is_outdated = matches!(&field.stability,
            Stability::Follows(inputs) if inputs.iter().any(|input| self.changed.contains(input)));
        if is_outdated || field.is_open(before) { None } else { Some(before.clone()) }
    }
}

impl Default for Patch {
    fn default() -> Self {
        Self::new(Value::Map(Default::default()), BTreeSet::new())
    }
}

/// `wanted`, with a null for each key that a map has lost since `before`.
fn with_removals(shape: &Shape, before: &Value, wanted: &Value) -> Value {
    match (&shape.kind, wanted) {
        (Kind::Object(schema), _) => schema.rebuild(wanted, |field, wanted| {
            Some(with_removals(&field.shape, before.get(&field.name), wanted))
        }),
        (Kind::Map(element), Value::Map(_) | Value::Null) if !before.entries().is_empty() => {
            let keys = before.entries().keys().chain(wanted.entries().keys());
            Value::map(keys.map(|key| match wanted.get(key) {
                Value::Null => (key, Value::Null),
                kept => (key, with_removals(element, before.get(key), kept)),
            }))
        }
        _ => wanted.clone(),
    }
}
