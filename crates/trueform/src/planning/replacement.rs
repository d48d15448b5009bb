//! Which changes replace a resource.

use super::inputs;
use super::memo::Memo;
use super::pairing::Elements;
use crate::Value;
use crate::location::Location;
use crate::schema::meaning::is_empty;
use crate::schema::{Field, Kind, Replace, Schema, Shape};

/// Whether changing `field` of an object that exists from `before` to `config` replaces it.
pub(super) fn is_needed(
    field: &Field,
    before: &Value,
    config: &Value,
    at: &Location,
    memo: &Memo,
) -> bool {
    let test = match &field.replace {
        Replace::Never => return false,
        Replace::IfSwitched => {
            return *config == Value::Unknown || config.is_null() != before.is_null();
        }
        Replace::If(test) if config.is_known() => test,
        Replace::If(_) | Replace::Always => return true,
    };
    let argument = |value: &Value| with_stand_ins(&field.shape, &inputs::wanted_of(field, value));
    let replaces = |old: &Value| test(&argument(old), &argument(config));
    if memo.doubt.in_create {
        // The API has either what the state says, or none of what a read cannot confirm.
        replaces(before) || replaces(&without_unreadable(field, before))
    } else {
        replaces(&assumed(field, before, config, at, memo))
    }
}

/// Whether `value`, or what it may turn out to be, sets a `replace` field.
pub(super) fn holds_replacing_input(shape: &Shape, value: &Value) -> bool {
    match &shape.kind {
        _ if *value == Value::Unknown => shape.has_field(&Field::replaces),
        Kind::Object(schema) => schema.fields.iter().filter(|f| !f.is_output()).any(|field| {
            let value = value.get(&field.name);
            field.replaces() && !is_empty(&field.shape, value)
                || holds_replacing_input(&field.shape, value)
        }),
        Kind::List(element, _) | Kind::Map(element) => {
            value.children().any(|item| holds_replacing_input(element, item))
        }
        _ => false,
    }
}

fn without_unreadable(field: &Field, value: &Value) -> Value {
    if field.shape.unreadable {
        return Value::Null;
    }
    let without = |schema: &Schema, object: &Value| {
        inputs::without(schema, object, &|field| field.shape.unreadable)
    };
    field.shape.map_objects(value, &without)
}

/// `before` with the configured value of each unreadable input that the state has no record of.
fn assumed(field: &Field, before: &Value, config: &Value, at: &Location, memo: &Memo) -> Value {
    if field.shape.unreadable && memo.lacks_record(field, before, at) {
        config.clone()
    } else {
        assumed_within(&field.shape, before, config, at, memo)
    }
}

fn assumed_within(
    shape: &Shape,
    before: &Value,
    config: &Value,
    at: &Location,
    memo: &Memo,
) -> Value {
    match (&shape.kind, before) {
        _ if !shape.has_field(&|field| field.shape.unreadable) => before.clone(),
        (Kind::Object(schema), _) => schema.rebuild(before, |field, before| {
            Some(assumed(field, before, config.get(&field.name), &at.attr(&field.name), memo))
        }),
        (Kind::List(shape, arrangement), Value::List(items)) => {
            let pairings = Elements { shape, arrangement }.prior_positions(config.items(), items);
            let mut items = items.clone();
            for (config, prior_index) in config.items().iter().zip(pairings) {
                if let Some(prior_index) = prior_index {
                    items[prior_index] =
                        assumed_within(shape, &items[prior_index], config, at, memo);
                }
            }
            Value::List(items)
        }
        (Kind::Map(shape), Value::Map(entries)) => Value::map(
            entries
                .iter()
                .map(|(key, item)| (key, assumed_within(shape, item, config.get(key), at, memo))),
        ),
        _ => before.clone(),
    }
}

/// `value` with a zero for each required input that no state holds, so that the author's types can
/// be made of it.
fn with_stand_ins(shape: &Shape, value: &Value) -> Value {
    if shape.unreadable && !shape.nullable && value.is_null() {
        return shape.zero();
    }
    shape.map_objects(value, &|schema, object| {
        schema.rebuild(object, |field, value| Some(with_stand_ins(&field.shape, value)))
    })
}
