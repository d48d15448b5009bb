//! Following an object whose parent has been renamed, and telling it from a namesake.

use std::iter::repeat;

use super::job::Job;
use crate::planning::inputs;
use crate::planning::reconcile::reconcile;
use crate::schema::Field;
use crate::schema::meaning::{is_empty, same};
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

    /// The id of `stored`, whose parent this run may have renamed, as it has if the object is being
    /// replaced under `create_before_destroy`.
    pub(super) async fn present_id(&self, stored: &Value) -> Result<Value> {
        let id = id_of(self.schema, stored);
        let Some(moved) = self.find_moved(stored).await? else { return Ok(id) };
        let has_left = match self.read(&id).await? {
            Found::Ready(here) => self.foreign_mark(stored, &here).is_some(),
            found => matches!(found, Found::Gone),
        };
        Ok(if has_left { id_of(self.schema, &moved) } else { id })
    }

    /// An output by which `reply` is another object than `stored`, whatever its name.
    pub(super) fn foreign_mark(&self, stored: &Value, reply: &Value) -> Option<&Field> {
        let mut marks = self.schema.fields.iter().filter(|field| is_birthmark(field, stored));
        marks.find(|it| !same(&it.shape, stored.get(&it.name), reply.get(&it.name)))
    }

    /// `stored` under the names that its parents now have, if they have others and it is there.
    ///
    /// Nobody has said that it moved, so the object there must also be just as it was stored.
    pub(super) async fn find_moved(&self, stored: &Value) -> Result<Option<Value>> {
        let Some(renames) = &self.operation.session.renames else { return Ok(None) };
        let fields = || self.schema.fields.iter();
        if !fields().any(|field| is_birthmark(field, stored)) {
            return Ok(None);
        }
        let mut places = vec![stored.clone()];
        for field in fields().filter(|field| field.parent && field.id) {
            let names = renames.of(|it| same(&field.shape, &it.into(), stored.get(&field.name)));
            for (place, name) in places.clone().iter().flat_map(|it| repeat(it).zip(&names)) {
                let mut place = place.clone();
                place.set(&field.name, name.as_str().into());
                places.push(place);
            }
        }
        for place in places.into_iter().skip(1) {
            let Found::Ready(there) = self.read(&id_of(self.schema, &place)).await? else {
                continue;
            };
            let now = reconcile(self.schema, &place, &there).value;
            let mut telling = fields().filter(|it| !it.is_output() || is_birthmark(it, stored));
            if telling.all(|field| now.get(&field.name) == place.get(&field.name)) {
                return Ok(Some(now));
            }
        }
        Ok(None)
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
            // Another parent may have taken the old name, or the API may answer to it too.
            Found::Ready(here) => {
                let is_alias = !marks.is_empty() && but_parents(&here) == but_parents(&there);
                is_alias || self.foreign_mark(before, &here).is_some()
            }
            Found::Pending | Found::Failed(_) => false,
        })
    }
}

/// Whether the server gave `object` this field for life, so that it tells it from a namesake.
fn is_birthmark(field: &Field, object: &Value) -> bool {
    field.is_output()
        && field.is_for_life()
        && !field.once
        && !is_empty(&field.shape, object.get(&field.name))
}
