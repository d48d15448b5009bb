//! Running a user's command.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

use std::io;

use tokio::io::AsyncRead;
use tokio::process::{Child, Command};

/// The words that come before a command line, if no interpreter is chosen: `/bin/sh -c`, or on
/// Windows `cmd /C`.
///
/// The line is passed as one argument. On Windows that puts a backslash before each double quote
/// in it, which `cmd` does not remove. Terraform does the same, and configurations allow for it.
pub const DEFAULT: [&str; 2] = sys::DEFAULT;

/// Starts `command`, and gives its output and its errors as one stream, in the order written.
pub fn spawn_merged(mut command: Command) -> io::Result<(Child, impl AsyncRead + Send + Unpin)> {
    let (reader, writer) = io::pipe()?;
    let child = command.stderr(writer.try_clone()?).stdout(writer).spawn()?;
    Ok((child, sys::read_async(reader)?))
}
