//! What the journal of a run that did not finish means for the state.
//!
//! If the store holds a state that the run began from or wrote, the journal is replayed. Once
//! another writer has changed the state, nothing is replayed: an address may have been renamed or
//! used again, and a record put back there would have a live object deleted. The journal then only
//! says which objects the state may lack, and the user decides on those.

mod decision;
mod history;
mod report;
mod sameness;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use trueform_value::Diagnostic;

pub use decision::{Choice, Decision};
pub use report::abandoned_journals;
pub(crate) use report::{describe, unknown_outcomes};

use crate::journal::{self, Change, Entry, FORGET, Header, Line, Snapshot, Step, digest};
use crate::{Mode, ObjectAddress, State};
use history::{History, Slot};
use sameness::ObjectIndex;

/// What a journal had to say.
pub(crate) struct Recovery {
    journal: PathBuf,
    history: History,
    /// How many objects the replay changed, if there was one.
    pub(crate) replayed: Option<usize>,
    /// The objects, and the changes to objects, that only the journal has.
    unsaved: BTreeMap<ObjectAddress, Unsaved>,
    /// Why the state cannot have come from the one that the run used.
    mismatch: Option<String>,
}

/// An object that the run made, imported, changed or forgot, where the state does not show that.
struct Unsaved {
    /// Where the state has another record with its type and id.
    same_id_as: Option<ObjectAddress>,
}

impl Recovery {
    /// Reads the journal at `path`, and replays it onto `state` if that is safe. `fingerprint` is
    /// that of the stored bytes. After an error, `state` is as it was.
    pub(crate) fn run(
        path: &Path,
        state: &mut State,
        fingerprint: &str,
    ) -> Result<Option<Recovery>, Diagnostic> {
        let unreadable = |cause| report::unreadable(path, cause);
        let Some((header, steps)) = journal::read(path).map_err(unreadable)? else {
            return Ok(None);
        };
        let confirmed = last_confirmed(&header, &steps);
        // A store that has gone back to an earlier state was put back by someone.
        let own =
            own_snapshot(&header, &steps, fingerprint).filter(|own| own.steps >= confirmed.steps);
        let mismatch = if own.is_some() { None } else { mismatch(state, &header, &confirmed) };
        let saved_steps = match (&own, &mismatch) {
            (Some(own), _) => own.steps,
            (None, None) => confirmed.steps,
            (None, Some(_)) => 0,
        };
        let history = History::read(steps, saved_steps).map_err(unreadable)?;
        let mut recovery = Recovery {
            journal: path.into(),
            history,
            replayed: None,
            unsaved: BTreeMap::new(),
            mismatch,
        };
        if own.is_some() {
            recovery.replay(state, header.lineage);
        } else {
            recovery.find_unsaved(state);
        }
        Ok(Some(recovery))
    }

    /// Whether no run may go on until the user has decided.
    pub(crate) fn needs_decision(&self) -> bool {
        !self.unsaved.is_empty() || self.mismatch.is_some()
    }

    fn replay(&mut self, state: &mut State, lineage: String) {
        if state.lineage.is_empty() {
            state.lineage = lineage;
        }
        for entry in std::mem::take(&mut self.history.outputs_and_checks) {
            entry.apply_to(state);
        }
        let mut replayed = 0;
        for (address, slot) in &self.history.slots {
            let change = Entry::Object(address.clone(), slot.record.clone()).apply_to(state);
            if change != Change::None {
                replayed += 1;
            }
        }
        self.replayed = Some(replayed);
    }

    fn find_unsaved(&mut self, state: &State) {
        let index = ObjectIndex::new(state, &self.history.computed);
        for (address, slot) in &self.history.slots {
            let resource = &address.instance.resource;
            if resource.mode != Mode::Managed {
                continue;
            }
            if let Some(record) = slot.new_object() {
                if !index.has(&resource.type_name, record) {
                    let same_id_as = index.same_id_as(address, record).cloned();
                    self.unsaved.insert(address.clone(), Unsaved { same_id_as });
                }
            } else if self.is_unsaved_change(address, slot, state) {
                self.unsaved.insert(address.clone(), Unsaved { same_id_as: None });
            }
        }
    }

    /// Whether the run forgot or wrote an object that the other writer has left as it was. What
    /// that writer did change is its decision, and a refresh shows a delete by itself.
    fn is_unsaved_change(&self, address: &ObjectAddress, slot: &Slot, state: &State) -> bool {
        let Some(verb) = self.history.finished.get(address) else { return false };
        let Some(stored) = state.objects.get(address) else { return false };
        if digest(Some(stored)) != slot.snapshot_digest {
            return false;
        }
        match &slot.record {
            Some(record) => {
                slot.origin.as_ref() == Some(address)
                    && digest(Some(record)) != slot.snapshot_digest
            }
            None => verb == FORGET,
        }
    }
}

/// The state that the run began from.
fn start(header: &Header) -> Snapshot {
    Snapshot { serial: header.serial, fingerprint: header.fingerprint.clone(), steps: 0 }
}

/// The state with this fingerprint, if the run began from it or tried to store it.
fn own_snapshot(header: &Header, steps: &[Step], fingerprint: &str) -> Option<Snapshot> {
    let written = steps.iter().flatten().rev().filter_map(|line| match line {
        Line::Saving(snapshot) | Line::Saved(snapshot) => Some(snapshot.clone()),
        _ => None,
    });
    written.chain([start(header)]).find(|snapshot| snapshot.fingerprint == fingerprint)
}

/// The last state that the store is known to have held, which any later writer has seen.
fn last_confirmed(header: &Header, steps: &[Step]) -> Snapshot {
    let saved = steps.iter().flatten().rev().find_map(|line| match line {
        Line::Saved(snapshot) => Some(snapshot.clone()),
        _ => None,
    });
    saved.unwrap_or_else(|| start(header))
}

/// Why `state` cannot have come from the one that the run used, as a phrase.
fn mismatch(state: &State, header: &Header, confirmed: &Snapshot) -> Option<String> {
    let found = state.serial;
    let wanted = confirmed.serial;
    let location = &header.location;
    if found < wanted {
        Some(format!("its serial is {found}, and that run had reached {wanted} in {location}"))
    } else if !confirmed.fingerprint.is_empty() && state.lineage != header.lineage {
        Some(format!("that run's state had the lineage {}", header.lineage))
    } else {
        None
    }
}
