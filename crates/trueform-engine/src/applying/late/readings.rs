//! Fresh reads of objects, whose results are compared and never stored.

use futures_util::{StreamExt, stream};
use trueform_contract::Object;
use trueform_state::{ObjectAddress, ProviderAddress};
use trueform_value::Value;

use super::portrait::Portrait;
use crate::Change;
use crate::applying::Applier;
use crate::applying::release::id_of;
use crate::object::decode_identity;
use crate::run::{Outcome, Subject};

/// What a read shows of one object.
pub(super) enum Reading {
    Found(Portrait),
    Gone,
    Failed,
}

impl Reading {
    fn new(given: &Value, outcome: Outcome<Object>) -> Self {
        let Ok(Object { value, .. }) = outcome else { return Self::Failed };
        // Some Go providers say that an object is gone only by emptying the id.
        if value.is_null() || (id_of(given).is_some() && id_of(&value).is_none()) {
            return Self::Gone;
        }
        Self::Found(Portrait::new(&value, id_of(given)))
    }

    /// What two reads of one object agree on.
    pub(super) fn steady(self, again: Reading) -> Reading {
        match (self, again) {
            (Reading::Found(mut portrait), Reading::Found(again)) => {
                portrait.keep_steady(again);
                Reading::Found(portrait)
            }
            (Reading::Gone, Reading::Gone) => Reading::Gone,
            _ => Reading::Failed,
        }
    }
}

/// An object to read, and what its provider is given for that.
#[derive(Clone, Copy)]
pub(super) struct ReadTarget<'a> {
    pub(super) address: &'a ObjectAddress,
    pub(super) provider: &'a ProviderAddress,
    /// If it is absent, the read fails.
    pub(super) value: Option<&'a Value>,
}

impl<'a> ReadTarget<'a> {
    pub(super) fn before(change: &'a Change) -> Self {
        Self { address: &change.address, provider: &change.provider, value: Some(&change.before) }
    }
}

impl Applier<'_> {
    /// Runs as many of `reads` at once as the run allows, and gives their results in order.
    pub(super) async fn together<T>(
        &self,
        reads: impl Iterator<Item = impl Future<Output = T>>,
    ) -> Vec<T> {
        stream::iter(reads).buffered(self.run.engine.parallelism.max(1)).collect().await
    }

    /// An ordinary refresh, which the user is told of.
    pub(super) async fn read_openly(&self, target: ReadTarget<'_>) -> Reading {
        let Ok(_permit) = self.run.permit().await else { return Reading::Failed };
        let Some((subject, object)) = self.prepare(target) else { return Reading::Failed };
        Reading::new(&object.value, subject.refresh(&object).await)
    }

    /// A read whose failure is no fault. It has no identity, since the id may be another object's.
    pub(super) async fn read_quietly(&self, target: ReadTarget<'_>) -> Reading {
        let Ok(_permit) = self.run.permit().await else { return Reading::Failed };
        let Some((subject, object)) = self.prepare(target) else { return Reading::Failed };
        let object = Object { identity: None, ..object };
        Reading::new(&object.value, subject.read(&object).await)
    }

    fn prepare<'s>(&'s self, target: ReadTarget<'s>) -> Option<(Subject<'s>, Object)> {
        let subject = Subject::new(self.run, target.address, target.provider).ok()?;
        let record = self.plan.prior_state.objects.get(target.address)?;
        let object = Object {
            value: target.value?.clone(),
            private: record.private.clone(),
            identity: decode_identity(&subject.schema, record),
        };
        Some((subject, object))
    }
}
