//! Creating, updating or reading one instance.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use trueform_contract::{Applied, ApplyRequest, Object, Reply};
use trueform_state::Entry;
use trueform_value::{Code, Diagnostic, Value};

use super::applier::{Applier, instances_differ};
use super::checkpoints::CheckpointSink;
use super::held_back::HeldBack;
use super::triggers::Progress;
use super::write_checks::hold_to_plan;
use crate::event::Verb;
use crate::plan::{Action, Change, ChangeId};
use crate::program::NodeId;
use crate::record::{RecordMetadata, object_of, visible_id};
use crate::secrets::SecretPaths;
use crate::walk::{Outcome, Proposal, ResourceInstance, propose_keeping, unmarked};

/// One create or update, ready to be sent.
pub(super) struct Write<'w> {
    pub(super) instance: &'w ResourceInstance<'w>,
    pub(super) id: ChangeId,
    pub(super) change: &'w Change,
    pub(super) arguments: Value,
    /// Null for a create.
    pub(super) prior: Object,
    pub(super) proposal: Proposal,
    pub(super) sink: Arc<CheckpointSink>,
}

impl Write<'_> {
    /// How the object is recorded once all is done. An update keeps its notes of repeats, and that
    /// of a trigger which is still in doubt.
    pub(super) fn finished_metadata(&self) -> RecordMetadata {
        let RecordMetadata { repeats, triggered, .. } = &self.sink.unfinished;
        RecordMetadata {
            repeats: repeats.clone(),
            triggered: triggered.clone(),
            ..self.instance.metadata()
        }
    }
}

impl Applier<'_> {
    pub(super) async fn write(&self, node: NodeId, id: ChangeId) -> Outcome {
        let change = self.plan.change(id);
        let address = &change.address;
        let instances = self.instances_of(node)?;
        let instance =
            instances.find(&address.instance).ok_or_else(|| instances_differ(address))?;
        let written = match change.action {
            Action::Read => self.read(instance, change).await,
            _ => self.create_or_update(instance, id).await,
        };
        let value = written.map_err(|errors| instance.remote.locate_all(errors))?;
        instance.check_postconditions(&value)?;
        self.results.borrow_mut().insert(address.instance.clone(), value);
        Ok(())
    }

    async fn read(&self, instance: &ResourceInstance<'_>, change: &Change) -> Outcome<Value> {
        let permit = self.journal.permit().await?;
        let read = match known_arguments(instance) {
            Ok(arguments) => instance.read_data(&arguments).await,
            Err(errors) => Err(errors),
        };
        let value = instance.tolerate_in_check(read)?.unwrap_or_else(|| change.after.clone());
        drop(permit);
        let entry = Entry::Object(change.address.clone(), Some(instance.data_record(&value)?));
        self.journal.commit(vec![entry]).await?;
        Ok(value)
    }

    async fn create_or_update(
        &self,
        instance: &ResourceInstance<'_>,
        id: ChangeId,
    ) -> Outcome<Value> {
        let mut permit = self.journal.permit().await?;
        let write = self.prepare_write(instance, id).await?;
        let rivals = self.rivals(id, &write.proposal.object.value)?;
        if !rivals.is_empty() {
            drop(permit);
            self.races.wait_for(&rivals).await;
            permit = self.journal.permit().await?;
        }
        let creates = write.change.action.creates();
        if !creates && !write.proposal.updates(&write.prior.value) {
            // What the plan did not know has turned out to be what the object has. Its record
            // still takes the block's dependencies.
            drop(permit);
            let reply = self.send(&write).await?;
            return Ok(self.record(&write, reply).await?.value);
        }
        let work = async {
            let reply = self.send(&write).await?;
            self.finish(&write, reply, permit).await
        };
        let verb = if creates { Verb::Create } else { Verb::Update };
        let prior_id = visible_id(&write.prior.value);
        let value = instance.remote.announce(verb, prior_id, work, visible_id).await?;
        if creates {
            self.tally.borrow_mut().add += 1;
        } else {
            self.tally.borrow_mut().change += 1;
        }
        Ok(value)
    }

    /// Plans the instance again with everything known, and holds the result to the plan.
    async fn prepare_write<'w>(
        &'w self,
        instance: &'w ResourceInstance<'w>,
        id: ChangeId,
    ) -> Outcome<Write<'w>> {
        let remote = &instance.remote;
        let change = self.plan.change(id);
        let record = self.plan.prior_record(change);
        let (prior, unfinished) = match record {
            Some(record) if change.action == Action::Update => {
                let mut metadata = instance.metadata().also_depending_on(&record.dependencies);
                metadata.repeats.clone_from(&record.notes.repeats);
                metadata.before_update.clone_from(&record.notes.before_update);
                metadata.triggered = record.notes.triggered.clone().filter(|it| it.is_in_doubt);
                (object_of(&remote.schema, record, change.before.clone()), metadata)
            }
            _ => {
                let tainted = instance.resource.has_create_provisioners();
                let nothing = Object::new(remote.schema.block.null());
                (nothing, RecordMetadata { tainted, ..instance.metadata() })
            }
        };
        let arguments = known_arguments(instance)?;
        instance.validate(&arguments).await?;
        let proposal =
            propose_keeping(instance, &prior, &arguments, &change.kept_arguments()).await?;
        hold_to_plan(self.walk, &self.legacy_differences, instance, change, &arguments, &proposal)?;

        let deposed = self.deposed.get(&id);
        let sink = Arc::new(CheckpointSink {
            host: self.walk.context.host.clone(),
            recorder: self.journal.recorder.clone(),
            address: remote.address.clone(),
            schema: remote.schema.clone(),
            secrets: SecretPaths::of(&proposal.object.value),
            unfinished,
            depose: deposed.map(|address| Entry::Object(address.clone(), record.cloned())),
            has_checkpoint: AtomicBool::new(false),
        });
        Ok(Write { instance, id, change, arguments, prior, proposal, sink })
    }

    async fn send(&self, write: &Write<'_>) -> Outcome<Reply<Applied>> {
        let Write { instance, change, arguments, prior, proposal, sink, .. } = write;
        if proposal.is_same_as(&prior.value) {
            let object = unmarked(prior);
            return Ok(Reply::ok(Applied { object, legacy_type_system: false, setback: None }));
        }
        let remote = &instance.remote;
        let provider = remote.provider()?;
        let held_back = HeldBack::of(write).await?;
        let verb = if change.action.creates() { "create" } else { "update" };
        let mut notes = self.triggers.borrow_mut().fire(change, Progress::Begun);
        notes.extend(self.triggers.borrow().taint_at_start(change));
        self.journal.begin(change, verb, &remote.address, notes).await?;
        let mut request = ApplyRequest {
            type_name: remote.type_name().clone(),
            prior: prior.value.unmarked(),
            planned: unmarked(&proposal.object),
            config: arguments.unmarked(),
            observer: Some(sink.clone()),
            scrutiny: None,
        };
        let Some(held_back) = held_back else { return Ok(provider.apply(request).await) };
        held_back.restore_in(&mut request);
        let mut reply = provider.apply(request).await;
        held_back.keep_in(&mut reply, &prior.value);
        Ok(reply)
    }
}

fn known_arguments(instance: &ResourceInstance<'_>) -> Outcome<Value> {
    instance.check_preconditions()?;
    let arguments = instance.arguments()?;
    if !arguments.is_wholly_known() {
        let summary = "An argument is still unknown";
        let detail = "It refers to an instance that this apply leaves out. Plan again, and \
                      include that instance.";
        return Err(Diagnostic::error(Code::UnknownValue, summary, detail).into());
    }
    Ok(arguments)
}
