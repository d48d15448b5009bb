//! The file operations on which durability rests.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::file;

/// Every change that a durable write makes. Tests override these to fail each in turn.
pub trait Disk: Send + Sync {
    /// Writes all of `bytes` at `offset`.
    fn write(&self, file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file::write_all_at(file, bytes, offset)
    }

    /// Sets a file's length.
    fn truncate(&self, file: &File, length: u64) -> io::Result<()> {
        file.set_len(length)
    }

    /// Makes a file durable.
    fn sync(&self, file: &File) -> io::Result<()> {
        file::sync(file)
    }

    /// Makes the names in a folder durable.
    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        file::sync_folder(folder)
    }

    /// Renames a file, over any other.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    /// Deletes a file, if it exists.
    fn remove(&self, path: &Path) -> io::Result<()> {
        file::if_present(fs::remove_file(path))?;
        Ok(())
    }
}

/// The disk as it is.
#[derive(Clone, Copy, Debug)]
pub struct RealDisk;

impl Disk for RealDisk {}
