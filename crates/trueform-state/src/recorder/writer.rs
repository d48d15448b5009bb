//! The thread that keeps the state, and stores snapshots of it.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;
use trueform_value::Diagnostic;

use super::admission::Gate;
use super::log::Log;
use super::schedule::{INTERVAL, Schedule};
use super::{RecordingEnd, RecordingStart};
use crate::journal::{Change, Line, Snapshot, fingerprint};
use crate::store::{encode, save, write_or_confirm};
use crate::{Entry, LockInfo, State, StateStore, StoreError, stale_notice};

/// How soon an interrupt is noticed during an outage.
const REVIEW_INTERVAL: Duration = Duration::from_millis(50);

type CommitSender = oneshot::Sender<Result<(), Diagnostic>>;

pub(super) enum Message {
    Commit(Vec<Entry>, CommitSender),
    Publish(oneshot::Sender<()>),
    Finish,
    /// The outcome of work that was done on another thread.
    Done(Result<Progress, StoreError>),
}

pub(super) enum Progress {
    Encoded(Snapshot, Vec<u8>),
    Stored(Snapshot),
    Checked,
    /// The fingerprint of what the store holds, after writes that may have arrived.
    ReadBack(String),
    Relocked,
}

#[derive(Clone, Copy, PartialEq)]
enum LockStatus {
    /// This run holds the lock, or the user asked for none.
    Held,
    /// It ended with a connection, and may be taken again.
    Lapsed,
    Lost,
}

pub(super) struct Writer {
    store: Arc<dyn StateStore>,
    is_remote: bool,
    lock: LockStatus,
    lock_info: Option<LockInfo>,
    state: State,
    /// The fingerprint of what the store is known to hold.
    stored_fingerprint: String,
    /// The fingerprints of later writes that failed, any of which may have arrived.
    in_doubt: Vec<String>,
    /// A snapshot has begun, and is not yet stored.
    is_saving: bool,
    /// A local file has the notice that it is stale.
    is_marked_stale: bool,
    /// Work is in progress on another thread.
    is_busy: bool,
    /// Those who wait for the next snapshot.
    next_readers: Vec<oneshot::Sender<()>>,
    /// Those who wait for the snapshot in progress.
    readers: Vec<oneshot::Sender<()>>,
    log: Log,
    gate: Gate,
    schedule: Schedule,
    sender: Sender<Message>,
}

impl Writer {
    pub(super) fn new(start: RecordingStart, gate: Gate, sender: Sender<Message>) -> Self {
        let RecordingStart { store, lock, mut state, stored_fingerprint, interval } = start;
        state.ensure_lineage();
        let is_remote = store.placement().is_some_and(|placement| placement.is_remote);
        Self {
            log: Log::new(&*store, &state, &stored_fingerprint),
            store,
            is_remote,
            lock: LockStatus::Held,
            lock_info: lock,
            state,
            stored_fingerprint,
            in_doubt: Vec::new(),
            is_saving: false,
            is_marked_stale: false,
            is_busy: false,
            next_readers: Vec::new(),
            readers: Vec::new(),
            gate,
            schedule: Schedule::new(is_remote, interval),
            sender,
        }
    }

    pub(super) fn run(mut self, inbox: &Receiver<Message>) -> RecordingEnd {
        let mut is_finished = false;
        while !is_finished || self.is_busy {
            let first = inbox.recv_timeout(self.wait_time()).ok();
            let batch: Vec<_> = first.into_iter().chain(inbox.try_iter()).collect();
            let mut answers = Vec::new();
            for message in batch {
                match message {
                    Message::Commit(entries, answer) => {
                        self.commit(entries);
                        answers.push(answer);
                    }
                    Message::Publish(reader) => self.next_readers.push(reader),
                    Message::Finish => is_finished = true,
                    Message::Done(outcome) => self.advance(outcome),
                }
            }
            let durable = self.sync().and_then(|()| self.mark_if_stale());
            for answer in answers {
                let _ = answer.send(durable.clone());
            }
            self.gate.review();
            if !is_finished {
                self.call_store_if_due();
            }
        }
        let saved = self.save_last();
        let Log { unjournalled, unfinished, .. } = self.log;
        RecordingEnd { state: self.state, saved, unjournalled, unfinished }
    }

    /// How long to wait for a message.
    fn wait_time(&self) -> Duration {
        if self.gate.is_paused() {
            REVIEW_INTERVAL
        } else if self.is_busy || self.lock == LockStatus::Lost {
            INTERVAL
        } else {
            self.schedule.until_call()
        }
    }

    fn commit(&mut self, entries: Vec<Entry>) {
        self.log.push(&entries, &self.state);
        for entry in entries {
            self.schedule.note_change(entry.apply_to(&mut self.state));
        }
    }

    fn sync(&mut self) -> Result<(), Diagnostic> {
        self.log.sync().inspect_err(|failure| self.gate.halt(failure.clone()))
    }

    /// Marks a local file that is behind the journal. This comes before a commit is answered, so
    /// that no other tool can take the file for current once newer work has been reported.
    fn mark_if_stale(&mut self) -> Result<(), Diagnostic> {
        if self.is_remote
            || self.is_marked_stale
            || !self.schedule.is_dirty()
            || self.lock == LockStatus::Lost
        {
            return Ok(());
        }
        match self.store.mark_stale() {
            Ok(()) => self.is_marked_stale = true,
            // The file is no longer this run's to mark.
            Err(error @ StoreError::LockLost) => self.fail(&error),
            Err(error) => {
                let reason = self.gate.store_error(error);
                self.gate.halt(reason.clone());
                return Err(reason);
            }
        }
        Ok(())
    }

    /// Starts a snapshot, or if there is nothing to save, a check of the lock.
    fn call_store_if_due(&mut self) {
        let is_healthy = !self.gate.is_paused() && !self.gate.is_halted();
        if !(is_healthy && self.is_marked_stale && self.schedule.saves_on_request()) {
            self.next_readers.clear();
        }
        if self.is_busy || self.lock == LockStatus::Lost {
            return;
        }
        self.schedule.update(self.store.requested_interval(), self.gate.is_stopping());
        if self.next_readers.is_empty() && !self.schedule.until_call().is_zero() {
            return;
        }
        self.schedule.note_call();
        self.readers.append(&mut self.next_readers);
        let store = self.store.clone();
        if self.lock == LockStatus::Lapsed {
            let info = self.lock_info.clone();
            let ours = self.own_fingerprints();
            self.spawn(move || relock(&*store, info.as_ref(), &ours).map(|()| Progress::Relocked));
        } else if !self.schedule.wants_snapshot() {
            self.spawn(move || store.check_lock().map(|()| Progress::Checked));
        } else if self.needs_read_back() {
            let ours = self.own_fingerprints();
            self.spawn(move || read_back(&*store, &ours).map(Progress::ReadBack));
        } else {
            self.start_snapshot();
        }
    }

    /// Some servers take no two states with one serial, so a write must know if the last arrived.
    fn needs_read_back(&self) -> bool {
        self.is_remote && !self.in_doubt.is_empty()
    }

    /// Returns whether the store, which holds `found`, took a write that seemed to fail.
    fn settle_doubt(&mut self, found: String) -> bool {
        let has_arrived = self.in_doubt.contains(&found);
        if has_arrived {
            self.stored_fingerprint = found;
            self.in_doubt.clear();
        }
        has_arrived
    }

    fn succeed(&mut self) {
        self.schedule.note_success();
        self.gate.store_answered();
    }

    /// Raises the serial, unless the last write failed. If each failed write raised it,
    /// `errored.tfstate` could get a higher serial than a state that another run has saved.
    fn raise_serial(&mut self) {
        if self.in_doubt.is_empty() {
            self.state.serial = self.state.serial.saturating_add(1);
        }
    }

    fn start_snapshot(&mut self) {
        self.schedule.note_snapshot_begun();
        self.is_saving = true;
        self.raise_serial();
        let state = self.state.clone();
        let steps = self.log.steps();
        self.spawn(move || {
            let bytes = encode(&state)?;
            let snapshot =
                Snapshot { serial: state.serial, fingerprint: fingerprint(&bytes), steps };
            Ok(Progress::Encoded(snapshot, bytes))
        });
    }

    fn spawn(&mut self, work: impl FnOnce() -> Result<Progress, StoreError> + Send + 'static) {
        self.is_busy = true;
        let sender = self.sender.clone();
        thread::spawn(move || sender.send(Message::Done(work())));
    }

    fn advance(&mut self, outcome: Result<Progress, StoreError>) {
        self.is_busy = false;
        match outcome {
            Ok(Progress::Encoded(snapshot, bytes)) => return self.store_snapshot(snapshot, bytes),
            Ok(Progress::Stored(snapshot)) => {
                self.stored_fingerprint.clone_from(&snapshot.fingerprint);
                self.in_doubt.clear();
                self.log.note(Line::Saved(snapshot));
                self.schedule.note_saved();
                self.succeed();
            }
            Ok(Progress::Checked) => self.succeed(),
            Ok(Progress::ReadBack(found)) => {
                self.settle_doubt(found);
                return self.start_snapshot();
            }
            Ok(Progress::Relocked) => self.lock = LockStatus::Held,
            Err(error) => {
                if self.is_saving {
                    self.schedule.note_change(Change::Urgent);
                }
                self.fail(&error);
            }
        }
        self.is_saving = false;
        self.readers.clear();
    }

    /// Writes a snapshot. It is noted in the journal first, so that recovery never takes it for
    /// another writer's state.
    fn store_snapshot(&mut self, snapshot: Snapshot, bytes: Vec<u8>) {
        self.in_doubt.push(snapshot.fingerprint.clone());
        self.log.note(Line::Saving(snapshot.clone()));
        // A journal that has failed halts the run, and makes this write matter all the more.
        let _ = self.sync();
        if self.is_remote {
            let store = self.store.clone();
            let write = move || write_or_confirm(&*store, &bytes);
            return self.spawn(move || write().map(|()| Progress::Stored(snapshot)));
        }
        // On this thread, so that nothing is reported between choosing the notice and writing it.
        let bytes = if self.schedule.is_dirty() { stale_notice::add(bytes) } else { bytes };
        let written = self.store.write(&bytes);
        self.is_marked_stale = written.is_ok() && self.schedule.is_dirty();
        self.advance(written.map(|()| Progress::Stored(snapshot)));
    }

    fn fail(&mut self, error: &StoreError) {
        match error {
            StoreError::LockLost => self.lock = LockStatus::Lost,
            StoreError::LockLapsed => self.lock = LockStatus::Lapsed,
            _ => {}
        }
        self.schedule.note_failure();
        self.gate.store_failed(error, self.schedule.last_call());
    }

    fn own_fingerprints(&self) -> Vec<String> {
        self.in_doubt.iter().chain([&self.stored_fingerprint]).cloned().collect()
    }

    /// Saves what the snapshots have left, for as long as an outage is waited for.
    fn save_last(&mut self) -> Result<String, StoreError> {
        // A first apply leaves a state even if it is an empty one.
        if !self.schedule.is_dirty() && !self.stored_fingerprint.is_empty() {
            return Ok(self.stored_fingerprint.clone());
        }
        self.raise_serial();
        loop {
            self.schedule.note_call();
            let error = match self.try_last_save() {
                Ok(fingerprint) => {
                    self.gate.store_answered();
                    return Ok(fingerprint);
                }
                Err(error) => error,
            };
            self.fail(&error);
            while self.gate.is_paused() && !self.schedule.until_call().is_zero() {
                thread::sleep(REVIEW_INTERVAL);
                self.gate.review();
            }
            if self.gate.is_halted() {
                return Err(error);
            }
        }
    }

    fn try_last_save(&mut self) -> Result<String, StoreError> {
        match self.lock {
            LockStatus::Held => {}
            LockStatus::Lost => return Err(StoreError::LockLost),
            LockStatus::Lapsed => {
                relock(&*self.store, self.lock_info.as_ref(), &self.own_fingerprints())?;
                self.lock = LockStatus::Held;
            }
        }
        if self.needs_read_back()
            && self.settle_doubt(read_back(&*self.store, &self.own_fingerprints())?)
        {
            self.raise_serial();
        }
        let saved = save(&*self.store, &self.state);
        if saved.is_err() {
            self.in_doubt.push(fingerprint(&encode(&self.state)?));
        }
        let fingerprint = saved?;
        if !self.log.unfinished.is_empty() {
            // The journal stays to name those operations, and must say that the rest is saved.
            let serial = self.state.serial;
            let steps = self.log.steps();
            self.log.note(Line::Saved(Snapshot {
                serial,
                fingerprint: fingerprint.clone(),
                steps,
            }));
            let _ = self.log.sync();
        }
        Ok(fingerprint)
    }
}

/// The fingerprint of what the store holds, which must be one of this run's own. It is empty if the
/// store holds nothing.
fn read_back(store: &dyn StateStore, own_fingerprints: &[String]) -> Result<String, StoreError> {
    let found = store.read()?.as_deref().map(fingerprint).unwrap_or_default();
    if own_fingerprints.contains(&found) { Ok(found) } else { Err(StoreError::Overtaken) }
}

/// Takes a lock that has lapsed. It counts as lost if another writer came in the meantime.
fn relock(
    store: &dyn StateStore,
    info: Option<&LockInfo>,
    own_fingerprints: &[String],
) -> Result<(), StoreError> {
    store.lock(info.ok_or(StoreError::LockLost)?)?;
    let Err(error) = read_back(store, own_fingerprints) else { return Ok(()) };
    store.unlock()?;
    Err(if matches!(error, StoreError::Overtaken) { StoreError::LockLost } else { error })
}
