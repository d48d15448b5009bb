//! A temporary folder for what a comparison must write.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use trueform_os::file;
use trueform_value::{Diagnostic, file_error};

use crate::project::Project;

/// Only this user can read in it, since a saved plan holds secrets. Dropping it removes it.
pub(super) struct Scratch(TempDir);

impl Scratch {
    pub(super) fn new(project: &Project) -> Result<Self, Diagnostic> {
        // Supervision must begin before there is a folder to leave behind.
        let runtime = project.runtime()?;
        let folder = TempDir::with_prefix("trueform-compare-")
            .map_err(|cause| file_error(std::env::temp_dir(), cause))?;
        // A second interrupt may end the process before it can drop anything.
        let (interrupt, path) = (project.control.interrupt().clone(), folder.path().to_owned());
        runtime.spawn(async move {
            interrupt.triggered().await;
            let _ = fs::remove_dir_all(path);
        });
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
}
