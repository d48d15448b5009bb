use std::io;

use nix::sys::signal::{SIGINT, kill};
use nix::unistd::Pid;
use tokio::process::Command;
use tokio::signal::unix::{self, SignalKind};

use super::Signal;

pub(super) struct Signals {
    sigint: unix::Signal,
    sigterm: unix::Signal,
}

impl Signals {
    pub(super) fn catch() -> io::Result<Self> {
        Ok(Self {
            sigint: unix::signal(SignalKind::interrupt())?,
            sigterm: unix::signal(SignalKind::terminate())?,
        })
    }

    pub(super) async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.sigint.recv() => Signal::Interrupt,
            _ = self.sigterm.recv() => Signal::Terminate,
        }
    }
}

/// Any process can be signalled by itself.
pub(super) fn make_interruptible(_: &mut Command) {}

pub(super) fn interrupt(child_id: u32) -> io::Result<()> {
    let id = child_id.try_into().map_err(io::Error::other)?;
    Ok(kill(Pid::from_raw(id), SIGINT)?)
}
