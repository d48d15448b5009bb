//! How long an apply waits for a backend that fails.

use std::sync::Arc;
use std::time::Duration;

use trueform_state::Supervisor;

use crate::{Engine, Event, Host, Interrupt};

const LONGEST_OUTAGE: Duration = Duration::from_secs(120);

pub(super) struct Patience {
    host: Arc<dyn Host>,
    interrupt: Interrupt,
}

impl Patience {
    pub(super) fn new(engine: &Engine) -> Self {
        Self { host: engine.host.clone(), interrupt: engine.interrupt.clone() }
    }
}

impl Supervisor for Patience {
    fn keeps_waiting(&self, waited: Duration) -> bool {
        waited < LONGEST_OUTAGE && !self.interrupt.is_triggered()
    }

    fn notice(&self, text: &str) {
        self.host.event(Event::Notice(text));
    }
}
