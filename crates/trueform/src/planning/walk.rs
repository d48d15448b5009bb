//! One pass over a configuration and its prior state, which plans each value and notes what changed.

use std::collections::{BTreeMap, BTreeSet};

use super::inputs;
use super::memo::{Label, Memo};
use super::pairing::{Elements, unpaired};
use super::replacement::{self, holds_replacing_input};
use crate::location::{Location, Step};
use crate::schema::meaning::{is_empty, same};
use crate::schema::{Fallback, Field, Kind, Schema, Shape, Stability};
use crate::{Result, Value};

pub(super) type Pairings = BTreeMap<Location, Vec<Option<usize>>>;

/// What a walk is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    /// The plan for when the API is not written to.
    AtRest,
    /// The same, but it may stop at the first change, after which its plan is of no use.
    FindAnyChange,
    /// The plan for when the API is written to, so that plain outputs may change.
    Writing,
    /// Finds only the user's own edits. Every input that the state has no record of is taken to be
    /// as configured already.
    UsersEdits,
}

pub(super) struct Walk<'a> {
    pub(super) memo: &'a Memo,
    pass: Pass,
    /// The matches that an earlier pass found in each list.
    pairings: &'a mut Pairings,
    pub(super) changed: BTreeSet<Location>,
    pub(super) replace: BTreeSet<Location>,
    pub(super) adopted: BTreeSet<Location>,
    pub(super) resent: BTreeSet<Location>,
    /// Something counts as changed that the user may not have edited.
    pub(super) has_sent_unrecorded: bool,
}

/// Where the walk is, and what is true of everything there.
#[derive(Clone)]
pub(super) struct Cursor {
    location: Location,
    label: Label,
    /// The prior value is the one at the same path, whatever the unknowns turn out to be. Only
    /// then may a plan keep its spelling: the engine compares by path, and plans twice.
    fixed: bool,
    /// A change here cannot be made in place.
    frozen: bool,
}

impl Cursor {
    pub(super) fn root() -> Self {
        Self { location: Location::default(), label: Label::default(), fixed: true, frozen: false }
    }

    pub(super) fn frozen(self) -> Self {
        Self { frozen: true, ..self }
    }

    fn field(&self, field: &Field) -> Self {
        Self {
            location: self.location.attr(&field.name),
            label: self.label.field(&field.name),
            fixed: self.fixed,
            frozen: self.frozen || !field.can_change(),
        }
    }
}

/// One object that is being planned.
struct Object<'a> {
    schema: &'a Schema,
    config: &'a Value,
    prior: &'a Value,
    cursor: &'a Cursor,
    members: Vec<(&'a Field, Cursor)>,
}

impl Object<'_> {
    fn is_new(&self) -> bool {
        self.prior.is_null()
    }
}

impl<'a> Walk<'a> {
    pub(super) fn new(memo: &'a Memo, pairings: &'a mut Pairings, pass: Pass) -> Self {
        Self {
            memo,
            pass,
            pairings,
            changed: BTreeSet::new(),
            replace: BTreeSet::new(),
            adopted: BTreeSet::new(),
            resent: BTreeSet::new(),
            has_sent_unrecorded: false,
        }
    }

    /// Plans an object. `prior` is null for a new one.
    pub(super) fn object(
        &mut self,
        schema: &Schema,
        config: &Value,
        prior: &Value,
        cursor: &Cursor,
    ) -> Result<Value> {
        let mut planned = Value::Map(Default::default());
        let members = schema.fields.iter().map(|field| (field, cursor.field(field))).collect();
        let object = Object { schema, config, prior, cursor, members };
        for (field, at) in object.members.iter().filter(|(field, _)| !field.is_output()) {
            planned.set(&field.name, self.input(field, &object, at)?);
        }
        self.predict_outputs(&object, &mut planned)?;
        self.carry_server_values(&object, &mut planned);
        self.note_write_only(&object);
        if object.is_new()
            || object.members.iter().any(|(_, at)| self.changed.contains(&at.location))
        {
            self.changed.insert(cursor.location.clone());
        }
        Ok(planned)
    }

    fn predict_outputs(&mut self, object: &Object, planned: &mut Value) -> Result<()> {
        for (field, at) in &object.members {
            let Stability::Predicted(names, predict) = &field.stability else { continue };
            let arguments = inputs::arguments(object.schema, names, object.config);
            let value = if arguments.is_known() { predict(&arguments) } else { Ok(Value::Unknown) };
            let value = value.map_err(|error| error.under(at.location.steps()))?;
            let before = object.prior.get(&field.name);
            let holds = same(&field.shape, &value, before);
            if !holds && !object.is_new() {
                // If the object has drifted, the way back is to send these inputs again.
                if !value.is_known() || !self.any_changed(object.cursor, names) {
                    self.changed.extend(names.iter().map(|name| object.cursor.location.attr(name)));
                }
                self.changed.insert(at.location.clone());
            }
            let keeps_spelling = holds && at.fixed && !object.is_new();
            planned.set(&field.name, if keeps_spelling { before.clone() } else { value });
        }
        Ok(())
    }

    /// Plans each value that the server chooses as what it was, or as unknown.
    fn carry_server_values(&self, object: &Object, planned: &mut Value) {
        for (field, at) in object.members.iter().filter(|(field, _)| !field.is_predicted()) {
            let left_to_server =
                field.has_undeclared_default() && object.config.get(&field.name).is_null();
            if field.is_output() || left_to_server {
                let before = object.prior.get(&field.name);
                let keeps = !object.is_new()
                    && !self.changed.contains(&at.location)
                    && self.survives(field, before, object.cursor);
                planned.set(&field.name, if keeps { before.clone() } else { Value::Unknown });
            }
        }
    }

    /// A write-only input is in no state, so it changes when an input that it follows does.
    fn note_write_only(&mut self, object: &Object) {
        for (field, at) in object.members.iter().filter(|(field, _)| field.shape.write_only) {
            let followed = match &field.stability {
                Stability::Follows(names) => names.as_slice(),
                _ => &[],
            };
            if object.is_new() || self.any_changed(object.cursor, followed) {
                self.changed.insert(at.location.clone());
            }
            let is_for_create_only = at.frozen
                || !followed
                    .iter()
                    .filter_map(|name| object.schema.get(name))
                    .any(Field::can_change);
            if is_for_create_only && self.memo.doubt.in_create && self.resent.contains(&at.location)
            {
                self.replace.insert(at.location.outside_collections());
            }
        }
    }

    fn any_changed(&self, object: &Cursor, names: &[String]) -> bool {
        names.iter().any(|name| self.changed.contains(&object.location.attr(name)))
    }

    /// Whether the value that the server chose for `field` will be the same after this apply.
    fn survives(&self, field: &Field, before: &Value, object: &Cursor) -> bool {
        if self.memo.pending.is_some() && !field.id && !field.once || field.is_sentinel(before) {
            return false;
        }
        match &field.stability {
            _ if self.pass != Pass::Writing => true,
            _ if before.is_null() && !field.shape.nullable => false,
            Stability::Follows(names) => !self.any_changed(object, names),
            _ => field.is_for_life(),
        }
    }

    fn input(&mut self, field: &Field, object: &Object, at: &Cursor) -> Result<Value> {
        let config = object.config.get(&field.name);
        let before = object.prior.get(&field.name);
        let is_new = object.is_new();
        if field.is_local() {
            return Ok(config.clone());
        }
        let doubt = &self.memo.doubt;
        let in_doubt =
            !is_new && doubt.covers(&at.location) && !doubt.is_handed_back(field, config, before);
        let is_unrecorded = !is_new
            && !field.is_open(config)
            && self.memo.lacks_record(field, before, &at.location);
        // Only an object that was never finished may be replaced for what the state does not know.
        let may_replace = in_doubt && self.memo.doubt.in_create;
        let may_send = self.pass != Pass::UsersEdits && (!at.frozen || may_replace);
        if is_unrecorded && !may_send {
            if !is_empty(&field.shape, config) {
                self.adopted.insert(at.location.clone());
            }
            return Ok(config.clone());
        }
        if in_doubt && may_send {
            self.resent.insert(at.location.clone());
            self.changed.insert(at.location.clone());
        }
        let planned = match &field.fallback {
            Fallback::Server(default) if field.is_open(config) => {
                self.open(field, default.as_ref(), object, at)
            }
            Fallback::Server(Some(default)) if field.is_sentinel(before) => {
                self.value(&field.shape, config, default, &Cursor { fixed: false, ..at.clone() })?
            }
            _ => self.value(&field.shape, config, before, at)?,
        };
        if self.changed.contains(&at.location) {
            self.has_sent_unrecorded |= is_unrecorded || in_doubt;
            let replaces = if is_new {
                field.replaces()
            } else {
                replacement::is_needed(field, before, config, &at.location, self.memo)
            };
            if replaces {
                self.replace.insert(at.location.outside_collections());
            }
        }
        Ok(planned)
    }

    /// Plans an input that the configuration leaves to the server.
    fn open(
        &mut self,
        field: &Field,
        default: Option<&Value>,
        object: &Object,
        at: &Cursor,
    ) -> Value {
        let config = object.config.get(&field.name);
        let before = object.prior.get(&field.name);
        let servers_choice = !field.is_sentinel(before)
            && match default {
                Some(default) => same(&field.shape, default, before),
                None => !self.memo.is_configured(&at.label, before),
            };
        if !object.is_new() && !servers_choice && !field.is_sentinel(before) {
            self.changed.insert(at.location.clone());
        }
        let is_real = !before.is_null() && self.memo.pending.is_none();
        match default {
            _ if servers_choice && is_real && at.fixed => before.clone(),
            Some(default) if config.is_null() => default.clone(),
            _ => config.clone(),
        }
    }

    fn value(
        &mut self,
        shape: &Shape,
        config: &Value,
        prior: &Value,
        at: &Cursor,
    ) -> Result<Value> {
        if shape.leaf().schema().is_none() {
            let holds = same(shape, config, prior);
            if !holds {
                self.changed.insert(at.location.clone());
            }
            // A collection may be partly unknown in the first plan, which must then show what the
            // user wrote. So the second must too, and a new spelling is an update of the state.
            let keeps = holds && at.fixed && shape.is_scalar();
            let keeps = keeps && !config.is_null() && !prior.is_null();
            return Ok(if keeps { prior } else { config }.clone());
        }
        let (planned, changed) = match (&shape.kind, config) {
            (Kind::Object(schema), Value::Map(_)) => return self.object(schema, config, prior, at),
            (Kind::List(element, arrangement), Value::List(items)) => {
                self.list(Elements { shape: element, arrangement }, items, prior.items(), at)?
            }
            (Kind::Map(element), Value::Map(_)) => self.map(element, config, prior, at)?,
            (_, Value::Unknown) => {
                self.note_loss(shape, config, at);
                (Value::Unknown, true)
            }
            _ => {
                self.note_loss(shape, prior, at);
                let was_nothing =
                    prior.is_null() || shape.schema().is_none() && is_empty(shape, prior);
                (Value::Null, !was_nothing)
            }
        };
        if changed || shape.distinct_empty && config.is_null() != prior.is_null() {
            self.changed.insert(at.location.clone());
        }
        Ok(planned)
    }

    fn list(
        &mut self,
        elements: Elements,
        config: &[Value],
        prior: &[Value],
        at: &Cursor,
    ) -> Result<(Value, bool)> {
        let Elements { shape, arrangement } = elements;
        let pairings = self
            .pairings
            .remove(&at.location)
            .unwrap_or_else(|| elements.prior_positions(config, prior));
        let removed = unpaired(&pairings, prior.len());
        for &index in &removed {
            self.note_loss(shape, &prior[index], at);
        }
        let mut changed = !removed.is_empty();
        let mut planned = Vec::with_capacity(config.len());
        for (index, (item, prior_index)) in config.iter().zip(pairings.iter().copied()).enumerate()
        {
            if changed && self.pass == Pass::FindAnyChange {
                break;
            }
            let cursor = Cursor {
                location: at.location.join(arrangement.step(index)),
                label: at.label.element(elements, index, item),
                fixed: at.fixed && arrangement.is_positional() && shape.schema().is_some(),
                frozen: at.frozen,
            };
            let before = prior_index.map_or(&Value::Null, |prior_index| &prior[prior_index]);
            planned.push(self.value(shape, item, before, &cursor)?);
            changed |= self.changed.contains(&cursor.location)
                || prior_index
                    .is_none_or(|prior_index| arrangement.ordered && prior_index != index);
        }
        if self.pass != Pass::Writing {
            self.pairings.insert(at.location.clone(), pairings);
        }
        Ok((Value::List(planned), changed))
    }

    fn map(
        &mut self,
        shape: &Shape,
        config: &Value,
        prior: &Value,
        at: &Cursor,
    ) -> Result<(Value, bool)> {
        for (_, item) in prior.entries().iter().filter(|(k, _)| !config.entries().contains_key(*k))
        {
            self.note_loss(shape, item, at);
        }
        let mut changed = !config.entries().keys().eq(prior.entries().keys());
        let mut planned = Value::Map(Default::default());
        for (key, item) in config.entries() {
            let cursor = Cursor {
                location: at.location.join(Step::Key(key.clone())),
                label: at.label.entry(key),
                fixed: at.fixed && shape.schema().is_some(),
                frozen: at.frozen,
            };
            planned.set(key, self.value(shape, item, prior.get(key), &cursor)?);
            changed |= self.changed.contains(&cursor.location);
        }
        Ok((planned, changed))
    }

    /// Notes that `value` is going, or cannot be seen into, along with any `replace` field in it.
    fn note_loss(&mut self, shape: &Shape, value: &Value, at: &Cursor) {
        if holds_replacing_input(shape, value) {
            self.replace.insert(at.location.outside_collections());
        }
    }
}
