//! macOS cannot tie a child to its parent. So one shell reads a pipe that only this process holds
//! open, and kills the children when the pipe closes.

use std::collections::BTreeSet;
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use super::Child;

/// Each line lists all the children that are running. One that is cut off does not count.
const SCRIPT: &str = "while read -r line; do children=$line; done; kill -KILL $children";

static WATCHDOG: Mutex<Option<Watchdog>> = Mutex::new(None);

pub(super) async fn spawn(mut command: Command) -> io::Result<Child> {
    // macOS makes a pipe inheritable for a moment. The lock keeps any child from starting then.
    let mut slot = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    let watchdog = match &mut *slot {
        Some(running) => running,
        None => slot.insert(Watchdog::start()?),
    };
    let child = command.spawn()?;
    watchdog.add(child.id());
    Ok(Child(child))
}

/// Must follow the wait for a child, whose id may then be given to another process.
pub(super) fn forget(child_id: u32) {
    if let Some(watchdog) = &mut *WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner) {
        watchdog.remove(child_id);
    }
}

struct Watchdog {
    pipe: PipeWriter,
    children: BTreeSet<u32>,
}

impl Watchdog {
    fn start() -> io::Result<Self> {
        let (input, pipe) = io::pipe()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).env_clear().current_dir("/");
        // In a group of its own, Ctrl-C does not reach it.
        shell.process_group(0).stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { pipe, children: BTreeSet::new() })
    }

    fn add(&mut self, child_id: u32) {
        self.children.insert(child_id);
        self.send_list();
    }

    fn remove(&mut self, child_id: u32) {
        if self.children.remove(&child_id) {
            self.send_list();
        }
    }

    fn send_list(&mut self) {
        let ids: Vec<_> = self.children.iter().map(u32::to_string).collect();
        // If someone has killed the shell, the children still end with an orderly exit.
        let _ = self.pipe.write_all((ids.join(" ") + "\n").as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::Watchdog;

    #[test]
    fn when_its_pipe_closes_it_kills_the_children_that_are_still_listed() {
        let start = || Command::new("/bin/sh").stdin(Stdio::piped()).spawn().unwrap();
        let mut forgotten = start();
        let mut listed = start();
        let _open_input = listed.stdin.take();
        let mut watchdog = Watchdog::start().unwrap();
        watchdog.add(forgotten.id());
        watchdog.add(listed.id());
        watchdog.remove(forgotten.id());

        drop(watchdog);
        assert_eq!(listed.wait().unwrap().signal(), Some(9));
        assert!(forgotten.wait().unwrap().success());
    }
}
