//! A child process that does not outlive this one, however this one ends.
//!
//! Tokio's own would cost one more file descriptor, and 300 providers must fit in the usual 1,024.

use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};

use tokio::process::{ChildStderr, ChildStdout};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

type Request = (Command, oneshot::Sender<io::Result<Child>>);

/// Linux ties a child to the thread that started it, so one thread that never ends starts them all.
static STARTER: LazyLock<Sender<Request>> = LazyLock::new(|| {
    let (sender, requests) = mpsc::channel::<Request>();
    // If the thread cannot start, `requests` is dropped, and each request fails.
    let _ = std::thread::Builder::new().spawn(move || {
        for (mut command, answer) in requests {
            let _ = answer.send(command.spawn().map(Child));
        }
    });
    sender
});

/// Dropping it kills the process.
pub(super) struct Child(std::process::Child);

impl Child {
    /// Starts `command` with no input, and gives its output and its errors.
    pub(super) async fn spawn(
        mut command: Command,
    ) -> io::Result<(Self, ChildStdout, ChildStderr)> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(target_os = "linux")]
        die_with_parent(&mut command);
        let (answer, started) = oneshot::channel();
        let _ = STARTER.send((command, answer));
        let mut child = started.await.map_err(|_| io::Error::other("no thread can start it"))??;
        let (Some(stdout), Some(stderr)) = (child.0.stdout.take(), child.0.stderr.take()) else {
            return Err(io::Error::other("its output could not be captured"));
        };
        Ok((child, ChildStdout::from_std(stdout)?, ChildStderr::from_std(stderr)?))
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let mut exits = signal(SignalKind::child())?;
        loop {
            if let Some(status) = self.0.try_wait()? {
                return Ok(status);
            }
            exits.recv().await;
        }
    }

    pub(super) async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.0.kill()?;
        self.wait().await
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Neither does anything to a process that has been waited for.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A Go provider does not notice that its parent has been killed, and would run for ever.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "only the child can ask for this signal, between fork and exec")]
fn die_with_parent(command: &mut Command) {
    use std::os::unix::process::{CommandExt, parent_id};

    let parent = std::process::id();
    let ask = move || {
        // SAFETY: this request takes one integer, and touches no memory.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
        // The parent may have died before the request.
        if parent_id() == parent { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: `ask` makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(ask) };
}
