use std::fs;
use std::os::unix::process::parent_id;

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{Pid, getpgid};

/// macOS may report no hard limit, and yet refuse a soft limit above this.
const MACOS_OPEN_MAX: u64 = 10_240;

#[derive(Debug)]
pub(super) struct Parent {
    pub(super) id: u32,
}

impl Parent {
    pub(super) fn current() -> Self {
        Self { id: parent_id() }
    }

    /// An orphan is given another parent.
    pub(super) fn has_ended(&self) -> bool {
        parent_id() != self.id
    }
}

#[derive(Debug)]
pub(super) struct Watched {
    pub(super) id: u32,
}

impl Watched {
    pub(super) fn new(id: u32) -> Self {
        Self { id }
    }

    pub(super) fn has_ended(&self) -> bool {
        getpgid(Some(Pid::from_raw(self.id.cast_signed()))) == Err(Errno::ESRCH) || self.is_zombie()
    }

    /// Linux still finds a process that has ended, until its parent has waited for it.
    fn is_zombie(&self) -> bool {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id));
        status.is_ok_and(|status| status.lines().any(|line| line.starts_with("State:\tZ")))
    }
}

pub(super) fn raise_open_file_limit(wanted: u64) {
    let wanted = if cfg!(target_os = "macos") { wanted.min(MACOS_OPEN_MAX) } else { wanted };
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE)
        && soft < wanted
    {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard.min(wanted), hard);
    }
}
