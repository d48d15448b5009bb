//! Remembering a `create_before_destroy` replacement whose cause no later plan would see.
//!
//! The old object gets a note once its trigger has been applied, and is tainted while its successor
//! is created. So after a kill or a failure, the next apply takes the replacement up again. Any other
//! replacement deletes first, which is remembered anyway.

use foldhash::HashMap;
use trueform_state::{Entry, InstanceAddress, InstanceKey, Record};

use crate::{Action, Change, Plan, Reason};

/// The replacements that `replace_triggered_by` asks for, by what first sets each off.
pub(super) struct Triggers<'a> {
    plan: &'a Plan,
    /// An address with no key stands for every instance of its resource.
    by_cause: HashMap<InstanceAddress, Vec<&'a Change>>,
}

impl<'a> Triggers<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let mut by_cause: HashMap<_, Vec<_>> = HashMap::default();
        for change in
            plan.changes.iter().filter(|it| is_replaced_for(it, Reason::ReplaceByTriggers))
        {
            if let Some(cause) = change.cause.as_ref().and_then(|it| it.resource.instance()) {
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
        let fired = [cause, &any_instance].map(|address| self.by_cause.remove(address));
        fired.into_iter().flatten().flatten().filter_map(|it| mark(self.plan, it, false)).collect()
    }
}

/// The taint to record as the create of `change` begins.
pub(super) fn taint_at_start(plan: &Plan, change: &Change) -> Option<Entry> {
    mark(plan, change, true)
}

/// Clears that taint after a create that left nothing.
pub(super) fn clear_after_failure(plan: &Plan, change: &Change) -> Option<Entry> {
    mark(plan, change, false)
}

fn is_replaced_for(change: &Change, reason: Reason) -> bool {
    change.action == Action::CreateThenDelete && change.reason == Some(reason)
}

fn mark(plan: &Plan, change: &Change, tainted: bool) -> Option<Entry> {
    let is_triggered = is_replaced_for(change, Reason::ReplaceByTriggers);
    if !is_triggered && !is_replaced_for(change, Reason::ReplaceByRequest) {
        return None;
    }
    let mut record = Record::clone(plan.prior_state.objects.get(&change.address)?);
    record.tainted = tainted;
    record.notes.is_triggered |= is_triggered;
    Some(Entry::Object(change.address.clone(), Some(record.into())))
}
