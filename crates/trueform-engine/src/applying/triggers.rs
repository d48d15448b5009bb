//! Remembering a replacement whose cause no later plan would see.
//!
//! As the source of a trigger is changed, each object that it is to replace gets a note. So after a
//! failure, a kill or a `-target`, the next plan takes the replacement up again. Until the change's
//! outcome is known the note is in doubt, and the next refresh of the source decides.
//!
//! Under `create_before_destroy`, the old object is also tainted while its successor is created.

use foldhash::{HashMap, HashSet};
use trueform_state::{Entry, InstanceAddress, Record, Triggered};

use crate::plan::{Action, Change, OwedTrigger, Plan, Reason};

/// How far the change to a source has got.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    Begun,
    Changed,
}

/// The objects that one source is to replace.
#[derive(Default)]
struct Dependents<'a> {
    instances: Vec<&'a InstanceAddress>,
    noted: Option<Progress>,
}

pub(super) struct Triggers<'a> {
    plan: &'a Plan,
    /// An address with no key stands for every instance of its resource.
    by_source: HashMap<&'a InstanceAddress, Dependents<'a>>,
    /// The notes that this apply has written.
    notes: HashMap<&'a InstanceAddress, Triggered>,
    /// The instances whose old objects have been deleted.
    deleted: HashSet<InstanceAddress>,
}

impl<'a> Triggers<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let mut by_source: HashMap<_, Dependents<'_>> = HashMap::default();
        for OwedTrigger { instance, cause } in &plan.triggers {
            by_source.entry(cause).or_default().instances.push(instance);
        }
        Self { plan, by_source, notes: HashMap::default(), deleted: HashSet::default() }
    }

    /// Whether `change` is that of a trigger's source.
    pub(super) fn has_source(&self, change: &Change) -> bool {
        let names = || OwedTrigger::causes_for(&change.address.instance);
        !self.by_source.is_empty() && names().iter().any(|name| self.by_source.contains_key(name))
    }

    /// The notes to record in the same step as the `progress` of `change`.
    pub(super) fn fire(&mut self, change: &Change, progress: Progress) -> Vec<Entry> {
        if self.by_source.is_empty() || !change.action.alters() {
            return Vec::new();
        }
        let mut fired = Vec::new();
        for name in OwedTrigger::causes_for(&change.address.instance) {
            if let Some(dependents) = self.by_source.get_mut(&name)
                && dependents.noted < Some(progress)
            {
                dependents.noted = Some(progress);
                fired.extend(&dependents.instances);
            }
        }
        let by = Some(change.address.instance.clone().into());
        let note = Triggered { by, is_in_doubt: progress == Progress::Begun };
        fired.into_iter().filter_map(|instance| self.add_note(instance, &note)).collect()
    }

    /// The notes to record with a delete of `change` that has succeeded.
    pub(super) fn note_deleted(&mut self, change: &Change) -> Vec<Entry> {
        if self.by_source.is_empty() || change.action != Action::DeleteThenCreate {
            return Vec::new();
        }
        self.deleted.insert(change.address.instance.clone());
        self.fire(change, Progress::Changed)
    }

    /// The taint to record as the create of `change` begins.
    pub(super) fn taint_at_start(&self, change: &Change) -> Option<Entry> {
        let record = Record { tainted: true, ..self.old_object(change)? };
        Some(Entry::Object(change.address.clone(), Some(record.into())))
    }

    /// Clears that taint after a create that left nothing.
    pub(super) fn clear_after_failure(&self, change: &Change) -> Option<Entry> {
        let record = self.old_object(change)?;
        Some(Entry::Object(change.address.clone(), Some(record.into())))
    }

    fn add_note(&mut self, instance: &'a InstanceAddress, note: &Triggered) -> Option<Entry> {
        let mut record = self.record_of(instance)?;
        if record.notes.triggered.as_ref().is_some_and(|earlier| !earlier.is_in_doubt) {
            return None;
        }
        record.notes.triggered = Some(Box::new(note.clone()));
        self.notes.insert(instance, note.clone());
        Some(Entry::Object(instance.current(), Some(record.into())))
    }

    /// The old object of a replacement that only its taint would bring back.
    fn old_object(&self, change: &Change) -> Option<Record> {
        let has_passing_cause =
            matches!(change.reason, Some(Reason::ReplaceByTriggers | Reason::ReplaceByRequest));
        if change.action != Action::CreateThenDelete || !has_passing_cause {
            return None;
        }
        self.record_of(&change.address.instance)
    }

    /// The record that the plan has for an instance, with its note. It holds until the instance is
    /// written, which is after all its sources are.
    fn record_of(&self, instance: &InstanceAddress) -> Option<Record> {
        if self.deleted.contains(instance) {
            return None;
        }
        let mut record = Record::clone(self.plan.prior_state.objects.get(&instance.current())?);
        if let Some(note) = self.notes.get(instance) {
            record.notes.triggered = Some(Box::new(note.clone()));
        }
        Some(record)
    }
}
