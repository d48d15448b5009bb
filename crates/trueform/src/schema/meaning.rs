//! The one equivalence that plan, apply and refresh share.
//!
//! Values are reduced to a canonical form rather than compared pair by pair, so that collections
//! can be matched by hashing.

use super::{Fallback, Field, Kind, Role, Shape};
use crate::Value;

/// Which fields of an object count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Everything,
    Inputs,
    /// The inputs that the server never fills in.
    Written,
    /// The inputs that both a configuration and a reply always hold.
    Identity,
}

pub(crate) fn same(shape: &Shape, a: &Value, b: &Value) -> bool {
    a.is_known()
        && (a == b || meaning(shape, a, Scope::Everything) == meaning(shape, b, Scope::Everything))
}

/// A value that is equal for all the spellings of `value`.
pub(crate) fn meaning(shape: &Shape, value: &Value, scope: Scope) -> Value {
    let is_nothing = match (&shape.kind, value) {
        (_, Value::Null | Value::Unknown) => return value.clone(),
        (Kind::Object(_) | Kind::Dynamic, _) => false,
        _ => is_empty(shape, value),
    };
    if is_nothing {
        return Value::Null;
    }
    if let Some(meaning) = &shape.meaning
        && value.is_known()
    {
        return meaning(value);
    }
    match &shape.kind {
        Kind::List(element, arrangement) => {
            let mut items: Vec<_> =
                value.items().iter().map(|item| meaning(element, item, scope)).collect();
            if !arrangement.ordered {
                items.sort();
            }
            if arrangement.set && element.leaf().schema().is_none() {
                items.dedup();
            }
            Value::List(items)
        }
        Kind::Map(element) => {
            Value::map(value.entries().iter().map(|(key, v)| (key, meaning(element, v, scope))))
        }
        Kind::Object(schema) => schema.rebuild(value, |field, v| field_meaning(field, v, scope)),
        _ => value.clone(),
    }
}

/// A value that is equal for two values exactly when their [`meaning`]s are, and that is quicker
/// to make and to compare.
pub(crate) fn fingerprint(shape: &Shape, value: &Value, scope: Scope) -> Value {
    match (&shape.kind, value) {
        (Kind::Object(schema), Value::Map(_)) => {
            let part = |field: &Field| field_meaning(field, value.get(&field.name), scope);
            Value::List(schema.fields.iter().filter_map(part).collect())
        }
        _ => meaning(shape, value, scope),
    }
}

fn field_meaning(field: &Field, value: &Value, scope: Scope) -> Option<Value> {
    let counts = match scope {
        _ if field.shape.write_only => false,
        Scope::Everything => true,
        Scope::Inputs => field.role == Role::Input,
        Scope::Written => field.role == Role::Input && !field.has_server_default(),
        Scope::Identity => {
            field.role == Role::Input && !field.has_server_default() && !field.shape.unreadable
        }
    };
    if !counts {
        return None;
    }
    Some(match &field.fallback {
        Fallback::Server(None) if field.is_open(value) => Value::List(Vec::new()),
        Fallback::Server(Some(default)) if field.is_open(value) => {
            Value::List(vec![meaning(&field.shape, default, scope)])
        }
        Fallback::Server(_) => Value::List(vec![meaning(&field.shape, value, scope)]),
        _ => meaning(&field.shape, value, scope),
    })
}

/// Whether `value` is one of the ways in which APIs and users say "nothing".
pub(crate) fn is_empty(shape: &Shape, value: &Value) -> bool {
    match (&shape.kind, value) {
        (_, Value::Null) => true,
        _ if shape.distinct_empty => false,
        _ if *value == shape.nothing => true,
        (Kind::Object(schema), Value::Map(_)) => {
            schema.fields.iter().all(|field| is_empty(&field.shape, value.get(&field.name)))
        }
        (_, Value::String(text)) => text.is_empty(),
        (_, Value::List(items)) => items.is_empty(),
        (_, Value::Map(entries)) => entries.is_empty(),
        _ => false,
    }
}
