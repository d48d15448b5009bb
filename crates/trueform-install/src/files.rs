//! Changing files and folders in one step, so that an interrupted run leaves nothing half done.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use trueform_os::file::Access;
use trueform_os::link::{link_or_copy_folder, symlink};
use trueform_os::path::canonicalize;
use trueform_os::{atomic, lock};
use trueform_value::{Diagnostic, file_error};
use walkdir::WalkDir;

use crate::paths::check_links;

/// No host or module call has such a name, so no tool takes the folder for a package.
const STAGE_PREFIX: &str = ".partial-";
/// A younger stage may not have been locked by its owner yet.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// Replaces the file at `path`, making its directory if need be.
pub(crate) fn replace_file(path: &Path, text: &str) -> Result<(), Diagnostic> {
    atomic::write(path, text.as_bytes(), Access::Shared).map_err(|cause| file_error(path, cause))
}

pub(crate) fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(parent).map(|()| parent)
}

/// A folder in which a package is put together. It is removed when it is dropped or, if the
/// process is killed first, by a later run.
pub(crate) struct Stage {
    /// Closed first, since Windows may not delete a file that is open.
    _in_use: File,
    folder: TempDir,
}

impl Stage {
    /// `root` must be on the file system that the package is meant for.
    pub(crate) fn new(root: &Path) -> Result<Self, Diagnostic> {
        let make = || {
            fs::create_dir_all(root)?;
            for entry in fs::read_dir(root)?.flatten().filter(is_abandoned) {
                // It may belong to another user, and does no harm if it stays.
                let _ = fs::remove_dir_all(entry.path());
            }
            let folder = tempfile::Builder::new().prefix(STAGE_PREFIX).tempdir_in(root)?;
            let in_use = lock::open_folder(folder.path())?;
            // Where a file system has no locks, no stage is ever taken for abandoned.
            let _ = lock::try_advisory(&in_use);
            io::Result::Ok(Self { folder, _in_use: in_use })
        };
        make().map_err(|cause| file_error(root, cause))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Moves `staged` to `place`. Whatever was there goes with the stage.
    pub(crate) fn put(&self, staged: &Path, place: &Path) -> Result<(), Diagnostic> {
        let swap = || {
            make_parent(place)?;
            if place.symlink_metadata().is_ok() {
                fs::rename(place, tempfile::tempdir_in(&self.folder)?.keep().join("old"))?;
            }
            fs::rename(staged, place)
        };
        swap().map_err(|cause| file_error(place, cause))
    }
}

fn is_abandoned(entry: &fs::DirEntry) -> bool {
    let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    entry.file_name().to_string_lossy().starts_with(STAGE_PREFIX)
        && age().is_some_and(|age| age > ABANDONED_AFTER)
        && lock::open_folder(&entry.path()).is_ok_and(|folder| lock::try_advisory(&folder).is_ok())
}

/// Makes `at` a link to the folder `target`, or a copy of it where links are not allowed.
pub(crate) fn link(target: &Path, at: &Path) -> Result<(), Diagnostic> {
    let real = canonicalize(target).map_err(|cause| file_error(target, cause))?;
    link_or_copy_folder(&real, at).map_err(|cause| file_error(at, cause))
}

/// Copies what the folder `from` holds, but for git's own files. It overwrites nothing, and
/// refuses a link that would lead out of the copy.
pub(crate) fn copy_tree(from: &Path, to: &Path) -> Result<(), Diagnostic> {
    check_links(from)?;
    let copy = || {
        // Listed first, since `to` may lie inside `from`.
        let entries = WalkDir::new(from).min_depth(1).into_iter();
        let entries = entries.filter_entry(|entry| entry.file_name() != ".git");
        let mut copies = Vec::new();
        for entry in entries {
            let entry = entry?;
            let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
            if !entry.file_type().is_dir() && copy.symlink_metadata().is_ok() {
                return Err(io::Error::other(format!("{} is in the way", copy.display())));
            }
            copies.push((entry, copy));
        }
        fs::create_dir_all(to)?;
        for (entry, copy) in copies {
            match entry.file_type() {
                kind if kind.is_dir() => fs::create_dir_all(copy)?,
                kind if kind.is_symlink() => symlink(&fs::read_link(entry.path())?, &copy)?,
                _ => {
                    fs::copy(entry.path(), copy)?;
                }
            }
        }
        io::Result::Ok(())
    };
    copy().map_err(|cause| file_error(to, cause))
}
