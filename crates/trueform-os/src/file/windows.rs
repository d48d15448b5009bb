#![expect(unsafe_code, reason = "the standard library has no access lists and no file ids")]

#[path = "windows_security.rs"]
mod security;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr;

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CREATE_ALWAYS, CREATE_NEW, CreateDirectoryW, CreateFileW,
    FILE_ATTRIBUTE_NORMAL, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES,
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FileBasicInfo,
    GetFileInformationByHandle, GetFileInformationByHandleEx, OPEN_ALWAYS, READ_CONTROL, WRITE_DAC,
};

use self::security::Descriptor;
use super::{Access, IfExists, Stamp};
use crate::win32::{check, own};

/// Windows counts time in steps of 100 ns since 1601.
const TICKS_PER_SECOND: i64 = 10_000_000;
const SECONDS_BEFORE_1970: i64 = 11_644_473_600;
/// Some calls take a longer path only in its verbatim form.
const LONGEST_PLAIN_PATH: usize = 247;

pub(super) fn create(path: &Path, access: Access, if_exists: IfExists) -> io::Result<File> {
    match access {
        Access::Private => create_with(path, Some(&Descriptor::private_file()?), if_exists),
        Access::Shared | Access::Executable => create_with(path, None, if_exists),
    }
}

pub(super) fn create_like(path: &Path, original: &File) -> io::Result<File> {
    create_with(path, Some(&Descriptor::of(original)?), IfExists::Fail)
}

/// The file has its access list from the start. Whoever opened it before one was added would keep
/// their access.
fn create_with(
    path: &Path,
    descriptor: Option<&Descriptor>,
    if_exists: IfExists,
) -> io::Result<File> {
    let (rights, disposition) = match if_exists {
        IfExists::Fail => (GENERIC_READ | GENERIC_WRITE, CREATE_NEW),
        IfExists::Keep => (GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS),
        IfExists::Truncate => (GENERIC_WRITE, CREATE_ALWAYS),
    };
    let name = wide_name(path)?;
    let attributes = descriptor.map(Descriptor::attributes);
    // SAFETY: `name` ends with a zero, `attributes` outlives the call, and the handle is new.
    let handle = unsafe {
        own(CreateFileW(
            name.as_ptr(),
            rights,
            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
            attributes.as_ref().map_or(ptr::null(), ptr::from_ref),
            disposition,
            FILE_ATTRIBUTE_NORMAL,
            ptr::null_mut(),
        ))
    };
    Ok(handle?.into())
}

pub(super) fn create_private_folders(path: &Path) -> io::Result<()> {
    if path.as_os_str().is_empty() || path.is_dir() {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        create_private_folders(parent)?;
    }
    let name = wide_name(path)?;
    let descriptor = Descriptor::private_folder()?;
    // SAFETY: `name` ends with a zero, and `descriptor` outlives the call.
    let created = check(unsafe { CreateDirectoryW(name.as_ptr(), &descriptor.attributes()) });
    // Another process may have made it meanwhile.
    if path.is_dir() { Ok(()) } else { created }
}

pub(super) fn make_private(path: &Path) -> io::Result<()> {
    Descriptor::private_file()?.apply_to(&open_for(path, READ_CONTROL | WRITE_DAC)?)
}

/// A file's extension decides whether it can be run.
pub(super) fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

pub(super) fn is_private(path: &Path) -> io::Result<bool> {
    Descriptor::of(&open_for(path, READ_CONTROL)?)?.is_private()
}

pub(super) fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let written = file.seek_write(bytes, offset)?;
        if written == 0 {
            return Err(ErrorKind::WriteZero.into());
        }
        bytes = &bytes[written..];
        offset += written as u64;
    }
    Ok(())
}

/// Windows has only one way to sync a file.
pub(super) fn sync_weakly(_: &File, error: io::Error) -> io::Result<()> {
    Err(error)
}

/// NTFS can flush a folder. Other file systems refuse to, each with an error of its own, and offer
/// nothing in its place.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if let Ok(folder) = open_for(folder, GENERIC_WRITE) {
        let _ = folder.sync_all();
    }
    Ok(())
}

pub(super) fn stamp(path: &Path) -> io::Result<Stamp> {
    stamp_of(&open_for(path, FILE_READ_ATTRIBUTES)?)
}

pub(super) fn stamp_of(file: &File) -> io::Result<Stamp> {
    let mut identity = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `identity` is the structure that the call fills.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut identity) })?;
    let mut times = FILE_BASIC_INFO::default();
    // SAFETY: the handle is open, and `times` has the type and the size that are given.
    check(unsafe {
        GetFileInformationByHandleEx(
            file.as_raw_handle(),
            FileBasicInfo,
            (&raw mut times).cast(),
            size_of::<FILE_BASIC_INFO>() as u32,
        )
    })?;
    // FAT keeps no time of change.
    let ticks = if times.ChangeTime == 0 { times.LastWriteTime } else { times.ChangeTime };
    let join = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    Ok(Stamp {
        id: join(identity.nFileIndexHigh, identity.nFileIndexLow),
        size: join(identity.nFileSizeHigh, identity.nFileSizeLow),
        changed: (ticks / TICKS_PER_SECOND - SECONDS_BEFORE_1970, ticks % TICKS_PER_SECOND * 100),
    })
}

/// Opens a file or a folder with just these rights.
fn open_for(path: &Path, rights: u32) -> io::Result<File> {
    File::options().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

/// `path` as Windows calls take it, however long it is.
fn wide_name(path: &Path) -> io::Result<Vec<u16>> {
    let wide = |text: &str| text.encode_utf16().collect::<Vec<_>>();
    // This also refuses a name that holds a zero.
    let mut name: Vec<u16> = std::path::absolute(path)?.as_os_str().encode_wide().collect();
    if name.len() > LONGEST_PLAIN_PATH && !name.starts_with(&wide(r"\\?\")) {
        name = match name.strip_prefix(&wide(r"\\")[..]) {
            Some(share) => [&wide(r"\\?\UNC\"), share].concat(),
            None => [wide(r"\\?\"), name].concat(),
        };
    }
    name.push(0);
    Ok(name)
}
