//! Files and folders: who may read them, making them durable, and telling whether they changed.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Who may use a new file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// This user alone: mode 0600, or an access list with one entry.
    Private,
    /// Whoever the umask or the folder's access list allows.
    Shared,
    /// As `Shared`, and they may run it.
    Executable,
}

#[derive(Clone, Copy)]
enum IfExists {
    Fail,
    Keep,
    Truncate,
}

/// Opens a new file to read and write. It fails if there is one.
pub fn create_new(path: &Path, access: Access) -> io::Result<File> {
    sys::create(path, access, IfExists::Fail)
}

/// Opens a file to read and write. `access` applies only if it has to be made.
pub fn open_or_create(path: &Path, access: Access) -> io::Result<File> {
    sys::create(path, access, IfExists::Keep)
}

/// Opens a file to write, and empties it. `access` applies only if it has to be made.
pub fn create(path: &Path, access: Access) -> io::Result<File> {
    sys::create(path, access, IfExists::Truncate)
}

/// Opens a new file that has the permissions of `original`.
pub(crate) fn create_like(path: &Path, original: &File) -> io::Result<File> {
    sys::create_like(path, original)
}

/// Makes a folder, and any above it that are missing, for this user alone.
pub fn create_private_folders(path: &Path) -> io::Result<()> {
    sys::create_private_folders(path)
}

/// Makes an existing file private. Only its owner may, and some file systems cannot.
pub fn make_private(path: &Path) -> io::Result<()> {
    sys::make_private(path)
}

/// Lets everyone run an existing file.
pub fn make_executable(path: &Path) -> io::Result<()> {
    sys::make_executable(path)
}

/// Whether the permissions of a file or a folder keep other users out.
pub fn is_private(path: &Path) -> io::Result<bool> {
    sys::is_private(path)
}

/// Writes all of `bytes` at `offset`. The file's cursor is then unspecified.
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    sys::write_all_at(file, bytes, offset)
}

/// Returns once the file would outlive a loss of power.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|error| sys::sync_weakly(file, error))
}

/// As [`sync`], but the file's times may be lost.
pub fn sync_data(file: &File) -> io::Result<()> {
    file.sync_data().or_else(|error| sys::sync_weakly(file, error))
}

/// Returns once the names in a folder would outlive a loss of power.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    sys::sync_folder(folder)
}

/// Whether `path` still leads to the open `file`, which may have been deleted or renamed over.
pub fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    let Some(current) = if_present(stamp(path))? else { return Ok(false) };
    Ok(current.id == sys::stamp_of(file)?.id)
}

/// What changes whenever a file is replaced or written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The file's number on its volume, such as its inode.
    pub id: u64,
    /// Its length in bytes.
    pub size: u64,
    /// When its contents or attributes last changed, in seconds and nanoseconds since 1970. Programs
    /// that set the time of modification leave this one to the system.
    pub changed: (i64, i64),
}

/// The stamp of the file that `path` leads to.
pub fn stamp(path: &Path) -> io::Result<Stamp> {
    sys::stamp(path)
}

/// The bytes of a file, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    if_present(fs::read(path))
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
