//! Making, watching and destroying real objects. A trial is the life of one of them.

mod cleanup;
mod disturbance;
mod failure;
mod fixtures;
mod import_form;
mod journal;
mod likeness;
mod recovery;
mod script;
mod strays;
mod tracked;
mod trial;
mod watched_engine;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;
use trueform_config::Variables;
use trueform_engine::Interrupt;
use trueform_project::memory::Loaded;
use trueform_state::ResourceName;
use trueform_value::Diagnostics;

use crate::examples::{Folder, used_variables};
use crate::interception::Interception;
use crate::mark::MARK;
use crate::options::Options;
use crate::secrets::Redactor;

pub(crate) use cleanup::Doubt;
pub(crate) use disturbance::{Disturbance, Harm, Operation, Rehearsal};
pub(crate) use failure::{Breach, Failure, Stage};
pub(crate) use fixtures::Fixtures;
pub(crate) use import_form::{ImportForm, Piece};
pub(crate) use journal::{Entry, Journal};
pub(crate) use recovery::recover;
pub(crate) use script::{Check, Config, Effect, ErrorPattern, PLAN_TRIES, Script, Slot, Step};
pub(crate) use trial::Trial;
pub(crate) use watched_engine::{WatchedEngine, Write};

/// How long a call that is under way when the time is up may still take.
const GRACE: Duration = Duration::from_secs(5);

/// What all the experiments of one run share.
pub(crate) struct Session<'a> {
    pub(crate) options: &'a Options,
    pub(crate) folder: &'a Folder,
    pub(crate) journal: &'a Journal,
    pub(crate) interrupt: &'a Interrupt,
    pub(crate) deadline: Option<Instant>,
    /// The start of every word of this run.
    pub(crate) stem: &'a str,
    pub(crate) words: Cell<u32>,
    /// Knows the folder's secrets, and those that references have since given.
    pub(crate) redactor: RefCell<Redactor>,
    /// The examples whose first object got an id that they were not written with.
    pub(crate) with_own_ids: RefCell<BTreeSet<ResourceName>>,
    pub(crate) interception: Option<&'a Interception>,
    /// How the objects of each example follow from the API's answers to their creates.
    pub(crate) likenesses: RefCell<BTreeMap<ResourceName, likeness::Likeness>>,
}

impl Session<'_> {
    /// Whether nothing more should be made.
    pub(crate) fn is_over(&self) -> bool {
        self.interrupt.is_triggered()
            || self.journal.has_failed()
            || self.deadline.is_some_and(|at| Instant::now() >= at)
    }

    /// `timeout`, but no longer than the run allows.
    pub(crate) fn limit(&self, timeout: Duration) -> Duration {
        let left = self.deadline.map(|at| at.saturating_duration_since(Instant::now()) + GRACE);
        left.map_or(timeout, |left| left.min(timeout))
    }

    /// A word for [`MARK`] that no other object has had.
    pub(crate) fn word(&self) -> String {
        let mut count = self.words.replace(self.words.get() + 1);
        let mut word = self.stem.to_owned();
        while word.len() < MARK.len() || count > 0 {
            word.extend(char::from_digit(count % 36, 36));
            count /= 36;
        }
        word
    }

    /// `text` without any secret. Text is cut short only after this, so that none is cut in two.
    pub(crate) fn redact(&self, text: &str) -> String {
        let Some(interception) = self.interception else {
            return self.redactor.borrow().redact(text);
        };
        interception.teach(&mut self.redactor.borrow_mut());
        self.redactor.borrow().redact(&interception.with_api_urls(text))
    }

    /// Loads a configuration that the probe has written.
    pub(crate) fn load(&self, text: &str) -> Result<Loaded, Diagnostics> {
        let secrets = used_variables(&self.folder.secrets, text);
        let declarations: String =
            secrets.keys().map(|name| format!("variable \"{name}\" {{}}\n")).collect();
        let values = secrets.into_iter().map(|(name, value)| (name, value.unmarked()));
        let variables = Variables::from_values(values);
        let files = [("probe.tf", text), ("variables.tf", &declarations)];
        Loaded::new(files, Some(&variables))
    }
}
