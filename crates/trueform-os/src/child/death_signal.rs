//! Linux kills a child when its parent dies, if the child has asked for that.

use std::io;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::SIGKILL;
use tokio::sync::oneshot;

use super::Child;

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

pub(super) async fn spawn(mut command: Command) -> io::Result<Child> {
    die_with_parent(&mut command);
    let (answer, started) = oneshot::channel();
    let _ = STARTER.send((command, answer));
    started.await.map_err(|_| io::Error::other("no thread can start it"))?
}

/// The request ends with the child.
pub(super) fn forget(_child_id: u32) {}

#[expect(unsafe_code, reason = "only the child can ask for this signal, between fork and exec")]
fn die_with_parent(command: &mut Command) {
    let parent = std::process::id();
    let ask = move || {
        let _ = set_pdeathsig(SIGKILL);
        // The parent may have died before the request.
        if parent_id() == parent { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: `ask` makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(ask) };
}
