//! Recording the object of one write: its checkpoints on the way, and its result.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use trueform_contract::{Object, Observer, Schema, async_trait};
use trueform_state::{Entry, ObjectAddress, Recorder};
use trueform_value::Diagnostic;

use crate::event::Event;
use crate::host::Host;
use crate::record::RecordMetadata;
use crate::secrets::SecretPaths;

/// What a provider is given with a create or an update. It may be called from any thread.
pub(super) struct CheckpointSink {
    pub(super) host: Arc<dyn Host>,
    pub(super) recorder: Recorder,
    pub(super) address: ObjectAddress,
    pub(super) schema: Arc<Schema>,
    pub(super) secrets: SecretPaths,
    /// For an object that is not finished: it may still use what it did before, and it is tainted
    /// if it has provisioners to run, since resuming would skip them.
    pub(super) unfinished: RecordMetadata,
    /// Moves the old object aside, in the same step that records the new one.
    pub(super) depose: Option<Entry>,
    pub(super) has_checkpoint: AtomicBool,
}

impl CheckpointSink {
    /// The entries that record `object` as it comes from the provider.
    pub(super) fn entries(
        &self,
        object: &Object,
        metadata: RecordMetadata,
    ) -> Result<Vec<Entry>, Diagnostic> {
        let value = self.schema.block.without_write_only(&object.value);
        let value = self.secrets.mark(&metadata.provider, &self.schema, &value);
        let record = metadata.record(&self.schema, &Object { value, ..object.clone() })?;
        let entry = Entry::Object(self.address.clone(), Some(record));
        Ok(self.depose.iter().cloned().chain([entry]).collect())
    }
}

#[async_trait]
impl Observer for CheckpointSink {
    fn progress(&self, message: &str) {
        self.host.event(Event::Progress(&self.address, message));
    }

    async fn checkpoint(&self, object: Object) -> Result<(), Diagnostic> {
        let entries = self.entries(&object, self.unfinished.clone())?;
        self.has_checkpoint.store(true, Ordering::SeqCst);
        self.recorder.commit(entries).await
    }
}
