use std::fs;
use std::io::{self, ErrorKind};
use std::os::windows::fs::{symlink_dir, symlink_file};
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::ERROR_PRIVILEGE_NOT_HELD;

use crate::path::{canonicalize, folder_of};
use crate::win32::is_error;

pub(super) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    // Windows does not follow a link whose target has forward slashes.
    let target: PathBuf = target.components().collect();
    let made = if folder_of(link).join(&target).is_dir() {
        symlink_dir(&target, link)
    } else {
        symlink_file(&target, link)
    };
    match made {
        Ok(()) if link.is_symlink() => Ok(()),
        Err(error) if !is_error(&error, ERROR_PRIVILEGE_NOT_HELD) => Err(error),
        // Wine reports success, and makes nothing.
        Ok(()) | Err(_) => Err(io::Error::new(
            ErrorKind::PermissionDenied,
            format!("{} is a link, and making one needs Developer Mode", link.display()),
        )),
    }
}

pub(super) fn link_or_copy_folder(folder: &Path, link: &Path) -> io::Result<()> {
    if symlink(folder, link).is_ok() {
        return Ok(());
    }
    fs::create_dir(link)?;
    copy_contents(folder, link, &canonicalize(link)?)
}

/// Follows links. `copy_root` is passed over, since the copy may lie inside its original.
fn copy_contents(from: &Path, to: &Path, copy_root: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let original = entry.path();
        let copy = to.join(entry.file_name());
        if !original.is_dir() {
            fs::copy(&original, &copy)?;
        } else if canonicalize(&original)? != copy_root {
            fs::create_dir(&copy)?;
            copy_contents(&original, &copy, copy_root)?;
        }
    }
    Ok(())
}
