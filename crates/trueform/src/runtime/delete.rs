//! Deleting an object.

use tokio::time::Instant;
use trueform_contract::Setback;

use super::job::{Job, Outcome, advise, explain_not_found, failed};
use crate::operation::Backoff;
use crate::planning::memo::Memo;
use crate::wire::id::id_of;
use crate::{ErrorKind, Found, Result, Value};

/// A provider cannot change the order of a stock engine's work, so it can only say what the user can.
const IN_USE_ADVICE: &str = "\
If this apply also moves what uses it elsewhere, the delete was ordered before that move, and \
applying again will fail in the same way.

If this object has left the configuration, `create_before_destroy` can no longer help. Instead:
  1. Put it back (its block, or its key in `for_each`), keep everything else as it is now, and apply. \
That moves its users.
  2. Take it out again, and apply.

If it is being replaced at the same address, add `lifecycle { create_before_destroy = true }` to it, \
and apply.";

impl Job<'_> {
    pub(super) async fn delete(&self, prior: Value, memo: Memo) -> Outcome {
        let id = id_of(self.schema, &prior);
        let Err(mut error) = self.delete_and_wait(&prior, &memo).await else {
            self.checkpoints.clear(&id);
            return Outcome::default();
        };
        let in_use = error.kind() == ErrorKind::InUse;
        if in_use && self.operation.observer.is_none() {
            error = advise(error, IN_USE_ADVICE);
        }
        self.operation.fail("delete", &error);
        let setback = if in_use { Some(Setback::InUse) } else { None };
        Outcome { setback, ..Outcome::new(prior, memo) }
    }

    async fn delete_and_wait(&self, prior: &Value, memo: &Memo) -> Result<()> {
        let Some(id) = &self.present_id(prior, memo).await? else { return Ok(()) };
        let delete = || self.kind.handler.delete(self.context_parts.clone(), id);
        match self.operation.retry_write(delete).await {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        if !self.schema.outlives_delete {
            return self.until_gone(id).await;
        }
        if self.is_under_test {
            self.read(id).await.map_err(explain_not_found)?;
        }
        Ok(())
    }

    async fn until_gone(&self, id: &Value) -> Result<()> {
        let start = Instant::now();
        let mut backoff = Backoff::for_polling();
        let doing = format!("waiting for {id} to be gone");
        loop {
            let found = self.read(id).await;
            let is_late = start.elapsed() >= self.schema.lag;
            match found {
                Ok(Found::Gone) => return Ok(()),
                Ok(Found::Failed(why)) if is_late => return Err(failed(id, &why)),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                Err(_) if !self.is_under_test => return Ok(()),
                Err(error) if is_late => return Err(explain_not_found(error)),
                _ => self.operation.pause(backoff.next(), &doing).await?,
            }
        }
    }
}
