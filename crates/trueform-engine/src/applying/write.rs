//! Creating, updating or reading one instance.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use trueform_contract::{Applied, ApplyRequest, Object, Reply, Setback, normalize_legacy};
use trueform_state::{Entry, InstanceAddress, RepeatNote};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use super::applier::{Applier, instances_differ};
use super::checkpoints::CheckpointSink;
use super::provision::provision;
use super::read_back::{self, Written};
use super::triggers::Progress;
use super::write_checks::{WriteResult, hold_to_plan, hold_to_proposal};
use crate::event::Verb;
use crate::plan::{Action, Change, ChangeId};
use crate::program::NodeId;
use crate::record::{RecordMetadata, decode_record, object_of, visible_id};
use crate::secrets::SecretPaths;
use crate::walk::{Outcome, OwnBlock, Proposal, ResourceInstance};
use crate::walk::{already_reported, propose_keeping, unmarked};

/// One create or update, ready to be sent.
struct Write<'w> {
    instance: &'w ResourceInstance<'w>,
    id: ChangeId,
    change: &'w Change,
    arguments: Value,
    /// Null for a create.
    prior: Object,
    proposal: Proposal,
    sink: Arc<CheckpointSink>,
}

impl Write<'_> {
    /// How the object is recorded once all is done. An update keeps its notes of repeats.
    fn finished_metadata(&self) -> RecordMetadata {
        RecordMetadata { repeats: self.sink.unfinished.repeats.clone(), ..self.instance.metadata() }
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
        let permit = self.journal.permit().await?;
        let write = self.prepare_write(instance, id).await?;
        if self.postpones(id, &write.proposal.object.value) {
            return Err(already_reported());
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
            let provisions = creates && instance.resource.has_create_provisioners();
            let reads_back = self.reads_back && read_back::may_differ(instance);
            if !provisions && !reads_back {
                // Another provider call may start while this result is being journalled.
                drop(permit);
                return Ok(self.record(&write, reply).await?.value);
            }
            let object = self.record(&write, reply).await?;
            let mut metadata = write.finished_metadata();
            let repeats = if reads_back { self.read_back(&write, &object).await } else { None };
            let has_news = repeats.as_ref().is_some_and(|it| *it != metadata.repeats);
            metadata.repeats = repeats.unwrap_or(metadata.repeats);
            if provisions {
                self.provision_create(&write, &object).await?;
            }
            drop(permit);
            if provisions || has_news {
                self.journal.commit(write.sink.entries(&object, metadata)?).await?;
            }
            Ok(object.value)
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
        let verb = if change.action.creates() { "create" } else { "update" };
        let mut notes = self.triggers.borrow_mut().fire(change, Progress::Begun);
        notes.extend(self.triggers.borrow().taint_at_start(change));
        self.journal.begin(change, verb, &remote.address, notes).await?;
        let request = ApplyRequest {
            type_name: remote.type_name().clone(),
            prior: prior.value.unmarked(),
            planned: unmarked(&proposal.object),
            config: arguments.unmarked(),
            observer: Some(sink.clone()),
        };
        Ok(provider.apply(request).await)
    }

    /// Records whatever the provider left behind. It succeeds only if the object is finished.
    async fn record(&self, write: &Write<'_>, reply: Reply<Applied>) -> Outcome<Object> {
        let Write { instance, change, prior, proposal, sink, .. } = write;
        let remote = &instance.remote;
        let mut errors = remote.errors_in(reply.diagnostics, &write.arguments);
        let Some(applied) = reply.value.filter(|it| it.object.value.as_entries().is_some()) else {
            return Err(self.record_nothing(write, errors).await);
        };

        let is_pending = applied.setback == Some(Setback::Pending);
        let mut object = applied.object;
        if applied.legacy_type_system {
            object.value = normalize_legacy(&remote.schema.block, &object.value);
        }
        if is_pending && !errors.has_errors() {
            let detail = "It exists and is recorded. The next apply will go on waiting for it.";
            errors.push(Diagnostic::error(Code::Pending, "The object is not ready yet", detail));
        }
        if !errors.has_errors() {
            let is_legacy = proposal.is_legacy || applied.legacy_type_system;
            let result =
                WriteResult { planned: &proposal.object.value, returned: &object.value, is_legacy };
            errors.take(hold_to_proposal(self.walk, &self.legacy_differences, instance, result));
        }
        object.value = remote.marked_like(&object.value, &proposal.object.value);
        object.identity = object.identity.or_else(|| prior.identity.clone());

        let has_failed = errors.has_errors();
        let creates = change.action.creates();
        let metadata = if creates && has_failed && !(is_pending && self.may_resume(&mut errors)) {
            RecordMetadata { tainted: true, ..instance.metadata() }
        } else if creates || has_failed {
            sink.unfinished.clone()
        } else {
            write.finished_metadata()
        };
        self.late.borrow_mut().note_written(write.id, &object.value);
        let mut entries = vec![Entry::End(remote.address.clone())];
        entries.extend(errors.take(sink.entries(&object, metadata)).unwrap_or_default());
        if !self.plan.round.triggers.is_empty() && object.value.unmarked() != prior.value.unmarked()
        {
            entries.extend(self.triggers.borrow_mut().fire(change, Progress::Changed));
        }
        match self.journal.commit(entries).await {
            Ok(()) => errors.into_result(object),
            Err(more) => Err(errors.into_iter().chain(more).collect()),
        }
    }

    /// Whether a create that is still pending is left for the next apply to finish. Terraform taints
    /// it, unless the user has stopped the run.
    fn may_resume(&self, diagnostics: &mut Diagnostics) -> bool {
        let context = self.walk.context;
        if !context.as_terraform || context.interrupt.is_triggered() {
            return true;
        }
        let detail = "TRUEFORM_AS_TERRAFORM is set, so the next apply replaces it instead of \
                      waiting for it. To keep it, use `trueform untaint`.";
        diagnostics.push(Diagnostic::warning(Code::Pending, "The object is tainted", detail));
        false
    }

    /// Ends a write whose reply has no object. What was recorded before is all that is known, and it
    /// stays. The result is `errors`, with any others.
    async fn record_nothing(&self, write: &Write<'_>, mut errors: Diagnostics) -> Diagnostics {
        let remote = &write.instance.remote;
        if !errors.has_errors() {
            errors.push(remote.breach(Code::MissingResult, "returned no object and no error"));
        }
        let mut entries = vec![Entry::End(remote.address.clone())];
        if !write.sink.has_checkpoint.load(Ordering::SeqCst) {
            entries.extend(self.triggers.borrow().clear_after_failure(write.change));
        }
        errors.take(self.journal.commit(entries).await);
        errors
    }

    /// The notes of repeats that `object` should have, if a read tells before the run is stopped.
    async fn read_back(&self, write: &Write<'_>, object: &Object) -> Option<Vec<RepeatNote>> {
        let written = Written {
            instance: write.instance,
            arguments: &write.arguments,
            prior: &write.prior.value,
            planned: &write.proposal.object.value,
            result: object,
            notes: &write.sink.unfinished.repeats,
        };
        tokio::select! {
            biased;
            () = self.walk.context.interrupt.triggered() => None,
            repeats = read_back::repeats(&written) => repeats,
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
