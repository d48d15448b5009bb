//! The providers of one working directory: which are locked, and which may be run.

mod catalog;
mod export;
mod filesystem_mirror;
mod install;
mod network_mirror;
mod oci_mirror;
mod package;
mod registry;
mod seal;
mod stand_ins;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use semver::Version;
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic, Diagnostics};

pub use self::catalog::Catalog;
pub use self::install::InstallOptions;
use self::package::{Build, program_in};
use self::seal::Seals;
use crate::{Constraints, LOCK_FILE, LockFile, Locked, Platform, files};

/// What a configuration or a state asks of one provider.
#[derive(Clone, Debug, Default)]
pub struct Requirement {
    /// The versions that will do.
    pub constraints: Constraints,
    /// The program has a copy of its own, so a package is used only if a folder has one.
    pub built_in: bool,
    /// Its objects are only to be forgotten, so it is done without if it cannot be installed.
    pub is_optional: bool,
}

/// What is asked of each provider.
pub type Requirements = BTreeMap<ProviderSource, Requirement>;

/// A provider's executable.
#[derive(Debug)]
pub struct Program {
    /// Where it is.
    pub path: PathBuf,
    /// The checksum of its package, which the lock file allows. A development build has none.
    pub checksum: Option<String>,
}

impl Program {
    /// The build in a folder that `dev_overrides` names.
    pub fn unverified(folder: &Path, source: &ProviderSource) -> Result<Self, Diagnostic> {
        Ok(Self { path: program_in(folder, source)?, checksum: None })
    }
}

/// The installed providers of a working directory, and its lock file.
#[derive(Debug)]
pub struct Installation {
    data_directory: PathBuf,
    lock_path: PathBuf,
    lock: LockFile,
    seals: Seals,
    platform: Platform,
}

impl Installation {
    /// Reads the lock file in `root`. Packages are kept in `data_directory`.
    pub fn open(root: &Path, data_directory: &Path) -> Result<Self, Diagnostics> {
        let lock_path = root.join(LOCK_FILE);
        Ok(Self {
            lock: LockFile::read(&lock_path)?,
            lock_path,
            seals: Seals::new(&data_directory.join("trueform")),
            data_directory: data_directory.into(),
            platform: Platform::current(),
        })
    }

    /// Remembers packages' checksums under `folder`, and not in the data directory.
    pub fn with_cache_in(self, folder: &Path) -> Self {
        Self { seals: Seals::new(folder), ..self }
    }

    /// The lock file's contents.
    pub fn lock(&self) -> &LockFile {
        &self.lock
    }

    /// Whether the locked version of `source` is in place. Its checksum is not checked.
    pub fn has(&self, source: &ProviderSource) -> bool {
        self.lock.providers.get(source).is_some_and(|it| self.place(source, &it.version).is_dir())
    }

    /// The program of the locked version of `source`, once its checksum has been verified.
    pub fn program(
        &self,
        source: &ProviderSource,
        constraints: &Constraints,
    ) -> Result<Program, Diagnostic> {
        let locked = match self.lock.providers.get(source) {
            Some(locked) if self.has(source) => locked,
            _ => {
                let detail = format!("Run `trueform init` to install {source}.");
                return Err(Diagnostic::error(
                    Code::NotInstalled,
                    "Provider is not installed",
                    detail,
                ));
            }
        };
        check_allowed(source, locked, constraints)?;
        let place = self.place(source, &locked.version);
        let seal = self.seals.check(source, &place)?;
        if !locked.hashes.is_empty() && !seal.is_among(&locked.hashes) {
            let detail = format!(
                "The package at {} has none of the checksums that {LOCK_FILE} lists for {source}, \
                 so it was not run. `trueform init` installs it afresh.",
                place.display()
            );
            let summary = "Provider checksum does not match";
            return Err(Diagnostic::error(Code::InvalidPackage, summary, detail));
        }
        Ok(Program { path: program_in(&place, source)?, checksum: Some(seal.contents) })
    }

    fn place(&self, source: &ProviderSource, version: &Version) -> PathBuf {
        let build = Build { source, version, platform: &self.platform };
        self.data_directory.join("providers").join(build.folder())
    }

    /// Makes `next` the lock file.
    fn save(&mut self, next: LockFile) -> Result<(), Diagnostic> {
        if next != self.lock {
            files::replace_file(&self.lock_path, &next.to_string())?;
            self.lock = next;
        }
        Ok(())
    }
}

fn check_allowed(
    source: &ProviderSource,
    locked: &Locked,
    constraints: &Constraints,
) -> Result<(), Diagnostic> {
    if constraints.allows(&locked.version) {
        return Ok(());
    }
    let detail = format!(
        "{LOCK_FILE} holds {source} at {}, but the configuration asks for \"{constraints}\". Run \
         `trueform init -upgrade` to choose again.",
        locked.version
    );
    Err(Diagnostic::error(Code::LockFile, "Locked provider version does not match", detail))
}
