#![expect(unsafe_code, reason = "the standard library does not know a process's parent")]

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

use crate::win32::{check, own};

pub(super) type Parent = Watched;

#[derive(Debug)]
pub(super) struct Watched {
    pub(super) id: u32,
    /// While this is open, the id is given to no other process. One that cannot be opened is
    /// taken to live on.
    handle: Option<OwnedHandle>,
}

impl Parent {
    pub(super) fn current() -> Self {
        Self::new(parent_id().unwrap_or_default())
    }
}

impl Watched {
    pub(super) fn new(id: u32) -> Self {
        // SAFETY: the call takes integers, and its handle is new.
        let handle = unsafe { own(OpenProcess(PROCESS_SYNCHRONIZE, 0, id)) };
        Self { id, handle: handle.ok() }
    }

    pub(super) fn has_ended(&self) -> bool {
        let Some(handle) = &self.handle else { return false };
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(handle.as_raw_handle(), 0) == WAIT_OBJECT_0 }
    }
}

fn parent_id() -> io::Result<u32> {
    // SAFETY: the call takes integers, and its handle is new.
    let processes = unsafe { own(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)) }?;
    let mut entry =
        PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the handle is open, and `entry` states its own size.
    check(unsafe { Process32FirstW(processes.as_raw_handle(), &mut entry) })?;
    while entry.th32ProcessID != std::process::id() {
        // SAFETY: as above.
        check(unsafe { Process32NextW(processes.as_raw_handle(), &mut entry) })?;
    }
    Ok(entry.th32ParentProcessID)
}

/// Windows allows millions of handles.
pub(super) fn raise_open_file_limit(_: u64) {}
