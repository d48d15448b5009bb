//! Where a project's files are.

use std::fs;
use std::path::{Path, PathBuf};

use trueform_install::Installation;
use trueform_os::Environment;
use trueform_os::atomic;
use trueform_os::file::{Access, if_present};
use trueform_value::{Diagnostic, Diagnostics, file_error};

/// The root module's folder. Every relative path of a project starts from it.
#[derive(Clone)]
pub(crate) struct Folder {
    /// Empty for the process's current directory, so that paths in messages stay as written.
    base: PathBuf,
    data_dir: PathBuf,
    cache_dir: PathBuf,
    environment: Environment,
}

impl Folder {
    pub(crate) fn new(base: PathBuf, environment: &Environment) -> Self {
        let data_dir = base.join(environment.get("TF_DATA_DIR").as_deref().unwrap_or(".terraform"));
        let cache_dir = data_dir.join("trueform");
        Self { base, data_dir, cache_dir, environment: environment.clone() }
    }

    /// What a relative path is joined to.
    pub(crate) fn base(&self) -> &Path {
        &self.base
    }

    /// The environment that the folder is used in.
    pub(crate) fn environment(&self) -> &Environment {
        &self.environment
    }

    pub(crate) fn is_current_dir(&self) -> bool {
        self.base.as_os_str().is_empty()
    }

    pub(crate) fn root(&self) -> &Path {
        if self.is_current_dir() { Path::new(".") } else { &self.base }
    }

    /// Where a path that the user wrote leads.
    pub(crate) fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.base.join(path)
    }

    /// Undoes [`Folder::join`] on a state's location, so that it does not depend on where the
    /// folder is.
    pub(crate) fn relative(&self, location: String) -> String {
        let prefix = self.join("").display().to_string();
        match location.strip_prefix(&prefix) {
            Some(relative) => relative.to_owned(),
            None => location,
        }
    }

    /// Where `init` keeps what it installs.
    pub(crate) fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    /// Where providers' checksums and schemas are remembered.
    pub(crate) fn cache_dir(&self) -> &Path {
        &self.cache_dir
    }

    pub(crate) fn keep_caches_in(&mut self, folder: PathBuf) {
        self.cache_dir = folder;
    }

    /// The lock file, and the providers that are installed.
    pub(crate) fn installation(&self) -> Result<Installation, Diagnostics> {
        Ok(Installation::open(self.root(), &self.data_dir)?.with_cache_in(&self.cache_dir))
    }

    pub(crate) fn read(&self, path: &Path) -> Result<Vec<u8>, Diagnostic> {
        fs::read(self.join(path)).map_err(|cause| file_error(path, cause))
    }
}

/// The text of a file in the data directory, if there is such a file.
pub(crate) fn read_data_file(path: &Path) -> Result<Option<String>, Diagnostic> {
    if_present(fs::read_to_string(path)).map_err(|cause| file_error(path, cause))
}

/// Writes a file in the data directory, whole or not at all, and for this user alone.
pub(crate) fn write_data_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Diagnostic> {
    atomic::write(path, contents.as_ref(), Access::Private).map_err(|cause| file_error(path, cause))
}
