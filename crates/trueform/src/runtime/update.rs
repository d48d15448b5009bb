//! Updating an object, and finishing one whose create was cut short.

use trueform_contract::Setback;
use trueform_value::Code;

use super::job::{Job, Outcome, Settled, advise, failed, missing, vanished};
use crate::change::Changes;
use crate::operation::Backoff;
use crate::planning::doubt::{self, Doubt};
use crate::planning::memo::{Memo, Pending};
use crate::planning::reconcile::{Merged, reconcile};
use crate::planning::{ignored, once};
use crate::schema::{Field, Phase};
use crate::wire::id::{id_of, with_id};
use crate::wire::value::{conform, to_raw};
use crate::{Error, Found, Result, Value};

const ONCE_LOST: &str = "\
this update gave it a new value, which the API shows only once and the provider did not return. The \
state keeps any earlier value, which may no longer work. To get a new one, replace the object.

For the provider's author: give the API's reply to `Context::keep_once` in `update`, or declare \
`replace` on the input that changed.";

const ONCE_AT_RISK: &str = "\
the update that failed was to give this a new value, which the API shows only once. If the next plan \
does not show it as changing, the API has a value that the state lacks. To get a new one, replace \
the object.";

impl Job<'_> {
    pub(super) async fn update(&self, prior: Value, memo: Memo, planned: &Value) -> Outcome {
        let unignored = self.unignored_plan(&prior, &memo);
        let config = ignored::as_planned(self.schema, &self.written, unignored.as_ref(), planned);
        let configured_before = memo.configured.clone();
        let mut outcome = match memo.pending {
            None => self.converge(&config, prior, memo, planned).await,
            Some(_) => self.resume(&config, prior, memo, planned).await,
        };
        if config != self.written {
            // A server's value that stands in for an ignored argument is not the user's choice.
            let chosen = Memo::after_apply(self.schema, &self.written, &outcome.state).configured;
            let is_chosen =
                |label: &String| chosen.contains(label) || configured_before.contains(label);
            outcome.memo.configured.retain(is_chosen);
        }
        outcome
    }

    /// The plan without `ignore_changes`, with its sets in an engine's order. There is none if the
    /// author's hook refuses a change that the engine has ignored.
    fn unignored_plan(&self, prior: &Value, memo: &Memo) -> Option<Value> {
        let draft = self.kind.plan(&self.written, prior, memo).ok()?;
        Some(Value::from_raw(&to_raw(self.schema, &draft.planned, &[])))
    }

    /// Waits for an object whose create was cut short, and then brings it to `config`.
    async fn resume(&self, config: &Value, prior: Value, memo: Memo, planned: &Value) -> Outcome {
        self.operation.begin(Phase::Create, config);
        let id = id_of(self.schema, &prior);
        self.checkpoints.clear(&id);
        let mut outcome = Outcome::new(prior, memo);
        let error = match self.until_ready(&id, self.schema.lag).await {
            Ok(Settled::Ready(reply)) => {
                let current = reconcile(self.schema, &outcome.state, &reply).value;
                let memo = self.finished(&current, outcome.memo);
                return self.converge(config, current, memo, planned).await;
            }
            Ok(Settled::Failed(why)) => {
                let error = advise(failed(&id, &why), "The next apply replaces it.");
                outcome.memo.pending = Some(Pending::Failed(why));
                error
            }
            Ok(Settled::Gone) => advise(missing(&id), "The next apply creates it again."),
            Err(error) => {
                outcome.setback = Some(Setback::Pending);
                advise(error, "The next apply carries on with it.")
            }
        };
        self.operation.fail("finish creating", &error);
        outcome
    }

    /// The memo of an object, perhaps an unfinished one, that has been found ready.
    pub(super) fn finished(&self, state: &Value, mut memo: Memo) -> Memo {
        // Version 1 of the memo says only that the create was cut short.
        if memo.pending.take() == Some(Pending::Creating) && memo.doubt.is_empty() {
            memo.doubt = Doubt::of_create(self.schema, state);
        }
        memo
    }

    /// Brings a ready object to `config`. On failure the state is `prior` plus what a read confirms.
    pub(super) async fn converge(
        &self,
        config: &Value,
        prior: Value,
        memo: Memo,
        planned: &Value,
    ) -> Outcome {
        self.operation.begin(Phase::Update, config);
        {
            let mut in_flight = self.operation.in_flight.lock().await;
            in_flight.object = prior.clone();
            in_flight.memo = memo;
        }
        match self.write_and_settle(config, planned).await {
            Ok(mut merged) => {
                self.restore_once(planned, &prior, &mut merged, ONCE_LOST).await;
                self.conclude(config, merged)
            }
            Err(error) => {
                self.operation.fail("update", &error);
                self.after_failure(config, &prior, planned).await
            }
        }
    }

    /// What is known of an object whose update from `prior` has failed.
    async fn after_failure(&self, config: &Value, prior: &Value, planned: &Value) -> Outcome {
        let current = self.current().await;
        let certain = doubt::without_sentinels(self.schema, &current, planned);
        if certain != current {
            self.operation.in_flight.lock().await.object = certain;
            self.confirm().await;
        }
        let in_flight = self.operation.in_flight.lock().await;
        let sources = once::Sources { planned, shown: in_flight.shown.iter().collect(), prior };
        for at in once::restore(self.schema, &sources, &mut planned.with_nulls()) {
            let about = Error::new(ONCE_AT_RISK).under(at.steps());
            self.operation.warn_at("A one-time output may be lost", &about);
        }
        let state = once::overwrite(self.schema, &in_flight.object, &in_flight.shown);
        let mut memo = in_flight.memo.clone();
        memo.configured.extend(Memo::after_apply(self.schema, config, &state).configured);
        Outcome::new(state, memo)
    }

    async fn write_and_settle(&self, config: &Value, planned: &Value) -> Result<Merged> {
        // A state from an older release can lack what the author's types now demand.
        if conform(self.schema, &self.current().await).is_err() {
            self.confirm().await;
        }
        self.follow_parents(planned).await?;
        let free_id = self.free_id(planned).await;
        let wrote = self.call_update(config, free_id.as_ref()).await?;
        if !wrote && planned.is_known() {
            return Ok(Merged { value: planned.clone(), differences: Vec::new() });
        }
        let id = self.planned_id(planned).await;
        let old_id = id_of(self.schema, &self.current().await);
        if id != old_id {
            self.operation.checkpoint(id.clone()).await?;
        }
        let settled = self.settle(&id, planned).await?;
        if id != old_id && self.is_left_behind(&old_id, &settled, free_id.is_some()).await {
            // The rename may yet show. Whatever then has an id that was free is this object.
            let new_id = free_id.map(|it| it.to_string());
            self.operation.in_flight.lock().await.memo.await_rename(new_id);
            self.operation.checkpoint(old_id.clone()).await?;
            return Err(not_renamed(&old_id, &id));
        }
        match settled {
            Settled::Ready(merged) => Ok(merged),
            Settled::Failed(why) => Err(failed(&id, &why)),
            Settled::Gone => Err(vanished(&id)),
        }
    }

    /// Whether the object still has `old_id` after an update that was to rename it, where the wait
    /// for it under its new id has `settled` on nothing, or on an object that was there before.
    async fn is_left_behind(
        &self,
        old_id: &Value,
        settled: &Settled<Merged>,
        was_free: bool,
    ) -> bool {
        let there = match settled {
            _ if self.schema.outlives_delete => return false,
            Settled::Gone => None,
            Settled::Ready(merged) if !was_free && !merged.differences.is_empty() => {
                Some(&merged.value)
            }
            Settled::Ready(_) | Settled::Failed(_) => return false,
        };
        let Ok(Found::Ready(here)) = self.read_once(old_id).await else { return false };
        // An API may answer to both names, as it does if they differ only in case.
        there.is_none_or(|there| {
            let here = reconcile(self.schema, there, &here).value;
            let is_telling = |it: &&Field| if it.is_output() { it.is_for_life() } else { !it.id };
            let mut telling = self.schema.fields.iter().filter(is_telling);
            telling.any(|field| here.get(&field.name) != there.get(&field.name))
        })
    }

    /// The id that the object has once the update is done.
    async fn planned_id(&self, planned: &Value) -> Value {
        let mut object = self.current().await;
        for field in self.schema.ids().filter(|field| planned.get(&field.name).is_known()) {
            object.set(&field.name, planned.get(&field.name).clone());
        }
        id_of(self.schema, &object)
    }

    /// The id that the update renames the object to, if no object has it yet.
    async fn free_id(&self, planned: &Value) -> Option<Value> {
        let id = self.planned_id(planned).await;
        if id == id_of(self.schema, &self.current().await) {
            return None;
        }
        match self.read_once(&id).await {
            Ok(Found::Gone) => Some(id),
            _ => None,
        }
    }

    /// Takes `free_id` as the object's id if an update that failed has renamed it all the same.
    /// Under its old id, the next refresh would forget it.
    async fn follow_rename(&self, free_id: &Value) -> Result<()> {
        let old_id = id_of(self.schema, &self.current().await);
        if matches!(self.read_once(&old_id).await, Ok(Found::Gone))
            && self.read_once(free_id).await.is_ok_and(|found| !matches!(found, Found::Gone))
        {
            self.operation.checkpoint(free_id.clone()).await?;
        }
        Ok(())
    }

    /// Says whether the API was called. A retry is given only what is still left to do.
    async fn call_update(&self, config: &Value, free_id: Option<&Value>) -> Result<bool> {
        let mut backoff = Backoff::for_retrying();
        let mut called = false;
        loop {
            let prior = self.current().await;
            let memo = self.operation.in_flight.lock().await.memo.clone();
            let draft = self.kind.plan(config, &prior, &memo)?;
            if let Some(at) = draft.replace.first() {
                let why = if draft.resent.is_empty() {
                    "this differs from the configuration"
                } else {
                    "the create that was cut short may not have sent this as it is configured"
                };
                let message = format!(
                    "{why}, and it cannot change in place. Plan again to replace the object."
                );
                return Err(Error::new(message).under(at.steps()));
            }
            if !draft.writes {
                return Ok(called);
            }
            self.operation
                .in_flight
                .lock()
                .await
                .memo
                .doubt
                .add_update(self.schema, &draft.changed);
            let id = id_of(self.schema, &prior);
            let schema = self.kind.schema.clone();
            let config = ignored::with_required(self.schema, config, &self.written);
            let changes = Changes { schema, prior, config, changed: draft.changed };
            let call = self.kind.handler.update(self.context_parts.clone(), &id, changes);
            let Err(error) = self.operation.write(call).await else { return Ok(true) };
            called = true;
            let retry = self.operation.wait_to_retry(error, &mut backoff).await;
            if let Some(free_id) = free_id {
                self.follow_rename(free_id).await?;
            }
            self.confirm().await;
            retry?;
        }
    }

    async fn current(&self) -> Value {
        self.operation.in_flight.lock().await.object.clone()
    }

    /// One read, which is not retried.
    async fn read_once(&self, id: &Value) -> Result<Found<Value>> {
        self.operation.read(self.kind.handler.read(self.context_parts.clone(), id)).await
    }

    /// Takes in what one read shows, if it shows anything.
    async fn confirm(&self) {
        let current = self.current().await;
        let id = id_of(self.schema, &current);
        if let Ok(Found::Ready(reply)) = self.read_once(&id).await
            && let Ok(reply) = self.accept(&reply)
            && let Ok(state) =
                with_id(self.schema, &reconcile(self.schema, &current, &reply).value, &id)
        {
            self.operation.in_flight.lock().await.object = state;
        }
    }
}

fn not_renamed(old_id: &Value, id: &Value) -> Error {
    let error = Error::new(format!("the update did not rename {old_id} to {id}"))
        .with_code(Code::NotUpdated);
    advise(error, "For the provider's author: if this id cannot change, declare `replace` on it.")
}
