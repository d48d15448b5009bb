//! What `ignore_changes` does to an update.
//!
//! An engine plans from a configuration that has the state's value for each ignored argument, but
//! it applies with the configuration as it was written. So only the plan says what may be sent.

use super::inputs;
use super::pairing::Elements;
use crate::Value;
use crate::schema::{Field, Kind, Schema, Shape};

/// The configuration that `planned` was made from.
///
/// `unignored` is the plan that `written` leads to, if there is one. An input on which the two plans
/// agree stays as it was written.
pub(crate) fn as_planned(
    schema: &Schema,
    written: &Value,
    unignored: Option<&Value>,
    planned: &Value,
) -> Value {
    let inputs_of = |plan: &Value| inputs::without(schema, plan, &Field::is_output);
    let unignored = unignored.map(inputs_of);
    let planned = inputs_of(planned);
    schema.rebuild(written, |field, written| {
        let planned = planned.get(&field.name);
        let agrees = unignored.as_ref().is_some_and(|plan| plan.get(&field.name) == planned);
        if agrees || field.shape.write_only {
            return Some(written.clone());
        }
        let is_write_only = |field: &Field| field.shape.write_only;
        Some(fill(&field.shape, &planned.with_nulls(), written, &is_write_only))
    })
}

/// `config` with the `written` value of each required input that is ignored while the state has no
/// record of it, as after an import. The author's types cannot be made without one.
pub(crate) fn with_required(schema: &Schema, config: &Value, written: &Value) -> Value {
    fill_object(schema, config, written, &|field| field.shape.unreadable && !field.shape.nullable)
}

/// `value` with what `written` has for each null field that passes `test`.
fn fill(shape: &Shape, value: &Value, written: &Value, test: &impl Fn(&Field) -> bool) -> Value {
    match (&shape.kind, value) {
        _ if value == written || !shape.has_field(test) => value.clone(),
        (Kind::Object(schema), _) => fill_object(schema, value, written, test),
        (Kind::List(shape, arrangement), Value::List(items)) => {
            let positions = Elements { shape, arrangement }.reply_positions(items, written.items());
            let filled = items.iter().zip(positions).map(|(item, position)| match position {
                Some(position) => fill(shape, item, &written.items()[position], test),
                None => item.clone(),
            });
            Value::List(filled.collect())
        }
        (Kind::Map(shape), Value::Map(entries)) => Value::map(
            entries.iter().map(|(key, item)| (key, fill(shape, item, written.get(key), test))),
        ),
        _ => value.clone(),
    }
}

fn fill_object(
    schema: &Schema,
    object: &Value,
    written: &Value,
    test: &impl Fn(&Field) -> bool,
) -> Value {
    schema.rebuild(object, |field, value| {
        let written = written.get(&field.name);
        if value.is_null() && test(field) {
            return Some(written.clone());
        }
        Some(fill(&field.shape, value, written, test))
    })
}
