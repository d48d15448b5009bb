//! A temporary folder for what a comparison must write.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use trueform_os::file;
use trueform_value::{Diagnostic, file_error};

/// Only this user can read in it, since a saved plan holds secrets. Dropping it removes it.
pub(super) struct Scratch(TempDir);

impl Scratch {
    pub(super) fn new() -> Result<Self, Diagnostic> {
        let folder = TempDir::with_prefix("trueform-compare-")
            .map_err(|cause| file_error(std::env::temp_dir(), cause))?;
        let scratch = Self(folder);
        let private = scratch.private();
        file::create_private_folders(&private).map_err(|cause| file_error(&private, cause))?;
        Ok(scratch)
    }

    fn private(&self) -> PathBuf {
        self.0.path().join("private")
    }

    pub(super) fn join(&self, name: &str) -> PathBuf {
        self.private().join(name)
    }

    /// Removes it at once, for a process that may be ended before it can drop anything.
    pub(super) fn remove(&self) {
        let _ = fs::remove_dir_all(self.0.path());
    }
}
