//! From what the user wrote to what the author is given.

use std::borrow::Cow;

use super::memo::Memo;
use crate::Value;
use crate::schema::{Fallback, Field, Role, Schema};

/// `config` with constant defaults filled in, at every depth.
pub(crate) fn with_defaults(schema: &Schema, config: &Value) -> Value {
    let mut filled = config.clone();
    fill_defaults(schema, &mut filled);
    filled
}

fn fill_defaults(schema: &Schema, object: &mut Value) {
    let Value::Map(members) = object else { return };
    for field in &schema.fields {
        if let Fallback::Constant(default) = &field.fallback
            && members.get(&field.name).is_none_or(Value::is_null)
        {
            members.insert(field.name.clone(), default.clone());
        }
        if let Some(value) = members.get_mut(&field.name) {
            field.shape.edit_objects(value, &fill_defaults);
        }
    }
}

/// A resource's `config` with what `prior` has for each sticky input, and then with defaults.
pub(crate) fn completed(schema: &Schema, mut config: Value, prior: &Value, memo: &Memo) -> Value {
    // The state of an unfinished object can hold placeholders.
    for field in schema.fields.iter().filter(|field| field.sticky && memo.pending.is_none()) {
        if config.get(&field.name).is_null() {
            config.set(&field.name, field.shape.map_objects(prior.get(&field.name), &wanted));
        }
    }
    fill_defaults(schema, &mut config);
    config
}

/// Only the inputs of `object`, with null wherever the server is to choose.
pub(crate) fn wanted(schema: &Schema, object: &Value) -> Value {
    schema.rebuild(object, |field, value| {
        if field.role == Role::Input { Some(wanted_of(field, value)) } else { None }
    })
}

pub(crate) fn wanted_of(field: &Field, value: &Value) -> Value {
    if field.is_sentinel(value) { Value::Null } else { field.shape.map_objects(value, &wanted) }
}

/// The named inputs of `object`, as an object.
pub(crate) fn arguments(schema: &Schema, names: &[String], object: &Value) -> Value {
    let fields = names.iter().filter_map(|name| schema.get(name));
    Value::map(fields.map(|field| (&field.name, wanted_of(field, object.get(&field.name)))))
}

/// `object` with null for each field that passes `test`, at every depth.
pub(crate) fn without(schema: &Schema, object: &Value, test: &dyn Fn(&Field) -> bool) -> Value {
    schema.rebuild(object, |field, value| {
        let inner = |schema: &Schema, object: &Value| without(schema, object, test);
        Some(if test(field) { Value::Null } else { field.shape.map_objects(value, &inner) })
    })
}

/// `config` as a plan or a state may hold it.
pub(crate) fn without_write_only<'a>(schema: &Schema, config: &'a Value) -> Cow<'a, Value> {
    let is_write_only = |field: &Field| field.shape.write_only;
    if schema.has_field(&is_write_only) {
        Cow::Owned(without(schema, config, &is_write_only))
    } else {
        Cow::Borrowed(config)
    }
}

/// `state` with its default for each [`Local`](crate::Local) that it lacks.
pub(crate) fn with_local_defaults(schema: &Schema, state: &Value) -> Value {
    schema.rebuild(state, |field, value| match &field.fallback {
        Fallback::Constant(default) if field.shape.local && value.is_null() => {
            Some(default.clone())
        }
        _ => Some(value.clone()),
    })
}
