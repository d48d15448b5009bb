//! Creating an object, such that it is never lost and never made twice.

use trueform_contract::Setback;

use super::job::{Job, Outcome, Settled, advise, failed, vanished};
use crate::error::Halt;
use crate::operation::Backoff;
use crate::operation::checkpoints::{Claim, is_orphaned};
use crate::planning::doubt::Doubt;
use crate::planning::memo::{Memo, Pending};
use crate::planning::reconcile::{Merged, reconcile};
use crate::planning::{inputs, once};
use crate::schema::Shape;
use crate::wire::id::{id_of, with_id};
use crate::{Created, Error, Found, Result, Value};

const ONCE_NOT_RETURNED: &str = "\
the API shows this only once, and the provider's create did not return it.

For the provider's author: return `Created::Started` with the API's reply in place of \
`Created::Accepted`. Its `None` then means that there is no value.";

const ONCE_NOT_REPEATED: &str = "\
the API shows this only once, and its reply to a create that was sent again does not have it. The \
next apply replaces the object.";

/// An object that a killed run made.
struct Earlier {
    id: Value,
    /// The path of the file that names it.
    checkpoint: String,
    /// The author's create had returned, so it had sent every input.
    has_returned: bool,
}

impl Job<'_> {
    pub(super) async fn create(&self, config: &Value, planned: &Value) -> Outcome {
        let outcome = match self.create_or_adopt(config, planned).await {
            Ok(outcome) => outcome,
            Err(error) => self.unfinished(error).await,
        };
        // The checkpoint stays if there is no object to show, since the API may have made one all
        // the same, and if there is no engine left to show it to.
        if let Some(claim) = &mut self.operation.in_flight.lock().await.claim
            && !outcome.state.is_null()
        {
            let is_journalled = claim.id().is_some() && !claim.has_file();
            claim.set_id(&id_of(self.schema, &outcome.state));
            let kept = (is_orphaned() || claim.unconfirmed) && !is_journalled;
            if let Err(error) = if kept { claim.save().await } else { claim.clear().await } {
                self.operation.warn("A checkpoint is out of date", &error.to_string());
            }
        }
        outcome
    }

    async fn create_or_adopt(&self, config: &Value, planned: &Value) -> Result<Outcome> {
        let claim = self.checkpoints.claim(self.schema, config).await?;
        let left_behind = claim.id().map(|id| Earlier {
            id,
            checkpoint: claim.path().display().to_string(),
            has_returned: claim.has_returned(),
        });
        if left_behind.is_none() {
            self.name_unclaimed();
        }
        {
            let mut in_flight = self.operation.in_flight.lock().await;
            in_flight.memo = Memo {
                pending: Some(Pending::Creating),
                doubt: Doubt::of_create(self.schema, config),
                lacks_once: once::is_awaited(self.schema, planned),
                ..Memo::after_apply(self.schema, config, planned)
            };
            in_flight.object = planned.clone();
            in_flight.claim = Some(claim);
        }
        if let Some(earlier) = left_behind {
            if let Some(outcome) = self.adopt(&earlier, config, planned).await? {
                return Ok(outcome);
            }
            let detail = format!(
                "An earlier run was killed after it created {}. The API does not find that now, so \
                 this run creates another.",
                earlier.id
            );
            self.operation.warn("The object of an interrupted run is gone", &detail);
            if let Some(claim) = &mut self.operation.in_flight.lock().await.claim {
                claim.restart().await?;
            }
        }
        self.create_anew(config, planned).await
    }

    /// Tells of objects that killed runs made from other inputs, which this create cannot adopt.
    fn name_unclaimed(&self) {
        let ids = self.checkpoints.unclaimed();
        let Some(folder) = ids.first().and_then(|(_, path)| path.parent()) else { return };
        let ids: Vec<_> = ids.iter().map(|(id, _)| id.as_str()).collect();
        let detail = format!(
            "An earlier run was killed after it created {}, with other arguments than this \
             resource has now. Unless another resource adopts it, no state holds it: import it, or \
             delete it and its checkpoint in {}.",
            ids.join(", "),
            folder.display()
        );
        self.operation.warn("An interrupted run left an object behind", &detail);
    }

    async fn create_anew(&self, config: &Value, planned: &Value) -> Result<Outcome> {
        let created = self.call_create(config).await?;
        let why_lost = match created {
            Created::Accepted(_) => ONCE_NOT_RETURNED,
            Created::Done(_) | Created::Started(_) => ONCE_NOT_REPEATED,
        };
        let doubt = self.doubt_after_create(config).await;
        self.operation.in_flight.lock().await.memo.doubt = doubt.clone();
        let settled = match created {
            Created::Done(reply) => Settled::Ready(self.take_reply(&reply, planned).await?),
            Created::Started(reply) => {
                let id = id_of(self.schema, &self.take_reply(&reply, planned).await?.value);
                self.wait_for_new(&id, planned).await?
            }
            Created::Accepted(id) => self.wait_for_new(&id, planned).await?,
        };
        let id = id_of(self.schema, &self.operation.in_flight.lock().await.object);
        let mut merged = match settled {
            Settled::Ready(merged) => merged,
            Settled::Failed(why) => return Ok(self.end_failed_create(&id, why).await),
            Settled::Gone => return Err(vanished(&id)),
        };
        self.restore_once(planned, &Value::Null, &mut merged, why_lost).await;
        if doubt.is_empty() || !merged.differences.is_empty() {
            return Ok(self.conclude(config, merged));
        }
        let memo = Memo { doubt, ..Memo::after_apply(self.schema, config, &merged.value) };
        if !self.kind.plan(config, &merged.value, &memo)?.writes {
            return Ok(self.conclude(config, merged));
        }
        self.operation.in_flight.lock().await.shown.push(merged.value.clone());
        Ok(self.converge(config, merged.value, memo, planned).await)
    }

    /// What a create that has returned leaves in doubt: nothing, unless it repeated an earlier
    /// run's idempotency key, and so may have been answered with the object that that run made.
    async fn doubt_after_create(&self, config: &Value) -> Doubt {
        let in_flight = self.operation.in_flight.lock().await;
        if !in_flight.claim.as_ref().is_some_and(|claim| claim.inherited) {
            return Doubt::default();
        }
        self.operation.warn(
            "Repeated an unfinished create",
            "An earlier run ended without learning whether its create had worked. This one sent \
             the same idempotency key, and so adopted the object if there was one.",
        );
        Doubt::of_secrets(self.schema, config)
    }

    async fn wait_for_new(&self, id: &Value, planned: &Value) -> Result<Settled<Merged>> {
        self.operation.save(id, Pending::Waiting).await?;
        // The engine holds us to what it was shown, but the object is found by what the API said.
        let mut expected = with_id(self.schema, planned, id)?;
        for field in self.schema.ids().filter(|field| planned.get(&field.name).is_known()) {
            expected.set(&field.name, planned.get(&field.name).clone());
        }
        self.settle(id, &expected).await
    }

    async fn call_create(&self, config: &Value) -> Result<Created<Value, Value>> {
        let mut backoff = Backoff::for_retrying();
        loop {
            let call = self
                .kind
                .handler
                .create(self.context_parts.clone(), inputs::wanted(self.schema, config));
            match self.operation.write(call).await {
                Err(error) if !self.operation.in_flight.lock().await.identified => {
                    self.operation.wait_to_retry(error, &mut backoff).await?;
                    if let Some(claim) = &mut self.operation.in_flight.lock().await.claim {
                        claim.note_retry();
                    }
                }
                result => return result,
            }
        }
    }

    /// Reconciles the reply to a create and keeps its `once` outputs, having first secured its id
    /// in case that goes wrong.
    async fn take_reply(&self, reply: &Value, planned: &Value) -> Result<Merged> {
        let in_flight = &mut *self.operation.in_flight.lock().await;
        let expected = in_flight.object.clone();
        in_flight.object = with_id(self.schema, &expected, &id_of(self.schema, reply))?;
        in_flight.identified = true;
        let mut merged = reconcile(self.schema, &expected, &self.accept(reply)?);
        // An API that answers a repeated key with the object that it already has may leave them out.
        let is_repeat = in_flight.claim.as_ref().is_some_and(Claim::repeats_key);
        if is_repeat && !once::is_shown(self.schema, &merged.value) {
            return Ok(merged);
        }
        in_flight.shown.push(merged.value.clone());
        if std::mem::take(&mut in_flight.memo.lacks_once) {
            let shown = in_flight.shown.iter().collect();
            let sources = once::Sources { planned, shown, prior: &Value::Null };
            once::restore(self.schema, &sources, &mut merged.value);
            once::copy(&Shape::object(self.schema.clone()), &mut in_flight.object, &merged.value);
        }
        Ok(merged)
    }

    /// Takes over the object that a killed run made, unless it is gone.
    async fn adopt(
        &self,
        earlier: &Earlier,
        config: &Value,
        planned: &Value,
    ) -> Result<Option<Outcome>> {
        let Earlier { id, checkpoint, has_returned } = earlier;
        let refuse = |why: &str| {
            Err(Error::new(format!(
                "an earlier run was killed after it created {id}, and {why}.\n\nDelete that \
                 object and apply again, or import it. To leave it be and create another, remove \
                 {checkpoint}."
            )))
        };
        if once::is_awaited(self.schema, planned) {
            return match self.read(id).await {
                Ok(Found::Gone) => Ok(None),
                Ok(_) => refuse("what the API shows only at creation was lost with that run"),
                Err(error) => refuse(&format!("it cannot be read: {error}")),
            };
        }
        let settled = match self.settle(id, planned).await {
            Ok(Settled::Gone) => return Ok(None),
            Ok(Settled::Ready(Merged { differences, .. })) if !differences.is_empty() => {
                let difference = differences[0].to_string();
                let difference =
                    difference.lines().next().unwrap_or_default().trim_end_matches('.');
                return refuse(&format!("that object is no longer as configured: {difference}"));
            }
            settled => settled,
        };
        self.operation.warn(
            "Adopted an object from an interrupted run",
            &format!("An earlier run was killed after it created {id}. This one took it over."),
        );
        if *has_returned {
            let doubt = &mut self.operation.in_flight.lock().await.memo.doubt;
            *doubt = Doubt::of_secrets(self.schema, config);
            doubt.in_create = true;
        }
        let stage = if *has_returned { Pending::Waiting } else { Pending::Creating };
        self.operation.save(id, stage).await?;
        match settled? {
            Settled::Ready(merged) => {
                let memo = self.operation.in_flight.lock().await.memo.clone();
                let memo = self.finished(&merged.value, memo);
                Ok(Some(self.converge(config, merged.value, memo, planned).await))
            }
            Settled::Failed(why) => Ok(Some(self.end_failed_create(id, why).await)),
            Settled::Gone => Ok(None),
        }
    }

    async fn end_failed_create(&self, id: &Value, why: String) -> Outcome {
        let error = advise(failed(id, &why), "It is in the state, and the next apply replaces it.");
        self.operation.fail("create", &error);
        let in_flight = self.operation.in_flight.lock().await;
        let memo = Memo { pending: Some(Pending::Failed(why)), ..in_flight.memo.clone() };
        Outcome::new(in_flight.object.with_nulls(), memo)
    }

    /// Ends a create that `error` cut short, with whatever exists.
    pub(super) async fn unfinished(&self, error: Error) -> Outcome {
        let in_flight = self.operation.in_flight.lock().await;
        if !in_flight.identified {
            self.operation.fail("create", &error);
            return Outcome::default();
        }
        let id = id_of(self.schema, &in_flight.object);
        let mut outcome = Outcome::new(in_flight.object.with_nulls(), in_flight.memo.clone());
        let resumes = if in_flight.memo.lacks_once {
            format!(
                "{id} is in the state without its one-time outputs, so the next apply replaces it."
            )
        } else {
            format!("{id} is in the state, and the next apply carries on with it.")
        };
        let author_failed =
            error.halt().is_none() && in_flight.memo.pending == Some(Pending::Creating);
        if self.operation.observer.is_some() && !author_failed {
            outcome.setback = Some(Setback::Pending);
            self.operation.fail("finish creating", &advise(error, &resumes));
        } else if error.halt() == Some(Halt::Stopped) {
            // Any error would taint the object. An engine that is stopping starts no dependent.
            outcome.is_partial = true;
            let summary = format!("{} is not ready yet", self.schema.name);
            self.operation.warn(&summary, &advise(error, &resumes).to_string());
        } else if in_flight.memo.lacks_once {
            self.operation.fail("finish creating", &advise(error, &resumes));
        } else {
            let advice = format!(
                "{id} is in the state but tainted, so the next apply would replace it. To keep it \
                 and resume instead, run `untaint` on this resource's address and apply again."
            );
            self.operation.fail("finish creating", &advise(error, &advice));
        }
        outcome
    }
}
