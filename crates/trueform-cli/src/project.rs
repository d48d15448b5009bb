//! The working directory: its configuration, and what that asks of this program and of providers.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use trueform_engine::Configuration;
use trueform_engine::config::Disk;
use trueform_install::{
    ConstraintError, Constraints, Installation, OPENTOFU_HOST, Requirement, Requirements, Version,
    belongs_to_opentofu,
};
use trueform_os::atomic;
use trueform_os::file::Access;
use trueform_state::{ProviderSource, State, TERRAFORM_VERSION};
use trueform_value::{Code, Diagnostic, Diagnostics, Span};

use crate::modules::Installed;
use crate::ui::Ui;
use crate::{Invocation, Outcome, environment, file_error};

/// What to say of a working directory with no configuration.
pub(crate) const EMPTY: &str =
    "There is no .tf file here. Change to the configuration's folder, or name it with -chdir=DIR.";

/// Where `init` keeps what it installs.
pub(crate) fn data_dir() -> PathBuf {
    environment("TF_DATA_DIR").unwrap_or(".terraform".into()).into()
}

pub(crate) fn read_if_present(path: &Path) -> Outcome<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => Ok(Some(text.map_err(|cause| file_error(path, cause))?)),
    }
}

/// Writes a file in the data directory, whole or not at all, and for this user alone.
pub(crate) fn write_data_file(path: &Path, text: &str) -> Outcome {
    Ok(atomic::write(path, text.as_bytes(), Access::Private)
        .map_err(|cause| file_error(path, cause))?)
}

/// The configuration in the working directory, which may be empty.
pub(crate) fn load(run: &Invocation) -> Outcome<Configuration> {
    let configuration = accept(&run.ui, Configuration::load(&Installed::read(run)?))?;
    with_hosts(configuration, &State::default())
}

/// Enough to find the state, whatever is installed.
pub(crate) fn load_root(run: &Invocation) -> Outcome<Configuration> {
    accept(&run.ui, Configuration::load_root(&Disk(".".into())))
}

fn accept(ui: &Ui, (configuration, said): (Configuration, Diagnostics)) -> Outcome<Configuration> {
    // A configuration for a later Terraform may hold anything, so that error stands alone.
    check_required_versions(&configuration)?;
    ui.attempt(|all| {
        all.extend(said);
        Some(configuration)
    })
}

/// The lock file, and the providers that are installed.
pub(crate) fn installation() -> Outcome<Installation> {
    Installation::open(Path::new("."), &data_dir())
}

/// Gives each provider source that has no host the one that the lock file has, or else the state.
pub(crate) fn with_hosts(configuration: Configuration, state: &State) -> Outcome<Configuration> {
    let (installation, (bare, spelt_out)) = (installation()?, configuration.provider_spellings());
    let stored = state.objects.values().map(|record| &record.provider.source);
    let records = [installation.lock().providers.keys().collect(), stored.collect()];
    let moved = bare.iter().filter(|source| belongs_to_opentofu(source, &spelt_out, &records));
    let hosts = moved.map(|it| (format!("{}/{}", it.namespace, it.name), OPENTOFU_HOST.into()));
    Ok(configuration.with_hosts(hosts.collect()))
}

fn check_required_versions(configuration: &Configuration) -> Outcome {
    let ours = TERRAFORM_VERSION.parse::<Version>().ok();
    let mut errors = Diagnostics::new();
    for written in configuration.modules().iter().flat_map(|used| &used.module.required_versions) {
        if errors
            .take(module_constraints(written))
            .zip(ours.as_ref())
            .is_some_and(|(it, ours)| !it.allows(ours))
        {
            let detail = format!(
                "trueform behaves as Terraform {TERRAFORM_VERSION}, which this required_version rules out."
            );
            errors.push(
                Diagnostic::error(Code::Version, "Unsupported Terraform version", detail)
                    .at(&written.1),
            );
        }
    }
    errors.into_result(())
}

pub(crate) fn module_constraints((text, span): &(String, Span)) -> Result<Constraints, Diagnostic> {
    Constraints::of_module(text).map_err(|cause| invalid_constraint(&cause, span))
}

fn invalid_constraint(cause: &ConstraintError, span: &Span) -> Diagnostic {
    Diagnostic::error(Code::Version, "Invalid version constraint", format!("{cause}.")).at(span)
}

pub(crate) fn all_constraints(written: &[(String, Span)]) -> Outcome<Constraints> {
    let (mut all, mut errors) = (Constraints::default(), Diagnostics::new());
    for (text, span) in written {
        let parsed = text.parse().map_err(|cause| invalid_constraint(&cause, span));
        all.merge(errors.take(parsed).unwrap_or_default());
    }
    errors.into_result(all)
}

/// The providers that the configuration or the state needs, but for Terraform's built-in one.
pub(crate) fn requirements(configuration: &Configuration, state: &State) -> Outcome<Requirements> {
    let mut needed = configuration.providers();
    for source in state.objects.values().map(|record| &record.provider.source) {
        if !needed.contains_key(source) {
            needed.insert(source.clone(), Vec::new());
        }
    }
    needed.remove(&ProviderSource::builtin());
    let mut errors = Diagnostics::new();
    let requirements = needed.into_iter().map(|(source, written)| {
        let constraints = errors.take(all_constraints(&written)).unwrap_or_default();
        let built_in = source.to_string() == terraform_provider_sandbox::SOURCE;
        (source, Requirement { constraints, built_in })
    });
    let requirements = requirements.collect();
    errors.into_result(requirements)
}
