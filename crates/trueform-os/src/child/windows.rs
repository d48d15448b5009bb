//! Every child is put in one job, which Windows ends when this process's handle to it closes.

#![expect(unsafe_code, reason = "the standard library has no jobs")]

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::ptr;
use std::sync::LazyLock;

use tokio::process::{ChildStderr, ChildStdout};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

use crate::win32::{check, own};

static JOB: LazyLock<io::Result<OwnedHandle>> = LazyLock::new(create_job);

pub(super) fn set_apart(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub(super) struct Child(tokio::process::Child);

impl Child {
    pub(super) async fn spawn(command: Command) -> io::Result<Self> {
        let job = JOB.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))?;
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        if let Some(process) = child.raw_handle() {
            // SAFETY: both handles are open.
            let assigned = check(unsafe { AssignProcessToJobObject(job.as_raw_handle(), process) });
            // A child that has already ended cannot be assigned, and need not be.
            if child.try_wait()?.is_none() {
                assigned?;
            }
        }
        Ok(Self(child))
    }

    pub(super) fn take_output(&mut self) -> io::Result<(Option<ChildStdout>, Option<ChildStderr>)> {
        Ok((self.0.stdout.take(), self.0.stderr.take()))
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait().await
    }

    pub(super) fn start_kill_all(&mut self) -> io::Result<()> {
        self.start_kill()
    }

    pub(super) fn start_kill(&mut self) -> io::Result<()> {
        self.0.start_kill()
    }
}

fn create_job() -> io::Result<OwnedHandle> {
    // SAFETY: both arguments may be left out, and the handle is new.
    let job = unsafe { own(CreateJobObjectW(ptr::null(), ptr::null())) }?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    // SAFETY: the handle is open, and `limits` has the type and the size that are given.
    check(unsafe {
        SetInformationJobObject(
            job.as_raw_handle(),
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size_of_val(&limits) as u32,
        )
    })?;
    Ok(job)
}
