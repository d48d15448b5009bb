//! A process's surroundings, as a value.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Where the user is, and their environment variables.
#[derive(Clone, Default)]
pub struct Environment {
    /// The directory that the user was in, before any `-chdir`. It is the value of `path.cwd`.
    pub working_dir: PathBuf,
    /// Each variable's name and value.
    pub variables: Vec<(OsString, OsString)>,
}

impl Environment {
    /// The value of a variable, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<String> {
        Some(self.get_os(name)?.to_string_lossy().into_owned())
    }

    /// Like [`Environment::get`], for a value that need not be text, such as a path.
    pub fn get_os(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.variables.iter().find(|(other, _)| is_same_name(other, name))?;
        if value.is_empty() { None } else { Some(value) }
    }
}

fn is_same_name(one: &OsStr, other: &str) -> bool {
    if cfg!(windows) { one.eq_ignore_ascii_case(other) } else { one == other }
}
