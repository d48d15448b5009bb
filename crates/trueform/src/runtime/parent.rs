//! Following an object that has been renamed, or whose parent has, and telling it from a namesake.

use trueform_value::Code;

use super::job::Job;
use crate::planning::memo::Memo;
use crate::planning::reconcile::reconcile;
use crate::schema::Field;
use crate::schema::meaning::{is_empty, same};
use crate::wire::id::{ImportSyntax, id_of, with_id};
use crate::{Error, Found, Result, Value};

const NOT_RENAMED: &str = "\
this can change in place only when the parent is renamed, and the API does not show that this object \
is now under the new name. Nothing was changed.

If the parent is renamed in this configuration, refer to it here, so that it goes first. To make the \
object anew under another parent, apply with -replace.";

const NEEDS_UNIQUE: &str =
    "For the provider's author: an output that is `unique` would settle this.";

/// Where an object is, if not under the id that the state has.
enum Elsewhere {
    /// With its state there.
    Found(Value),
    /// An import would give this name to an object that may be it, or only a namesake.
    Perhaps(String),
    Nowhere,
}

impl Job<'_> {
    /// Gives the object in flight the parents that are `planned`, if reads show it under them.
    pub(super) async fn follow_parents(&self, planned: &Value) -> Result<()> {
        let before = self.operation.in_flight.lock().await.object.clone();
        let renamed: Vec<_> = self.parents().filter(|it| !agree(it, planned, &before)).collect();
        let Some(first) = renamed.first() else { return Ok(()) };
        let mut after = before.clone();
        for field in &renamed {
            after.set(&field.name, planned.get(&field.name).clone());
        }
        if !self.has_moved(&before, &after).await? {
            return Err(Error::new(NOT_RENAMED).with_code(Code::NotMoved).at(&first.name));
        }
        let id = id_of(self.schema, &after);
        self.operation.in_flight.lock().await.object = after;
        self.operation.checkpoint(id).await
    }

    /// Whether the object that `after` names is the one that `before` did.
    async fn has_moved(&self, before: &Value, after: &Value) -> Result<bool> {
        let is_under_new_names = |reply: &Value| self.parents().all(|it| agree(it, after, reply));
        let (there, new_trail) = self.operation.trailed(self.read_own(after)).await;
        let Some(there) = there? else { return Ok(false) };
        if !is_under_new_names(&there) {
            return Ok(false);
        }
        if self.is_unmistakable(before) {
            return Ok(true);
        }
        // It may be another parent's child of the same name, unless ours has left the old one.
        let old_id = id_of(self.schema, before);
        let (here, old_trail) = self.operation.trailed(self.read(&old_id)).await;
        Ok(match here? {
            Found::Gone => true,
            Found::Ready(here) => {
                old_trail.leads_to(&new_trail)
                    || is_under_new_names(&here)
                    || self.foreign_output(before, &here).is_some()
            }
            Found::Pending | Found::Failed(_) => false,
        })
    }

    /// The id that `stored` has now. It may have been renamed since it was read, or its parent may,
    /// as it is if the object is being replaced under `create_before_destroy`.
    ///
    /// It is `None` if another object has taken the stored id, and this one is not found elsewhere.
    pub(super) async fn present_id(&self, stored: &Value, memo: &Memo) -> Result<Option<Value>> {
        let id = id_of(self.schema, stored);
        if memo.renaming_to.is_none() && self.other_places(stored).is_empty() {
            return Ok(Some(id));
        }
        let is_taken = match self.read(&id).await? {
            Found::Ready(reply) if self.foreign_output(stored, &reply).is_some() => true,
            Found::Gone => false,
            Found::Ready(_) | Found::Pending | Found::Failed(_) => return Ok(Some(id)),
        };
        let summary = format!("An old {} may be left", self.schema.name);
        match self.look_elsewhere(stored, memo).await? {
            Elsewhere::Found(object) => return Ok(Some(id_of(self.schema, &object))),
            Elsewhere::Perhaps(name) => {
                let remedy = "If that is the same object, delete it.";
                let detail = format!("{} {remedy}\n\n{NEEDS_UNIQUE}", perhaps(&name));
                self.operation.warn(&summary, &detail);
            }
            Elsewhere::Nowhere if is_taken => {
                let detail = format!("{id} is now another object, so nothing was deleted.");
                self.operation.warn(&summary, &detail);
            }
            Elsewhere::Nowhere => {}
        }
        Ok(if is_taken { None } else { Some(id) })
    }

    /// The state of `stored`, which is not where it was, if it has been renamed or has moved.
    pub(super) async fn find_moved(
        &self,
        stored: &Value,
        memo: &mut Memo,
    ) -> Result<Option<Value>> {
        match self.look_elsewhere(stored, memo).await? {
            Elsewhere::Found(state) => {
                memo.await_rename(None);
                Ok(Some(state))
            }
            Elsewhere::Perhaps(name) => Err(Error::new(format!(
                "{}\n\nRun `state rm` on this resource. If that is the same object, then import \
                 it.\n\n{NEEDS_UNIQUE}",
                perhaps(&name)
            ))),
            Elsewhere::Nowhere => Ok(None),
        }
    }

    /// Looks under the id that an update was to give `stored`, and under its parents' new names.
    async fn look_elsewhere(&self, stored: &Value, memo: &Memo) -> Result<Elsewhere> {
        if let Some(id) = &memo.renaming_to {
            let id = Value::from_json(id)?;
            let renamed = with_id(self.schema, stored, &id)?;
            let is_fresh = !memo.rename_is_overdue;
            match self.read(&id).await? {
                Found::Gone => {}
                Found::Ready(there) if self.foreign_output(stored, &there).is_some() => {}
                Found::Ready(there) if is_fresh || self.is_unmistakable(stored) => {
                    return Ok(Elsewhere::Found(reconcile(self.schema, &renamed, &there).value));
                }
                Found::Pending | Found::Failed(_) if is_fresh => {
                    return Ok(Elsewhere::Found(renamed));
                }
                _ => return Ok(Elsewhere::Perhaps(ImportSyntax::of(self.schema)?.name(&renamed))),
            }
        }
        for place in self.other_places(stored) {
            let Some(there) = self.read_own(&place).await? else { continue };
            let now = reconcile(self.schema, &place, &there).value;
            if self.is_unmistakable(stored) {
                return Ok(Elsewhere::Found(now));
            }
            if self.schema.fields.iter().all(|it| it.is_output() || agree(it, &place, &now)) {
                return Ok(Elsewhere::Perhaps(ImportSyntax::of(self.schema)?.name(&place)));
            }
        }
        Ok(Elsewhere::Nowhere)
    }

    /// `stored` with each combination of the names that its parents may have been given since.
    fn other_places(&self, stored: &Value) -> Vec<Value> {
        let Some(renames) = &self.operation.session.renames else { return Vec::new() };
        let mut places = vec![stored.clone()];
        for field in self.parents().filter(|field| field.id) {
            let earlier = places.clone();
            for name in renames.of(stored.get(&field.name).as_str().unwrap_or_default()) {
                for mut place in earlier.iter().cloned() {
                    place.set(&field.name, name.as_str().into());
                    places.push(place);
                }
            }
        }
        places.split_off(1)
    }

    /// What the API has under the id of `object`, unless that is nothing or is another object.
    async fn read_own(&self, object: &Value) -> Result<Option<Value>> {
        Ok(match self.read(&id_of(self.schema, object)).await? {
            Found::Ready(reply) if self.foreign_output(object, &reply).is_none() => Some(reply),
            _ => None,
        })
    }

    /// An output by which `reply` is another object than `stored`, whatever its name.
    pub(super) fn foreign_output(&self, stored: &Value, reply: &Value) -> Option<&Field> {
        let mut lasting = self.schema.fields.iter().filter(|field| is_lasting(field, stored));
        lasting.find(|field| !agree(field, stored, reply))
    }

    /// Whether every other object has a [foreign output](Self::foreign_output), or another id.
    fn is_unmistakable(&self, stored: &Value) -> bool {
        self.schema.fields.iter().any(|field| field.unique && is_lasting(field, stored))
    }

    fn parents(&self) -> impl Iterator<Item = &Field> {
        self.schema.fields.iter().filter(|field| field.parent)
    }
}

fn perhaps(name: &str) -> String {
    format!(
        "The object is gone, or has moved with a rename to {name:?}, where there is an object just \
         like it."
    )
}

fn agree(field: &Field, first: &Value, second: &Value) -> bool {
    same(&field.shape, first.get(&field.name), second.get(&field.name))
}

/// Whether `object` has a value for `field` that every read of it gives again. An object or a
/// collection does not count, since a later provider may add to it.
fn is_lasting(field: &Field, object: &Value) -> bool {
    let is_for_life = field.is_output() && field.is_for_life() && !field.once;
    is_for_life && field.shape.is_scalar() && !is_empty(&field.shape, object.get(&field.name))
}
