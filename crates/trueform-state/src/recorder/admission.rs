//! Whether new operations may start. An outage pauses them, and a lasting failure halts them.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::watch;
use trueform_value::{Code, Diagnostic};

use super::Supervisor;
use crate::StoreError;

pub(super) enum Admission {
    Open,
    Paused,
    /// No operation will ever start, for this reason.
    Halted(Diagnostic),
}

/// The error of operations that are refused after a halt.
pub(super) fn halt_error(summary: &str, cause: impl Display) -> Diagnostic {
    Diagnostic::error(
        Code::StateNotSaved,
        summary,
        format!("No new operation will start: {cause}."),
    )
}

/// Sets the [`Admission`] from what the store and the journal do.
pub(super) struct Gate {
    admission: watch::Sender<Admission>,
    location: String,
    supervisor: Arc<dyn Supervisor>,
    outage: Option<Outage>,
}

struct Outage {
    since: Instant,
    cause: String,
}

impl Gate {
    pub(super) fn new(
        location: String,
        supervisor: Arc<dyn Supervisor>,
    ) -> (Gate, watch::Receiver<Admission>) {
        let (admission, receiver) = watch::channel(Admission::Open);
        (Gate { admission, location, supervisor, outage: None }, receiver)
    }

    pub(super) fn is_paused(&self) -> bool {
        self.outage.is_some()
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.supervisor.is_stopping()
    }

    pub(super) fn is_halted(&self) -> bool {
        matches!(*self.admission.borrow(), Admission::Halted(_))
    }

    /// Halts for good. If that has happened already, the first reason is kept.
    pub(super) fn halt(&mut self, reason: Diagnostic) {
        self.outage = None;
        if !self.is_halted() {
            self.admission.send_replace(Admission::Halted(reason));
        }
    }

    /// The reason to give for a halt that the store has caused.
    pub(super) fn store_error(&self, cause: impl Display) -> Diagnostic {
        halt_error("Cannot keep the state up to date", format_args!("{}: {cause}", self.location))
    }

    pub(super) fn store_answered(&mut self) {
        if self.outage.take().is_some() {
            self.supervisor.notice("The backend is back, and the state is up to date.");
            self.admission.send_replace(Admission::Open);
        }
    }

    /// Notes the failure of a call that began at `began`.
    pub(super) fn store_failed(&mut self, error: &StoreError, began: Instant) {
        let since = self.outage.as_ref().map_or(began, |outage| outage.since);
        if self.is_halted() || !error.may_pass() || !self.supervisor.keeps_waiting(since.elapsed())
        {
            return self.halt(self.store_error(error));
        }
        let is_new = self.outage.is_none();
        self.outage = Some(Outage { since, cause: error.to_string() });
        if is_new {
            self.admission.send_replace(Admission::Paused);
            self.supervisor.notice(&format!(
                "Cannot save the state to {}: {error}. New operations wait until it is back. \
                 Finished ones are safe in the journal.",
                self.location
            ));
        }
    }

    /// Halts if the supervisor will wait no longer.
    pub(super) fn review(&mut self) {
        if let Some(outage) = &self.outage
            && !self.supervisor.keeps_waiting(outage.since.elapsed())
        {
            self.halt(self.store_error(&outage.cause));
        }
    }
}
