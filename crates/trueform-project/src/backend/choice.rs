//! Choosing a backend, from the one that the configuration declares and the one that `init`
//! recorded. They must agree, since a plan from the wrong state would create everything again.

use trueform_backend::{DEFAULT_WORKSPACE, Declaration, Naming, Settings};
use trueform_config::Configuration;
use trueform_state::State;
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::declaration::{declared, with_overrides};
use super::migrate;
use super::record::Record;
use super::states::Backend;
use super::workspace::{current_workspace, select_workspace};
use crate::configuration;
use crate::folder::Folder;
use crate::options::Approval;
use crate::project::{Project, usage_error};

/// How `init` sets up the backend.
#[derive(Clone, Default)]
pub struct BackendOptions {
    /// Settings to add to the `backend` block. Each is `NAME=VALUE`, or the name of a file.
    pub overrides: Vec<String>,
    /// What to do if the backend is not the one that was in use.
    pub if_changed: IfChanged,
}

/// What `init` does if the backend is not the one that was in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IfChanged {
    /// Fail. If there was no `backend` block before, ask whether to copy the local state.
    #[default]
    Refuse,
    /// Use the new backend, and leave the states where they are.
    Reconfigure,
    /// Copy the states to the new backend.
    Migrate {
        /// Whether a state that is already there may be overwritten.
        overwrite: Approval,
    },
}

/// The project's backend, found without reading any module but the root.
pub(crate) fn find(project: &Project) -> Result<Backend, Diagnostics> {
    current(project, &configuration::load_root(project)?)
}

/// The backend of `configuration`. It is an error if the last `init` saw another.
pub(crate) fn current(
    project: &Project,
    configuration: &Configuration,
) -> Result<Backend, Diagnostics> {
    let folder = &project.folder;
    let backend = match (declared(configuration)?, Record::read(folder)?) {
        (None, None) => Backend::implied(folder),
        (Some(declared), None) => return without_init(project, declared.settings()?),
        (Some(declared), Some(record)) if record.matches(&declared)? => {
            Backend::new(folder, record.settings)
        }
        (_, Some(record)) => Err(changed(folder, &record.settings)),
    };
    Ok(backend?)
}

/// Only the local backend works with no `init`, and only if that leaves no state behind.
fn without_init(project: &Project, settings: Settings) -> Result<Backend, Diagnostics> {
    let kind = settings.kind();
    if kind == "local" {
        let backend = Backend::new(&project.folder, settings)?;
        if !migrate::strands_local_state(project, &backend)? {
            return Ok(backend);
        }
    }
    let detail = format!("Run `trueform init` to set up the {kind} backend.");
    Err(Diagnostic::error(Code::Backend, "The backend is not initialised", detail).into())
}

/// Makes the configuration's backend the one in use, and moves the states if asked to. It gives
/// the current workspace's state.
pub(crate) fn initialise(
    project: &Project,
    configuration: &Configuration,
    options: &BackendOptions,
) -> Result<State, Diagnostics> {
    let folder = &project.folder;
    let declared = declared(configuration)?;
    let left_workspace = implied_workspace(folder);
    let record = match options.if_changed {
        IfChanged::Reconfigure => None,
        IfChanged::Refuse | IfChanged::Migrate { .. } => Record::read(folder)?,
    };
    let settings = new_settings(folder, declared.as_ref(), record.as_ref(), &options.overrides)?;
    let backend = Backend::new(folder, settings)?;
    match (record, options.if_changed) {
        (Some(old), _) if old.settings == backend.settings => {}
        (Some(old), IfChanged::Migrate { overwrite }) => {
            migrate::copy(project, &Backend::new(folder, old.settings)?, &backend, overwrite)?;
        }
        (Some(old), _) => return Err(changed(folder, &old.settings).into()),
        (None, _) if declared.is_none() => {}
        (None, IfChanged::Reconfigure) => {}
        (None, IfChanged::Refuse) => migrate::offer_to_adopt_local_state(project, &backend)?,
        (None, IfChanged::Migrate { overwrite }) => {
            migrate::adopt_local_state(project, &backend, overwrite)?;
        }
    }

    // Settings that reach no state are not worth remembering.
    let workspace = settle_workspace(project, &backend, left_workspace)?;
    if let Some(workspace) = &workspace {
        backend.check_runs_here(workspace)?;
        let store = backend.store(workspace)?;
        store.read().map_err(|cause| backend.failed(&cause))?;
        let own_journal = store.placement().map(|placement| placement.journal);
        let journals = backend.journals_dir();
        project.warn(trueform_state::abandoned_journals(&journals, own_journal.as_deref()));
    }
    match declared {
        Some(declared) => Record::write(folder, &backend.settings, &declared)?,
        None => Record::remove(folder)?,
    }
    if workspace.is_some() { backend.read(project) } else { Ok(State::default()) }
}

/// The workspace that the last `init` selected by itself, because its backend had no other.
fn implied_workspace(folder: &Folder) -> Option<String> {
    let settings = Record::read(folder).ok()??.settings;
    if settings.kind() != "cloud" {
        return None;
    }
    settings.as_json()["workspaces"]["name"].as_str().map(Into::into)
}

/// Selects the workspace that the backend leaves no choice of, and gives the current one. It gives
/// `None`, with a warning, if the user has yet to choose one that exists.
fn settle_workspace(
    project: &Project,
    backend: &Backend,
    left_workspace: Option<String>,
) -> Result<Option<String>, Diagnostic> {
    let current = current_workspace(project)?;
    match backend.naming() {
        Naming::Usual if left_workspace.as_ref() == Some(&current) => {
            select_workspace(project, DEFAULT_WORKSPACE)?;
        }
        Naming::Usual => {}
        Naming::One { workspace, .. } => {
            backend.add_workspace(&workspace)?;
            if current != workspace {
                select_workspace(project, &workspace)?;
            }
        }
        Naming::Prefixed(_) if backend.workspaces()?.contains(&current) => {}
        Naming::Prefixed(_) => {
            let detail = format!(
                "This backend has no workspace {current:?}. Choose one with `trueform workspace \
                 select`, or make one with `trueform workspace new`."
            );
            project.warn(Diagnostic::warning(Code::Backend, "No workspace is selected", detail));
            return Ok(None);
        }
    }
    current_workspace(project).map(Some)
}

/// With no overrides and an unchanged block, the overrides of the last `init` still hold.
fn new_settings(
    folder: &Folder,
    declared: Option<&Declaration>,
    record: Option<&Record>,
    overrides: &[String],
) -> Result<Settings, Diagnostics> {
    let Some(declared) = declared else {
        if overrides.is_empty() {
            return Ok(Settings::default());
        }
        return Err(usage_error("-backend-config needs a backend block to add to.").into());
    };
    if let Some(record) = record
        && overrides.is_empty()
        && record.matches(declared)?
    {
        return Ok(record.settings.clone());
    }
    with_overrides(folder, declared.clone(), overrides)
}

fn changed(folder: &Folder, recorded: &Settings) -> Diagnostic {
    let detail = format!(
        "The settings of the {} backend that `init` recorded in {} are not the present ones. Run \
         `trueform init -migrate-state` to copy the state to its new place, or `trueform init \
         -reconfigure` to leave it where it is.",
        recorded.kind(),
        Record::path(folder).display()
    );
    Diagnostic::error(Code::Backend, "The backend has changed", detail)
}
