//! Internal to trueform: starting, documenting, checking and packaging a provider.
//!
//! It is handed schemas and API documents, and starts no provider itself.

pub mod compatibility;
pub mod docs;
mod executable;
pub mod openapi;
pub mod release;
pub mod scaffold;
mod signing;
mod wrapped;

use std::fmt::{self, Display};
use std::path::Path;
use std::str::FromStr;
use std::{fs, io};

pub use signing::SigningKey;
use trueform_value::{Code, Diagnostic, file_error};

const BINARY_PREFIX: &str = "terraform-provider-";

/// The last part of a provider's source address, which begins the name of each of its types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name(String);

impl Name {
    /// The name in that of a binary: `terraform-provider-NAME`, and perhaps `_v1.2.3` or `.exe`.
    pub fn of_binary(path: &Path) -> Result<Self, Diagnostic> {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let name = file.strip_prefix(BINARY_PREFIX).and_then(|rest| rest.split(['_', '.']).next());
        name.and_then(|name| name.parse().ok()).ok_or_else(|| {
            let detail = format!("{} is not called {BINARY_PREFIX}NAME.", path.display());
            Diagnostic::error(Code::Authoring, "Cannot tell the provider's name", detail)
        })
    }

    /// What its binary, its package and its repository are called.
    pub fn binary(&self) -> String {
        format!("{BINARY_PREFIX}{self}")
    }

    /// What begins the names of its environment variables.
    fn variable(&self) -> String {
        self.0.replace('-', "_").to_uppercase()
    }
}

/// Text that is not a [`Name`].
#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} cannot name a provider. Begin with a letter, and use lower-case letters, digits and \
     single hyphens"
)]
pub struct InvalidName(String);

impl FromStr for Name {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let name = text.strip_prefix(BINARY_PREFIX).unwrap_or(text);
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        };
        if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.split('-').all(is_word) {
            return Ok(Self(name.to_owned()));
        }
        Err(InvalidName(text.into()))
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Diagnostic> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(path, contents)).map_err(|cause| file_error(path, cause))
}

/// A file's text, if there is such a file, with no byte order mark and with Unix line endings.
fn read_text(path: &Path) -> Result<Option<String>, Diagnostic> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(file_error(path, cause)),
    }
}
