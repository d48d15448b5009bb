//! Making what a write has learnt outlast a kill.

use uuid::Uuid;

use super::Operation;
use super::checkpoints::Claim;
use crate::planning::memo::{Memo, Pending};
use crate::planning::once;
use crate::wire::id::{id_of, with_id};
use crate::wire::value::conform;
use crate::{Error, Result, Value};

/// What must not be lost if the operation ends here.
#[derive(Default)]
pub(crate) struct InFlight {
    /// The object so far, with unknowns for what a create has yet to learn.
    pub(crate) object: Value,
    pub(crate) memo: Memo,
    /// The object exists and `object` has its id.
    pub(crate) identified: bool,
    pub(crate) claim: Option<Claim>,
    /// The replies to writes, which hold outputs that the API shows only once.
    pub(crate) shown: Vec<Value>,
    /// The idempotency key of anything but a create.
    key: Option<String>,
}

impl Operation {
    pub(crate) async fn idempotency_key(&self) -> Result<String> {
        let in_flight = &mut *self.in_flight.lock().await;
        match &mut in_flight.claim {
            Some(claim) => claim.idempotency_key().await,
            None => Ok(in_flight.key.get_or_insert_with(|| Uuid::new_v4().to_string()).clone()),
        }
    }

    pub(crate) async fn checkpoint(&self, id: Value) -> Result<()> {
        self.save(&id, Pending::Creating).await
    }

    /// Takes the `once` outputs from the API's `reply` to a write.
    pub(crate) async fn keep_once(&self, reply: &Value) -> Result<()> {
        self.learn_secrets(&self.schema, reply);
        let in_flight = &mut *self.in_flight.lock().await;
        if in_flight.object.is_null() {
            return Err(Error::new("only a create or an update can keep an output"));
        }
        in_flight.shown.push(conform(&self.schema, reply)?);
        if in_flight.memo.pending.is_none() {
            in_flight.object = once::overwrite(&self.schema, &in_flight.object, &in_flight.shown);
            if let Err(error) = self.make_durable(in_flight).await {
                self.warn("An output would be lost if this run were killed", &error.to_string());
            }
        }
        Ok(())
    }

    /// Records `id` and, in a create, how far that has got. Failing to make it last is only a
    /// warning: the id still reaches the state when the operation ends.
    pub(crate) async fn save(&self, id: &Value, stage: Pending) -> Result<()> {
        let in_flight = &mut *self.in_flight.lock().await;
        if in_flight.object.is_null() {
            return Err(Error::new("only a create or an update can make a checkpoint"));
        }
        in_flight.object = with_id(&self.schema, &in_flight.object, id)?;
        in_flight.identified = true;
        if in_flight.memo.pending.is_some() {
            in_flight.memo.pending = Some(stage);
        }
        if let Err(error) = self.make_durable(in_flight).await {
            self.warn("The object would be lost if this run were killed", &error.to_string());
        }
        Ok(())
    }

    async fn make_durable(&self, in_flight: &mut InFlight) -> Result<()> {
        if let Some(claim) = &mut in_flight.claim {
            claim.set_id(&id_of(&self.schema, &in_flight.object));
            if in_flight.memo.pending == Some(Pending::Waiting) {
                claim.set_returned();
            }
            if claim.has_file() || self.observer.is_none() {
                claim.save().await?;
            }
        }
        let Some(observer) = &self.observer else { return Ok(()) };
        let object = self.object(&in_flight.object.with_nulls(), &in_flight.memo, &[]);
        match (observer.checkpoint(object).await, &mut in_flight.claim) {
            (Ok(()), Some(claim)) => claim.clear().await,
            (Err(_), Some(claim)) => {
                claim.unconfirmed = true;
                claim.save().await
            }
            (journalled, None) => Ok(journalled?),
        }
    }
}
