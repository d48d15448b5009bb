//! Planning deletes, and the stored objects that no instance of the configuration accounts for.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use trueform_config::Repetition;
use trueform_contract::{Object, PlanRequest, normalize_legacy};
use trueform_state::{InstanceKey, Mode, ObjectAddress, Record};
use trueform_value::{Code, Value};

use super::Planner;
use super::draft::change_of;
use super::prevent_destroy::prevented;
use crate::plan::{Action, Change, PlanMode, Reason};
use crate::program::NodeId;
use crate::record::{RecordMetadata, decode_identity};
use crate::walk::{Outcome, RemoteObject, ResourceInstances, gather, unmarked};

impl Planner<'_> {
    /// Plans each covered object of `node` that is not the current object of a `declared` instance.
    pub(super) async fn plan_leftovers(
        &self,
        node: NodeId,
        declared: Option<&ResourceInstances<'_>>,
    ) -> Outcome {
        let mut leftovers = Vec::new();
        for &(address, record) in self.scope.objects(node) {
            let is_declared = declared.is_some_and(|it| it.find(&address.instance).is_some());
            if address.instance.resource.mode == Mode::Data {
                if !is_declared {
                    self.keep(address, None);
                }
            } else if !is_declared || address.deposed.is_some() {
                leftovers.push(Box::pin(self.plan_leftover(node, address, record)));
            }
        }
        let outcomes = stream::iter(leftovers).buffer_unordered(self.walk.context.parallelism);
        gather(outcomes.collect::<Vec<_>>().await).map(drop)
    }

    async fn plan_leftover(
        &self,
        node: NodeId,
        address: &ObjectAddress,
        record: &Record,
    ) -> Outcome {
        if self.walk.program.forgets(node) && !self.walk.context.as_terraform {
            self.plan_forget(node, address, record);
            return Ok(());
        }
        let _permit = self.walk.permit().await?;
        let remote = self.remote_of_stored(node, address, record)?;
        // An object that only leaves the state is not read, since it may be out of reach by now.
        let loaded = if self.walk.program.forgets(node) {
            self.decode(&remote, record).await.map(Some)
        } else {
            self.load(&remote, record).await
        };
        let Some(object) = loaded.map_err(|errors| remote.locate_all(errors))? else {
            self.keep(address, None);
            return Ok(());
        };
        self.keep_stored(&remote, record, &object)?;

        if self.options.mode == PlanMode::RefreshOnly {
            return Ok(());
        }
        self.plan_delete(node, &remote, &object, self.why_gone(node, address)).await
    }

    /// This calls no provider. If there is no schema that fits the record, it shows no attributes.
    fn plan_forget(&self, node: NodeId, address: &ObjectAddress, record: &Record) {
        if self.options.mode == PlanMode::RefreshOnly {
            return;
        }
        let (before, identity) = match self.decode_as_stored(&address.instance.resource, record) {
            Some((schema, value)) => {
                (normalize_legacy(&schema.block, &value), decode_identity(&schema, record))
            }
            None => (Value::empty_object(), None),
        };
        let after = Value::null(before.ty().clone());
        let provider = record.provider.clone();
        let change = Change::new(address.clone(), provider, Action::Forget, before, after)
            .with_identities(identity, None);
        self.add_change(node, Change { reason: self.why_gone(node, address), ..change });
    }

    /// A stored object of `node`. If that has a block, the block's provider manages it from now on.
    pub(super) fn remote_of_stored<'r>(
        &'r self,
        node: NodeId,
        address: &ObjectAddress,
        record: &'r Record,
    ) -> Outcome<RemoteObject<'r>> {
        let provider = match self.walk.program.resource(node) {
            Some(resource) => &resource.provider,
            None => &record.provider,
        };
        RemoteObject::new(self.walk, address, provider)
    }

    /// Puts `object` in the plan's state, with all else that its `record` says.
    pub(super) fn keep_stored(
        &self,
        remote: &RemoteObject<'_>,
        record: &Record,
        object: &Object,
    ) -> Outcome {
        let provider = remote.provider_address.clone();
        let metadata = RecordMetadata { provider, ..RecordMetadata::of(record) };
        let mut kept = metadata.record(&remote.schema, object)?;
        Arc::make_mut(&mut kept).notes.clone_from(&record.notes);
        self.keep(&remote.address, Some(kept));
        Ok(())
    }

    pub(super) async fn plan_delete(
        &self,
        node: NodeId,
        remote: &RemoteObject<'_>,
        object: &Object,
        reason: Option<Reason>,
    ) -> Outcome {
        let action = if self.walk.program.forgets(node) { Action::Forget } else { Action::Delete };
        let private = if action == Action::Delete && remote.capabilities()?.plan_destroy {
            propose_delete(remote, object).await?
        } else {
            object.private.clone()
        };
        let change = change_of(remote, action, object.value.clone(), remote.schema.block.null())
            .with_identities(object.identity.clone(), None);
        let change = Change { reason, private, ..change };
        let outcome = match self.walk.program.resource(node).map(|resource| resource.config) {
            Some(config)
                if config.lifecycle.prevent_destroy && remote.address.deposed.is_none() =>
            {
                Err(prevented(&change).at(&config.span).into())
            }
            _ => Ok(()),
        };
        // A change that is refused is shown all the same.
        self.add_change(node, change);
        outcome
    }

    fn why_gone(&self, node: NodeId, address: &ObjectAddress) -> Option<Reason> {
        if self.options.mode != PlanMode::Normal || address.deposed.is_some() {
            return None;
        }
        let instance = &address.instance;
        let Some(resource) = self.walk.program.resource(node) else {
            if self.moved_from.contains_key(instance) {
                return Some(Reason::DeleteBecauseNoMoveTarget);
            }
            return Some(Reason::DeleteBecauseNoResourceConfig);
        };
        let module = self.walk.program.nodes[node].module;
        if self.walk.evaluator.modules.find(module, &instance.module).is_none() {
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

/// Has the provider plan the delete of `object`, and gives the private data for its apply.
async fn propose_delete(remote: &RemoteObject<'_>, object: &Object) -> Outcome<Vec<u8>> {
    let request = PlanRequest {
        type_name: remote.type_name().clone(),
        prior: unmarked(object),
        config: remote.schema.block.null(),
        proposed: remote.schema.block.null(),
    };
    let planned = remote.ask(&object.value, async |it| it.plan(request.clone()).await).await?;
    if !planned.object.value.is_null() {
        return Err(remote.breach(Code::InvalidPlan, "planned an object for a delete").into());
    }
    Ok(planned.object.private)
}
