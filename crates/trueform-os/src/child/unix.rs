//! Tokio's child would cost one more file descriptor, and 300 providers must fit in the usual 1,024.

#[cfg_attr(target_os = "linux", path = "death_signal.rs")]
#[cfg_attr(not(target_os = "linux"), path = "watchdog.rs")]
mod tether;

// Linux needs no watchdog, but can test it.
#[cfg(all(test, target_os = "linux"))]
#[path = "watchdog.rs"]
#[expect(dead_code, reason = "its test has a watchdog of its own")]
mod watchdog;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};

use nix::sys::signal::{SIGKILL, killpg};
use nix::unistd::{Pid, setsid};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::signal::unix::{SignalKind, signal};

/// In a mere group of its own, a child that read the terminal would be stopped for ever. In a
/// session of its own, it gets an error.
#[expect(unsafe_code, reason = "only the child can start its session, between fork and exec")]
pub(super) fn set_apart(command: &mut Command) {
    // SAFETY: this makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
}

pub(super) struct Child(std::process::Child);

impl Child {
    pub(super) async fn spawn(command: Command) -> io::Result<Self> {
        tether::spawn(command).await
    }

    pub(super) fn take_output(&mut self) -> io::Result<(Option<ChildStdout>, Option<ChildStderr>)> {
        let stdout = self.0.stdout.take().map(ChildStdout::from_std).transpose()?;
        let stderr = self.0.stderr.take().map(ChildStderr::from_std).transpose()?;
        Ok((stdout, stderr))
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let mut exits = signal(SignalKind::child())?;
        loop {
            if let Some(status) = self.0.try_wait()? {
                tether::forget(self.0.id());
                return Ok(status);
            }
            exits.recv().await;
        }
    }

    pub(super) fn start_kill_all(&mut self) -> io::Result<()> {
        // Once it has been waited for, its id may be another process's.
        if self.0.try_wait()?.is_none() {
            killpg(Pid::from_raw(self.0.id().cast_signed()), SIGKILL)?;
        }
        Ok(())
    }

    pub(super) fn start_kill(&mut self) -> io::Result<()> {
        self.0.kill()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Neither does anything to a process that has been waited for.
        let _ = self.0.kill().and_then(|()| self.0.wait());
        tether::forget(self.0.id());
    }
}
