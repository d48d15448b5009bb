//! Planning one resource, from its configuration and prior state.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::hook::Hook;
use super::memo::{Memo, Pending};
use super::walk::{Cursor, Pairings, Pass, Walk};
use super::{inherited, inputs};
use crate::location::Location;
use crate::schema::meaning::same;
use crate::schema::{Field, Schema};
use crate::{Error, Plan, Result, Value};

/// What planning needs to know about a resource type.
pub(crate) struct Planner<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) updatable: bool,
    pub(crate) hook: &'a dyn Fn(Plan<'_, Value>) -> Result<()>,
}

/// A plan.
pub(crate) struct Draft {
    /// Its elements are in the order of the configuration's.
    pub(crate) planned: Value,
    /// Where the meaning differs from the prior state's, with everything that encloses those places.
    pub(crate) changed: BTreeSet<Location>,
    pub(crate) replace: BTreeSet<Location>,
    /// The part of `changed` that is sent only because the state cannot vouch for it. It never
    /// replaces the object.
    pub(crate) unedited: BTreeSet<Location>,
    /// Inputs that the state has no record of and no update can send, which are taken on trust.
    pub(crate) adopted: BTreeSet<Location>,
    /// Inputs that are [in doubt](super::doubt), and so are sent again.
    pub(crate) resent: BTreeSet<Location>,
    pub(crate) warnings: Vec<Error>,
    /// The API must be written to. Otherwise any difference is only in the state.
    pub(crate) writes: bool,
}

impl Planner<'_> {
    /// `config` has its defaults, and `prior` is null for a create.
    pub(crate) fn plan(&self, config: &Value, prior: &Value, memo: &Memo) -> Result<Draft> {
        if prior.is_null() {
            return Ok(Draft { replace: BTreeSet::new(), ..self.creating(config)? });
        }
        if let Some(Pending::Failed(why)) = &memo.pending {
            return self.replace_failed(config, why);
        }
        if memo.lacks_once {
            return self.replace_failed(config, "it ended before its one-time outputs were saved");
        }
        let prior = &*as_compared(self.schema, config, prior, memo);
        let pairings = &mut Pairings::new();
        let pass = if self.updatable { Pass::FindAnyChange } else { Pass::AtRest };
        let mut draft = self.walk(Walk::new(memo, pairings, pass), config, prior)?;
        if !(draft.writes && self.updatable) {
            draft = self.adjust(draft, config, prior)?;
        }
        if draft.writes {
            let causes = if self.updatable { Vec::new() } else { self.causes(&draft, prior) };
            draft = self.writing(config, prior, memo, pairings)?;
            draft.replace.extend(causes);
        }
        if memo.pending.is_some() {
            self.show_pending(&mut draft.planned)?;
        }
        Ok(draft)
    }

    fn creating(&self, config: &Value) -> Result<Draft> {
        self.writing(config, &Value::Null, &Memo::default(), &mut Pairings::new())
    }

    /// The plan for when the API is written to.
    fn writing(
        &self,
        config: &Value,
        prior: &Value,
        memo: &Memo,
        pairings: &mut Pairings,
    ) -> Result<Draft> {
        let draft = self.walk(Walk::new(memo, pairings, Pass::Writing), config, prior)?;
        self.adjust(Draft { writes: true, ..draft }, config, prior)
    }

    fn walk(&self, mut walk: Walk, config: &Value, prior: &Value) -> Result<Draft> {
        let kept = inputs::without_write_only(self.schema, config);
        let root = if self.updatable { Cursor::root() } else { Cursor::root().frozen() };
        let planned = walk.object(self.schema, &kept, prior, &root)?;
        let Walk { memo, changed, mut replace, adopted, resent, has_sent_unrecorded, .. } = walk;
        let mut unedited = BTreeSet::new();
        if has_sent_unrecorded && !memo.doubt.in_create {
            // A gap in the state is a reason to send a value, and none to replace the object.
            let pairings = &mut Pairings::new();
            let mut edits = Walk::new(memo, pairings, Pass::UsersEdits);
            edits.object(self.schema, &kept, prior, &root)?;
            unedited = &changed - &edits.changed;
            replace = edits.replace;
        }
        let writes = !changed.is_empty();
        Ok(Draft {
            planned,
            changed,
            replace,
            unedited,
            adopted,
            resent,
            warnings: Vec::new(),
            writes,
        })
    }

    /// Runs the author's hook.
    fn adjust(&self, draft: Draft, config: &Value, prior: &Value) -> Result<Draft> {
        let draft = Mutex::new(draft);
        (self.hook)(Plan::root(&draft, Hook::Plan, self.schema, config, prior))?;
        Ok(draft.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// The attributes that make `draft`, in which no output was made unknown, a change.
    fn causes(&self, draft: &Draft, prior: &Value) -> Vec<Location> {
        let mut causes = Vec::new();
        for field in &self.schema.fields {
            if field.is_local() || field.shape.write_only || field.parent {
                continue;
            }
            let at = Location::default().attr(&field.name);
            let has_moved =
                field.is_output() && !same(&field.shape, draft.planned.at(&at), prior.at(&at));
            if draft.changed.contains(&at) || has_moved {
                causes.push(at);
            }
        }
        causes
    }

    fn replace_failed(&self, config: &Value, why: &str) -> Result<Draft> {
        let mut draft = self.creating(config)?;
        let unknown = self.schema.fields.iter().filter(|f| !draft.planned.get(&f.name).is_known());
        let Some(field) = unknown.min_by_key(|field| !field.id) else {
            return Err(Error::new(format!(
                "creating the object failed: {why}. Run `taint` on it so that it is replaced."
            )));
        };
        draft.replace = BTreeSet::from([Location::default().attr(&field.name)]);
        draft
            .warnings
            .push(Error::new(format!("it is replaced because creating it failed: {why}")));
        Ok(draft)
    }

    /// Makes sure that the plan for an unfinished object differs from its state, because an engine
    /// applies nothing otherwise.
    fn show_pending(&self, planned: &mut Value) -> Result<()> {
        let Some(field) = pending_signal(self.schema) else {
            return Err(Error::new(
                "the object is still being created. Plan again with refresh on, which waits for it.",
            ));
        };
        planned.set(&field.name, Value::Unknown);
        Ok(())
    }
}

impl Draft {
    /// A copy with no warnings, for a hook to work on.
    pub(crate) fn for_review(&self) -> Self {
        Self {
            planned: self.planned.clone(),
            changed: self.changed.clone(),
            replace: self.replace.clone(),
            unedited: self.unedited.clone(),
            adopted: self.adopted.clone(),
            resent: self.resent.clone(),
            warnings: Vec::new(),
            writes: self.writes,
        }
    }

    /// Makes sure that an engine carries out a plan that finishes a create by sending inputs again.
    /// It applies only a plan that differs from the state, and replaces only for a part that does.
    pub(crate) fn show_resent(&mut self, schema: &Schema, prior: &Value) -> Result<()> {
        let replaces = !self.replace.is_empty();
        if let Some(signal) = pending_signal(schema) {
            self.planned.set(&signal.name, Value::Unknown);
            if replaces {
                self.replace.insert(Location::default().attr(&signal.name));
            }
        }
        self.replace.retain(|at| self.planned.at(at) != prior.at(at));
        if self.planned == *prior || replaces && self.replace.is_empty() {
            return Err(Error::new(
                "creating the object was cut short, perhaps before it was sent an input that the \
                 API never shows. Run `taint` on it so that it is replaced.",
            ));
        }
        Ok(())
    }
}

/// The `prior` state as a plan compares it with `config`.
pub(crate) fn as_compared<'a>(
    schema: &Schema,
    config: &Value,
    prior: &'a Value,
    memo: &Memo,
) -> Cow<'a, Value> {
    if memo.inherited && !prior.is_null() {
        Cow::Owned(inherited::without_zeros(schema, config, prior))
    } else {
        Cow::Borrowed(prior)
    }
}

/// The output that is planned unknown while the object is unfinished: the id, if there is no other.
pub(crate) fn pending_signal(schema: &Schema) -> Option<&Field> {
    let outputs = schema.fields.iter().filter(|field| field.is_output() && !field.once);
    outputs.min_by_key(|field| (field.id, field.is_predicted()))
}
