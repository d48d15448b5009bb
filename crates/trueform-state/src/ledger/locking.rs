//! Taking and releasing a state's lock.

use std::time::{Duration, Instant};

use trueform_value::{Code, Diagnostic};

use super::Ledger;
use crate::{LockInfo, StateStore, StoreError};

const FIRST_LOCK_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_LOCK_PAUSE: Duration = Duration::from_secs(1);

impl Ledger {
    pub(super) fn take_lock(
        &mut self,
        operation: &str,
        timeout: Duration,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<(), Diagnostic> {
        let began = Instant::now();
        let mut pause = FIRST_LOCK_PAUSE;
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
                Err(error) => return Err(lock_error(&*self.store, &error)),
            }
        }
    }

    pub(super) fn release(&mut self) -> Result<(), Diagnostic> {
        let finished = self.store.finish().map_err(|error| {
            let detail = format!("{}: {error}.", self.store.location());
            Diagnostic::error(Code::Backend, "The backend needs your attention", detail)
        });
        let settled = finished.and(self.retire_journal());
        let Some(LockInfo { id, path, .. }) = self.lock.take() else { return settled };
        let unlocked = self.store.unlock().map_err(|error| {
            let detail = format!("{path}: {error}. Release it with `trueform force-unlock {id}`.");
            Diagnostic::error(Code::StateLock, "Cannot release the state's lock", detail)
        });
        match (settled, unlocked) {
            (Err(mut first), Err(second)) => {
                first.detail += &format!("\n{}: {}", second.summary, second.detail);
                Err(first)
            }
            (settled, unlocked) => settled.and(unlocked),
        }
    }
}

fn lock_error(store: &dyn StateStore, error: &StoreError) -> Diagnostic {
    let mut detail = format!("{}: {error}.", store.location());
    if let StoreError::Locked(holder) = error {
        detail += " Try again when that run ends, or wait with -lock-timeout=5m.";
        if let Some(holder) = holder
            && store.lock_outlives_holder()
            && !holder.id.is_empty()
        {
            detail += &format!(
                "\nIf you are sure that it was killed, run: trueform force-unlock {}",
                holder.id
            );
        }
    }
    Diagnostic::error(Code::StateLock, "Cannot lock the state", detail)
}
