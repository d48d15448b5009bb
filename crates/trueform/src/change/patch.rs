//! What the body of an update is made from.

use std::collections::BTreeSet;

use super::Change;
use crate::location::Location;
use crate::schema::{Field, Schema};
use crate::{Data, Value};

/// A typed change as values again, for a request. The derive fills it in.
pub struct Patch {
    /// It has an unknown for each write-only input that is not to be sent.
    pub(crate) wanted: Value,
    pub(crate) changed: BTreeSet<String>,
}

impl Patch {
    /// Adds the change to the input `name`.
    pub fn with<T, I: Data>(mut self, name: &str, change: &Change<T, I>) -> Self {
        self.wanted.set(name, change.wanted.to_value());
        if change.changed {
            self.changed.insert(name.to_owned());
        }
        self.withholding(&change.withheld)
    }

    /// Adds the changes to the inputs of a flattened object.
    pub fn with_flattened<T, I: Data>(mut self, change: &Change<T, I>) -> Self {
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

    /// The inputs that the body of the update has.
    ///
    /// Even where all are sent, some are not unless they have changed: what the server chose, and
    /// what the state cannot vouch for, such as a password that has been changed elsewhere.
    pub(crate) fn names(&self, schema: &Schema) -> BTreeSet<String> {
        let is_sent = |field: &&Field| {
            let is_left_to_server =
                field.has_server_default() && self.wanted.get(&field.name).is_null();
            self.changed.contains(&field.name)
                || field.mapping.always_send && !is_left_to_server
                || schema.send_all && !is_left_to_server && !field.shape.unreadable
        };
        schema.fields.iter().filter(is_sent).map(|field| field.name.clone()).collect()
    }
}

impl Default for Patch {
    fn default() -> Self {
        Self { wanted: Value::Map(Default::default()), changed: BTreeSet::new() }
    }
}
