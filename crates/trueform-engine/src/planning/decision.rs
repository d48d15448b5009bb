//! Choosing the action for one instance of a managed resource.

use trueform_contract::{ImportKey, Object};
use trueform_value::Value;

use super::Planner;
use super::draft::change_of;
use crate::cause::Cause;
use crate::plan::{Action, Change, Reason};
use crate::record::RecordMetadata;
use crate::walk::{Difference, Outcome, Proposal, ResourceInstance, hold_back, propose};

/// An instance's current object, refreshed or just imported.
pub(super) struct Current {
    pub(super) object: Object,
    pub(super) metadata: RecordMetadata,
    pub(super) importing: Option<ImportKey>,
}

impl Planner<'_> {
    pub(super) async fn decide(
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
        let mut proposal = propose(instance, prior, &arguments).await?;

        let trigger = self.fired_trigger(instance)?;
        let mut reason = current.and_then(|it| self.forced_reason(instance, it, trigger.as_ref()));
        let mut repeats = Vec::new();
        if let (Some(current), None) = (current, reason) {
            let notes = &current.metadata.repeats;
            (proposal, repeats) =
                self.without_repeats(instance, before, notes, &arguments, proposal).await?;
            if proposal.replaces(&before.value) {
                reason = Some(Reason::ReplaceBecauseCannotUpdate);
            }
        }
        let action = action_for(instance, current, reason, &proposal);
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
        change.repeats = repeats;
        if let Some(current) = current.filter(|_| reason.is_some()) {
            change.reason = reason;
            change.replace_paths = proposal.replace_paths;
            change.yields_to_untaint =
                trigger.is_none() && self.yields_to_untaint(instance, current, &arguments).await;
            change.cause = self.cause_of_replacement(instance, current, &change, trigger);
        }
        Ok(change)
    }

    /// Why the object is to be replaced whatever its arguments are, if it is.
    fn forced_reason(
        &self,
        instance: &ResourceInstance<'_>,
        current: &Current,
        trigger: Option<&Cause>,
    ) -> Option<Reason> {
        if current.metadata.tainted {
            Some(Reason::ReplaceBecauseTainted)
        } else if trigger.is_some() || self.is_owed(instance, current.metadata.triggered.as_deref())
        {
            Some(Reason::ReplaceByTriggers)
        } else if self.replace.contains(instance.address()) {
            Some(Reason::ReplaceByRequest)
        } else {
            None
        }
    }

    /// Whether `untaint` would keep an object that is to be replaced, and whose trigger does not
    /// fire in this plan.
    async fn yields_to_untaint(
        &self,
        instance: &ResourceInstance<'_>,
        Current { object, metadata, .. }: &Current,
        arguments: &Value,
    ) -> bool {
        let is_owed = self.is_owed(instance, metadata.triggered.as_deref());
        // No state says whether the provisioners of a tainted object have run.
        let may_be_healthy =
            !instance.resource.has_create_provisioners() && !self.options.skip_refresh && !is_owed;
        let is_candidate = if metadata.tainted { may_be_healthy } else { is_owed };
        if !is_candidate || self.replace.contains(instance.address()) {
            return false;
        }
        let Ok(proposal) = propose(instance, object, arguments).await else { return false };
        let is_noted = |it: &Difference| it.find_in(&metadata.repeats).is_some();
        match hold_back(instance, object, arguments, proposal, is_noted).await {
            Ok((proposal, _)) if metadata.tainted => proposal.is_same_as(&object.value),
            Ok((proposal, _)) => !proposal.replaces(&object.value),
            Err(_) => false,
        }
    }

    fn cause_of_replacement(
        &self,
        instance: &ResourceInstance<'_>,
        current: &Current,
        change: &Change,
        trigger: Option<Cause>,
    ) -> Option<Cause> {
        let note = current.metadata.triggered.as_deref();
        if trigger.is_none() && self.is_owed(instance, note) {
            return Some(Cause { resource: note?.by.clone()?, attribute: None });
        }
        let cause = trigger.or_else(|| self.cause_of(instance, &change.replace_paths))?;
        Some(self.first_cause(cause))
    }
}

/// `reason` is why the object is to be replaced, if it is.
fn action_for(
    instance: &ResourceInstance<'_>,
    current: Option<&Current>,
    reason: Option<Reason>,
    proposal: &Proposal,
) -> Action {
    match (current, reason) {
        (None, _) => Action::Create,
        (_, Some(_)) if instance.resource.create_before_destroy => Action::CreateThenDelete,
        (_, Some(_)) => Action::DeleteThenCreate,
        (Some(current), None) if proposal.updates(&current.object.value) => Action::Update,
        (Some(_), None) => Action::NoOp,
    }
}
