//! The inputs that an update leaves out, even of an object that it sends whole.

use super::Changes;
use crate::Value;
use crate::location::{Location, Step};
use crate::schema::{Field, Kind, Shape};

impl Changes {
    /// What a request must not carry along, in `field` of the `object` at `at`, unless it has
    /// changed: a write-only value, which may be new in every run, and one that the server chooses.
    pub(super) fn withheld(&self, field: &Field, object: &Value, at: &Location) -> Vec<Location> {
        let at = at.attr(&field.name);
        let value = object.get(&field.name);
        let is_hidden = field.shape.write_only && !field.mapping.always_send;
        let is_open = field.has_undeclared_default() && field.is_open(value);
        if !is_hidden && !is_open {
            return self.withheld_within(&field.shape, value, &at);
        }
        if self.changed.contains(&at) { Vec::new() } else { vec![at] }
    }

    fn withheld_within(&self, shape: &Shape, value: &Value, at: &Location) -> Vec<Location> {
        let mut all = Vec::new();
        match &shape.kind {
            _ if value.is_null() || shape.leaf().schema().is_none() => {}
            Kind::Object(schema) => {
                all.extend(schema.fields.iter().flat_map(|field| self.withheld(field, value, at)));
            }
            Kind::List(shape, arrangement) => {
                for (index, item) in value.items().iter().enumerate() {
                    let at = at.join(arrangement.step(index));
                    let mut withheld = self.withheld_within(shape, item, &at);
                    // Where only its place names an element, one that has changed may be another.
                    if arrangement.is_positional() && self.changed.contains(&at) {
                        withheld.retain(|at| !self.is_write_only(at));
                    }
                    all.extend(withheld);
                }
            }
            Kind::Map(shape) => {
                for (key, item) in value.entries() {
                    all.extend(self.withheld_within(shape, item, &at.join(Step::Key(key.clone()))));
                }
            }
            _ => {}
        }
        all
    }

    fn is_write_only(&self, at: &Location) -> bool {
        self.schema.field_at(at).is_some_and(|field| field.shape.write_only)
    }
}
