//! What an installation is doing: a line for each step and, on a terminal, a live one under them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use trueform_project::InstallEvent;

use crate::render::printable;
use crate::ui::Ui;

/// How often a terminal is told how much has arrived.
const LIVE_INTERVAL: Duration = Duration::from_millis(100);
/// How often a pipe is.
const PIPE_INTERVAL: Duration = Duration::from_secs(5);
const ERASE_LINE: &str = "\r\x1b[K";

pub(crate) struct Downloads {
    ui: Arc<Ui>,
    status: Mutex<Status>,
}

struct Status {
    running: BTreeMap<String, Amount>,
    last_shown: Instant,
}

struct Amount {
    received: u64,
    total: Option<u64>,
}

impl Downloads {
    pub(crate) fn new(ui: Arc<Ui>) -> Self {
        let status = Status { running: BTreeMap::new(), last_shown: Instant::now() };
        Self { ui, status: Mutex::new(status) }
    }

    pub(crate) fn report(&self, event: InstallEvent<'_>) {
        // The lock also keeps the lines of several threads apart.
        let mut status = self.status.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            InstallEvent::Step(text) => {
                self.redraw("");
                self.ui.print_line(&printable(text));
            }
            InstallEvent::Ended(what) => {
                status.running.remove(what);
                self.redraw("");
            }
            InstallEvent::Received { what, bytes, total } => {
                status.running.insert(what.into(), Amount { received: bytes, total });
                let interval = if self.ui.can_redraw { LIVE_INTERVAL } else { PIPE_INTERVAL };
                if status.last_shown.elapsed() >= interval {
                    status.last_shown = Instant::now();
                    self.summarise(&status.running);
                }
            }
        }
    }

    fn summarise(&self, running: &BTreeMap<String, Amount>) {
        if self.ui.can_redraw {
            let sum = Amount {
                received: running.values().map(|amount| amount.received).sum(),
                total: running.values().map(|amount| amount.total).sum(),
            };
            self.redraw(&format!("Downloading: {}", sum.describe()));
            return;
        }
        for (what, amount) in running {
            self.ui.print_line(&printable(&format!("Downloading {what}: {}", amount.describe())));
        }
    }

    fn redraw(&self, line: &str) {
        if self.ui.can_redraw {
            self.ui.print(&format!("{ERASE_LINE}{line}"));
        }
    }
}

impl Amount {
    fn describe(&self) -> String {
        let megabytes = |bytes: u64| bytes as f64 / 1e6;
        match self.total {
            Some(total) => format!("{:.1} of {:.1} MB", megabytes(self.received), megabytes(total)),
            None => format!("{:.1} MB", megabytes(self.received)),
        }
    }
}
