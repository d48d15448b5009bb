use std::os::unix::process::parent_id;

use nix::sys::resource::{Resource, getrlimit, setrlimit};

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

pub(super) fn raise_open_file_limit(wanted: u64) {
    let wanted = if cfg!(target_os = "macos") { wanted.min(MACOS_OPEN_MAX) } else { wanted };
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE)
        && soft < wanted
    {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard.min(wanted), hard);
    }
}
