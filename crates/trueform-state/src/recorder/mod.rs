//! Recording an apply: group commit to the journal, and snapshots on a timer.
//!
//! One thread keeps the state and the journal. Calls to a remote store are made from another, so
//! that a slow store holds up no operation.

mod admission;
mod log;
mod schedule;
mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use trueform_value::Diagnostic;

use crate::{Entry, LockInfo, ObjectAddress, State, StateStore, StoreError};
use admission::{Admission, Gate, halt_error};
use writer::{Message, Writer};

const STOPPED: &str = "its writer has stopped";

/// Decides how long a run waits for a store that fails, and tells the user.
pub trait Supervisor: Send + Sync {
    /// Whether to go on waiting, when the store has been failing for this long.
    fn keeps_waiting(&self, waited: Duration) -> bool;

    /// Whether the run has been told to stop. Nothing then waits to be saved.
    fn is_stopping(&self) -> bool;

    /// Shows a sentence on an outage.
    fn notice(&self, text: &str);
}

/// Where an apply reports what it does. Clones report to the same place.
#[derive(Clone)]
pub struct Recorder {
    sender: Sender<Message>,
    admission: watch::Receiver<Admission>,
}

impl Recorder {
    /// Ready when a new operation may start, which is not during an outage of the store. It fails
    /// if none ever may.
    pub async fn admit(&self) -> Result<(), Diagnostic> {
        let mut admission = self.admission.clone();
        match admission.wait_for(|now| !matches!(now, Admission::Paused)).await.as_deref() {
            Ok(Admission::Halted(cause)) => Err(cause.clone()),
            Ok(_) => Ok(()),
            Err(_) => Err(halt_error("Cannot save the state", STOPPED)),
        }
    }

    /// Records `entries` as one step, at once. The future is ready when a kill can no longer lose
    /// them, whatever the store is doing. If it fails they are still kept as well as can be.
    pub fn commit(
        &self,
        entries: Vec<Entry>,
    ) -> impl Future<Output = Result<(), Diagnostic>> + use<> {
        let (done, outcome) = oneshot::channel();
        // If the writer has gone, `done` is dropped, and that is reported below.
        let _ = self.sender.send(Message::Commit(entries, done));
        async {
            outcome.await.unwrap_or_else(|_| Err(halt_error("Cannot save the state", STOPPED)))
        }
    }

    /// Brings a local state file up to date for a program that may read it, if that is quick.
    pub async fn publish(&self) {
        let (done, published) = oneshot::channel();
        let _ = self.sender.send(Message::Publish(done));
        // The writer answers by dropping `done`.
        let _ = published.await;
    }
}

/// How a recording ended.
pub(crate) struct RecordingEnd {
    pub(crate) state: State,
    /// The fingerprint of the state in the store, or why it is not there.
    pub(crate) saved: Result<String, StoreError>,
    /// The objects that changed after the journal failed.
    pub(crate) unjournalled: BTreeSet<ObjectAddress>,
    /// Each operation that began and did not end, with its verb.
    pub(crate) unfinished: BTreeMap<ObjectAddress, String>,
}

/// What a recording starts from.
pub(crate) struct RecordingStart {
    pub(crate) store: Arc<dyn StateStore>,
    pub(crate) lock: Option<LockInfo>,
    pub(crate) state: State,
    /// The fingerprint of what the store holds.
    pub(crate) stored_fingerprint: String,
    /// The time between writes to a remote store, if the user has named one.
    pub(crate) interval: Option<Duration>,
}

/// The thread that owns the state during an apply. Dropping this ends it.
pub(crate) struct Recording {
    recorder: Recorder,
    thread: Option<JoinHandle<RecordingEnd>>,
}

impl Recording {
    pub(crate) fn start(start: RecordingStart, supervisor: Arc<dyn Supervisor>) -> Recording {
        let (sender, inbox) = mpsc::channel();
        let (gate, admission) = Gate::new(start.store.location(), supervisor);
        let writer = Writer::new(start, gate, sender.clone());
        Recording {
            recorder: Recorder { sender, admission },
            thread: Some(thread::spawn(move || writer.run(&inbox))),
        }
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Saves the state. The journal is closed, and left for the caller to delete.
    pub(crate) fn finish(mut self) -> RecordingEnd {
        self.join().unwrap_or_else(|| RecordingEnd {
            state: State::default(),
            saved: Err(StoreError::Other(STOPPED.into())),
            unjournalled: BTreeSet::new(),
            unfinished: BTreeMap::new(),
        })
    }

    fn join(&mut self) -> Option<RecordingEnd> {
        let _ = self.recorder.sender.send(Message::Finish);
        self.thread.take()?.join().ok()
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.join();
    }
}
