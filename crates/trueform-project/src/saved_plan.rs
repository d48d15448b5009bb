//! The files that a plan is written to, and what a saved plan is held to before it is applied.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use trueform_engine::{Plan, ProviderPackage};
use trueform_os::file::{self, Access};
use trueform_state::{Ledger, State};
use trueform_value::{Code, Diagnostic, Diagnostics, file_error};

use crate::project::Project;
use crate::{backend, versions};

const WOULD_OVERWRITE: &str = "-out would overwrite a state or a configuration file";

/// Reads a saved plan.
pub fn read(project: &Project, path: &Path) -> Result<Plan, Diagnostics> {
    Plan::from_bytes(&project.folder.read(path)?, &path.to_string_lossy())
}

/// A place to save a plan. Choose it before planning, so that a refusal wastes no time.
pub struct PlanFile(PathBuf);

impl PlanFile {
    /// Fails if the path is a folder, a state or part of a configuration, or its folder is missing.
    pub fn new(project: &Project, path: &Path) -> Result<Self, Diagnostic> {
        let file = project.folder.join(path);
        if file.parent().is_some_and(|folder| folder != Path::new("") && !folder.is_dir()) {
            return Err(file_error(path, "its folder does not exist"));
        }
        if file.is_dir() {
            return Err(file_error(path, "it is a folder, and -out needs a file"));
        }
        if holds_other_work(&file) {
            return Err(file_error(path, WOULD_OVERWRITE));
        }
        Ok(Self(file))
    }

    /// Saves `plan`, for this user alone.
    pub fn write(&self, plan: &Plan) -> Result<(), Diagnostics> {
        // An apply may have written its first state there since the place was chosen.
        if holds_other_work(&self.0) {
            return Err(file_error(&self.0, WOULD_OVERWRITE).into());
        }
        let bytes = plan.to_bytes()?;
        Ok(write_private(&self.0, &bytes).map_err(|cause| file_error(&self.0, cause))?)
    }
}

/// A place for the configuration that a plan generates for its imports.
pub struct GeneratedFile(PathBuf);

impl GeneratedFile {
    /// Fails if the file exists.
    pub fn new(project: &Project, path: &Path) -> Result<Self, Diagnostic> {
        let file = project.folder.join(path);
        if file.exists() {
            let cause = "it already exists, and generated configuration needs a new file";
            return Err(file_error(path, cause));
        }
        Ok(Self(file))
    }

    /// Writes what `plan` generated.
    pub fn write(&self, plan: &Plan) -> Result<(), Diagnostic> {
        File::create_new(&self.0)
            .and_then(|mut file| file.write_all(plan.generated_config.as_bytes()))
            .map_err(|cause| file_error(&self.0, cause))
    }
}

fn holds_other_work(path: &Path) -> bool {
    // Reading a pipe or a device could block.
    if !path.is_file() {
        return false;
    }
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        // On Windows, a state that is locked cannot be read.
        Err(error) => return trueform_os::lock::blocked_read(&error),
    };
    // Some file systems take `MAIN.TF` for `main.tf`.
    let name = path.to_string_lossy().to_lowercase();
    let stem = name.trim_end_matches(".json");
    let is_source = stem.ends_with(".tf") || stem.ends_with(".tfvars");
    !Plan::is_saved_plan(&bytes) && (is_source || State::from_json(&bytes).is_ok())
}

/// A plan holds secrets, as a state does, so a file that is already there becomes private too.
/// It is written in place, because the path may be a pipe or a device.
fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = file::create(path, Access::Private)?;
    if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
        // Only its owner may do this, and some file systems have no permissions.
        let _ = file::make_private(path);
    }
    file.write_all(bytes)
}

/// Records in a new plan which state and which provider packages it was made with.
pub(crate) fn record_origin(
    project: &Project,
    plan: &mut Plan,
    ledger: &Ledger,
) -> Result<(), Diagnostics> {
    plan.state_location = project.folder.relative(ledger.location());
    plan.providers = locked_packages(project, plan)?;
    Ok(())
}

pub(crate) fn check_workspace(project: &Project, plan: &Plan) -> Result<(), Diagnostic> {
    let planned = &plan.workspace;
    let current = backend::current_workspace(project)?;
    if *planned == current {
        return Ok(());
    }
    let detail = format!("It was made in {planned:?}, but the current workspace is {current:?}.");
    Err(Diagnostic::error(Code::StalePlan, "The plan is for another workspace", detail))
}

pub(crate) fn check_state_location(
    project: &Project,
    plan: &Plan,
    ledger: &Ledger,
) -> Result<(), Diagnostic> {
    let planned = &plan.state_location;
    let current = project.folder.relative(ledger.location());
    if *planned == current {
        return Ok(());
    }
    let detail = format!(
        "It was made for {planned}, but this folder is set up for {current}. Run `trueform init` \
         with the settings that the plan was made with, or make a new plan."
    );
    Err(Diagnostic::error(Code::StalePlan, "The plan is for another state", detail))
}

/// Fails if the lock file no longer selects the packages that `plan` recorded.
pub(crate) fn check_providers(project: &Project, plan: &Plan) -> Result<(), Diagnostics> {
    let mut differences = String::new();
    for (source, current) in locked_packages(project, plan)? {
        let Some(planned) = plan.providers.get(&source) else { continue };
        if *planned == current {
            continue;
        }
        let difference = match (planned.as_ref(), current.as_ref()) {
            (Some(planned), Some(current)) if planned.version == current.version => {
                format!("{} has other checksums", current.version)
            }
            (planned, current) => {
                format!("was {}, and is now {}", describe(planned), describe(current))
            }
        };
        differences += &format!("\n  {source} {difference}");
    }
    if differences.is_empty() {
        return Ok(());
    }
    let detail = format!(
        "The lock file differs from the one that it was made with:{differences}\nPut that lock \
         file back and run `trueform init`, or make a new plan."
    );
    Err(Diagnostic::error(Code::StalePlan, "The plan was made with other providers", detail).into())
}

/// What the lock file now selects for each provider that `plan` needs.
fn locked_packages(
    project: &Project,
    plan: &Plan,
) -> Result<BTreeMap<String, Option<ProviderPackage>>, Diagnostics> {
    let installation = project.folder.installation()?;
    let requirements = versions::requirements(&plan.configuration, &plan.prior_state)?;
    let packages = requirements.keys().map(|source| {
        let package = installation.lock().providers.get(source).map(|locked| ProviderPackage {
            version: locked.version.to_string(),
            checksums: locked.hashes.clone(),
        });
        (source.to_string(), package)
    });
    Ok(packages.collect())
}

fn describe(package: Option<&ProviderPackage>) -> String {
    match package {
        Some(package) => format!("at {}", package.version),
        None => "not locked".into(),
    }
}
