//! Merging what the API said with what was planned or stored.
//!
//! The expected spelling is kept wherever the two mean the same. Wherever they do not, the reply
//! wins, and the difference is noted: after an apply it is an error, and after a refresh it is drift.

use super::inputs;
use super::pairing::{Elements, unpaired};
use crate::location::{Location, Step};
use crate::schema::meaning::{Scope, is_empty, meaning, same};
use crate::schema::{Fallback, Field, Kind, Schema, Shape, Stability};
use crate::secrets::MASK;
use crate::{Error, Value};

pub(crate) struct Merged {
    pub(crate) value: Value,
    pub(crate) differences: Vec<Error>,
}

/// Merges `reply` with `expected`, which may hold unknowns, and is null for an import.
pub(crate) fn reconcile(schema: &Schema, expected: &Value, reply: &Value) -> Merged {
    let mut merge = Merge { differences: Vec::new() };
    let value = merge.object(schema, expected, reply, &Location::default());
    Merged { value, differences: merge.differences }
}

struct Merge {
    differences: Vec<Error>,
}

impl Merge {
    fn object(&mut self, schema: &Schema, expected: &Value, reply: &Value, at: &Location) -> Value {
        schema.rebuild(reply, |field, reply| {
            Some(self.field(field, expected.get(&field.name), reply, &at.attr(&field.name)))
        })
    }

    fn field(&mut self, field: &Field, expected: &Value, reply: &Value, at: &Location) -> Value {
        let is_servers_choice = || match &field.fallback {
            Fallback::Server(Some(default)) => same(&field.shape, default, reply),
            _ => true,
        };
        if field.is_carried() || field.is_sentinel(expected) && is_servers_choice() {
            return expected.clone();
        }
        if field.once && expected.is_known() {
            return expected.clone();
        }
        self.value(field, &field.shape, expected, reply, at)
    }

    fn value(
        &mut self,
        field: &Field,
        shape: &Shape,
        expected: &Value,
        reply: &Value,
        at: &Location,
    ) -> Value {
        if *expected == Value::Unknown {
            return reply.clone();
        }
        let either_null = expected.is_null() || reply.is_null();
        let may_be_null = shape.nullable || !expected.is_null();
        if either_null && may_be_null && is_empty(shape, expected) && is_empty(shape, reply) {
            return expected.clone();
        }
        if shape.leaf().schema().is_none() && same(shape, expected, reply) && may_be_null {
            return expected.clone();
        }
        match (&shape.kind, expected, reply) {
            (Kind::Object(schema), Value::Map(_), Value::Map(_)) => {
                self.object(schema, expected, reply, at)
            }
            (Kind::List(element, arrangement), Value::List(_), Value::List(_)) => {
                let elements = Elements { shape: element, arrangement };
                self.list(field, shape, elements, expected, reply, at)
            }
            (Kind::Map(element), Value::Map(before), Value::Map(entries)) => {
                if !before.keys().eq(entries.keys()) {
                    self.differ(field, shape, expected, reply, at);
                }
                Value::map(entries.iter().map(|(key, item)| {
                    let at = at.join(Step::Key(key.clone()));
                    let merged = match before.get(key) {
                        Some(before) => self.value(field, element, before, item, &at),
                        None => unexpected(element, item),
                    };
                    (key, merged)
                }))
            }
            _ => {
                self.differ(field, shape, expected, reply, at);
                unexpected(shape, reply)
            }
        }
    }

    fn list(
        &mut self,
        field: &Field,
        shape: &Shape,
        elements: Elements,
        expected: &Value,
        reply: &Value,
        at: &Location,
    ) -> Value {
        let before = expected.items();
        let items = reply.items();
        let Elements { shape: element, arrangement } = elements;
        // A reply holds no unreadable input, so an element that lacks one is no better a match.
        let readable = shape.map_objects(expected, &|schema, object| {
            inputs::without(schema, object, &Field::is_carried)
        });
        let positions = elements.reply_positions(readable.items(), items);
        let extra = unpaired(&positions, items.len());
        let in_place = |(index, position): (usize, &Option<usize>)| {
            position.is_some_and(|position| !arrangement.ordered || position == index)
        };
        // Where the elements do not line up, one message about the whole list says it best.
        let lines_up = extra.is_empty()
            && positions.iter().enumerate().all(in_place)
            && !is_reordering(elements, expected, reply);
        let mut ignored = Merge { differences: Vec::new() };
        if !lines_up {
            self.differ(field, shape, expected, reply, at);
        }
        let merge = if lines_up { self } else { &mut ignored };
        let mut merged = Vec::with_capacity(items.len());
        for (index, (before, position)) in before.iter().zip(positions).enumerate() {
            let Some(position) = position else { continue };
            let at = at.join(arrangement.step(index));
            merged.push((position, merge.value(field, element, before, &items[position], &at)));
        }
        merged.extend(
            extra.into_iter().map(|position| (position, unexpected(element, &items[position]))),
        );
        if arrangement.ordered {
            merged.sort_by_key(|(position, _)| *position);
        }
        Value::List(merged.into_iter().map(|(_, item)| item).collect())
    }

    fn differ(
        &mut self,
        field: &Field,
        shape: &Shape,
        expected: &Value,
        reply: &Value,
        at: &Location,
    ) {
        let show = |value: &Value| {
            if shape.holds_secret() && !value.is_null() {
                MASK.to_owned()
            } else {
                value.to_string()
            }
        };
        let message = format!(
            "the plan said {}, but the API returned {}.\n\nFor the provider's author: {}",
            show(expected),
            show(reply),
            advice(field, shape, expected, reply),
        );
        self.differences.push(Error::new(message).under(at.steps()));
    }
}

/// A part of a reply with nothing to compare it with, where "nothing" is spelt null.
fn unexpected(shape: &Shape, reply: &Value) -> Value {
    shape.map_objects(reply, &|schema, object| reconcile(schema, &Value::Null, object).value)
}

fn is_reordering(elements: Elements, expected: &Value, reply: &Value) -> bool {
    let identities = |list: &Value| -> Vec<_> {
        list.items().iter().map(|item| meaning(elements.shape, item, Scope::Identity)).collect()
    };
    if !elements.arrangement.ordered {
        return false;
    }
    let mut before = identities(expected);
    let mut after = identities(reply);
    before != after && {
        before.sort();
        after.sort();
        before == after
    }
}

/// The declaration that would most likely have made the plan right.
fn advice(field: &Field, shape: &Shape, expected: &Value, reply: &Value) -> &'static str {
    if field.is_predicted() {
        return "the `predict` function of this output disagrees with the API.";
    }
    if field.is_output() {
        return match field.stability {
            Stability::Follows(_) => "this output also changes with an input that `follows` omits.",
            _ => "this output does change. Declare `follows(...)` on it in place of `stable`.",
        };
    }
    match (&shape.kind, expected, reply) {
        _ if matches!(&field.fallback, Fallback::Server(Some(default))
            if default == expected || field.is_sentinel(expected)) =>
        {
            "the server's default may not be the declared one. Write `server_default` with no value."
        }
        (_, Value::Null, _) => "if the API fills this in, declare `server_default` on it.",
        (_, _, Value::Null) => {
            "if the API never returns this, make its type `Unreadable<...>`. If it takes this only \
             in an update, declare `update_only`. Otherwise create or update did not send it."
        }
        (Kind::List(shape, arrangement), ..)
            if is_reordering(Elements { shape, arrangement }, expected, reply) =>
        {
            "the API changes the order. Declare `unordered` or `key = ...` in place of `ordered`."
        }
        (_, Value::String(a), Value::String(b)) if a.to_lowercase() == b.to_lowercase() => {
            "the API changes the case. Declare `ignore_case` on this field."
        }
        _ => {
            "if the two mean the same, declare `compare_by` on this field. If the API cannot \
             change it, declare `replace`. If this value asks for the API's default, declare \
             `server_default` and `sentinel`. Otherwise create or update did not send it."
        }
    }
}
