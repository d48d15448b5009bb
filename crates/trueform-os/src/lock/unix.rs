use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use nix::errno::Errno;
use nix::libc;

/// An open-file-description lock excludes the classic kind that Terraform takes, and unlike that
/// kind it is not lost when this process closes another descriptor of the file.
#[expect(unsafe_code, reason = "nix offers this request on Linux, and macOS has it too")]
pub(super) fn try_state(file: &File) -> Result<(), TryLockError> {
    let whole_file = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and the request reads one `flock`.
    let status = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &whole_file) };
    match Errno::result(status) {
        Ok(_) => Ok(()),
        Err(Errno::EAGAIN | Errno::EACCES) => Err(TryLockError::WouldBlock),
        Err(other) => Err(TryLockError::Error(other.into())),
    }
}

pub(super) fn blocked_read(_: &io::Error) -> bool {
    false
}

pub(super) fn try_advisory(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

pub(super) fn advisory(file: &File) -> io::Result<()> {
    file.lock()
}

pub(super) fn release_advisory(file: &File) -> io::Result<()> {
    file.unlock()
}

/// The lock is shared, so that two who ask at once do not take each other for a holder.
pub(super) fn probe_advisory(file: &File) -> Result<(), TryLockError> {
    file.try_lock_shared()
}

pub(super) fn open_folder(folder: &Path) -> io::Result<File> {
    File::open(folder)
}
