use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::System::Console::{
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, SetConsoleMode,
};

#[expect(unsafe_code, reason = "the standard library does not set a console's mode")]
pub(super) fn enable_escapes(terminal: &impl AsRawHandle) -> bool {
    let handle = terminal.as_raw_handle();
    let mut mode = 0;
    // SAFETY: the handle is open, and `mode` outlives the call.
    let is_console = unsafe { GetConsoleMode(handle, &mut mode) } != 0;
    if !is_console {
        // It is a pipe to an emulator, such as that of Git for Windows.
        return true;
    }
    // SAFETY: the handle is open.
    unsafe { SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0 }
}
