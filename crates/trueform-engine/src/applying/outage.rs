//! How long an apply waits for a backend that fails.

use std::sync::Arc;
use std::time::Duration;

use trueform_state::Supervisor;

use crate::context::Context;
use crate::event::Event;
use crate::host::{Host, Interrupt};

const LONGEST_OUTAGE: Duration = Duration::from_secs(120);

pub(super) struct OutagePolicy {
    host: Arc<dyn Host>,
    interrupt: Interrupt,
}

impl OutagePolicy {
    pub(super) fn new(context: &Context<'_>) -> Self {
        Self { host: context.host.clone(), interrupt: context.interrupt.clone() }
    }
}

impl Supervisor for OutagePolicy {
    fn keeps_waiting(&self, waited: Duration) -> bool {
        waited < LONGEST_OUTAGE && !self.is_stopping()
    }

    fn is_stopping(&self) -> bool {
        self.interrupt.is_triggered()
    }

    fn notice(&self, text: &str) {
        self.host.event(Event::Notice(text));
    }
}
