use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use nix::errno::Errno;

use super::{Access, IfExists, Stamp};

pub(super) fn create(path: &Path, access: Access, if_exists: IfExists) -> io::Result<File> {
    let mut options = File::options();
    match if_exists {
        IfExists::Fail => options.read(true).create_new(true),
        IfExists::Keep => options.read(true).create(true),
        IfExists::Truncate => options.create(true).truncate(true),
    };
    let mode = match access {
        Access::Private => 0o600,
        Access::Shared => 0o666,
        Access::Executable => 0o777,
    };
    options.write(true).mode(mode).open(path)
}

pub(super) fn create_like(path: &Path, original: &File) -> io::Result<File> {
    let permissions = original.metadata()?.permissions();
    let file = create(path, Access::Private, IfExists::Fail)?;
    if let Err(error) = file.set_permissions(permissions) {
        fs::remove_file(path)?;
        return Err(error);
    }
    Ok(file)
}

pub(super) fn create_private_folders(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub(super) fn make_private(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o600))
}

pub(super) fn make_executable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o755))
}

pub(super) fn is_private(path: &Path) -> io::Result<bool> {
    Ok(path.metadata()?.mode() & 0o077 == 0)
}

pub(super) fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// On macOS the standard library syncs with `F_FULLFSYNC`, since only that empties the drive's
/// cache. Network file systems refuse it with `error`, and `fsync` is then the best there is.
pub(super) fn sync_weakly(file: &File, error: io::Error) -> io::Result<()> {
    let errno = error.raw_os_error().map(Errno::from_raw);
    let is_refusal = matches!(errno, Some(Errno::ENOTSUP | Errno::ENOTTY | Errno::EINVAL));
    if cfg!(target_vendor = "apple") && is_refusal {
        return Ok(nix::unistd::fsync(file)?);
    }
    Err(error)
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    super::sync(&File::open(folder)?)
}

pub(super) fn stamp(path: &Path) -> io::Result<Stamp> {
    Ok(stamp_from(&path.metadata()?))
}

pub(super) fn stamp_of(file: &File) -> io::Result<Stamp> {
    Ok(stamp_from(&file.metadata()?))
}

fn stamp_from(metadata: &Metadata) -> Stamp {
    let changed = (metadata.ctime(), metadata.ctime_nsec());
    Stamp { id: metadata.ino(), size: metadata.size(), changed }
}
