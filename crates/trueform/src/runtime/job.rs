//! An operation on one object, and the waiting that all of them share.

use std::time::Duration;

use tokio::time::Instant;
use trueform_contract::Setback;
use trueform_value::Code;

use super::definition::ResourceType;
use crate::operation::checkpoints::Checkpoints;
use crate::operation::{Backoff, ContextParts, LONGEST, Operation};
use crate::planning::memo::Memo;
use crate::planning::once;
use crate::planning::reconcile::{Merged, reconcile};
use crate::schema::Schema;
use crate::wire::value::conform;
use crate::{Error, ErrorKind, Found, Result, Value};

pub(super) struct Job<'a> {
    pub(super) kind: &'a ResourceType,
    pub(super) schema: &'a Schema,
    pub(super) operation: &'a Operation,
    pub(super) context_parts: ContextParts,
    pub(super) checkpoints: Checkpoints,
    /// The configuration of an update, with the arguments that `ignore_changes` names as written.
    pub(super) written: Value,
    pub(super) is_under_test: bool,
}

/// What exists when a job ends. Its errors and warnings are in the operation.
#[derive(Default)]
pub(super) struct Outcome {
    /// Null if there is no object.
    pub(super) state: Value,
    pub(super) memo: Memo,
    pub(super) setback: Option<Setback>,
    /// There is no error, yet the state has nulls where the plan promised values.
    pub(super) is_partial: bool,
}

impl Outcome {
    pub(super) fn new(state: Value, memo: Memo) -> Self {
        Self { state, memo, setback: None, is_partial: false }
    }
}

/// How a wait ended.
pub(super) enum Settled<T> {
    Ready(T),
    Failed(String),
    Gone,
}

impl Job<'_> {
    /// One read, retried if need be.
    pub(super) async fn read(&self, id: &Value) -> Result<Found<Value>> {
        match self
            .operation
            .retry_read(|| self.kind.handler.read(self.context_parts.clone(), id))
            .await?
        {
            Found::Ready(reply) => self.accept(&reply).map(Found::Ready),
            // The reason is kept in the state, which a write-only value must not reach.
            Found::Failed(why) => Ok(Found::Failed(self.operation.mask(&why))),
            other => Ok(other),
        }
    }

    /// A read of an object that may be missing until `deadline`, and counts as pending till then.
    /// An error that says so is still an error afterwards: only `Gone` forgets an object.
    pub(super) async fn look_for(&self, id: &Value, deadline: Instant) -> Result<Found<Value>> {
        match self.read(id).await {
            found if Instant::now() >= deadline => found.map_err(explain_not_found),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Found::Pending),
            Ok(Found::Gone) => Ok(Found::Pending),
            found => found,
        }
    }

    pub(super) fn accept(&self, reply: &Value) -> Result<Value> {
        self.operation.learn_secrets(self.schema, reply);
        conform(self.schema, reply).map_err(Error::mismatch)
    }

    /// Waits until the object is no longer pending. For `grace` it may also be missing.
    pub(super) async fn until_ready(&self, id: &Value, grace: Duration) -> Result<Settled<Value>> {
        let deadline = after(grace);
        let mut backoff = Backoff::for_polling();
        let doing = format!("waiting for {id} to become ready");
        let mut announced = false;
        loop {
            match self.look_for(id, deadline).await? {
                Found::Ready(reply) => return Ok(Settled::Ready(reply)),
                Found::Failed(why) => return Ok(Settled::Failed(why)),
                Found::Gone => return Ok(Settled::Gone),
                Found::Pending => {}
            }
            if !announced {
                self.operation.progress(&doing);
                announced = true;
            }
            self.operation.pause(backoff.next(), &doing).await?;
        }
    }

    /// Waits until the object is ready and as planned, or has had its time to be.
    pub(super) async fn settle(&self, id: &Value, planned: &Value) -> Result<Settled<Merged>> {
        let mut first_ready = None;
        let mut backoff = Backoff::for_polling();
        loop {
            let merged = match self.until_ready(id, self.schema.lag).await? {
                Settled::Ready(reply) => reconcile(self.schema, planned, &reply),
                Settled::Failed(why) => return Ok(Settled::Failed(why)),
                Settled::Gone => return Ok(Settled::Gone),
            };
            let has_had_time =
                first_ready.get_or_insert_with(Instant::now).elapsed() >= self.operation.patience();
            if merged.differences.is_empty() || has_had_time {
                return Ok(Settled::Ready(merged));
            }
            if self.operation.pause(backoff.next(), "waiting for a write to show").await.is_err() {
                return Ok(Settled::Ready(merged));
            }
        }
    }

    /// Gives `merged` the outputs that only this apply's writes or the `prior` state have shown,
    /// and an error with `message` for each that is in neither.
    pub(super) async fn restore_once(
        &self,
        planned: &Value,
        prior: &Value,
        merged: &mut Merged,
        message: &str,
    ) {
        let in_flight = self.operation.in_flight.lock().await;
        let sources = once::Sources { planned, shown: in_flight.shown.iter().collect(), prior };
        for at in once::restore(self.schema, &sources, &mut merged.value) {
            merged.differences.push(Error::new(message).under(at.steps()));
        }
    }

    /// Ends an apply with what the API returned, and an error for each way that breaks the plan.
    pub(super) fn conclude(&self, config: &Value, merged: Merged) -> Outcome {
        let summary = format!("The API did not make {} as planned", self.schema.name);
        for difference in merged.differences {
            self.operation
                .report(difference.with_code(Code::InconsistentResult).to_diagnostic(&summary));
        }
        let memo = Memo::after_apply(self.schema, config, &merged.value);
        Outcome::new(merged.value, memo)
    }
}

pub(super) fn failed(id: &Value, why: &str) -> Error {
    Error::new(format!("the API reports that {id} has failed: {why}"))
}

pub(super) fn missing(id: &Value) -> Error {
    Error::new(format!("the API cannot find {id}"))
}

/// A write has succeeded, and its object has not appeared.
pub(super) fn vanished(id: &Value) -> Error {
    missing(id).with_code(Code::MissingResult)
}

/// The moment that is `delay` from now.
pub(super) fn after(delay: Duration) -> Instant {
    Instant::now() + delay.min(LONGEST)
}

/// An error from `read`, with advice if it may have meant [`Found::Gone`].
pub(super) fn explain_not_found(error: Error) -> Error {
    let advice = "For the provider's author: if this means that the object itself does not exist, \
                  return `Found::Gone` from `read`. No error makes the SDK forget an object.";
    if error.kind() == ErrorKind::NotFound { advise(error, advice).mismatch() } else { error }
}

/// `error`, followed by a paragraph on what to do.
pub(super) fn advise(error: Error, advice: &str) -> Error {
    error.reworded(|message| format!("{}.\n\n{advice}", message.trim_end_matches('.')))
}
