//! What a run has to say.

mod clue;
mod finding;
mod kind;
mod waivers;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use trueform_value::Diagnostics;

pub use clue::{Behaviour, Clue};
pub use finding::Finding;
pub use kind::{Advice, Kind, Severity};
pub use waivers::Waivers;

/// The outcome of a run.
#[derive(Default)]
pub struct Report {
    /// The worst first.
    pub findings: Vec<Finding>,
    /// One for each example, probed or not.
    pub coverage: Vec<Coverage>,
    /// What the run, or one before it, could not destroy.
    pub leftovers: Vec<Leftover>,
    /// The file that has all this in Markdown, if one was written.
    pub page: Option<PathBuf>,
    /// Whether the providers were to reach their API through a proxy that makes it misbehave.
    pub is_intercepted: bool,
    /// Why the run is not to be relied on, if it is not.
    pub errors: Diagnostics,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Experiments that have ended.
    pub done: usize,
    /// Experiments that are waiting. Those that end may add more.
    pub waiting: usize,
    /// Faults that have been confirmed.
    pub findings: usize,
    /// Since the run began.
    pub elapsed: Duration,
}

/// An object that may still exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leftover {
    /// Its type.
    pub resource_type: String,
    /// Every name that it has had, or may have been given.
    pub names: Vec<String>,
    /// Its id, if one is known.
    pub id: Option<String>,
    /// It is known to exist.
    pub is_certain: bool,
    /// Why it is left.
    pub reason: String,
}

/// What was and was not tried on one example.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// The example's address.
    pub example: String,
    /// Why it was passed over on purpose.
    pub skipped: Option<String>,
    /// Why its experiments could not go on.
    pub failure: Option<String>,
    /// That failure is of a block that it needs, and not its own.
    pub lacks_fixture: bool,
    /// How many experiments were run.
    pub experiments: usize,
    /// How many there was no time for.
    pub untried: usize,
    /// The attributes that were applied with another value.
    pub varied: BTreeSet<String>,
    /// The attributes for which some value was refused.
    pub refused: BTreeSet<String>,
    /// The attributes that were kept from some or all values, by the reason.
    pub restrained: BTreeMap<&'static str, Vec<String>>,
    /// Other things that could not be tried.
    pub gaps: BTreeSet<String>,
    /// Symptoms that did not show a second time, as `KIND ATTRIBUTE`.
    pub unconfirmed: BTreeSet<String>,
    /// Symptoms that a waiver covers, likewise.
    pub waived: BTreeSet<String>,
    /// The attributes that the provider has given back with a value.
    pub read_back: BTreeSet<String>,
    /// The attributes that an update has been seen to change.
    pub updated: BTreeSet<String>,
}

impl Coverage {
    pub(crate) fn new(example: String) -> Self {
        Self { example, ..Self::default() }
    }

    pub(crate) fn gap(&mut self, what: &str) {
        self.gaps.insert(what.into());
    }

    /// The attributes for which every value that was tried was refused.
    pub fn always_refused(&self) -> impl Iterator<Item = &String> {
        self.refused.difference(&self.varied)
    }
}
