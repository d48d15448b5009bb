//! Inputs that no read shows, after a write that did not finish.
//!
//! Nothing can tell whether the API got them, so they are sent again whatever the state says.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Value;
use crate::location::Location;
use crate::schema::meaning::{is_empty, same};
use crate::schema::{Field, Schema, Stability};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Doubt {
    /// Each is a [`Location::field_path`], and so covers all the elements of a collection.
    inputs: BTreeSet<String>,
    /// The write was the create. Nothing relies on the object yet, so it is replaced for an input
    /// that no update can send.
    pub(crate) in_create: bool,
}

impl Doubt {
    /// The doubt that a create of `config` leaves until it returns.
    pub(crate) fn of_create(schema: &Schema, config: &Value) -> Self {
        Self { in_create: true, ..Self::of_inputs(schema, config, &|_| true) }
    }

    /// The doubt about an object that an earlier run created. The checkpoint that finds it leaves
    /// secrets out, so that run may have sent others than `config` has.
    pub(crate) fn of_secrets(schema: &Schema, config: &Value) -> Self {
        Self::of_inputs(schema, config, &|field| field.shape.holds_secret())
    }

    fn of_inputs(schema: &Schema, config: &Value, test: &dyn Fn(&Field) -> bool) -> Self {
        let mut doubt = Self::default();
        doubt.add_inputs(schema, config, &Location::default(), test);
        doubt.add_followed(schema, |name| !config.get(name).is_null());
        doubt
    }

    /// Adds what an update that is about to send `changed` leaves in doubt until it ends.
    pub(crate) fn add_update(&mut self, schema: &Schema, changed: &BTreeSet<Location>) {
        let unread = changed.iter().filter(|at| schema.field_at(at).is_some_and(is_unread));
        self.inputs.extend(unread.map(Location::field_path));
        self.add_followed(schema, |name| changed.contains(&Location::default().attr(name)));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.inputs.is_empty()
    }

    pub(crate) fn covers(&self, at: &Location) -> bool {
        !self.is_empty() && self.inputs.contains(&at.field_path())
    }

    /// Whether `config` is only the placeholder that [`forget`](Self::forget) put in the state for
    /// `field`. `ignore_changes` copies that into the configuration, and it must not be sent.
    pub(crate) fn is_handed_back(&self, field: &Field, config: &Value, before: &Value) -> bool {
        let shape = &field.shape;
        if self.in_create || shape.write_only || config != before {
            return false;
        }
        if shape.nullable { !config.is_null() && is_empty(shape, config) } else { config.is_null() }
    }

    /// `state` without the inputs in doubt. An engine applies only a plan that differs from the
    /// state, and this makes it differ even if the user goes back to the earlier value.
    pub(crate) fn forget(&self, schema: &Schema, state: &Value) -> Value {
        self.forget_within(schema, state, &Location::default())
    }

    fn forget_within(&self, schema: &Schema, object: &Value, at: &Location) -> Value {
        schema.rebuild(object, |field, value| {
            let at = at.attr(&field.name);
            if self.covers(&at) {
                return Some(self.blank(field, value));
            }
            let within = |schema: &Schema, object: &Value| self.forget_within(schema, object, &at);
            Some(field.shape.map_objects(value, &within))
        })
    }

    /// What stands in the state for `field`, whose last certain value was `value`.
    fn blank(&self, field: &Field, value: &Value) -> Value {
        if self.in_create || !field.shape.unreadable || !field.shape.nullable {
            return Value::Null;
        }
        // Null would hide the removal of the argument, and an empty value differs from both. A type
        // that has none keeps its value.
        let zero = field.shape.zero();
        let has_empty = field.shape.schema().is_none() && is_empty(&field.shape, &zero);
        if has_empty && !field.shape.write_only { zero } else { value.clone() }
    }

    fn add_inputs(
        &mut self,
        schema: &Schema,
        object: &Value,
        at: &Location,
        test: &dyn Fn(&Field) -> bool,
    ) {
        for field in &schema.fields {
            let value = object.get(&field.name);
            if is_unread(field) {
                if test(field) && !is_empty(&field.shape, value) {
                    self.inputs.insert(at.attr(&field.name).field_path());
                }
            } else if field.shape.has_field(&is_unread) {
                for (schema, object) in field.shape.objects(value) {
                    self.add_inputs(schema, object, &at.attr(&field.name), test);
                }
            }
        }
    }

    /// A write-only input is in no state, so the inputs that it follows show the doubt for it.
    fn add_followed(&mut self, schema: &Schema, was_sent: impl Fn(&str) -> bool) {
        for field in &schema.fields {
            let Stability::Follows(names) = &field.stability else { continue };
            if !self.inputs.contains(&field.name) {
                continue;
            }
            for followed in names.iter().filter_map(|name| schema.get(name)) {
                if was_sent(&followed.name) && can_be_forgotten(followed) {
                    self.inputs.insert(followed.name.clone());
                }
            }
        }
    }
}

/// `state` without the sentinels in the inputs that an update to `planned` was to change. A read
/// takes any value for the one that a sentinel stands for, and so would hide what the update did.
pub(crate) fn without_sentinels(schema: &Schema, state: &Value, planned: &Value) -> Value {
    fn without(field: &Field, value: &Value) -> Value {
        if field.has_undeclared_default() && field.is_sentinel(value) {
            return Value::Null;
        }
        field.shape.map_objects(value, &|schema, object| {
            schema.rebuild(object, |field, value| Some(without(field, value)))
        })
    }
    schema.rebuild(state, |field, value| {
        let stays = same(&field.shape, planned.get(&field.name), value);
        Some(if stays { value.clone() } else { without(field, value) })
    })
}

/// Whether the API is sent `field` and never shows it.
fn is_unread(field: &Field) -> bool {
    field.shape.unreadable && !field.is_local()
}

/// Whether a state that lacks `field` leads to nothing worse than sending it again.
fn can_be_forgotten(field: &Field) -> bool {
    !field.id && !field.replaces() && !field.is_local() && field.shape.leaf().schema().is_none()
}
