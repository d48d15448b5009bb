//! When the next snapshot, or check of the lock, is due.

use std::time::{Duration, Instant};

/// From the start of one call to the store to the start of the next.
pub(super) const INTERVAL: Duration = Duration::from_secs(1);
/// A local state is saved as soon as it has not changed for this long, so that other tools can
/// read it while a run waits for a slow operation.
const QUIET: Duration = Duration::from_millis(100);
/// A large local state is saved less often, so that this takes a fixed share of the run.
const INTERVAL_PER_COST: u32 = 10;
/// A local state that takes longer than this to save is not saved on request.
const QUICK: Duration = Duration::from_millis(100);

pub(super) struct Schedule {
    is_remote: bool,
    last_call: Instant,
    last_change: Instant,
    /// How long the last snapshot took.
    cost: Duration,
}

impl Schedule {
    pub(super) fn new(is_remote: bool) -> Self {
        let now = Instant::now();
        Self { is_remote, last_call: now, last_change: now, cost: Duration::ZERO }
    }

    pub(super) fn due(&self, is_dirty: bool) -> Instant {
        let regular = self.last_call + INTERVAL;
        if self.is_remote {
            return regular;
        }
        let wanted = if is_dirty { regular.min(self.last_change + QUIET) } else { regular };
        wanted.max(self.last_call + self.cost * INTERVAL_PER_COST)
    }

    pub(super) fn saves_on_request(&self) -> bool {
        !self.is_remote && self.cost < QUICK
    }

    /// When the call that is in progress, or else the last one, began.
    pub(super) fn last_call(&self) -> Instant {
        self.last_call
    }

    pub(super) fn note_change(&mut self) {
        self.last_change = Instant::now();
    }

    pub(super) fn note_call(&mut self) {
        self.last_call = Instant::now();
    }

    pub(super) fn note_saved(&mut self) {
        self.cost = self.last_call.elapsed();
    }

    /// The next try comes a whole interval after this one began.
    pub(super) fn note_failure(&mut self) {
        self.last_change = Instant::now() + INTERVAL;
    }
}
