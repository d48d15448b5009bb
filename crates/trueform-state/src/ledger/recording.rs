//! Recording an apply, and keeping its work when the last save fails.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use trueform_value::{Diagnostic, Diagnostics};

use super::Ledger;
use crate::recorder::{Recording, RecordingEnd, RecordingStart};
use crate::{ObjectAddress, Recorder, State, StoreError, Supervisor, recovery};

impl Ledger {
    /// Has [`Ledger::record`] write a remote store at this interval, whatever has changed.
    pub fn set_write_interval(&mut self, interval: Option<Duration>) {
        self.write_interval = interval;
    }

    /// Runs `work`, journalling what it records and saving the state on a timer and at the end.
    /// The journal stays for the next run if the last save fails, or if an operation never ended.
    pub async fn record<T>(
        &mut self,
        supervisor: Arc<dyn Supervisor>,
        work: impl AsyncFnOnce(&Recorder) -> T,
        diagnostics: &mut Diagnostics,
    ) -> T {
        // If it cannot be deleted, the new journal takes its place or fails to.
        let _ = self.retire_journal();
        let start = RecordingStart {
            store: self.store.clone(),
            lock: self.lock.clone(),
            state: std::mem::take(&mut self.state),
            stored_fingerprint: self.stored_fingerprint.clone(),
            interval: self.write_interval,
        };
        let recording = Recording::start(start, supervisor);
        let outcome = work(recording.recorder()).await;
        let RecordingEnd { state, saved, unjournalled, unfinished } = recording.finish();
        self.state = state;
        let settle = || {
            match saved {
                Ok(stored) => self.stored_fingerprint = stored,
                Err(cause) => self.salvage(&cause, &unjournalled)?,
            }
            self.spent_journal = if unfinished.is_empty() { self.journal() } else { None };
            self.retire_journal()
        };
        // A store may start a runtime of its own, which it cannot do on an async thread.
        let settled = std::thread::scope(|scope| scope.spawn(settle).join());
        let settled = settled.unwrap_or_else(|_| Err(self.save_error(&"the attempt crashed")));
        let has_object = |address: &ObjectAddress| self.state.objects.contains_key(address);
        diagnostics.extend(recovery::unknown_outcomes(&unfinished, has_object));
        diagnostics.take(settled);
        outcome
    }

    /// After a last save that failed: saves the state after all, or says where the work is.
    fn salvage(
        &mut self,
        cause: &StoreError,
        unjournalled: &BTreeSet<ObjectAddress>,
    ) -> Result<(), Diagnostic> {
        let ours = self.state.clone();
        let is_journalled = unjournalled.is_empty();
        if matches!(cause, StoreError::LockLost) && is_journalled && self.retake_lock() {
            return Ok(());
        }
        let mut error = self.save_error(cause);
        if is_journalled {
            error.detail += "\nThe journal holds this run's work, and the next trueform command \
                             in this folder will recover it, or list what it cannot.";
        } else {
            error.detail += "\nThe journal lacks what became of these:";
            for address in unjournalled {
                let object = recovery::describe(ours.objects.get(address).map(Arc::as_ref));
                error.detail += &format!("\n  {address}: {object}");
            }
        }
        Err(self.rescue(&ours, error))
    }

    /// Takes a lost lock again and replays the journal, as the next run would: on a disposable
    /// machine there may be no next run. Returns whether the state was saved.
    fn retake_lock(&mut self) -> bool {
        let is_locked = self.lock.as_ref().is_some_and(|info| self.store.lock(info).is_ok());
        if !is_locked || self.read().is_err() {
            return false;
        }
        match self.replay() {
            Ok((state, Some(recovery))) if recovery.replayed.is_some() => {
                self.store_recovered(state).is_ok()
            }
            _ => false,
        }
    }

    /// Keeps a state that could not be saved in a file of its own, and adds that to `error`.
    pub(super) fn rescue(&self, state: &State, mut error: Diagnostic) -> Diagnostic {
        let place = self.store.placement().and_then(|placement| unused_path(&placement.rescue));
        if let Some(path) = place
            && state.write_file(&*self.store.disk(), &path).is_ok()
        {
            let path = path.display();
            error.detail += &format!(
                "\nThe whole state is in {path}, and `trueform state push {path}` stores it from \
                 any copy of this folder."
            );
        }
        error
    }
}

/// `path`, or the first of `path.2`, `path.3` and so on that does not exist.
fn unused_path(path: &Path) -> Option<PathBuf> {
    let numbered = (2..u16::MAX).map(|number| path.with_added_extension(number.to_string()));
    [path.to_owned()].into_iter().chain(numbered).find(|path| !path.exists())
}
