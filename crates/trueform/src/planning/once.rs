//! Outputs that the API shows only once, in its reply to a write.
//!
//! A read returns null for them, which says nothing. So such an output is null in a state only if
//! the reply that made its object or element said so, or the object was imported.

use super::inputs;
use super::pairing::Elements;
use crate::Value;
use crate::location::{Location, Step};
use crate::schema::{Field, Kind, Schema, Shape};

/// Where the `once` outputs of one part of an object can come from.
pub(crate) struct Sources<'a> {
    /// An output that this knows is already settled.
    pub(crate) planned: &'a Value,
    /// The replies to this apply's writes, oldest first.
    pub(crate) shown: Vec<&'a Value>,
    /// Null for something new.
    pub(crate) prior: &'a Value,
}

/// Fills in the `once` outputs that `result` lacks, and returns those that nothing accounts for.
/// One that no reply shows keeps its prior value.
pub(crate) fn restore(schema: &Schema, sources: &Sources, result: &mut Value) -> Vec<Location> {
    let mut lost = Vec::new();
    restore_object(schema, sources, result, &Location::default(), &mut lost);
    lost
}

/// `state` with the `once` outputs of the `shown` replies in place of its own.
pub(crate) fn overwrite(schema: &Schema, state: &Value, shown: &[Value]) -> Value {
    if shown.is_empty() {
        return state.clone();
    }
    let sources = Sources { planned: &Value::Unknown, shown: shown.iter().collect(), prior: state };
    let mut result = inputs::without(schema, state, &is_once);
    restore(schema, &sources, &mut result);
    result
}

/// Whether `planned` leaves any `once` output to be learnt.
pub(crate) fn is_awaited(schema: &Schema, planned: &Value) -> bool {
    schema.fields.iter().filter(|field| holds_once(field)).any(|field| {
        let value = planned.get(&field.name);
        let mut objects = field.shape.objects(value).into_iter();
        *value == Value::Unknown || objects.any(|(schema, object)| is_awaited(schema, object))
    })
}

/// Whether `reply` has a value for any `once` output.
pub(crate) fn is_shown(schema: &Schema, reply: &Value) -> bool {
    inputs::without(schema, reply, &is_once) != *reply
}

/// Copies the `once` outputs of `reply`, whose elements are in the plan's order, into `planned`.
pub(crate) fn copy(shape: &Shape, planned: &mut Value, reply: &Value) {
    match (&shape.kind, &mut *planned) {
        (Kind::Object(schema), Value::Unknown) if !reply.is_null() => {
            *planned = schema.rebuild(reply, |_, _| Some(Value::Unknown));
            copy(shape, planned, reply);
        }
        // Without the rest of its element, an output could not be matched with a later read.
        (_, Value::Unknown) => *planned = reply.clone(),
        (Kind::Object(schema), Value::Map(members)) => {
            for field in schema.fields.iter().filter(|field| holds_once(field)) {
                let Some(member) = members.get_mut(&field.name) else { continue };
                if field.once {
                    *member = reply.get(&field.name).clone();
                } else {
                    copy(&field.shape, member, reply.get(&field.name));
                }
            }
        }
        (Kind::List(element, _), Value::List(items)) => {
            for (item, reply) in items.iter_mut().zip(reply.items()) {
                copy(element, item, reply);
            }
        }
        (Kind::Map(element), Value::Map(entries)) => {
            for (key, item) in entries {
                copy(element, item, reply.get(key));
            }
        }
        _ => {}
    }
}

fn is_once(field: &Field) -> bool {
    field.once
}

fn holds_once(field: &Field) -> bool {
    field.once || field.shape.has_field(&is_once)
}

fn restore_object(
    schema: &Schema,
    sources: &Sources,
    result: &mut Value,
    at: &Location,
    lost: &mut Vec<Location>,
) {
    let Value::Map(members) = result else { return };
    for field in schema.fields.iter().filter(|field| holds_once(field)) {
        let Some(value) = members.get_mut(&field.name) else { continue };
        let member = sources.member(&field.name);
        let at = at.attr(&field.name);
        if !field.once {
            restore_within(&field.shape, &member, value, &at, lost);
            continue;
        }
        if member.planned.is_known() || !value.is_null() {
            continue;
        }
        // The plan did not say that this output changes, only that what holds it may.
        let stays = *sources.planned == Value::Unknown && !sources.prior.is_null();
        let has_reply = sources.shown.iter().any(|reply| !reply.is_null());
        if let Some(&shown) = member.shown.iter().rfind(|shown| !shown.is_null()) {
            *value = shown.clone();
            continue;
        }
        *value = member.prior.clone();
        if !stays && !has_reply {
            lost.push(at);
        }
    }
}

fn restore_within(
    shape: &Shape,
    sources: &Sources,
    result: &mut Value,
    at: &Location,
    lost: &mut Vec<Location>,
) {
    match (&shape.kind, &mut *result) {
        (Kind::Object(schema), _) => restore_object(schema, sources, result, at, lost),
        (Kind::List(shape, arrangement), Value::List(items)) => {
            let each = sources.elements(Elements { shape, arrangement }, items);
            for (index, (item, sources)) in items.iter_mut().zip(each).enumerate() {
                restore_within(shape, &sources, item, &at.join(arrangement.step(index)), lost);
            }
        }
        (Kind::Map(shape), Value::Map(entries)) => {
            for (key, item) in entries {
                let at = at.join(Step::Key(key.clone()));
                restore_within(shape, &sources.member(key), item, &at, lost);
            }
        }
        _ => {}
    }
}

impl<'a> Sources<'a> {
    fn member(&self, name: &str) -> Self {
        Self {
            planned: self.planned.get(name),
            shown: self.shown.iter().map(|reply| reply.get(name)).collect(),
            prior: self.prior.get(name),
        }
    }

    /// The sources of each of `items`, which are in the plan's order.
    fn elements(&self, elements: Elements, items: &[Value]) -> Vec<Self> {
        let matched = |list: &'a Value| -> Vec<&'a Value> {
            let positions = elements.reply_positions(items, list.items()).into_iter();
            positions
                .map(|position| position.map_or(&Value::Null, |at| &list.items()[at]))
                .collect()
        };
        let shown: Vec<_> = self.shown.iter().map(|list| matched(list)).collect();
        let element = |(index, prior)| Self {
            planned: match self.planned {
                Value::Unknown => self.planned,
                list => list.items().get(index).unwrap_or(&Value::Null),
            },
            shown: shown.iter().map(|list| list[index]).collect(),
            prior,
        };
        matched(self.prior).into_iter().enumerate().map(element).collect()
    }
}
