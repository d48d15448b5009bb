//! Terminals that take escape sequences, for colour and for redrawing lines.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

use std::io::{self, IsTerminal};

/// Whether standard output is such a terminal. A Windows console is made one, if it can be.
pub fn stdout_takes_escapes() -> bool {
    io::stdout().is_terminal() && sys::enable_escapes(&io::stdout())
}

/// As [`stdout_takes_escapes`], for standard error.
pub fn stderr_takes_escapes() -> bool {
    io::stderr().is_terminal() && sys::enable_escapes(&io::stderr())
}
