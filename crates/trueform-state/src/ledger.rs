//! A state that is open: locked if need be, recovered, and ready to be changed.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use trueform_os::{atomic, lock};
use trueform_value::{Code, Diagnostic, Diagnostics, Severity};

use crate::journal::fingerprint_during;
use crate::recorder::{Closing, Opening, Recording};
use crate::recovery::{self, Recovery};
use crate::store::save;
use crate::{
    Decision, LockInfo, ObjectAddress, Recorder, State, StateStore, StoreError, Supervisor,
    stale_notice,
};

const FIRST_LOCK_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_LOCK_PAUSE: Duration = Duration::from_secs(1);

/// How a state is opened.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// To look at. No lock is taken, and a journal is replayed only in memory.
    ReadOnly,
    /// To change, under the lock.
    Locked {
        /// What to tell others, such as `OperationTypeApply`.
        operation: &'a str,
        /// How long to wait for the lock.
        timeout: Duration,
        /// Whether to give up waiting.
        is_cancelled: &'a dyn Fn() -> bool,
    },
    /// To change, with no lock, because the user said so.
    Unlocked,
}

/// An open state. Dropping it releases the lock.
pub struct Ledger {
    store: Arc<dyn StateStore>,
    state: State,
    /// The fingerprint of the bytes in the store.
    stored: String,
    /// Those bytes have the notice that they lack a run's work.
    is_stale: bool,
    lock: Option<LockInfo>,
    /// A journal that has been recovered. It stays until the caller has had time to report that.
    spent_journal: Option<PathBuf>,
}

/// How far a recovery got by itself.
enum Recovered {
    /// All the way, with these warnings.
    Whole(Diagnostics),
    /// It changed nothing, and has this question for the user.
    Waiting(Diagnostic),
}

impl Ledger {
    /// Opens the state in `store`, and recovers what a killed run left in its journal. The
    /// diagnostics say what was recovered. This blocks while it waits for the lock.
    pub fn open(
        store: Arc<dyn StateStore>,
        access: Access<'_>,
    ) -> Result<(Ledger, Diagnostics), Diagnostic> {
        let mut ledger = Ledger::acquire(store, access)?;
        let is_in_use = ledger.journal().is_some_and(|path| lock::is_held(&path));
        let diagnostics = match access {
            Access::Locked { .. } | Access::Unlocked if !is_in_use => match ledger.recover()? {
                Recovered::Whole(warnings) => warnings,
                Recovered::Waiting(question) => return Err(question),
            },
            _ => ledger.view()?,
        };
        Ok((ledger, diagnostics))
    }

    /// Opens a state in order to put another in its place. A journal that waits for a decision does
    /// not stop that, and is held against the new state by the next run.
    pub fn open_to_replace(
        store: Arc<dyn StateStore>,
        access: Access<'_>,
    ) -> Result<(Ledger, Diagnostics), Diagnostic> {
        let mut ledger = Ledger::acquire(store, access)?;
        ledger.check_held()?;
        let diagnostics = match ledger.recover()? {
            Recovered::Whole(warnings) => warnings,
            Recovered::Waiting(_) => Diagnostics::new(),
        };
        Ok((ledger, diagnostics))
    }

    /// Carries out the user's decision on what [`Ledger::open`] would not recover by itself, and
    /// returns a sentence on each object. The diagnostics say what is left to decide.
    pub fn decide(
        store: Arc<dyn StateStore>,
        access: Access<'_>,
        decision: &Decision,
    ) -> Result<(Vec<String>, Diagnostics), Diagnostic> {
        let mut ledger = Ledger::acquire(store, access)?;
        ledger.check_held()?;
        ledger.read()?;
        let (mut state, recovery) = ledger.replay()?;
        let Some(mut recovery) = recovery else {
            ledger.store_recovered(state)?;
            ledger.close()?;
            return Ok((Vec::new(), Diagnostics::new()));
        };
        let decided = recovery.decide(decision, &mut state)?;
        ledger.store_recovered(state)?;
        let diagnostics = if recovery.needs_decision() {
            let noted = recovery.note(&decided, &*ledger.store.disk());
            noted.map_err(|error| {
                Diagnostic::error(
                    Code::StateNotSaved,
                    "Cannot write the journal",
                    error.to_string(),
                )
            })?;
            as_warning(recovery.question(&ledger.state)).into()
        } else {
            ledger.spent_journal = ledger.journal();
            recovery.warnings()
        };
        ledger.close()?;
        Ok((decided.report, diagnostics))
    }

    /// A ledger that has its lock, and has read nothing.
    fn acquire(store: Arc<dyn StateStore>, access: Access<'_>) -> Result<Ledger, Diagnostic> {
        let mut ledger = Ledger {
            store,
            state: State::default(),
            stored: String::new(),
            is_stale: false,
            lock: None,
            spent_journal: None,
        };
        if let Access::Locked { operation, timeout, is_cancelled } = access {
            ledger.take_lock(operation, timeout, is_cancelled)?;
        }
        Ok(ledger)
    }

    fn take_lock(
        &mut self,
        operation: &str,
        timeout: Duration,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<(), Diagnostic> {
        let (began, mut pause) = (Instant::now(), FIRST_LOCK_PAUSE);
        loop {
            let info = LockInfo::new(operation, self.store.location());
            match self.store.lock(&info) {
                Ok(()) => {
                    self.lock = Some(info);
                    return Ok(());
                }
                Err(StoreError::Locked(_)) if began.elapsed() < timeout && !is_cancelled() => {
                    std::thread::sleep(pause.min(timeout.saturating_sub(began.elapsed())));
                    pause = LONGEST_LOCK_PAUSE.min(pause * 3 / 2);
                }
                Err(error) => return Err(unlockable(&*self.store, &error)),
            }
        }
    }

    fn journal(&self) -> Option<PathBuf> {
        self.store.placement().map(|placement| placement.journal).filter(|path| path.exists())
    }

    fn read(&mut self) -> Result<(), Diagnostic> {
        let unreadable = |cause: &dyn Display| {
            let detail = format!("{}: {cause}. Nothing has been changed.", self.store.location());
            Diagnostic::error(Code::StateUnreadable, "Cannot read the state", detail)
        };
        let mut bytes = self.store.read().map_err(|error| unreadable(&error))?.unwrap_or_default();
        self.is_stale = stale_notice::remove(&mut bytes);
        let (stored, state) = match bytes.is_empty() {
            true => (String::new(), Ok(State::default())),
            false => fingerprint_during(&bytes, || State::from_json(&bytes)),
        };
        self.state = state.map_err(|error| unreadable(&error))?;
        self.stored = stored;
        Ok(())
    }

    /// A copy of the state that was read, with any journal replayed.
    fn replay(&self) -> Result<(State, Option<Recovery>), Diagnostic> {
        let mut state = self.state.clone();
        let Some(journal) = self.journal() else { return Ok((state, None)) };
        let recovery = Recovery::run(&journal, &mut state, &self.stored)?;
        Ok((state, recovery))
    }

    /// Reads the state as recovery would leave it, and changes nothing.
    fn view(&mut self) -> Result<Diagnostics, Diagnostic> {
        self.read()?;
        if self.is_stale && self.journal().is_none() {
            // The run may have ended between the two looks.
            self.read()?;
        }
        let Some(journal) = self.journal() else {
            return Ok(self.check_whole().err().map(as_warning).into_iter().collect());
        };
        let is_live = lock::is_held(&journal);
        let recovery = Recovery::run(&journal, &mut self.state, &self.stored);
        if is_live {
            return Ok(Diagnostics::new());
        }
        Ok(match recovery? {
            Some(it) if it.needs_decision() => as_warning(it.question(&self.state)).into(),
            Some(it) => it.warnings(),
            None => Diagnostics::new(),
        })
    }

    fn recover(&mut self) -> Result<Recovered, Diagnostic> {
        self.read()?;
        if self.journal().is_none() {
            return self.check_whole().map(|()| Recovered::Whole(Diagnostics::new()));
        }
        let (state, Some(recovery)) = self.replay()? else {
            return Ok(Recovered::Whole(Diagnostics::new()));
        };
        if recovery.needs_decision() {
            return Ok(Recovered::Waiting(recovery.question(&state)));
        }
        self.store_recovered(state)?;
        self.spent_journal = self.journal();
        Ok(Recovered::Whole(recovery.warnings()))
    }

    /// Fails if the state says that it is behind a journal, when there is none.
    fn check_whole(&self) -> Result<(), Diagnostic> {
        if !self.is_stale {
            return Ok(());
        }
        let journal = self.store.placement().map(|it| it.journal).unwrap_or_default();
        let detail = format!(
            "{} lacks work of an apply that was killed, and that run's journal is not at {}. Put \
             it there. If it is lost, run `trueform recover -discard`, and import whatever the \
             state lacks.",
            self.store.location(),
            journal.display()
        );
        Err(Diagnostic::error(Code::Recovery, "The state's journal is missing", detail))
    }

    fn store_recovered(&mut self, mut state: State) -> Result<(), Diagnostic> {
        if state.same_contents(&self.state) && !self.is_stale {
            return Ok(());
        }
        state.ensure_lineage();
        state.serial = self.state.serial.saturating_add(1);
        self.stored = save(&*self.store, &state).map_err(|error| self.unwritable(&error))?;
        self.state = state;
        self.is_stale = false;
        Ok(())
    }

    /// The state as it now is.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Where the state is kept. It holds no secret.
    pub fn location(&self) -> String {
        self.store.location()
    }

    /// Makes sure that nothing shows another run to be using the state, before work begins.
    pub fn check_held(&mut self) -> Result<(), Diagnostic> {
        if self.journal().is_some_and(|path| lock::is_held(&path)) {
            return Err(self.unwritable(&"another run on this machine is changing it"));
        }
        self.store.check_lock().map_err(|error| self.unwritable(&error))?;
        self.retire_journal()
    }

    /// Stores the contents of `state` under the next serial, if they differ from what is stored.
    pub fn save(&mut self, mut state: State) -> Result<(), Diagnostic> {
        if state.same_contents(&self.state) {
            return Ok(());
        }
        state.serial = self.state.serial.saturating_add(1);
        if !self.state.lineage.is_empty() {
            state.lineage.clone_from(&self.state.lineage);
        }
        self.overwrite(state)
    }

    /// Stores `state` with its own serial and lineage.
    pub fn overwrite(&mut self, mut state: State) -> Result<(), Diagnostic> {
        self.check_held()?;
        state.ensure_lineage();
        let saved = save(&*self.store, &state);
        self.stored = saved.map_err(|error| self.rescue(&state, self.unwritable(&error)))?;
        self.state = state;
        Ok(())
    }

    /// Runs `work`, journalling what it records and saving the state on a timer and at the end.
    /// The journal stays for the next run if the last save fails, or if an operation never ended.
    pub async fn record<T>(
        &mut self,
        supervisor: Arc<dyn Supervisor>,
        work: impl AsyncFnOnce(&Recorder) -> T,
    ) -> (T, Diagnostics) {
        // If it cannot be deleted, the new journal takes its place or fails to.
        let _ = self.retire_journal();
        let opening = Opening {
            store: self.store.clone(),
            lock: self.lock.clone(),
            state: std::mem::take(&mut self.state),
            stored: self.stored.clone(),
        };
        let recording = Recording::start(opening, supervisor);
        let outcome = work(recording.recorder()).await;
        let Closing { state, saved, unjournalled, unfinished } = recording.finish();
        self.state = state;
        let settle = || {
            match saved {
                Ok(stored) => self.stored = stored,
                Err(cause) => self.salvage(&cause, &unjournalled)?,
            }
            self.spent_journal = if unfinished.is_empty() { self.journal() } else { None };
            self.retire_journal()
        };
        // A store may start a runtime of its own, which it cannot do on an async thread.
        let settled = std::thread::scope(|scope| scope.spawn(settle).join());
        let settled = settled.unwrap_or_else(|_| Err(self.unwritable(&"the attempt crashed")));
        let diagnostics = recovery::unknown_outcomes(&unfinished).into_iter().chain(settled.err());
        (outcome, diagnostics.collect())
    }

    /// After a last save that failed: saves the state after all, or says where the work is.
    fn salvage(
        &mut self,
        cause: &StoreError,
        unjournalled: &BTreeSet<ObjectAddress>,
    ) -> Result<(), Diagnostic> {
        let (ours, is_journalled) = (self.state.clone(), unjournalled.is_empty());
        if matches!(cause, StoreError::LockLost) && is_journalled && self.retake_lock() {
            return Ok(());
        }
        let mut error = self.unwritable(cause);
        if is_journalled {
            error.detail += "\nThe journal holds this run's work, and the next trueform command \
                             in this folder will recover it, or list what it cannot.";
        } else {
            error.detail += "\nThe journal lacks what became of these:";
            for address in unjournalled {
                let object = recovery::describe(ours.objects.get(address).map(|it| &**it));
                error.detail += &format!("\n  {address}: {object}");
            }
        }
        Err(self.rescue(&ours, error))
    }

    /// Does what the next run would do, since on a disposable machine there may be none.
    fn retake_lock(&mut self) -> bool {
        let is_locked = self.lock.as_ref().is_some_and(|info| self.store.lock(info).is_ok());
        if !is_locked || self.read().is_err() {
            return false;
        }
        match self.replay() {
            Ok((state, Some(it))) if it.replayed.is_some() => self.store_recovered(state).is_ok(),
            _ => false,
        }
    }

    /// Keeps a state that could not be saved in a file of its own, and adds that to `error`.
    fn rescue(&self, state: &State, mut error: Diagnostic) -> Diagnostic {
        let place = self.store.placement().and_then(|placement| unused(&placement.rescue));
        if let Some((path, bytes)) = place.zip(state.to_json().ok())
            && atomic::write_durably(&*self.store.disk(), &path, &bytes[..]).is_ok()
        {
            let path = path.display();
            error.detail += &format!(
                "\nThe whole state is in {path}, and `trueform state push {path}` stores it from \
                 any copy of this folder."
            );
        }
        error
    }

    fn retire_journal(&mut self) -> Result<(), Diagnostic> {
        let Some(path) = self.spent_journal.take() else { return Ok(()) };
        self.store.disk().remove(&path).map_err(|error| {
            let detail = format!("{}: {error}. The state itself is saved.", path.display());
            Diagnostic::error(Code::StateNotSaved, "Cannot delete the journal", detail)
        })
    }

    fn unwritable(&self, cause: &dyn Display) -> Diagnostic {
        Diagnostic::error(
            Code::StateNotSaved,
            "Cannot save the state",
            format!("{}: {cause}.", self.store.location()),
        )
    }

    /// Releases the lock, and says if that failed.
    pub fn close(mut self) -> Result<(), Diagnostic> {
        self.release()
    }

    fn release(&mut self) -> Result<(), Diagnostic> {
        let retired = self.retire_journal();
        let Some(LockInfo { id, path, .. }) = self.lock.take() else { return retired };
        retired.and(self.store.unlock().map_err(|error| {
            let detail = format!("{path}: {error}. Release it with `trueform force-unlock {id}`.");
            Diagnostic::error(Code::StateLock, "Cannot release the state's lock", detail)
        }))
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        // Only a run that is already failing gets here locked, and its own error matters more.
        let _ = self.release();
    }
}

fn as_warning(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.severity = Severity::Warning;
    diagnostic
}

fn unlockable(store: &dyn StateStore, error: &StoreError) -> Diagnostic {
    let mut detail = format!("{}: {error}.", store.location());
    if let StoreError::Locked(holder) = error {
        detail += " Try again when that run ends, or wait with -lock-timeout=5m.";
        if let Some(holder) =
            holder.as_ref().filter(|it| store.lock_outlives_holder() && !it.id.is_empty())
        {
            detail += &format!(
                "\nIf you are sure that it was killed, run: trueform force-unlock {}",
                holder.id
            );
        }
    }
    Diagnostic::error(Code::StateLock, "Cannot lock the state", detail)
}

/// `path`, or the first of `path.2`, `path.3` and so on that does not exist.
fn unused(path: &Path) -> Option<PathBuf> {
    let numbered = (2..u16::MAX).map(|number| path.with_added_extension(number.to_string()));
    [path.to_owned()].into_iter().chain(numbered).find(|path| !path.exists())
}
