//! Planning one instance of a managed resource.

use trueform_contract::{ImportKey, Object};
use trueform_value::Value;

use super::Planner;
use super::draft::change_of;
use super::import::import;
use super::prevent_destroy::prevented;
use crate::cause::Cause;
use crate::plan::{Action, Change, PlanMode, Reason};
use crate::record::RecordMetadata;
use crate::walk::{Outcome, Proposal, ResourceInstance, note_provisioner_reads, propose};

/// An instance's current object, refreshed or just imported.
struct Current {
    object: Object,
    metadata: RecordMetadata,
    importing: Option<ImportKey>,
}

impl Planner<'_> {
    pub(super) async fn plan_managed(
        &self,
        instance: &ResourceInstance<'_>,
    ) -> Outcome<Option<Value>> {
        let _permit = self.walk.permit().await?;
        let current = self.current(instance).await?;
        let value = match self.options.mode {
            PlanMode::Normal => {
                instance.check_preconditions()?;
                self.plan_change(instance, current).await?
            }
            PlanMode::RefreshOnly => {
                let Some(value) = self.keep_refreshed(instance, current)? else { return Ok(None) };
                instance.check_preconditions()?;
                value
            }
            PlanMode::Destroy => {
                if let Some(Current { object, .. }) = &current
                    && self.scope.covers(instance.node, &instance.remote.address)
                {
                    self.plan_delete(instance.node, &instance.remote, object, None).await?;
                }
                return self.keep_refreshed(instance, current);
            }
        };
        instance.check_postconditions(&value)?;
        Ok(Some(value))
    }

    async fn current(&self, instance: &ResourceInstance<'_>) -> Outcome<Option<Current>> {
        let remote = &instance.remote;
        let request = self.imports.borrow_mut().remove(instance.address());
        if let Some(record) = self.state.objects.get(&remote.address) {
            let Some(object) = self.load(remote, record).await? else { return Ok(None) };
            let metadata = RecordMetadata::of(record);
            return Ok(Some(Current { object, metadata, importing: None }));
        }
        let Some(request) = request else { return Ok(None) };
        let object = import(remote, &request).await?;
        Ok(Some(Current { object, metadata: instance.metadata(), importing: Some(request.key) }))
    }

    /// Adds the instance's change to the plan, and gives the value that it will have.
    async fn plan_change(
        &self,
        instance: &ResourceInstance<'_>,
        current: Option<Current>,
    ) -> Outcome<Value> {
        let mut change = self.decide(instance, current.as_ref()).await?;
        let after = change.after.clone();
        if change.action.creates() {
            note_provisioner_reads(instance, &after);
        }
        match current {
            Some(current) if change.action == Action::NoOp => {
                // An object that is left as it is still learns which of its parts are concealed.
                change.before = after.clone();
                let object = Object { value: after.clone(), ..current.object };
                // It matches its block, so it no longer has the dependencies of an earlier one.
                self.keep_object(instance, &object, instance.metadata())?;
            }
            _ => {
                self.keep_refreshed(instance, current)?;
            }
        }
        let lifecycle = &instance.resource.config.lifecycle;
        let waits = self.waits_for_data(instance, &change);
        let outcome = if change.action.replaces() && lifecycle.prevent_destroy && !waits {
            Err(prevented(&change).into())
        } else {
            Ok(after)
        };
        // A change that is refused is shown all the same.
        self.add_change(instance.node, change);
        outcome
    }

    /// Puts in the plan's state an object that may not match its block, and gives its value.
    fn keep_refreshed(
        &self,
        instance: &ResourceInstance<'_>,
        current: Option<Current>,
    ) -> Outcome<Option<Value>> {
        let Some(Current { object, metadata: old, .. }) = current else {
            self.keep(&instance.remote.address, None);
            return Ok(None);
        };
        let metadata = RecordMetadata {
            tainted: old.tainted,
            is_triggered: old.is_triggered,
            ..instance.metadata().also_depending_on(&old.dependencies)
        };
        self.keep_object(instance, &object, metadata)?;
        Ok(Some(object.value))
    }

    fn keep_object(
        &self,
        instance: &ResourceInstance<'_>,
        object: &Object,
        metadata: RecordMetadata,
    ) -> Outcome {
        let remote = &instance.remote;
        self.keep(&remote.address, Some(metadata.record(&remote.schema, object)?));
        Ok(())
    }

    async fn decide(
        &self,
        instance: &ResourceInstance<'_>,
        current: Option<&Current>,
    ) -> Outcome<Change> {
        let nothing = Object::new(instance.remote.schema.block.null());
        let before = current.map_or(&nothing, |current| &current.object);
        let is_tainted = current.is_some_and(|current| current.metadata.tainted);
        let arguments = instance.arguments()?;
        instance.validate(&arguments).await?;
        let prior = if is_tainted { &nothing } else { before };
        let proposal = propose(instance, prior, &arguments).await?;

        let trigger = self.fired_trigger(instance)?;
        let reason = current
            .and_then(|it| self.reason_to_replace(instance, it, trigger.as_ref(), &proposal));
        let action = match (current, reason) {
            (None, _) => Action::Create,
            (_, Some(_)) if instance.resource.create_before_destroy => Action::CreateThenDelete,
            (_, Some(_)) => Action::DeleteThenCreate,
            _ if proposal.updates(&before.value) => Action::Update,
            _ => Action::NoOp,
        };
        if action.creates() || (action == Action::Update && arguments.deep_marks().is_ephemeral()) {
            self.draft.borrow_mut().may_use_secrets.insert(instance.node);
        }
        let after = if action.replaces() && !is_tainted {
            propose(instance, &nothing, &arguments).await?.object
        } else {
            proposal.object
        };
        // Of two equal values, one copy will do.
        let value = if after.value == before.value { before.value.clone() } else { after.value };
        let mut change = change_of(&instance.remote, action, before.value.clone(), value)
            .with_identities(before.identity.clone(), after.identity);
        change.importing = current.and_then(|current| current.importing.clone());
        if reason.is_some() {
            let cause = trigger.or_else(|| self.cause_of(instance, &proposal.replace_paths));
            change.cause = cause.map(|cause| self.first_cause(cause));
            change.reason = reason;
            change.replace_paths = proposal.replace_paths;
        }
        Ok(change)
    }

    fn reason_to_replace(
        &self,
        instance: &ResourceInstance<'_>,
        current: &Current,
        trigger: Option<&Cause>,
        proposal: &Proposal,
    ) -> Option<Reason> {
        let has_triggers = !instance.resource.config.lifecycle.replace_triggered_by.is_empty();
        // Terraform does not read the note that an earlier run's trigger has left.
        let was_triggered = current.metadata.is_triggered && !self.walk.context.as_terraform;
        if current.metadata.tainted {
            Some(Reason::ReplaceBecauseTainted)
        } else if trigger.is_some() || (has_triggers && was_triggered) {
            Some(Reason::ReplaceByTriggers)
        } else if self.replace.contains(instance.address()) {
            Some(Reason::ReplaceByRequest)
        } else if proposal.replaces(&current.object.value) {
            Some(Reason::ReplaceBecauseCannotUpdate)
        } else {
            None
        }
    }
}
