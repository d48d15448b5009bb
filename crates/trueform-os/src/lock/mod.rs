//! Locks on files. Each belongs to one opening of a file, and ends when that is closed or its
//! process dies.
//!
//! An advisory lock is for trueform's own files: it excludes other advisory locks, and nobody's
//! reads or writes. The state lock is the one that Terraform and OpenTofu respect.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

/// Locks a local state file without waiting. The file must be open to read and write, and must
/// have no advisory lock.
///
/// On Windows the lock is mandatory, as Terraform's is: until it ends, the file can be read and
/// written only through `file` and its clones.
pub fn try_state(file: &File) -> Result<(), TryLockError> {
    sys::try_state(file)
}

/// Whether a read failed because someone holds the state lock.
pub fn blocked_read(error: &io::Error) -> bool {
    sys::blocked_read(error)
}

/// Takes the advisory lock without waiting. The file must be open to read.
pub fn try_advisory(file: &File) -> Result<(), TryLockError> {
    sys::try_advisory(file)
}

/// Waits for the advisory lock.
pub fn advisory(file: &File) -> io::Result<()> {
    sys::advisory(file)
}

/// Ends the advisory lock at once. Closing the file would not, while a child that is being started
/// shares it.
pub fn release_advisory(file: &File) -> io::Result<()> {
    sys::release_advisory(file)
}

/// Whether someone holds the advisory lock on the file at `path`.
pub fn is_held(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    matches!(sys::probe_advisory(&file), Err(TryLockError::WouldBlock))
}

/// Opens what stands for a folder in advisory locks. On Windows, that is a file which it adds.
pub fn open_folder(folder: &Path) -> io::Result<File> {
    sys::open_folder(folder)
}
