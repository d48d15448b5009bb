//! Updating an object whose replacement is held back.
//!
//! The plan leaves each held argument as it reads. Its provider is told what it was sent instead, as
//! if no read had come between. That value has led to this very object, whereas the one that it reads
//! as may be a misreading, or name another object.

use trueform_contract::{Applied, ApplyRequest, Reply};
use trueform_value::{Path, Value};

use super::write::Write;
use crate::walk::{Outcome, keep_paths, propose};

/// The held arguments of one update.
pub(super) struct HeldBack {
    paths: Vec<Path>,
    /// An object that has them as they were sent. It has no marks.
    as_sent: Value,
}

impl HeldBack {
    /// `None` if `write` holds nothing back. An argument with a part that only a create would tell
    /// is left as it reads.
    pub(super) async fn of(write: &Write<'_>) -> Outcome<Option<Self>> {
        let mut paths = write.change.kept_arguments();
        if paths.is_empty() {
            return Ok(None);
        }
        let whole = propose(write.instance, &write.prior, &write.arguments).await?;
        let as_sent = whole.object.value.unmarked();
        paths.retain(|path| as_sent.at(path.steps()).is_some_and(Value::is_wholly_known));
        Ok(Some(Self { paths, as_sent }))
    }

    /// Gives the held arguments the values that were sent, both before and after the update.
    pub(super) fn restore_in(&self, request: &mut ApplyRequest) {
        for object in [&mut request.prior, &mut request.planned.value] {
            *object = keep_paths(&self.paths, &self.as_sent, object);
        }
    }

    /// Gives them the values of the `prior` object again, as the plan has promised.
    pub(super) fn keep_in(&self, reply: &mut Reply<Applied>, prior: &Value) {
        if let Some(Applied { object, .. }) = &mut reply.value {
            object.value = keep_paths(&self.paths, &prior.unmarked(), &object.value);
        }
    }
}
