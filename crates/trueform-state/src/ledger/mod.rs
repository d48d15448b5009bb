//! A state that is open: locked if need be, recovered, and ready to be changed.

mod locking;
mod recording;
mod recovering;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use trueform_os::lock;
use trueform_value::{Code, Diagnostic, Diagnostics};

use self::recovering::Recovered;
use crate::journal::fingerprint_during;
use crate::store::save;
use crate::{LockInfo, State, StateStore, stale_notice};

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
    stored_fingerprint: String,
    /// Those bytes have the notice that they lack a run's work.
    is_stale: bool,
    lock: Option<LockInfo>,
    /// A journal that has been recovered. It stays until the caller has had time to report that.
    spent_journal: Option<PathBuf>,
    write_interval: Option<Duration>,
}

impl Ledger {
    /// Opens the state in `store`, and recovers what a killed run left in its journal. Warnings say
    /// what was recovered. This blocks while it waits for the lock.
    pub fn open(
        store: Arc<dyn StateStore>,
        access: Access<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Ledger> {
        let mut ledger = diagnostics.take(Ledger::acquire(store, access))?;
        let is_in_use = ledger.journal().is_some_and(|path| lock::is_held(&path));
        if is_in_use || matches!(access, Access::ReadOnly) {
            let warnings = diagnostics.take(ledger.view())?;
            diagnostics.extend(warnings);
            return Some(ledger);
        }
        match diagnostics.take(ledger.recover())? {
            Recovered::Whole(warnings) => {
                diagnostics.extend(warnings);
                Some(ledger)
            }
            Recovered::Waiting(question) => {
                diagnostics.push(question);
                None
            }
        }
    }

    /// Opens a state in order to put another in its place. A journal that waits for a decision does
    /// not stop that, and is held against the new state by the next run.
    pub fn open_to_replace(
        store: Arc<dyn StateStore>,
        access: Access<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Ledger> {
        let mut ledger = diagnostics.take(Ledger::acquire(store, access))?;
        diagnostics.take(ledger.check_held())?;
        if let Recovered::Whole(warnings) = diagnostics.take(ledger.recover())? {
            diagnostics.extend(warnings);
        }
        Some(ledger)
    }

    /// A ledger that has its lock, and has read nothing.
    fn acquire(store: Arc<dyn StateStore>, access: Access<'_>) -> Result<Ledger, Diagnostic> {
        let mut ledger = Ledger {
            store,
            state: State::default(),
            stored_fingerprint: String::new(),
            is_stale: false,
            lock: None,
            spent_journal: None,
            write_interval: None,
        };
        if let Access::Locked { operation, timeout, is_cancelled } = access {
            ledger.take_lock(operation, timeout, is_cancelled)?;
        }
        Ok(ledger)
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
        let (stored, state) = if bytes.is_empty() {
            (String::new(), Ok(State::default()))
        } else {
            fingerprint_during(&bytes, || State::from_json(&bytes))
        };
        self.state = state.map_err(|error| unreadable(&error))?;
        self.stored_fingerprint = stored;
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
            return Err(self.save_error(&"another run on this machine is changing it"));
        }
        self.store.check_lock().map_err(|error| self.save_error(&error))?;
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
        self.stored_fingerprint =
            saved.map_err(|error| self.rescue(&state, self.save_error(&error)))?;
        self.state = state;
        Ok(())
    }

    fn retire_journal(&mut self) -> Result<(), Diagnostic> {
        let Some(path) = self.spent_journal.take() else { return Ok(()) };
        self.store.disk().remove(&path).map_err(|error| {
            let detail = format!("{}: {error}. The state itself is saved.", path.display());
            Diagnostic::error(Code::StateNotSaved, "Cannot delete the journal", detail)
        })
    }

    fn save_error(&self, cause: &dyn Display) -> Diagnostic {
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
}

impl Drop for Ledger {
    fn drop(&mut self) {
        // Only a run that is already failing gets here locked, and its own error matters more.
        let _ = self.release();
    }
}
