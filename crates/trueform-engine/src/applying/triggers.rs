//! Remembering a replacement whose cause no later plan would see.
//!
//! Under `create_before_destroy`, the old object gets a note once its trigger has been applied, and
//! is tainted while its successor is created. So after a kill or a failure, the next apply takes
//! the replacement up again. Any other replacement deletes first, which is remembered anyway.
//!
//! An object that waits for a later round gets the same note, once its trigger has really changed.

use foldhash::HashMap;
use trueform_state::{Entry, InstanceAddress, InstanceKey, Record};

use crate::plan::{Action, Change, OwedTrigger, Plan, Reason};

/// The replacements that `replace_triggered_by` asks for, by what first sets each off.
pub(super) struct Triggers<'a> {
    plan: &'a Plan,
    /// An address with no key stands for every instance of its resource.
    by_cause: HashMap<InstanceAddress, Vec<&'a Change>>,
    /// The instances that wait, in the same way.
    waiting: HashMap<&'a InstanceAddress, Vec<&'a InstanceAddress>>,
}

impl<'a> Triggers<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let mut by_cause: HashMap<_, Vec<_>> = HashMap::default();
        for change in &plan.changes {
            if is_replaced_for(change, Reason::ReplaceByTriggers)
                && let Some(cause) = change.cause.as_ref().and_then(|it| it.resource.instance())
            {
                by_cause.entry(cause).or_default().push(change);
            }
        }
        let mut waiting: HashMap<_, Vec<_>> = HashMap::default();
        for OwedTrigger { instance, cause } in &plan.round.triggers {
            waiting.entry(cause).or_default().push(instance);
        }
        Self { plan, by_cause, waiting }
    }

    /// The notes on objects that wait, to record in the same step as a change to `cause`.
    pub(super) fn fire_for_later(&mut self, cause: &InstanceAddress) -> Vec<Entry> {
        let fired = names_of(cause).map(|name| self.waiting.remove(&name).unwrap_or_default());
        let note = |instance: &InstanceAddress| {
            let address = instance.current();
            let mut record = Record::clone(self.plan.prior_state.objects.get(&address)?);
            record.notes.is_triggered = true;
            Some(Entry::Object(address, Some(record.into())))
        };
        fired.into_iter().flatten().filter_map(note).collect()
    }

    /// The notes to record in the same step as the outcome of the write of `cause`.
    pub(super) fn fire(&mut self, cause: &InstanceAddress) -> Vec<Entry> {
        if self.by_cause.is_empty() {
            return Vec::new();
        }
        let mut entries = Vec::new();
        for address in names_of(cause) {
            let fired = self.by_cause.remove(&address).unwrap_or_default();
            entries.extend(fired.into_iter().filter_map(|change| untainted(self.plan, change)));
        }
        entries
    }
}

/// The two ways in which a trigger can name `instance`: by its key, or with all of its resource.
fn names_of(instance: &InstanceAddress) -> [InstanceAddress; 2] {
    [instance.clone(), InstanceAddress { key: InstanceKey::None, ..instance.clone() }]
}

/// The taint to record as the create of `change` begins.
pub(super) fn taint_at_start(plan: &Plan, change: &Change) -> Option<Entry> {
    let record = Record { tainted: true, ..old_record(plan, change)? };
    Some(Entry::Object(change.address.clone(), Some(record.into())))
}

/// Clears that taint after a create that left nothing.
pub(super) fn clear_after_failure(plan: &Plan, change: &Change) -> Option<Entry> {
    untainted(plan, change)
}

fn untainted(plan: &Plan, change: &Change) -> Option<Entry> {
    let record = Record { tainted: false, ..old_record(plan, change)? };
    Some(Entry::Object(change.address.clone(), Some(record.into())))
}

fn is_replaced_for(change: &Change, reason: Reason) -> bool {
    change.action == Action::CreateThenDelete && change.reason == Some(reason)
}

/// The old object of a replacement that has to be remembered, with the note if a trigger caused it.
fn old_record(plan: &Plan, change: &Change) -> Option<Record> {
    let is_triggered = is_replaced_for(change, Reason::ReplaceByTriggers);
    if !is_triggered && !is_replaced_for(change, Reason::ReplaceByRequest) {
        return None;
    }
    let mut record = Record::clone(plan.prior_record(change)?);
    record.notes.is_triggered |= is_triggered;
    Some(record)
}
