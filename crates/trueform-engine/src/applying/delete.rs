//! Deleting one object.

use std::sync::Arc;

use trueform_contract::{ApplyRequest, Object, Observer, Reply, async_trait};
use trueform_state::{Entry, ObjectAddress, Record};
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::Applier;
use crate::object::{Bookkeeping, decode_identity, visible_id};
use crate::program::Task;
use crate::run::{Each, ModuleInstance, Outcome, Subject};
use crate::{Action, Event, Host, Verb};

impl Applier<'_> {
    pub(super) async fn delete(&self, node: usize, at: usize) -> Outcome {
        let change = &self.plan.changes[at];
        if self.late.borrow().is_held_back(at) {
            return Err(Diagnostics::new());
        }
        let Some(record) = &self.record_to_delete(at) else {
            let detail = format!("It deletes {}, which its state lacks.", change.address);
            return Err(Diagnostic::error(Code::PlanFile, "The plan is damaged", detail).into());
        };
        let address = self.deposed.get(&at).unwrap_or(&change.address);
        let subject = Subject::new(self.run, address, &change.provider)?;
        let object = Object {
            value: change.before.clone(),
            private: if change.action == Action::Delete {
                &change.private
            } else {
                &record.private
            }
            .clone(),
            identity: decode_identity(&subject.schema, record),
        };
        let permit = self.permit().await?;
        let work = async {
            let is_second_try = self.late.borrow_mut().take_refusal(at).is_some();
            if !is_second_try && !record.tainted {
                self.provision_destroy(node, &subject, &object).await?;
            }
            self.begin(change, "delete", address, None).await?;
            let (entries, errors) = self.send_delete(&subject, at, &object, record).await?;
            drop(permit);
            let committed = self.commit(entries).await;
            if errors.has_errors() {
                self.late.borrow_mut().note_refusal(at, errors);
                return committed.and(Err(Diagnostics::new()));
            }
            committed
        };
        let outcome =
            self.run.announce(Verb::Delete, address, visible_id(&object.value), work, |()| None);
        outcome.await.map_err(|errors| subject.locate_all(errors))?;
        self.count(|tally| &mut tally.destroy);
        Ok(())
    }

    /// A deposed object runs none, as in Terraform.
    async fn provision_destroy(
        &self,
        node: usize,
        subject: &Subject<'_>,
        object: &Object,
    ) -> Outcome {
        let (program, instance) = (self.run.program, &subject.address.instance);
        let provisioners = match &program.nodes[node].task {
            Task::Resource(resource) => &resource.provisioners,
            Task::Orphans(orphans) => &orphans.provisioners,
            _ => return Ok(()),
        };
        if provisioners.is_empty() || subject.address.deposed.is_some() {
            return Ok(());
        }
        let module = ModuleInstance::detached(program, instance.module.clone());
        let each = Each { key: instance.key.clone(), value: None };
        let scope = self.run.place(&module).with_each(&each).with_this(&object.value);
        self.provision(subject, provisioners, true, scope).await
    }

    /// What to record of the provider's answer, and its errors.
    async fn send_delete(
        &self,
        subject: &Subject<'_>,
        at: usize,
        object: &Object,
        record: &Record,
    ) -> Outcome<(Vec<Entry>, Diagnostics)> {
        let change = &self.plan.changes[at];
        let (address, null) = (&subject.address, subject.schema.block.null());
        let watcher = Watcher { host: self.run.engine.host.clone(), address: address.clone() };
        let request = ApplyRequest {
            type_name: subject.type_name().clone(),
            prior: change.before.unmarked(),
            planned: Object { value: null.clone(), ..object.clone() },
            config: null,
            observer: Some(Arc::new(watcher)),
        };
        let reply = subject.provider()?.apply(request).await;
        let said = Reply::with((), reply.diagnostics);
        let mut errors = subject.accept(said, &change.before).err().unwrap_or_default();
        let mut entries = vec![Entry::End(address.clone())];
        match reply.value.map(|applied| applied.object) {
            Some(left) if left.value.is_null() && !errors.has_errors() => {
                entries.push(Entry::Object(address.clone(), None));
            }
            _ if !errors.has_errors() => {
                errors.push(subject.fault(
                    Code::InvalidReply,
                    "neither deleted the object nor gave an error",
                    [""; 0],
                ));
            }
            Some(left) if left.value.as_entries().is_some() => {
                let value = subject.marked_like(&left.value, &change.before);
                let identity = left.identity.or_else(|| object.identity.clone());
                let left = Object { value, private: left.private, identity };
                let kept = errors.take(Bookkeeping::of(record).record(&subject.schema, &left));
                if let Some(mut kept) = kept {
                    Arc::make_mut(&mut kept).notes.clone_from(&record.notes);
                    self.late.borrow_mut().note_record(at, kept.clone());
                    entries.push(Entry::Object(address.clone(), Some(kept)));
                }
            }
            _ => {}
        }
        Ok((entries, errors))
    }
}

/// Passes on a delete's progress. The record stays as it is until the object is gone.
struct Watcher {
    host: Arc<dyn Host>,
    address: ObjectAddress,
}

#[async_trait]
impl Observer for Watcher {
    fn progress(&self, message: &str) {
        self.host.event(Event::Progress(&self.address, message));
    }

    async fn checkpoint(&self, _: Object) -> Result<(), Diagnostic> {
        Ok(())
    }
}
