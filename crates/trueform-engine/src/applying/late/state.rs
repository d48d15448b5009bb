//! What one apply knows of its deletes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use trueform_state::Record;
use trueform_value::{Diagnostics, Value};

use super::doubt::Doubt;
use crate::order::Lateness;
use crate::plan::{Action, ChangeId, Plan};

/// The default makes no delete late, and only keeps refusals until they are reported.
#[derive(Default)]
pub(crate) struct LateDeletes {
    pub(super) is_enabled: bool,
    /// Not to be sent until they are cleared.
    pub(super) held_back: BTreeSet<ChangeId>,
    /// The provider's errors, kept in case a second try succeeds.
    pub(super) refused: BTreeMap<ChangeId, Diagnostics>,
    /// Why some could not be made late, or may have failed even so.
    pub(super) doubts: BTreeMap<ChangeId, Doubt>,
    /// The deletes that have been made late so far.
    pub(super) lateness: Lateness,
    /// The records that differ from the plan's.
    pub(super) records: HashMap<ChangeId, Arc<Record>>,
    /// What each create or update left.
    pub(super) written: HashMap<ChangeId, Value>,
}

impl LateDeletes {
    pub(crate) fn new(plan: &Plan) -> Self {
        let mut late = Self::default();
        for (id, change) in plan.changes_with_ids().filter(|(_, it)| it.action == Action::Delete) {
            late.is_enabled = true;
            // Once an earlier run has released an object, the API no longer protects it.
            let is_released =
                plan.prior_record(change).is_some_and(|it| it.notes.released.is_some());
            if is_released || !change.released_by.is_empty() {
                late.held_back.insert(id);
            }
        }
        late
    }

    pub(crate) fn is_held_back(&self, delete: ChangeId) -> bool {
        self.held_back.contains(&delete)
    }

    /// Whether a delete has been neither made late nor given up.
    pub(super) fn is_undecided(&self, delete: ChangeId) -> bool {
        !self.doubts.contains_key(&delete) && !self.lateness.releases.contains_key(&delete)
    }

    pub(crate) fn note_refusal(&mut self, delete: ChangeId, errors: Diagnostics) {
        self.refused.insert(delete, errors);
        let released = self.records.get(&delete).and_then(|it| it.notes.released.as_ref());
        if let Some(suspect) = released.and_then(|released| released.suspects.first()) {
            self.doubts.insert(delete, Doubt::RefusedAgain(suspect.clone()));
        }
    }

    pub(crate) fn take_refusal(&mut self, delete: ChangeId) -> Option<Diagnostics> {
        self.refused.remove(&delete)
    }

    pub(crate) fn note_record(&mut self, delete: ChangeId, record: Arc<Record>) {
        self.records.insert(delete, record);
    }

    pub(crate) fn note_written(&mut self, write: ChangeId, object: &Value) {
        if self.is_enabled {
            self.written.insert(write, object.clone());
        }
    }
}
