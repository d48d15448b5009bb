//! One object that a trial has made, and all that is known of it.

use std::collections::BTreeMap;

use trueform_engine::decode_record;
use trueform_state::{InstanceAddress, InstanceKey, State};
use trueform_value::Value;

use super::{Config, Doubt, Entry, Slot};
use crate::examples::Example;
use crate::mark::MARK;

/// What a trial has made, apart from the means of working on it.
pub(super) struct TrackedObject {
    pub(super) example: Example,
    pub(super) number: usize,
    pub(super) word: String,
    pub(super) names: Vec<String>,
    pub(super) states: BTreeMap<Slot, State>,
    /// The state that was last written to, and so knows the object best.
    pub(super) latest: Slot,
    /// The main state as the last plan refreshed it, which the next apply need not do again.
    pub(super) refreshed: Option<State>,
    pub(super) last_applied: Option<Config>,
    /// The older release made the object, and may be the only one that can destroy it.
    pub(super) is_of_previous: bool,
    pub(super) has_written: bool,
    pub(super) doubt: Option<Doubt>,
}

impl TrackedObject {
    pub(super) fn new(example: &Example, number: usize, word: String) -> Self {
        Self {
            example: example.clone(),
            number,
            word,
            names: Vec::new(),
            states: BTreeMap::new(),
            latest: Slot::Main,
            refreshed: None,
            last_applied: None,
            is_of_previous: false,
            has_written: false,
            doubt: None,
        }
    }

    /// What an earlier run left. It is `None` if its state cannot be read.
    pub(super) fn recovered(example: &Example, number: usize, entry: &Entry) -> Option<Self> {
        let mut tracked = Self::new(example, number, MARK.into());
        let state = entry.state.as_ref().map(|text| State::from_json(text.as_bytes()));
        tracked.states.extend(state.transpose().ok()?.map(|state| (Slot::Main, state)));
        tracked.names.clone_from(&entry.names);
        tracked.doubt = entry.doubt.as_ref().map(|_| Doubt::Unanswered);
        Some(tracked)
    }

    /// The object as a state has it, with its secrets marked.
    pub(super) fn object(&self, slot: Slot) -> Option<Value> {
        let record = self.states.get(&slot)?.objects.get(&self.address().current())?;
        decode_record(&self.example.schema, record).ok()
    }

    pub(super) fn address(&self) -> InstanceAddress {
        let resource = self.example.name.clone();
        InstanceAddress { module: Default::default(), resource, key: InstanceKey::None }
    }
}
