//! A child process that does not outlive this one, however this one ends.
//!
//! A Go provider does not notice that its parent has been killed, and would run for ever. What the
//! child starts in its turn is left alone.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

use std::io;
use std::process::{Command, ExitStatus, Stdio};

use tokio::process::{ChildStderr, ChildStdout};

/// Dropping it kills the process.
pub struct Child(sys::Child);

impl Child {
    /// Starts `command` with no input, and gives its output and its errors.
    pub async fn spawn(mut command: Command) -> io::Result<(Self, ChildStdout, ChildStderr)> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = sys::Child::spawn(command).await?;
        let (Some(stdout), Some(stderr)) = child.take_output()? else {
            return Err(io::Error::other("its output could not be captured"));
        };
        Ok((Self(child), stdout, stderr))
    }

    /// Waits for it to end. This may be cancelled, and called again.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait().await
    }

    /// As [`Child::spawn`], but apart from the terminal, so that Ctrl-C does not reach it.
    pub async fn spawn_apart(mut command: Command) -> io::Result<(Self, ChildStdout, ChildStderr)> {
        sys::set_apart(&mut command);
        Self::spawn(command).await
    }

    /// Ends a child that was spawned apart, and on Unix all that it has started, and waits for it.
    pub async fn kill_all(&mut self) -> io::Result<ExitStatus> {
        self.0.start_kill_all()?;
        self.wait().await
    }

    /// Ends it at once, and waits for that.
    pub async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.0.start_kill()?;
        self.wait().await
    }
}
