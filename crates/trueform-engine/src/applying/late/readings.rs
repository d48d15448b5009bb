//! Fresh reads of objects, whose results are compared and never stored.

use futures_util::{StreamExt, stream};
use trueform_contract::Object;
use trueform_state::{ObjectAddress, ProviderAddress};
use trueform_value::Value;

use super::observation::Observation;
use crate::applying::Applier;
use crate::plan::Change;
use crate::record::{id_of, object_of};
use crate::walk::{Outcome, RemoteObject};

/// What a read shows of one object.
pub(super) enum Reading {
    Found(Observation),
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
        Self::Found(Observation::new(&value, id_of(given)))
    }

    /// What two reads of one object agree on.
    pub(super) fn steady(self, again: Reading) -> Reading {
        match (self, again) {
            (Reading::Found(mut observation), Reading::Found(again)) => {
                observation.keep_steady(again);
                Reading::Found(observation)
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
    pub(super) async fn in_parallel<T>(
        &self,
        reads: impl Iterator<Item = impl Future<Output = T>>,
    ) -> Vec<T> {
        stream::iter(reads).buffered(self.walk.context.parallelism).collect().await
    }

    /// An ordinary refresh, which the user is told of.
    pub(super) async fn read_openly(&self, target: ReadTarget<'_>) -> Reading {
        let Ok(_permit) = self.walk.permit().await else { return Reading::Failed };
        let Some((remote, object)) = self.prepare_read(target) else { return Reading::Failed };
        Reading::new(&object.value, remote.refresh(&object).await)
    }

    /// A read whose failure is no fault. It has no identity, since the id may be another object's.
    pub(super) async fn read_quietly(&self, target: ReadTarget<'_>) -> Reading {
        let Ok(_permit) = self.walk.permit().await else { return Reading::Failed };
        let Some((remote, object)) = self.prepare_read(target) else { return Reading::Failed };
        let object = Object { identity: None, ..object };
        Reading::new(&object.value, remote.read(&object).await)
    }

    fn prepare_read<'s>(&'s self, target: ReadTarget<'s>) -> Option<(RemoteObject<'s>, Object)> {
        let remote = RemoteObject::new(self.walk, target.address, target.provider).ok()?;
        let record = self.plan.prior_state.objects.get(target.address)?;
        let object = object_of(&remote.schema, record, target.value?.clone());
        Some((remote, object))
    }
}
