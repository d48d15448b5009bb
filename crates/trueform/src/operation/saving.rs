//! Making what a write has learnt outlast a kill.

use uuid::Uuid;

use super::Operation;
use super::checkpoints::Claim;
use crate::planning::memo::{Memo, Pending};
use crate::planning::once;
use crate::schema::{Field, Schema};
use crate::wire::id::{id_of, is_id, recover_id, with_id};
use crate::wire::value::{conform, conform_part};
use crate::{Error, ErrorKind, Result, Value};

const WRONG_ID: &str = "\
For the provider's author: `Context::checkpoint` takes a value of the resource's `Id` type, and was \
given something else.";

const WRONG_REPLY: &str = "\
For the provider's author: `Context::keep_once` takes the whole resource, and was given something \
else.";

const ID_UNKNOWN: &str = "\
The object had been created by then, but the provider did not say what its id is, so no state holds \
it. Import it or delete it before you apply again.";

/// What must not be lost if the operation ends here.
#[derive(Default)]
pub(crate) struct InFlight {
    /// The object so far, with unknowns for what a create has yet to learn.
    pub(crate) object: Value,
    pub(crate) memo: Memo,
    /// The object exists and `object` has its id.
    pub(crate) identified: bool,
    /// A checkpoint said that the object exists, with something that gave no id.
    exists: bool,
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

    /// An `id` of the wrong type is only a warning, because an error would end the author's create
    /// before it could return the object.
    pub(crate) async fn checkpoint(&self, id: Value) -> Result<()> {
        let object = self.in_flight.lock().await.object.clone();
        if object.is_null() || is_id(&self.schema, &id) {
            return self.save(&id, Pending::Creating).await;
        }
        self.warn("The provider made a checkpoint of the wrong type", WRONG_ID);
        if let Some(id) = recover_id(&self.schema, &object, &id) {
            return self.save(&id, Pending::Creating).await;
        }
        self.in_flight.lock().await.exists = true;
        Ok(())
    }

    /// Runs an author's create. If that fails with an object made but not identified, the error
    /// says so and is not retried, since a retry would make a second object.
    pub(crate) async fn creating<T>(&self, create: impl Future<Output = Result<T>>) -> Result<T> {
        let error = match create.await {
            Ok(created) => return Ok(created),
            Err(error) => error,
        };
        let in_flight = self.in_flight.lock().await;
        if !in_flight.exists || in_flight.identified {
            return Err(error);
        }
        let error = error.classified(&self.session.classifiers).with_kind(ErrorKind::Other);
        Err(error.reworded(|message| format!("{}.\n\n{ID_UNKNOWN}", message.trim_end_matches('.'))))
    }

    /// Takes the `once` outputs from the API's `reply` to a write. As with a checkpoint, a reply of
    /// the wrong type is only a warning.
    pub(crate) async fn keep_once(&self, reply: &Value) -> Result<()> {
        self.learn_secrets(&self.schema, reply);
        let in_flight = &mut *self.in_flight.lock().await;
        if in_flight.object.is_null() {
            return Err(Error::new("only a create or an update can keep an output"));
        }
        let shown = match conform(&self.schema, reply) {
            Ok(shown) => shown,
            Err(_) => {
                self.warn("The provider kept a reply of the wrong type", WRONG_REPLY);
                let Some(shown) = recover_once(&self.schema, reply) else { return Ok(()) };
                self.learn_secrets(&self.schema, &shown);
                shown
            }
        };
        in_flight.shown.push(shown);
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

/// The `once` outputs in something that is not the whole resource, if it has all of them: as its
/// members, or as itself where there is only one.
fn recover_once(schema: &Schema, given: &Value) -> Option<Value> {
    let holds_once = |field: &&Field| field.once || field.shape.has_field(&|inner| inner.once);
    let fields: Vec<_> = schema.fields.iter().filter(holds_once).collect();
    let mut shown = Value::Map(Default::default());
    for field in &fields {
        let value = match given.entries().get(&field.name) {
            Some(member) => member,
            None if fields.len() == 1 && field.once => given,
            None => return None,
        };
        shown.set(&field.name, conform_part(&field.shape, value).ok()?);
    }
    Some(shown)
}
