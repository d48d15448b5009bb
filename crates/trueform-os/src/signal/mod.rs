//! Requests to stop, from a person or from the system.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

use std::io;

use tokio::process::Command;

/// A request to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// SIGINT, or on Windows Ctrl-C or Ctrl-Break.
    Interrupt,
    /// SIGTERM, or on Windows the closing of the console or a shutdown.
    Terminate,
}

/// The signals that this process receives.
pub struct Signals(sys::Signals);

impl Signals {
    /// From now on, neither signal ends the process. It needs a Tokio runtime.
    pub fn catch() -> io::Result<Self> {
        sys::Signals::catch().map(Self)
    }

    /// Waits for a signal. None is lost if the wait is cancelled.
    pub async fn next(&mut self) -> Signal {
        self.0.next().await
    }
}

/// Prepares a command so that [`interrupt`] reaches it, and does not reach this process.
pub fn make_interruptible(command: &mut Command) {
    sys::make_interruptible(command);
}

/// Sends [`Signal::Interrupt`] to a child that was prepared with [`make_interruptible`].
pub fn interrupt(child_id: u32) -> io::Result<()> {
    sys::interrupt(child_id)
}
