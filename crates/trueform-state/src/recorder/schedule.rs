//! When the next snapshot, or check of the lock, is due.

use std::time::{Duration, Instant};

use crate::journal::Change;

/// The usual time between two calls to the store.
pub(super) const INTERVAL: Duration = Duration::from_secs(1);
/// How long a change that is not urgent may wait for a remote store.
const RELAXED_INTERVAL: Duration = Duration::from_secs(20);
/// The pause after a failure doubles up to this.
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A local state is saved as soon as it has not changed for this long, so that other tools can
/// read it while a run waits for a slow operation.
const QUIET: Duration = Duration::from_millis(100);
/// A large local state is saved less often, so that this takes a fixed share of the run.
const INTERVAL_PER_COST: u32 = 10;
/// A local state that takes longer than this to save is not saved on request.
const QUICK: Duration = Duration::from_millis(100);

pub(super) struct Schedule {
    is_remote: bool,
    /// The time between writes to a remote store that the user has asked for, and the server.
    users_interval: Option<Duration>,
    servers_interval: Option<Duration>,
    last_call: Instant,
    last_change: Instant,
    /// When the last snapshot was stored, and how long it took.
    last_save: Instant,
    cost: Duration,
    /// The most urgent change since the last snapshot began.
    unsaved: Change,
    /// The run has been told to stop, and may soon be killed.
    is_stopping: bool,
    /// Set from a failed call until one succeeds.
    backoff: Option<Duration>,
}

impl Schedule {
    pub(super) fn new(is_remote: bool, users_interval: Option<Duration>) -> Self {
        let now = Instant::now();
        Self {
            is_remote,
            users_interval,
            servers_interval: None,
            last_call: now,
            last_change: now,
            last_save: now,
            cost: Duration::ZERO,
            unsaved: Change::None,
            is_stopping: false,
            backoff: None,
        }
    }

    /// How long it is until the next call of either kind.
    pub(super) fn until_call(&self) -> Duration {
        let since_call = self.last_call.elapsed();
        if let Some(backoff) = self.backoff {
            return backoff.saturating_sub(since_call);
        }
        let until_check = INTERVAL.saturating_sub(since_call);
        if self.is_remote {
            return until_check.min(self.until_remote_save());
        }
        let until_quiet = QUIET.saturating_sub(self.last_change.elapsed());
        let wanted = if self.is_dirty() { until_check.min(until_quiet) } else { until_check };
        wanted.max((self.cost * INTERVAL_PER_COST).saturating_sub(since_call))
    }

    fn until_remote_save(&self) -> Duration {
        // A service that is slow, as one is when it throttles, rests for as long as it worked.
        let shortest = self.cost.clamp(INTERVAL, RELAXED_INTERVAL);
        let interval = match (self.unsaved, self.users_interval.max(self.servers_interval)) {
            (Change::None, _) => Duration::MAX,
            _ if self.is_stopping => shortest,
            (_, Some(named)) => named,
            (Change::Urgent, None) => shortest,
            (Change::Ordinary, None) => RELAXED_INTERVAL,
        };
        interval.saturating_sub(self.last_save.elapsed())
    }

    /// Whether a call that is made now is a snapshot.
    pub(super) fn wants_snapshot(&self) -> bool {
        let is_time =
            !self.is_remote || self.backoff.is_some() || self.until_remote_save().is_zero();
        self.is_dirty() && is_time
    }

    /// Whether the state has changed since the last snapshot began.
    pub(super) fn is_dirty(&self) -> bool {
        self.unsaved != Change::None
    }

    pub(super) fn saves_on_request(&self) -> bool {
        !self.is_remote && self.cost < QUICK
    }

    /// When the call that is in progress, or else the last one, began.
    pub(super) fn last_call(&self) -> Instant {
        self.last_call
    }

    /// Takes in what the server now asks for, and whether the run is stopping.
    pub(super) fn update(&mut self, servers_interval: Option<Duration>, is_stopping: bool) {
        self.servers_interval = servers_interval;
        self.is_stopping = is_stopping;
    }

    pub(super) fn note_change(&mut self, change: Change) {
        if change != Change::None {
            self.unsaved = change.max(self.unsaved);
            self.last_change = Instant::now();
        }
    }

    pub(super) fn note_call(&mut self) {
        self.last_call = Instant::now();
    }

    pub(super) fn note_snapshot_begun(&mut self) {
        self.unsaved = Change::None;
    }

    pub(super) fn note_saved(&mut self) {
        self.cost = self.last_call.elapsed();
        self.last_save = Instant::now();
    }

    pub(super) fn note_success(&mut self) {
        self.backoff = None;
    }

    pub(super) fn note_failure(&mut self) {
        self.backoff = Some(self.backoff.map_or(INTERVAL, |last| LONGEST_BACKOFF.min(last * 2)));
    }
}
