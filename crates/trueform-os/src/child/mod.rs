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

    /// Asks it to wind down, and does not wait. Windows has no such request, and ends it at once.
    pub fn ask_to_stop(&mut self) -> io::Result<()> {
        self.0.ask_to_stop()
    }

    /// Ends it at once, and waits for that.
    pub async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.0.start_kill()?;
        self.wait().await
    }
}
