//! Remembering a `create_before_destroy` replacement whose cause no later plan would see.
//!
//! The old object gets a note once its trigger has been applied, and is tainted while its successor
//! is created. So after a kill or a failure, the next apply takes the replacement up again. Any other
//! replacement deletes first, which is remembered anyway.

use foldhash::HashMap;
use trueform_state::{Entry, InstanceAddress, InstanceKey, Record};

use crate::plan::{Action, Change, Plan, Reason};

/// The replacements that `replace_triggered_by` asks for, by what first sets each off.
pub(super) struct Triggers<'a> {
    plan: &'a Plan,
    /// An address with no key stands for every instance of its resource.
    by_cause: HashMap<InstanceAddress, Vec<&'a Change>>,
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
        Self { plan, by_cause }
    }

    /// The notes to record in the same step as the outcome of the write of `cause`.
    pub(super) fn fire(&mut self, cause: &InstanceAddress) -> Vec<Entry> {
        if self.by_cause.is_empty() {
            return Vec::new();
        }
        let any_instance = InstanceAddress { key: InstanceKey::None, ..cause.clone() };
        let mut entries = Vec::new();
        for address in [cause, &any_instance] {
            let fired = self.by_cause.remove(address).unwrap_or_default();
            entries.extend(fired.into_iter().filter_map(|change| untainted(self.plan, change)));
        }
        entries
    }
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
