//! Planning for stored objects that no instance of the configuration accounts for.

use futures_util::{StreamExt, stream};
use trueform_contract::{Object, PlanRequest};
use trueform_state::{InstanceAddress, InstanceKey, Mode, ObjectAddress, Record};
use trueform_value::Code;

use super::Planner;
use super::managed::prevented;
use crate::config::Repetition;
use crate::object::Bookkeeping;
use crate::program::Task;
use crate::run::{Outcome, Sites, Subject, gather, unmarked};
use crate::{Action, Change, PlanMode, Reason};

impl Planner<'_> {
    /// Plans each covered object of `node` that is not the current object of one of `sites`.
    pub(super) async fn plan_leftovers(&self, node: usize, sites: Option<&Sites<'_>>) -> Outcome {
        let mut leftovers = Vec::new();
        for &(address, record) in self.scope.objects(node) {
            let is_declared = sites.is_some_and(|sites| sites.find(&address.instance).is_some());
            if address.instance.resource.mode == Mode::Data {
                if !is_declared {
                    self.keep(address, None);
                }
            } else if !is_declared || address.deposed.is_some() {
                leftovers.push(Box::pin(self.plan_leftover(node, address, record)));
            }
        }
        let outcomes = stream::iter(leftovers).buffer_unordered(self.run.engine.parallelism.max(1));
        gather(outcomes.collect::<Vec<_>>().await).map(drop)
    }

    async fn plan_leftover(
        &self,
        node: usize,
        address: &ObjectAddress,
        record: &Record,
    ) -> Outcome {
        let _permit = self.run.permit().await?;
        let declared = self.run.program.resource(node);
        let provider = declared.map_or(&record.provider, |resource| &resource.provider);
        let subject = Subject::new(self.run, address, provider)?;
        let loaded =
            self.load(&subject, record).await.map_err(|errors| subject.locate_all(errors))?;
        let Some(object) = loaded else {
            self.keep(address, None);
            return Ok(());
        };
        let bookkeeping = Bookkeeping { provider: provider.clone(), ..Bookkeeping::of(record) };
        let mut kept = bookkeeping.record(&subject.schema, &object)?;
        std::sync::Arc::make_mut(&mut kept).notes.clone_from(&record.notes);
        self.keep(address, Some(kept));
        let reason = match self.options.mode {
            PlanMode::RefreshOnly => return Ok(()),
            PlanMode::Normal if address.deposed.is_none() => self.why_gone(node, &address.instance),
            PlanMode::Normal | PlanMode::Destroy => None,
        };
        self.plan_delete(node, &subject, &object, reason).await
    }

    pub(super) async fn plan_delete(
        &self,
        node: usize,
        subject: &Subject<'_>,
        object: &Object,
        reason: Option<Reason>,
    ) -> Outcome {
        let (address, provider, null) =
            (&subject.address, subject.provider_address, subject.schema.block.null());
        let action = match &self.run.program.nodes[node].task {
            Task::Orphans(orphans) if orphans.forget => Action::Forget,
            Task::Resource(resource)
                if resource.config.lifecycle.prevent_destroy && address.deposed.is_none() =>
            {
                return Err(prevented(&address.instance, "destroy")
                    .at(&resource.config.span)
                    .into());
            }
            _ => Action::Delete,
        };
        let mut private = object.private.clone();
        let capabilities = self.run.engine.pool.require(&provider.source)?.schema.capabilities;
        if action == Action::Delete && capabilities.plan_destroy {
            let request = PlanRequest {
                type_name: subject.type_name().clone(),
                prior: unmarked(object),
                config: null.clone(),
                proposed: null.clone(),
            };
            let planned = subject.accept(subject.provider()?.plan(request).await, &object.value)?;
            if !planned.object.value.is_null() {
                return Err(subject
                    .fault(Code::InvalidPlan, "planned an object for a delete", [""; 0])
                    .into());
            }
            private = planned.object.private;
        }
        let change =
            Change::new(address.clone(), provider.clone(), action, object.value.clone(), null)
                .identified(object.identity.clone(), None);
        self.add_change(node, Change { reason, private, ..change });
        Ok(())
    }

    fn why_gone(&self, node: usize, instance: &InstanceAddress) -> Option<Reason> {
        let Some(resource) = self.run.program.resource(node) else {
            return Some(match self.moved_from.contains_key(instance) {
                true => Reason::DeleteBecauseNoMoveTarget,
                false => Reason::DeleteBecauseNoResourceConfig,
            });
        };
        if !self.run.has_module(node, &instance.module) {
            return Some(Reason::DeleteBecauseNoModule);
        }
        match (&resource.config.repetition, &instance.key) {
            (Repetition::Single, InstanceKey::None) => None,
            (Repetition::Count(_), InstanceKey::Index(_)) => Some(Reason::DeleteBecauseCountIndex),
            (Repetition::ForEach(_), InstanceKey::Key(_)) => Some(Reason::DeleteBecauseEachKey),
            _ => Some(Reason::DeleteBecauseWrongRepetition),
        }
    }
}
