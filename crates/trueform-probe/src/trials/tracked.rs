//! One object that a trial has made, and all that is known of it.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};
use trueform_engine::decode_record;
use trueform_state::{InstanceAddress, InstanceKey, Mode, State};
use trueform_value::Value;

use super::{Config, Doubt, Entry, Session, Slot};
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
    /// The id that the proxy saw the API give it, if it is a stray.
    pub(super) seen_id: Option<String>,
    /// The other objects that the trial's creates have made, which no state holds.
    pub(super) strays: Vec<TrackedObject>,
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
            seen_id: None,
            strays: Vec::new(),
        }
    }

    /// What an earlier run left. It is `None` if its state cannot be read.
    pub(super) fn recovered(example: &Example, number: usize, entry: &Entry) -> Option<Self> {
        let mut tracked = Self::new(example, number, MARK.into());
        let state = entry.state.as_ref().map(|text| State::from_json(text.as_bytes()));
        tracked.states.extend(state.transpose().ok()?.map(|state| (Slot::Main, state)));
        tracked.names.clone_from(&entry.names);
        tracked.seen_id.clone_from(&entry.id);
        tracked.doubt = entry.doubt.as_ref().map(|_| Doubt::Unanswered);
        Some(tracked)
    }

    /// The object as a state has it, with its secrets marked.
    pub(super) fn object(&self, slot: Slot) -> Option<Value> {
        self.object_in(self.states.get(&slot)?)
    }

    /// As [`Self::object`], in a state that no slot need keep.
    pub(super) fn object_in(&self, state: &State) -> Option<Value> {
        let record = state.objects.get(&self.address().current())?;
        decode_record(&self.example.schema, record).ok()
    }

    /// As [`Trial::record`](super::Trial::record).
    pub(super) fn record(&self, session: &Session<'_>, slot: Slot, risk: Option<&str>) -> bool {
        let example = &self.example;
        if example.name.mode != Mode::Managed {
            return true;
        }
        let state = self.states.get(&slot).cloned().unwrap_or_default();
        let mut entry = Entry {
            address: example.name.to_string(),
            settings: settings_digest(session, example),
            names: self.names.clone(),
            id: self.seen_id.clone(),
            state: None,
            doubt: risk.or(self.doubt.map(Doubt::reason)).map(|why| session.redact(why)),
        };
        if state.objects.contains_key(&self.address().current()) {
            entry.state = state.to_json().ok().and_then(|bytes| String::from_utf8(bytes).ok());
        }
        let is_gone = entry.state.is_none() && entry.doubt.is_none();
        session.journal.note(self.number, if is_gone { None } else { Some(entry) })
    }

    pub(super) fn address(&self) -> InstanceAddress {
        let resource = self.example.name.clone();
        InstanceAddress { module: Default::default(), resource, key: InstanceKey::None }
    }
}

/// Tells whether the provider is still configured as it was when an object was made.
pub(super) fn settings_digest(session: &Session<'_>, example: &Example) -> String {
    format!("{:x}", Sha256::digest(session.folder.settings_of(example)))
}
