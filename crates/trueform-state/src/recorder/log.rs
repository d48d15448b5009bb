//! The journal as a run writes it: created on first use, and given up on its first failure.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use trueform_os::Disk;
use trueform_value::Diagnostic;

use super::admission::halt_error;
use crate::journal::{Header, Journal, Line};
use crate::{Entry, ObjectAddress, State, StateStore};

pub(super) struct Log {
    disk: Arc<dyn Disk>,
    /// Absent for a store that no kill can outlive.
    path: Option<PathBuf>,
    header: Header,
    journal: Option<Journal>,
    /// Once a write has failed, the journal's end is in doubt and nothing more is added.
    failure: Option<Diagnostic>,
    /// The objects that have changed since the last sync that succeeded.
    pub(super) unjournalled: BTreeSet<ObjectAddress>,
    /// Each operation that has begun and not ended, with its verb.
    pub(super) unfinished: BTreeMap<ObjectAddress, String>,
}

impl Log {
    /// `stored` is the fingerprint of `state` in `store`.
    pub(super) fn new(store: &dyn StateStore, state: &State, stored: &str) -> Self {
        Self {
            disk: store.disk(),
            path: store.placement().map(|placement| placement.journal),
            header: Header::new(store.location(), state, stored),
            journal: None,
            failure: None,
            unjournalled: BTreeSet::new(),
            unfinished: BTreeMap::new(),
        }
    }

    pub(super) fn steps(&self) -> usize {
        self.journal.as_ref().map_or(0, Journal::steps)
    }

    /// Adds `entries`, which are about to be applied to `state`, as one step.
    pub(super) fn push(&mut self, entries: &[Entry], state: &State) {
        for entry in entries {
            match entry {
                Entry::Begin(address, verb) => {
                    self.unfinished.insert(address.clone(), verb.to_string());
                }
                Entry::End(address) => {
                    self.unfinished.remove(address);
                }
                Entry::Object(address, _) => {
                    self.unjournalled.insert(address.clone());
                }
                Entry::Output(..) | Entry::Checks(_) | Entry::Computed(..) => {}
            }
        }
        self.write(|journal| {
            let step: Vec<_> = entries.iter().map(|entry| Line::new(entry, state)).collect();
            journal.push(&step)
        });
    }

    /// Adds the note of a snapshot.
    pub(super) fn note(&mut self, line: Line) {
        self.write(|journal| journal.push(&[line]));
    }

    /// Makes all that has been added durable.
    pub(super) fn sync(&mut self) -> Result<(), Diagnostic> {
        if self.journal.is_some() {
            self.write(Journal::sync);
        }
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.unjournalled.clear();
        Ok(())
    }

    fn write(&mut self, change: impl FnOnce(&mut Journal) -> io::Result<()>) {
        let (Some(path), None) = (&self.path, &self.failure) else { return };
        let outcome = match &mut self.journal {
            Some(journal) => change(journal),
            None => Journal::create(path, self.disk.clone(), &self.header)
                .and_then(|journal| change(self.journal.insert(journal))),
        };
        if let Err(error) = outcome {
            let cause = format!("{}: {error}", path.display());
            self.failure = Some(halt_error("Cannot write the journal", cause));
        }
    }
}
