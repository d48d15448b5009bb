//! Deleting one object.

use std::sync::Arc;

use trueform_contract::{Applied, ApplyRequest, Object, Observer, Reply, async_trait};
use trueform_state::{Entry, ObjectAddress, Record};
use trueform_value::{Code, Diagnostic};

use super::Applier;
use super::provision::provision;
use super::triggers::Progress;
use crate::event::{Event, Verb};
use crate::host::Host;
use crate::plan::{Action, ChangeId};
use crate::program::{NodeId, Task};
use crate::record::{RecordMetadata, object_of, visible_id};
use crate::walk::{Each, ModuleInstance, Outcome, RemoteObject, already_reported};

/// One delete, ready to be sent.
struct Delete<'d> {
    id: ChangeId,
    remote: RemoteObject<'d>,
    record: Arc<Record>,
    object: Object,
}

impl Applier<'_> {
    pub(super) async fn delete(&self, node: NodeId, id: ChangeId) -> Outcome {
        if self.late.borrow().is_held_back(id) {
            return Err(already_reported());
        }
        let delete = self.prepare_delete(id)?;
        let Delete { remote, record, object, .. } = &delete;
        let permit = self.journal.permit().await?;
        let work = async {
            let is_second_try = self.late.borrow_mut().take_refusal(id).is_some();
            if !is_second_try && !record.tainted {
                self.provision_destroy(node, &remote.address, object).await?;
            }
            let change = self.plan.change(id);
            let notes = self.triggers.borrow_mut().fire(change, Progress::Begun);
            self.journal.begin(change, "delete", &remote.address, notes).await?;
            let reply = self.send_delete(&delete).await?;
            // Another provider call may start while this result is being journalled.
            drop(permit);
            self.record_delete(&delete, reply).await
        };
        let outcome = remote.announce(Verb::Delete, visible_id(&object.value), work, |()| None);
        outcome.await.map_err(|errors| remote.locate_all(errors))?;
        self.tally.borrow_mut().destroy += 1;
        Ok(())
    }

    fn prepare_delete(&self, id: ChangeId) -> Outcome<Delete<'_>> {
        let change = self.plan.change(id);
        let Some(record) = self.record_to_delete(id) else {
            let detail = format!("It deletes {}, which its state lacks.", change.address);
            return Err(Diagnostic::error(Code::PlanFile, "The plan is damaged", detail).into());
        };
        let address = self.deposed.get(&id).unwrap_or(&change.address);
        let remote = RemoteObject::new(self.walk, address, &change.provider)?;
        let mut object = object_of(&remote.schema, &record, change.before.clone());
        // The delete half of a replacement was not planned on its own.
        if change.action == Action::Delete {
            object.private.clone_from(&change.private);
        }
        Ok(Delete { id, remote, record, object })
    }

    /// Runs the destroy provisioners of `node`. A deposed object runs none, as in Terraform.
    async fn provision_destroy(
        &self,
        node: NodeId,
        address: &ObjectAddress,
        object: &Object,
    ) -> Outcome {
        let program = self.walk.program;
        let provisioners = match &program.nodes[node].task {
            Task::Resource(resource) => &resource.provisioners,
            Task::Orphans(orphans) => &orphans.provisioners,
            _ => return Ok(()),
        };
        if provisioners.is_empty() || address.deposed.is_some() {
            return Ok(());
        }
        let module = ModuleInstance::detached(program, address.instance.module.clone());
        let each = Each { key: address.instance.key.clone(), value: None };
        let scope =
            self.walk.evaluator.context_in(&module).with_each(&each).with_self(&object.value);
        for provisioner in provisioners.iter().filter(|it| it.config.on_destroy) {
            provision(self, address, provisioner, scope).await?;
        }
        Ok(())
    }

    async fn send_delete(&self, delete: &Delete<'_>) -> Outcome<Reply<Applied>> {
        let Delete { remote, object, .. } = delete;
        let null = remote.schema.block.null();
        let host = self.walk.context.host.clone();
        let request = ApplyRequest {
            type_name: remote.type_name().clone(),
            prior: object.value.unmarked(),
            planned: Object { value: null.clone(), ..object.clone() },
            config: null,
            observer: Some(Arc::new(ProgressSink { host, address: remote.address.clone() })),
            scrutiny: None,
        };
        Ok(remote.provider()?.apply(request).await)
    }

    /// Records the provider's answer. A refusal is kept back, since a second try may succeed.
    async fn record_delete(&self, delete: &Delete<'_>, reply: Reply<Applied>) -> Outcome {
        let Delete { id, remote, object, .. } = delete;
        let mut errors = remote.errors_in(reply.diagnostics, &object.value);
        let left = reply.value.map(|applied| applied.object);
        let mut entries = vec![Entry::End(remote.address.clone())];
        if errors.has_errors() {
            if let Some(left) = left.filter(|left| left.value.as_entries().is_some())
                && let Some(record) = errors.take(record_of_remains(delete, left))
            {
                self.late.borrow_mut().note_record(*id, record.clone());
                entries.push(Entry::Object(remote.address.clone(), Some(record)));
            }
        } else if left.is_some_and(|left| left.value.is_null()) {
            entries.push(Entry::Object(remote.address.clone(), None));
            entries.extend(self.triggers.borrow_mut().note_deleted(self.plan.change(*id)));
        } else {
            let fault = "neither deleted the object nor gave an error";
            errors.push(remote.breach(Code::InvalidReply, fault));
        }

        let committed = self.journal.commit(entries).await;
        if !errors.has_errors() {
            return committed;
        }
        self.late.borrow_mut().note_refusal(*id, errors);
        committed?;
        Err(already_reported())
    }
}

/// The record of what a failed delete has `left`.
fn record_of_remains(delete: &Delete<'_>, left: Object) -> Result<Arc<Record>, Diagnostic> {
    let Delete { remote, record, object, .. } = delete;
    let left = Object {
        value: remote.marked_like(&left.value, &object.value),
        private: left.private,
        identity: left.identity.or_else(|| object.identity.clone()),
    };
    let mut remains = RecordMetadata::of(record).record(&remote.schema, &left)?;
    Arc::make_mut(&mut remains).notes.clone_from(&record.notes);
    Ok(remains)
}

/// Passes on a delete's progress. The record stays as it is until the object is gone.
struct ProgressSink {
    host: Arc<dyn Host>,
    address: ObjectAddress,
}

#[async_trait]
impl Observer for ProgressSink {
    fn progress(&self, message: &str) {
        self.host.event(Event::Progress(&self.address, message));
    }

    async fn checkpoint(&self, _: Object) -> Result<(), Diagnostic> {
        Ok(())
    }
}
