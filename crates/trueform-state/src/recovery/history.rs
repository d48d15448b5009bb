//! What a run did after a snapshot, and which of its objects that snapshot already had.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use trueform_value::Text;

use crate::journal::{Entry, JournalError, Line, Step, digest};
use crate::record_format::StoredInstance;
use crate::{ObjectAddress, ProviderAddress, Record};

#[derive(Default)]
pub(super) struct History {
    /// Each address that the run changed.
    pub(super) slots: BTreeMap<ObjectAddress, Slot>,
    pub(super) outputs_and_checks: Vec<Entry>,
    /// Each operation that began and did not end, with its verb.
    pub(super) unfinished: BTreeMap<ObjectAddress, String>,
    /// The verb of the last operation on each address that ended after the snapshot.
    pub(super) finished: BTreeMap<ObjectAddress, String>,
    /// For each resource type, the attributes in which two records of one object may differ.
    pub(super) computed: HashMap<Text, Vec<Text>>,
}

/// What the run left at one address.
pub(super) struct Slot {
    pub(super) record: Option<Arc<Record>>,
    /// Where the snapshot had that object. Absent if the run made or imported it.
    pub(super) origin: Option<ObjectAddress>,
    /// The digest of what the snapshot had at this address.
    pub(super) snapshot_digest: String,
}

impl Slot {
    /// The record, if it is of an object that the run made or imported.
    pub(super) fn new_object(&self) -> Option<&Arc<Record>> {
        if self.origin.is_some() { None } else { self.record.as_ref() }
    }
}

/// One record replacing another.
struct Write {
    was: String,
    was_id: Option<String>,
    now: Option<Arc<Record>>,
}

impl History {
    /// The snapshot includes the first `saved_steps` of `steps`.
    pub(super) fn read(steps: Vec<Step>, saved_steps: usize) -> Result<History, JournalError> {
        let mut history = History::default();
        for (number, step) in steps.into_iter().enumerate() {
            let mut writes = BTreeMap::new();
            for line in step {
                match line {
                    Line::Begin { address, action } => {
                        history.unfinished.insert(address, action);
                    }
                    Line::End(address) => {
                        let verb = history.unfinished.remove(&address);
                        if number >= saved_steps {
                            history.finished.insert(address, verb.unwrap_or_default());
                        }
                    }
                    Line::Computed(type_name, names) => {
                        history.computed.insert(type_name, names);
                    }
                    Line::Saving(_) | Line::Saved(_) => {}
                    _ if number < saved_steps => {}
                    Line::Output(name, output) => {
                        history.outputs_and_checks.push(Entry::Output(name, output));
                    }
                    Line::Checks(checks) => history.outputs_and_checks.push(Entry::Checks(checks)),
                    Line::Object { address, was, was_id, now } => {
                        let now = now.map(|now| decode(&address, *now)).transpose()?;
                        writes.insert(address, Write { was, was_id, now });
                    }
                }
            }
            history.follow(writes);
        }
        Ok(history)
    }

    /// Follows the objects through one step. A record continues one that the step displaces if it
    /// has the same attributes, as in a move, or else the same id, as in an update.
    fn follow(&mut self, writes: BTreeMap<ObjectAddress, Write>) {
        let mut displaced = Displaced::default();
        for (address, write) in &writes {
            let origin = match self.slots.get(address) {
                Some(slot) => slot.origin.clone(),
                None => Some(address.clone()),
            };
            if let Some(origin) = origin
                && !write.was.is_empty()
            {
                displaced.add(origin, write);
            }
        }
        let mut changed = Vec::new();
        for (address, Write { was, now, .. }) in writes {
            let origin = now.as_ref().and_then(|now| displaced.claim_equal(&address, now));
            if origin.is_none() {
                changed.push(address.clone());
            }
            let snapshot_digest =
                self.slots.remove(&address).map_or(was, |slot| slot.snapshot_digest);
            self.slots.insert(address, Slot { record: now, origin, snapshot_digest });
        }
        for address in changed {
            if let Some(Slot { record: Some(now), origin, .. }) = self.slots.get_mut(&address) {
                *origin = displaced.claim_by_id(&address, now);
            }
        }
    }
}

fn decode(
    address: &ObjectAddress,
    (provider, stored): (ProviderAddress, StoredInstance),
) -> Result<Arc<Record>, JournalError> {
    match stored.into_record(Some(&provider), Ok) {
        Ok(record) => Ok(Arc::new(record)),
        Err(reason) => Err(JournalError::Object { address: address.to_string(), reason }),
    }
}

/// The snapshot's objects that one step displaces. Each is continued by at most one record.
#[derive(Default)]
struct Displaced {
    origins: Vec<Option<ObjectAddress>>,
    by_attributes: Places,
    by_id: Places,
}

/// Places in [`Displaced::origins`], by resource type and key.
type Places = HashMap<(Text, String), Vec<usize>>;

impl Displaced {
    fn add(&mut self, origin: ObjectAddress, write: &Write) {
        let place = self.origins.len();
        let attributes = key(&origin, without_taint(&write.was));
        self.by_attributes.entry(attributes).or_default().push(place);
        if let Some(id) = &write.was_id {
            self.by_id.entry(key(&origin, id)).or_default().push(place);
        }
        self.origins.push(Some(origin));
    }

    fn claim_equal(&mut self, address: &ObjectAddress, now: &Record) -> Option<ObjectAddress> {
        let attributes = key(address, without_taint(&digest(Some(now))));
        claim(&mut self.origins, self.by_attributes.get_mut(&attributes)?)
    }

    fn claim_by_id(&mut self, address: &ObjectAddress, now: &Record) -> Option<ObjectAddress> {
        claim(&mut self.origins, self.by_id.get_mut(&key(address, &now.stored_id()?))?)
    }
}

/// Takes the last origin among `places` that no record has claimed yet.
fn claim(origins: &mut [Option<ObjectAddress>], places: &mut Vec<usize>) -> Option<ObjectAddress> {
    while let Some(place) = places.pop() {
        if let Some(origin) = origins[place].take() {
            return Some(origin);
        }
    }
    None
}

fn key(address: &ObjectAddress, text: &str) -> (Text, String) {
    (address.instance.resource.type_name.clone(), text.into())
}

fn without_taint(digest: &str) -> &str {
    digest.split(' ').next().unwrap_or_default()
}
