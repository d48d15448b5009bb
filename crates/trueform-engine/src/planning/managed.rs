//! Planning one instance of a managed resource.

use trueform_contract::Object;
use trueform_value::Value;

use super::Planner;
use super::decision::Current;
use super::import::import;
use super::prevent_destroy::prevented;
use crate::plan::{Action, Change, PlanMode};
use crate::record::RecordMetadata;
use crate::walk::{Outcome, ResourceInstance, note_provisioner_reads};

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
                let metadata = self.settled_metadata(instance, current.metadata, &change);
                self.keep_object(instance, &object, metadata)?;
            }
            Some(mut current) if change.action == Action::Update && !self.options.skip_refresh => {
                // No replacement is owed, so the refresh has found no source of a trigger changed.
                current.metadata.triggered.take_if(|note| note.is_in_doubt);
                self.keep_refreshed(instance, Some(current))?;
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

    /// How an object that `change` leaves alone is recorded. Only a read can end its `old` notes.
    fn settled_metadata(
        &self,
        instance: &ResourceInstance<'_>,
        old: RecordMetadata,
        change: &Change,
    ) -> RecordMetadata {
        let mut metadata = RecordMetadata { repeats: old.repeats, ..instance.metadata() };
        if self.options.skip_refresh {
            metadata.triggered = old.triggered.filter(|note| note.is_in_doubt);
            metadata.before_update = old.before_update;
        } else {
            let paths: Vec<_> = change.repeats.iter().map(|it| it.path.to_string()).collect();
            metadata
                .repeats
                .retain(|note| paths.contains(&note.argument) || instance.ignores(&note.argument));
        }
        metadata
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
        let mut metadata = instance.metadata().also_depending_on(&old.dependencies);
        // Terraform adds the block's dependencies only as it refreshes.
        if self.walk.context.as_terraform && self.options.skip_refresh {
            metadata.dependencies = old.dependencies;
        }
        metadata.tainted = old.tainted;
        metadata.triggered = old.triggered;
        metadata.repeats = old.repeats;
        if self.options.skip_refresh {
            metadata.before_update = old.before_update;
        }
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
}
