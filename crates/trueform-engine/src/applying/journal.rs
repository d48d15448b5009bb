//! The apply's side of the journal: nothing starts unless its outcome can be recorded.

use std::cell::{Cell, RefCell};

use foldhash::HashSet;
use tokio::sync::SemaphorePermit;
use trueform_state::{Entry, ObjectAddress, ProviderSource, Recorder};
use trueform_value::{Diagnostic, Diagnostics, Text};

use crate::plan::Change;
use crate::walk::{Outcome, Walk, already_reported};

pub(super) struct Journal<'a> {
    walk: &'a Walk<'a>,
    pub(super) recorder: &'a Recorder,
    /// The resource types whose computed attributes the journal has been told.
    described: RefCell<HashSet<Text>>,
    is_halted: Cell<bool>,
}

impl<'a> Journal<'a> {
    pub(super) fn new(walk: &'a Walk<'a>, recorder: &'a Recorder) -> Self {
        Self { walk, recorder, described: RefCell::default(), is_halted: Cell::new(false) }
    }

    /// Whether the state cannot be kept up to date, so that nothing new may start.
    pub(super) fn is_halted(&self) -> bool {
        self.is_halted.get()
    }

    /// A turn at starting an operation. It waits while the state cannot be saved.
    pub(super) async fn permit(&self) -> Outcome<SemaphorePermit<'a>> {
        let permit = self.walk.permit().await?;
        self.recorder.admit().await.map_err(|cause| self.halt(cause))?;
        if self.walk.context.interrupt.is_triggered() {
            return Err(already_reported());
        }
        Ok(permit)
    }

    /// Records `entries` durably, all or none.
    pub(super) async fn commit(&self, entries: Vec<Entry>) -> Outcome {
        if entries.is_empty() {
            return Ok(());
        }
        self.recorder.commit(entries).await.map_err(|cause| self.halt(cause))
    }

    /// Records that an operation is about to reach a provider, unless it can leave nothing behind.
    /// `also` is recorded in the same step.
    pub(super) async fn begin(
        &self,
        change: &Change,
        verb: &'static str,
        address: &ObjectAddress,
        also: Vec<Entry>,
    ) -> Outcome {
        if change.provider.source == ProviderSource::builtin() {
            return Ok(());
        }
        let mut entries = vec![Entry::Begin(address.clone(), verb)];
        entries.extend(self.describe_type(change));
        entries.extend(also);
        let committed = self.commit(entries).await;
        if committed.is_err() {
            // It will not be sent, so its outcome is not unknown.
            let _ = self.recorder.commit(vec![Entry::End(address.clone())]).await;
        }
        committed
    }

    /// Tells recovery, once for each type, which attributes do not identify an object.
    pub(super) fn describe_type(&self, change: &Change) -> Option<Entry> {
        let resource = change.resource();
        if !self.described.borrow_mut().insert(resource.type_name.clone()) {
            return None;
        }
        let schema =
            self.walk.context.pool.resource_schema(&change.provider.source, resource).ok()?;
        let attributes = schema.block.attributes().iter();
        let computed = attributes.filter(|(_, it)| !it.presence.is_configurable() && !it.sensitive);
        let names = computed.map(|(name, _)| name.clone()).collect();
        Some(Entry::Computed(resource.type_name.clone(), names))
    }

    /// Lets nothing new start. Only the first cause is reported.
    fn halt(&self, cause: Diagnostic) -> Diagnostics {
        let was_halted = self.is_halted.replace(true);
        if was_halted { already_reported() } else { cause.into() }
    }
}
