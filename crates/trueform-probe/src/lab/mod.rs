//! Where real objects are made, watched and destroyed.

mod cleanup;
mod journal;
mod recovery;
mod rig;
mod script;
mod site;
mod trial;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;
use trueform_engine::{Interrupt, Variables};
use trueform_project::memory::Loaded;
use trueform_state::ResourceName;

pub(crate) use cleanup::Doubt;
pub(crate) use journal::{Entry, Journal};
pub(crate) use recovery::recover;
pub(crate) use rig::{Breach, Failure, Rig, Stage, Write};
pub(crate) use script::{
    Check, Config, Effect, ImportForm, PLAN_TRIES, Script, Slot, Step, Wording,
};
pub(crate) use site::Site;
pub(crate) use trial::Trial;

use crate::Setting;
use crate::examples::{Folder, used_variables};
use crate::outcome::Outcome;
use crate::redactor::Redactor;
use crate::term::{MARK, WORD_START};

/// How long a call that is under way when the time is up may still take.
const GRACE: Duration = Duration::from_secs(5);

/// What all the experiments of one run share.
pub(crate) struct Lab<'a> {
    pub(crate) setting: &'a Setting,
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
}

impl Lab<'_> {
    /// Whether nothing more should be made.
    pub(crate) fn is_over(&self) -> bool {
        self.interrupt.is_triggered()
            || self.journal.has_failed()
            || self.deadline.is_some_and(|at| Instant::now() >= at)
    }

    /// `patience`, but no longer than the run allows.
    pub(crate) fn limit(&self, patience: Duration) -> Duration {
        let left = self.deadline.map(|at| at.saturating_duration_since(Instant::now()) + GRACE);
        left.map_or(patience, |left| left.min(patience))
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
        self.redactor.borrow().redact(text)
    }

    /// Loads a configuration that the probe has written.
    pub(crate) fn load(&self, text: &str) -> Outcome<Loaded> {
        let secrets = used_variables(&self.folder.secrets, text);
        let declarations: String =
            secrets.keys().map(|name| format!("variable \"{name}\" {{}}\n")).collect();
        let variables = Variables::from_values(secrets.into_iter().map(|(k, v)| (k, v.unmarked())));
        let files = [("probe.tf", text), ("variables.tf", &declarations)];
        Loaded::new(files, Some(&variables))
    }
}

/// The start of the words of a new run. It does not follow the seed, so that no two runs share it.
pub(crate) fn new_stem() -> String {
    let random = std::iter::repeat_with(|| fastrand::digit(36)).take(5);
    WORD_START.chars().chain(random).collect()
}
