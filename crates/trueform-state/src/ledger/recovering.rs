//! Bringing a state up to date from the journal of a run that did not finish.

use std::sync::Arc;

use trueform_os::lock;
use trueform_value::{Code, Diagnostic, Diagnostics, Severity};

use super::{Access, Ledger};
use crate::recovery::Recovery;
use crate::store::save;
use crate::{Decision, State, StateStore};

/// How far a recovery got by itself.
pub(super) enum Recovered {
    /// All the way, with these warnings.
    Whole(Diagnostics),
    /// It changed nothing, and has this question for the user.
    Waiting(Diagnostic),
}

/// What there is to tell the user of a decision, once the state is closed.
#[derive(Default)]
struct CarriedOut {
    report: Vec<String>,
    warnings: Diagnostics,
}

impl Ledger {
    /// Carries out the user's decision on what [`Ledger::open`] would not recover by itself, and
    /// returns a sentence on each object. Warnings say what is left to decide.
    pub fn decide(
        store: Arc<dyn StateStore>,
        access: Access<'_>,
        decision: &Decision,
        diagnostics: &mut Diagnostics,
    ) -> Option<Vec<String>> {
        let mut ledger = diagnostics.take(Ledger::acquire(store, access))?;
        let carried_out = diagnostics.take(ledger.carry_out(decision))?;
        diagnostics.take(ledger.close())?;
        diagnostics.extend(carried_out.warnings);
        Some(carried_out.report)
    }

    fn carry_out(&mut self, decision: &Decision) -> Result<CarriedOut, Diagnostic> {
        self.check_held()?;
        self.read()?;
        let (mut state, recovery) = self.replay()?;
        let Some(mut recovery) = recovery else {
            self.store_recovered(state)?;
            return Ok(CarriedOut::default());
        };
        let decided = recovery.decide(decision, &mut state)?;
        self.store_recovered(state)?;
        let warnings = if recovery.needs_decision() {
            recovery.note(&decided, &*self.store.disk()).map_err(|error| {
                let summary = "Cannot write the journal";
                Diagnostic::error(Code::StateNotSaved, summary, error.to_string())
            })?;
            as_warning(recovery.question(&self.state)).into()
        } else {
            self.spent_journal = self.journal();
            recovery.warnings(&self.state)
        };
        Ok(CarriedOut { report: decided.report, warnings })
    }

    /// A copy of the state that was read, with any journal replayed.
    pub(super) fn replay(&self) -> Result<(State, Option<Recovery>), Diagnostic> {
        let mut state = self.state.clone();
        let Some(journal) = self.journal() else { return Ok((state, None)) };
        let recovery = Recovery::run(&journal, &mut state, &self.stored_fingerprint)?;
        Ok((state, recovery))
    }

    /// Reads the state as recovery would leave it, and changes nothing. Returns the warnings.
    pub(super) fn view(&mut self) -> Result<Diagnostics, Diagnostic> {
        self.read()?;
        if self.is_stale && self.journal().is_none() {
            // The run may have ended between the two looks.
            self.read()?;
        }
        let Some(journal) = self.journal() else {
            return Ok(self.check_not_stale().err().map(as_warning).into_iter().collect());
        };
        let is_live = lock::is_held(&journal);
        let recovery = Recovery::run(&journal, &mut self.state, &self.stored_fingerprint);
        if is_live {
            return Ok(Diagnostics::new());
        }
        Ok(match recovery? {
            Some(recovery) if recovery.needs_decision() => {
                as_warning(recovery.question(&self.state)).into()
            }
            Some(recovery) => recovery.warnings(&self.state),
            None => Diagnostics::new(),
        })
    }

    pub(super) fn recover(&mut self) -> Result<Recovered, Diagnostic> {
        self.read()?;
        if self.journal().is_none() {
            return self.check_not_stale().map(|()| Recovered::Whole(Diagnostics::new()));
        }
        let (state, Some(recovery)) = self.replay()? else {
            return Ok(Recovered::Whole(Diagnostics::new()));
        };
        if recovery.needs_decision() {
            return Ok(Recovered::Waiting(recovery.question(&state)));
        }
        self.store_recovered(state)?;
        self.spent_journal = self.journal();
        Ok(Recovered::Whole(recovery.warnings(&self.state)))
    }

    /// For a state that has no journal. Fails if it has the notice that it is behind one.
    fn check_not_stale(&self) -> Result<(), Diagnostic> {
        if !self.is_stale {
            return Ok(());
        }
        let journal = self.store.placement().map(|placement| placement.journal).unwrap_or_default();
        let detail = format!(
            "{} lacks work of an apply that was killed, and that run's journal is not at {}. Put \
             it there. If it is lost, run `trueform recover -discard`, and import whatever the \
             state lacks.",
            self.store.location(),
            journal.display()
        );
        Err(Diagnostic::error(Code::Recovery, "The state's journal is missing", detail))
    }

    pub(super) fn store_recovered(&mut self, mut state: State) -> Result<(), Diagnostic> {
        if state.same_contents(&self.state) && !self.is_stale {
            return Ok(());
        }
        state.ensure_lineage();
        state.serial = self.state.serial.saturating_add(1);
        self.stored_fingerprint =
            save(&*self.store, &state).map_err(|error| self.save_error(&error))?;
        self.state = state;
        self.is_stale = false;
        Ok(())
    }
}

fn as_warning(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.severity = Severity::Warning;
    diagnostic
}
