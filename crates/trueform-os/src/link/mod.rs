//! Symbolic links. Windows lets only administrators, and users in Developer Mode, make them.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

use std::io;
use std::path::Path;

/// Makes `link` a link to `target`, which may be relative to the link's folder.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    sys::symlink(target, link)
}

/// Makes `link` a link to the absolute path `folder`, or a copy where links are not allowed.
pub fn link_or_copy_folder(folder: &Path, link: &Path) -> io::Result<()> {
    sys::link_or_copy_folder(folder, link)
}
