//! Following an object whose parent has been renamed.

use super::job::Job;
use crate::planning::inputs;
use crate::schema::Field;
use crate::schema::meaning::same;
use crate::wire::id::id_of;
use crate::{Error, Found, Result, Value};

const NOT_RENAMED: &str = "\
this can change in place only when the parent is renamed, and the API does not have the object under \
the new name. Nothing was changed.

If the parent is renamed in this configuration, refer to it here, so that it goes first. To make the \
object anew under another parent, apply with -replace.";

impl Job<'_> {
    /// Gives the object in flight the parents that are `planned`, if reads show it under them.
    pub(super) async fn follow_parents(&self, planned: &Value) -> Result<()> {
        let before = self.operation.in_flight.lock().await.object.clone();
        let differs = |field: &&Field| {
            field.parent && !same(&field.shape, planned.get(&field.name), before.get(&field.name))
        };
        let renamed: Vec<_> = self.schema.fields.iter().filter(differs).collect();
        let Some(first) = renamed.first() else { return Ok(()) };
        let mut after = before.clone();
        for field in &renamed {
            after.set(&field.name, planned.get(&field.name).clone());
        }
        if !self.has_moved(&before, &after).await? {
            return Err(Error::new(NOT_RENAMED).at(&first.name));
        }
        let id = id_of(self.schema, &after);
        self.operation.in_flight.lock().await.object = after;
        self.operation.checkpoint(id).await
    }

    /// Whether the object that `after` names is the one that `before` did. Another parent may well
    /// have a child of the same name.
    async fn has_moved(&self, before: &Value, after: &Value) -> Result<bool> {
        let Found::Ready(there) = self.read(&id_of(self.schema, after)).await? else {
            return Ok(false);
        };
        let fields = || self.schema.fields.iter();
        let is_as_expected =
            |field: &Field| same(&field.shape, after.get(&field.name), there.get(&field.name));
        let marks: Vec<_> = fields().filter(|field| is_birthmark(field, before)).collect();
        if !fields().filter(|field| field.parent).chain(marks.iter().copied()).all(is_as_expected) {
            return Ok(false);
        }
        let old_id = id_of(self.schema, before);
        if old_id == id_of(self.schema, after) {
            return Ok(true);
        }
        let but_parents = |object| inputs::without(self.schema, object, &|field| field.parent);
        Ok(match self.read(&old_id).await? {
            Found::Gone => true,
            // An API may answer to the old name too.
            Found::Ready(here) => !marks.is_empty() && but_parents(&here) == but_parents(&there),
            Found::Pending | Found::Failed(_) => false,
        })
    }
}

/// Whether the server gave `object` this field for life, so that it tells it from a namesake.
fn is_birthmark(field: &Field, object: &Value) -> bool {
    field.is_output() && field.is_for_life() && !field.once && !object.get(&field.name).is_null()
}
