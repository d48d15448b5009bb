//! What follows the reply to a write: the read back, and the provisioners of a new object.

use tokio::sync::SemaphorePermit;
use trueform_contract::{Applied, Object, Reply};
use trueform_state::{InstanceAddress, RepeatNote};
use trueform_value::Value;

use super::Applier;
use super::provision::provision;
use super::read_back;
use super::write::Write;
use crate::record::{RecordMetadata, decode_record};
use crate::walk::{Outcome, OwnBlock, ResourceInstance};

impl Applier<'_> {
    /// Records `reply` at once, and the object again with any new note, and once it is provisioned.
    pub(super) async fn finish(
        &self,
        write: &Write<'_>,
        reply: Reply<Applied>,
        permit: SemaphorePermit<'_>,
    ) -> Outcome<Value> {
        let Write { instance, change, sink, .. } = write;
        let provisions = change.action.creates() && instance.resource.has_create_provisioners();
        let reads_back = self.reads_back && read_back::may_differ(instance);
        if !provisions && !reads_back {
            // Another provider call may start while this result is being journalled.
            drop(permit);
            return Ok(self.record(write, reply).await?.value);
        }

        let object = self.record(write, reply).await?;
        let mut metadata = write.finished_metadata();
        let repeats = if reads_back { self.read_back(write, &object).await } else { None };
        if let Some(repeats) = repeats.filter(|repeats| *repeats != metadata.repeats) {
            metadata.repeats = repeats;
            let noted = RecordMetadata { tainted: provisions, ..metadata.clone() };
            self.journal.commit(sink.entries(&object, noted)?).await?;
        }
        if provisions {
            self.provision_create(write, &object).await?;
            self.journal.commit(sink.entries(&object, metadata)?).await?;
        }
        Ok(object.value)
    }

    /// The notes of repeats that `object` should have, if a read tells before the run is stopped.
    async fn read_back(&self, write: &Write<'_>, object: &Object) -> Option<Vec<RepeatNote>> {
        tokio::select! {
            biased;
            () = self.walk.context.interrupt.triggered() => None,
            repeats = read_back::repeats(write, object) => repeats,
        }
    }

    /// Runs the provisioners of a new object.
    async fn provision_create(&self, write: &Write<'_>, object: &Object) -> Outcome {
        let instance = write.instance;
        let own = OwnBlock::new(instance, &object.value, |other| self.sibling(instance, other));
        let scope = instance.eval_context().with_self(&object.value).with_own_block(&own);
        for provisioner in instance.resource.create_provisioners() {
            provision(self, &instance.remote.address, provisioner, scope).await?;
        }
        Ok(())
    }

    /// The object of another instance of the same block, once any work on that is done.
    fn sibling(&self, instance: &ResourceInstance<'_>, other: &InstanceAddress) -> Option<Value> {
        self.instances_of(instance.node).ok()?.find(other)?;
        if let Some(applied) = self.results.borrow().get(other) {
            return Some(applied.clone());
        }
        let record = self.plan.prior_state.objects.get(&other.current())?;
        decode_record(&instance.remote.schema, record).ok()
    }
}
