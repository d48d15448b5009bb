//! A plan: what an apply would do, and everything that it needs to do it.

mod change;
mod owed;
mod remainder;
mod repeat;
mod round;
mod saved;
mod variables;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;
use std::sync::Arc;
use std::time::SystemTime;

use trueform_config::{Configuration, Variables, id_type};
use trueform_lang::{FileAnswer, FileRead};
use trueform_state::{CheckResult, InstanceAddress, Mode, ObjectAddress, Record, State};
use trueform_value::{Code, Diagnostic, Path, Text};

pub use change::{Action, Change, OutputChange, Reason};
pub(crate) use owed::OwedTrigger;
pub use remainder::Remainder;
pub(crate) use remainder::{RemainingNodes, waiting_nodes};
pub use repeat::{Handling, Repeat};
pub use round::{Round, Subject, WaitReason, Waiting};

use crate::selection::Selection;

id_type! {
    /// A position in [`Plan::changes`].
    pub(crate) struct ChangeId;
}

/// What a plan aims at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlanMode {
    /// Make the objects match the configuration.
    #[default]
    Normal,
    /// Delete every object.
    Destroy,
    /// Make the state match the objects.
    RefreshOnly,
}

/// How to plan.
#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    /// What to aim at.
    pub mode: PlanMode,
    /// Trust the state instead of reading each object.
    pub skip_refresh: bool,
    /// Leave out each update that would only repeat an earlier one.
    pub skip_repeats: bool,
    /// Which resources to cover.
    pub selection: Selection,
    /// Instances to replace even if nothing calls for it.
    pub replace: Vec<InstanceAddress>,
    /// Write a resource block for each import that lacks one, into [`Plan::generated_config`].
    pub generate_config: bool,
    /// Stop at a `check` that cannot be evaluated in any mode, as a normal plan always does.
    pub strict_checks: bool,
    /// The plan is made only for the state that it refreshes, for a destroy to start from. It
    /// imports nothing, and a condition that fails only warns.
    pub precedes_destroy: bool,
    /// Leave what cannot be planned yet for a later round. The caller must then go on with
    /// [`Applied::next_round`](crate::Applied::next_round).
    pub in_rounds: bool,
    /// What the round before has left. Only that is then planned.
    pub remainder: Option<Remainder>,
}

/// What an apply would do.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What it aims at.
    pub mode: PlanMode,
    /// Which resources it covers.
    pub selection: Selection,
    /// It was made under [`Engine::as_terraform`](crate::Engine::as_terraform), and is applied so.
    pub as_terraform: bool,
    /// A change for every managed object that it covers, idle ones included, and for every read
    /// that is left to the apply. In address order.
    pub changes: Vec<Change>,
    /// What the refresh found changed or gone, in address order.
    pub drift: Vec<Change>,
    /// A change for every root output that it covers, in name order.
    pub outputs: Vec<OutputChange>,
    /// The parts of resources that its changes are made from, in address order. Drift in any
    /// other part cannot have caused them.
    pub relevant_attributes: Vec<RelevantAttribute>,
    /// How the conditions stand so far.
    pub checks: Vec<CheckResult>,
    /// The state after moves, imports and the refresh, with the stored lineage and serial.
    pub prior_state: State,
    /// Resource blocks for imports that had none.
    pub generated_config: String,
    /// The configuration that it was made from.
    pub configuration: Configuration,
    /// The root variables. A saved plan lacks the ephemeral ones.
    pub variables: Variables,
    /// The ephemeral variables that were given a value, and so need one again at apply.
    pub ephemeral_variables: Vec<Text>,
    /// The workspace that it was made in.
    pub workspace: String,
    /// Where its state is kept, for the caller to note before saving it and to check afterwards.
    pub state_location: String,
    /// The package that was selected for each provider, if any, for the caller to note and check
    /// in the same way.
    pub providers: BTreeMap<String, Option<ProviderPackage>>,
    /// What it read from the files that feed anything stored. An apply stops if any has changed.
    pub files: BTreeMap<FileRead, FileAnswer>,
    /// Which round of its apply it is, and what it leaves for the next.
    pub round: Round,
    /// The triggers that it fires, also those of objects that wait or are left out.
    pub(crate) triggers: Vec<OwedTrigger>,
    /// Planning failed, so this is only the part that came before. It cannot be applied.
    pub errored: bool,
    /// When it was made, or else when its first round was.
    pub timestamp: SystemTime,
}

/// Part of a resource that some change refers to, directly or through other blocks.
#[derive(Clone, Debug, PartialEq)]
pub struct RelevantAttribute {
    /// A module or a resource has no key here if the reference is to all its instances.
    pub resource: InstanceAddress,
    /// Empty for the whole object.
    pub path: Path,
}

/// A provider's entry in the lock file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderPackage {
    /// The version that is selected.
    pub version: String,
    /// The checksums, one of which its package must have.
    pub checksums: BTreeSet<String>,
}

impl Plan {
    /// Whether there is anything for a person to approve.
    pub fn has_changes(&self) -> bool {
        self.changes.iter().any(Change::is_noteworthy)
            || self.outputs.iter().any(|output| output.action != Action::NoOp)
            || (self.mode == PlanMode::RefreshOnly && !self.drift.is_empty())
    }

    /// Fails if the plan is [errored](Plan::errored).
    pub fn check_not_errored(&self) -> Result<(), Diagnostic> {
        if !self.errored {
            return Ok(());
        }
        let detail = "Planning failed, so it holds only a part of the changes. Correct the error, \
                      and make a new plan.";
        Err(Diagnostic::error(Code::PlanFile, "Cannot apply an incomplete plan", detail))
    }

    /// Whether an apply would do anything, if only to read a check's own data source again.
    pub fn is_applyable(&self) -> bool {
        let has_reads = self.changes.iter().any(|change| change.action == Action::Read);
        !self.errored && (has_reads || self.has_changes())
    }

    /// The counts of the summary line.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for change in &self.changes {
            if change.resource().mode == Mode::Managed {
                tally.import += usize::from(change.importing.is_some());
                tally.add += usize::from(change.action.creates());
                tally.change += usize::from(change.action == Action::Update);
                tally.destroy += usize::from(change.deletes_now());
                tally.forget += usize::from(change.action == Action::Forget);
            }
        }
        tally
    }

    pub(crate) fn change(&self, id: ChangeId) -> &Change {
        &self.changes[usize::from(id)]
    }

    pub(crate) fn change_mut(&mut self, id: ChangeId) -> &mut Change {
        &mut self.changes[usize::from(id)]
    }

    pub(crate) fn changes_with_ids(&self) -> impl Iterator<Item = (ChangeId, &Change)> + Clone {
        (0..).map(ChangeId::from).zip(&self.changes)
    }

    pub(crate) fn find_change(&self, address: &ObjectAddress) -> Option<ChangeId> {
        let position = self.changes.binary_search_by(|change| change.address.cmp(address));
        position.ok().map(ChangeId::from)
    }

    /// The part of the prior state that an apply builds its program with. A partial plan's state
    /// may have objects whose moves are still to be made, and whose providers have moved on.
    pub(crate) fn state_in_play(&self) -> Cow<'_, State> {
        if self.selection == Selection::All || self.as_terraform {
            return Cow::Borrowed(&self.prior_state);
        }
        let waits = self.round.waiting_objects();
        let mut state = self.prior_state.clone();
        state.objects.retain(|address, _| self.find_change(address).is_some() || waits(address));
        Cow::Owned(state)
    }

    /// The record that a change starts from.
    pub(crate) fn prior_record(&self, change: &Change) -> Option<&Arc<Record>> {
        self.prior_state.objects.get(&change.address)
    }
}

/// How many managed objects a plan or an apply touches. A replacement adds one and destroys one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Imported.
    pub import: usize,
    /// Created.
    pub add: usize,
    /// Updated in place.
    pub change: usize,
    /// Deleted.
    pub destroy: usize,
    /// Dropped from the state but left to exist.
    pub forget: usize,
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            import: self.import + other.import,
            add: self.add + other.add,
            change: self.change + other.change,
            destroy: self.destroy + other.destroy,
            forget: self.forget + other.forget,
        }
    }
}
