use std::io;
use std::path::Path;

pub(super) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub(super) fn link_or_copy_folder(folder: &Path, link: &Path) -> io::Result<()> {
    symlink(folder, link)
}
