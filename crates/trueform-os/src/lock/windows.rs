#![expect(unsafe_code, reason = "the standard library locks only whole files")]

use std::fs::{File, TryLockError};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use crate::file::{self, Access};
use crate::win32::{check, is_error};

/// Every lock on Windows keeps others from the bytes that it covers. So an advisory lock covers
/// one byte that no file reaches, whose offset has this as its high half.
const ADVISORY_OFFSET_HIGH: u32 = 1 << 30;

/// Terraform's is a lock on a range of bytes, and any such range overlaps the whole file.
pub(super) fn try_state(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

pub(super) fn blocked_read(error: &io::Error) -> bool {
    is_error(error, ERROR_LOCK_VIOLATION)
}

pub(super) fn try_advisory(file: &File) -> Result<(), TryLockError> {
    try_lock_byte(file, LOCKFILE_EXCLUSIVE_LOCK)
}

pub(super) fn advisory(file: &File) -> io::Result<()> {
    lock_byte(file, LOCKFILE_EXCLUSIVE_LOCK)
}

pub(super) fn release_advisory(file: &File) -> io::Result<()> {
    // SAFETY: the handle is open.
    check(unsafe { UnlockFile(file.as_raw_handle(), 0, ADVISORY_OFFSET_HIGH, 1, 0) })
}

/// The lock is shared, so that two who ask at once do not take each other for a holder.
pub(super) fn probe_advisory(file: &File) -> Result<(), TryLockError> {
    try_lock_byte(file, 0)
}

pub(super) fn open_folder(folder: &Path) -> io::Result<File> {
    file::open_or_create(&folder.join(".lock"), Access::Shared)
}

fn try_lock_byte(file: &File, flags: u32) -> Result<(), TryLockError> {
    match lock_byte(file, flags | LOCKFILE_FAIL_IMMEDIATELY) {
        Ok(()) => Ok(()),
        Err(error) if is_error(&error, ERROR_LOCK_VIOLATION) => Err(TryLockError::WouldBlock),
        Err(error) => Err(TryLockError::Error(error)),
    }
}

fn lock_byte(file: &File, flags: u32) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = ADVISORY_OFFSET_HIGH;
    // SAFETY: the handle is open and synchronous, so `place` is not used after the call returns.
    check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) })
}
