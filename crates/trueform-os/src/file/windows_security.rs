//! The access lists of files on Windows.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::ptr::{self, null_mut};

use windows_sys::Win32::Foundation::{ERROR_SUCCESS, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, ConvertSidToStringSidW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetTokenInformation, PROTECTED_DACL_SECURITY_INFORMATION,
    SECURITY_ATTRIBUTES, SetKernelObjectSecurity, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use crate::win32::{check, own};

/// The system's own account in the text of an access list. As root does, it reads every file.
const SYSTEM_ACCOUNT: &str = "SY";

/// A security descriptor that holds an access list.
pub(super) struct Descriptor(LocalMemory);

impl Descriptor {
    /// Makes this user the owner, with all access, and inherits nothing.
    pub(super) fn private_file() -> io::Result<Self> {
        Self::parse(&format!("O:{user}D:P(A;;FA;;;{user})", user = current_user()?))
    }

    /// As for a file, and what is made inside the folder inherits it.
    pub(super) fn private_folder() -> io::Result<Self> {
        Self::parse(&format!("O:{user}D:P(A;OICI;FA;;;{user})", user = current_user()?))
    }

    pub(super) fn of(file: &File) -> io::Result<Self> {
        let mut descriptor = null_mut();
        // SAFETY: the handle is open, and every part but the descriptor may be left out.
        let status = unsafe {
            GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                DACL_SECURITY_INFORMATION,
                null_mut(),
                null_mut(),
                null_mut(),
                null_mut(),
                &mut descriptor,
            )
        };
        if status != ERROR_SUCCESS {
            return Err(io::Error::from_raw_os_error(status.cast_signed()));
        }
        Ok(Self(LocalMemory(descriptor)))
    }

    /// What gives a new file this descriptor. It points into `self`.
    pub(super) fn attributes(&self) -> SECURITY_ATTRIBUTES {
        SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: self.pointer(),
            bInheritHandle: 0,
        }
    }

    pub(super) fn apply_to(&self, file: &File) -> io::Result<()> {
        let parts = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
        // SAFETY: the handle is open, and the descriptor is valid.
        check(unsafe { SetKernelObjectSecurity(file.as_raw_handle(), parts, self.pointer()) })
    }

    /// Whether there is a list, and it names nobody but this user and the system.
    pub(super) fn is_private(&self) -> io::Result<bool> {
        // Well-known users have short names, so ours is taken from the same kind of text.
        let user = Self::private_file()?.accounts()?;
        let accounts = self.accounts()?;
        let is_allowed = |account: &String| user.contains(account) || account == SYSTEM_ACCOUNT;
        Ok(!accounts.is_empty() && accounts.iter().all(is_allowed))
    }

    /// The account of each entry, in a text such as `D:P(A;;FA;;;ACCOUNT)(A;;FR;;;ACCOUNT)`.
    fn accounts(&self) -> io::Result<Vec<String>> {
        let mut text = null_mut();
        // SAFETY: the descriptor is valid. On success, `text` is new and ends with a zero.
        let text = unsafe {
            check(ConvertSecurityDescriptorToStringSecurityDescriptorW(
                self.pointer(),
                SDDL_REVISION_1,
                DACL_SECURITY_INFORMATION,
                &mut text,
                null_mut(),
            ))?;
            take_text(text)
        };
        let entries = text.split(')').filter_map(|entry| entry.rsplit_once(';'));
        Ok(entries.map(|(_, account)| account.to_owned()).collect())
    }

    fn parse(text: &str) -> io::Result<Self> {
        let text: Vec<u16> = text.encode_utf16().chain([0]).collect();
        let mut descriptor = null_mut();
        // SAFETY: `text` ends with a zero, and the size may be left out.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor,
                null_mut(),
            )
        })?;
        Ok(Self(LocalMemory(descriptor)))
    }

    fn pointer(&self) -> *mut c_void {
        self.0.0
    }
}

/// This user's security id, as text. A file's owner is no substitute: in an elevated process, that
/// is the group of administrators.
fn current_user() -> io::Result<String> {
    let mut token = null_mut();
    // SAFETY: on success, `token` is a new handle.
    let token = unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        own(token)?
    };
    // Aligned room for a `TOKEN_USER` and the id that follows it, which has at most 68 bytes.
    let mut buffer = [0_u64; 16];
    let size = size_of_val(&buffer) as u32;
    let user: *mut TOKEN_USER = buffer.as_mut_ptr().cast();
    let mut text = null_mut();
    // SAFETY: the first call fills `user`. After the second, `text` is new and ends with a zero.
    unsafe {
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, user.cast(), size, &mut 0))?;
        check(ConvertSidToStringSidW((*user).User.Sid, &mut text))?;
        Ok(take_text(text))
    }
}

/// Copies a text that a Windows call allocated, and frees it.
///
/// # Safety
///
/// `text` must end with a zero, and nothing else may free it.
unsafe fn take_text(text: *mut u16) -> String {
    let _freed_on_return = LocalMemory(text.cast());
    // SAFETY: reading stops at the zero.
    let units = (0..).map(|index| unsafe { ptr::read(text.add(index)) });
    String::from_utf16_lossy(&units.take_while(|&unit| unit != 0).collect::<Vec<_>>())
}

/// Memory that a Windows call allocated for us to free.
struct LocalMemory(*mut c_void);

impl Drop for LocalMemory {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and is freed only here.
        unsafe { LocalFree(self.0) };
    }
}
