//! Reading an object into the state, whether or not it was there before.

use std::time::Duration;

use tokio::time::Instant;
use trueform_contract::ImportKey;

use super::job::{Job, Outcome, Settled, advise, after, explain_not_found, failed, missing};
use crate::operation::Backoff;
use crate::planning::inputs;
use crate::planning::memo::{Label, Memo, Pending};
use crate::planning::plan::pending_signal;
use crate::planning::reconcile::reconcile;
use crate::schema::{Phase, Schema};
use crate::wire::id::{ImportSyntax, id_of, with_id};
use crate::wire::identity;
use crate::{Error, ErrorKind, Found, Result, Value};

impl Job<'_> {
    pub(super) async fn refresh(&self, prior: Value, mut memo: Memo) -> Result<Outcome> {
        let id = id_of(self.schema, &prior);
        self.checkpoints.clear(&id);
        let found = match memo.pending {
            Some(Pending::Creating | Pending::Waiting) => self.read_unfinished(&id, &prior).await?,
            _ => match self.read_with_others(&id).await {
                Some(reply) => Found::Ready(reply),
                None => self.read(&id).await.map_err(explain_not_found)?,
            },
        };
        let stale = "The plan uses what the state last recorded.";
        let tells_namesakes =
            self.schema.refuses_namesakes && memo.pending.is_none() && !memo.inherited;
        match found {
            Found::Ready(reply)
                if tells_namesakes && let Some(output) = self.foreign_output(&prior, &reply) =>
            {
                let moved = self.find_moved(&prior, &mut memo).await?;
                let state = moved.ok_or_else(|| namesake(&id).at(&output.name))?;
                return Ok(Outcome::new(state, memo));
            }
            Found::Ready(reply) => {
                let state = reconcile(self.schema, &prior, &reply).value;
                memo.rename_is_overdue = memo.renaming_to.is_some();
                let memo = self.finished(&state, memo);
                return Ok(Outcome::new(self.showing_doubt(state, &memo), memo));
            }
            Found::Gone => {
                let moved = self.find_moved(&prior, &mut memo).await?;
                return Ok(moved.map_or_else(Outcome::default, |state| Outcome::new(state, memo)));
            }
            Found::Failed(why) if memo.pending.is_some() => {
                memo.pending = Some(Pending::Failed(why))
            }
            Found::Failed(why) => self.operation.warn(
                &format!("{} has failed", self.schema.name),
                &advise(failed(&id, &why), &format!("{stale} Use -replace to rebuild it."))
                    .to_string(),
            ),
            Found::Pending if memo.pending.is_some() => {}
            Found::Pending => self.operation.warn(
                &format!("{} is busy", self.schema.name),
                &format!("The API is still changing {id}. {stale}"),
            ),
        }
        if memo.pending.is_some() {
            return Ok(Outcome::new(without_placeholders(self.schema, &prior, &memo), memo));
        }
        Ok(Outcome::new(self.showing_doubt(prior, &memo), memo))
    }

    /// `state`, changed so that a plan which sends the inputs in doubt again differs from it.
    fn showing_doubt(&self, state: Value, memo: &Memo) -> Value {
        // For a new object, an output that is planned unknown already makes the plan differ.
        let has_signal = memo.doubt.in_create && pending_signal(self.schema).is_some();
        if memo.doubt.is_empty() || has_signal {
            state
        } else {
            memo.doubt.forget(self.schema, &state)
        }
    }

    /// Reads an object that is so new that the API may not show it yet.
    async fn read_unfinished(&self, id: &Value, prior: &Value) -> Result<Found<Value>> {
        // With no output to plan unknown, no apply would follow, so the wait has to end here.
        let waits = pending_signal(self.schema).is_none();
        if waits {
            self.operation.begin(Phase::Create, prior);
        }
        let deadline = after(self.schema.lag);
        let mut backoff = Backoff::for_polling();
        loop {
            match self.read(id).await {
                Ok(Found::Pending) if waits => {}
                Ok(Found::Gone) if Instant::now() < deadline => {}
                Err(error) if error.kind() == ErrorKind::NotFound && Instant::now() < deadline => {}
                found => return found.map_err(explain_not_found),
            }
            self.operation
                .pause(backoff.next(), &format!("waiting for {id} to become ready"))
                .await?;
        }
    }

    pub(super) async fn import(&self, key: &ImportKey) -> Result<Outcome> {
        let id = match key {
            ImportKey::Id(text) => self.id_to_import(text).await?,
            ImportKey::Identity(identity) => identity::to_id(self.schema, identity)?,
        };
        match self.until_ready(&id, Duration::ZERO).await? {
            Settled::Ready(reply) => {
                let state = first_state(self.schema, &reply);
                self.checkpoints.clear(&id_of(self.schema, &state));
                Ok(Outcome::new(state, Memo { imported: true, ..Memo::default() }))
            }
            Settled::Failed(why) => Err(failed(&id, &why)),
            Settled::Gone => Err(missing(&id)),
        }
    }

    /// The id that `text` stands for, to the author's own code or else in the declared syntax.
    async fn id_to_import(&self, text: &str) -> Result<Value> {
        let syntax = ImportSyntax::of(self.schema)?;
        let handler = &self.kind.handler;
        let Some(doc) = handler.import_doc() else { return syntax.parse(text) };
        let resolve = || handler.resolve_import(self.context_parts.clone(), text);
        match self.operation.retry_read(resolve).await? {
            Some(id) => {
                let object = with_id(self.schema, &Value::Map(Default::default()), &id)?;
                Ok(id_of(self.schema, &object))
            }
            None if doc.is_empty() => syntax.parse(text),
            None => syntax.parse(text).map_err(|error| advise(error, doc)),
        }
    }
}

fn namesake(id: &Value) -> Error {
    Error::new(format!(
        "this never changes, yet it is not what the state has. So {id} is now another object, and \
         the one in the state was renamed or deleted.\n\nRun `state rm` on this resource. Then \
         import the object that it should manage, or apply to make a new one."
    ))
}

/// The state of an object that is known only from the API's `reply`.
pub(super) fn first_state(schema: &Schema, reply: &Value) -> Value {
    inputs::with_local_defaults(schema, &reconcile(schema, &Value::Null, reply).value)
}

/// The state of an unfinished object, with null for each value that the server has yet to choose.
/// A state with version 1 of the memo can hold `""`, `0` or `false` for those.
fn without_placeholders(schema: &Schema, state: &Value, memo: &Memo) -> Value {
    let mut state = without_zero_outputs(schema, state);
    for field in schema.fields.iter().filter(|field| field.has_undeclared_default() && !field.id) {
        let zero = field.shape.zero();
        let is_chosen = memo.is_configured(&Label::default().field(&field.name), &zero);
        if *state.get(&field.name) == zero && !is_chosen && !field.is_sentinel(&zero) {
            state.set(&field.name, Value::Null);
        }
    }
    state
}

fn without_zero_outputs(schema: &Schema, object: &Value) -> Value {
    schema.rebuild(object, |field, value| {
        let is_awaited = field.is_output() && !field.id && !field.once && !field.is_predicted();
        if is_awaited && *value == field.shape.zero() {
            return Some(Value::Null);
        }
        Some(field.shape.map_objects(value, &without_zero_outputs))
    })
}
