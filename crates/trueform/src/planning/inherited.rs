//! States that another SDK wrote. SDKv2 stores `""`, `0` and `false` for arguments that are unset.

use super::pairing::Elements;
use crate::Value;
use crate::schema::{Field, Kind, Schema, Shape};

/// `prior` with null for each zero that stands for an input which `config` leaves unset.
pub(crate) fn without_zeros(schema: &Schema, config: &Value, prior: &Value) -> Value {
    schema.rebuild(prior, |field, prior| {
        let config = config.get(&field.name);
        Some(if config.is_null() && stands_for_unset(field, prior) {
            Value::Null
        } else {
            within(&field.shape, config, prior)
        })
    })
}

fn stands_for_unset(field: &Field, value: &Value) -> bool {
    let is_zero = match value {
        Value::List(_) | Value::Map(_) => value.children().next().is_none(),
        _ => [false.into(), 0.into(), "".into()].contains(value),
    };
    is_zero && field.shape.nullable && !field.is_output() && !field.has_server_default()
}

fn within(shape: &Shape, config: &Value, prior: &Value) -> Value {
    match (&shape.kind, prior) {
        _ if shape.leaf().schema().is_none() => prior.clone(),
        (Kind::Object(schema), _) => without_zeros(schema, config, prior),
        (Kind::List(shape, arrangement), Value::List(items)) => {
            let bare = |items: &[Value]| -> Vec<_> {
                items.iter().map(|item| within(shape, &Value::Null, item)).collect()
            };
            let pairings = Elements { shape, arrangement }
                .prior_positions(&bare(config.items()), &bare(items));
            let mut items = items.clone();
            for (config, prior_index) in config.items().iter().zip(pairings) {
                if let Some(prior_index) = prior_index {
                    items[prior_index] = within(shape, config, &items[prior_index]);
                }
            }
            Value::List(items)
        }
        (Kind::Map(shape), Value::Map(entries)) => Value::map(
            entries.iter().map(|(key, item)| (key, within(shape, config.get(key), item))),
        ),
        _ => prior.clone(),
    }
}
