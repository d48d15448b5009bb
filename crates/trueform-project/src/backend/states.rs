//! The states in one backend: reading, locking, listing and deleting them.

use std::fs;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use trueform_backend::{DEFAULT_WORKSPACE, Declaration, LocalFiles, Membership, Naming, Settings};
use trueform_engine::LoggedStep;
use trueform_state::{Access, Decision, Ledger, LocalStore, State, StateStore, StoreError};
use trueform_value::{Code, Diagnostic, Diagnostics, Value, file_error};

use super::workspace::{check_workspace_name, current_workspace};
use crate::folder::Folder;
use crate::frontend::Event;
use crate::options::{Backup, Locking};
use crate::project::{Project, usage_error};

/// A backend, with the settings that it was made from.
pub(crate) struct Backend {
    pub(super) settings: Settings,
    folder: Folder,
    inner: Arc<dyn trueform_backend::Backend>,
}

impl Backend {
    pub(super) fn new(folder: &Folder, settings: Settings) -> Result<Self, Diagnostic> {
        let inner = settings.open(folder.base(), folder.environment())?;
        Ok(Self { settings, folder: folder.clone(), inner })
    }

    /// The backend of a configuration that has no `backend` block.
    pub(super) fn implied(folder: &Folder) -> Result<Self, Diagnostic> {
        Self::new(folder, Settings::default())
    }

    pub(crate) fn store(&self, workspace: &str) -> Result<Arc<dyn StateStore>, Diagnostic> {
        let files = LocalFiles {
            journals: self.journals_dir(),
            rescue: self.folder.join("errored.tfstate"),
        };
        self.inner.store(workspace, &files).map_err(|cause| self.failed(&cause))
    }

    /// The file that holds a workspace's state, if this is the local backend.
    pub(crate) fn local_path(&self, workspace: &str) -> Option<PathBuf> {
        self.inner.local_path(workspace)
    }

    /// Where the journals of remote states are kept.
    pub(super) fn journals_dir(&self) -> PathBuf {
        self.folder.data_dir().join("trueform/journals")
    }

    /// The store of a workspace, or the local file that the project's options describe.
    fn chosen_store(
        &self,
        project: &Project,
        workspace: &str,
    ) -> Result<Arc<dyn StateStore>, Diagnostic> {
        let options = &project.options;
        // This comes first in any case, since it refuses a workspace that the backend cannot have.
        let own_store = self.store(workspace)?;
        let Some(own_path) = self.local_path(workspace) else {
            let names_state = options.state_file.is_some() || options.state_out.is_some();
            if names_state || matches!(options.backup, Backup::File(_)) {
                return Err(usage_error("-state, -state-out and -backup need the local backend."));
            }
            return Ok(own_store);
        };
        let path = options.state_file.as_ref().map_or(own_path, |path| self.folder.join(path));
        Ok(Arc::new(local_store(&self.folder, path, &options.backup)))
    }

    fn current_store(&self, project: &Project) -> Result<Arc<dyn StateStore>, Diagnostic> {
        self.chosen_store(project, &current_workspace(project)?)
    }

    /// The current workspace's state, to look at.
    pub(crate) fn read(&self, project: &Project) -> Result<State, Diagnostics> {
        let store = self.current_store(project)?;
        let ledger =
            project.attempt(|diagnostics| Ledger::open(store, Access::ReadOnly, diagnostics))?;
        Ok(ledger.state().clone())
    }

    /// Whether an apply to the current workspace is running on this machine, or was killed.
    pub(crate) fn has_journal(&self, project: &Project) -> bool {
        let placement = self.current_store(project).ok().and_then(|store| store.placement());
        placement.is_some_and(|placement| placement.journal.exists())
    }

    /// A workspace's state, to look at, with no word of anything that was recovered to show it.
    pub(super) fn peek(&self, workspace: &str) -> Result<State, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        let ledger = Ledger::open(self.store(workspace)?, Access::ReadOnly, &mut diagnostics);
        let ledger = ledger.ok_or(diagnostics)?;
        Ok(ledger.state().clone())
    }

    /// The current workspace's state, to change. `operation` tells others who holds the lock.
    pub(crate) fn open(&self, project: &Project, operation: &str) -> Result<Ledger, Diagnostics> {
        let workspace = current_workspace(project)?;
        self.check_runs_here(&workspace)?;
        self.open_workspace(project, &workspace, operation)
    }

    /// Fails if the workspace is set to be planned and applied by the backend's server.
    pub(crate) fn check_runs_here(&self, workspace: &str) -> Result<(), Diagnostic> {
        self.inner.check_runs_here(workspace).map_err(|cause| self.failed(&cause))
    }

    pub(crate) fn open_workspace(
        &self,
        project: &Project,
        workspace: &str,
        operation: &str,
    ) -> Result<Ledger, Diagnostics> {
        let _step = LoggedStep::begin("open the state");
        let store = self.chosen_store(project, workspace)?;
        let interval = write_interval(project)?;
        let mut ledger = with_access(project, operation, |access, diagnostics| {
            Ledger::open(store, access, diagnostics)
        })?;
        ledger.set_write_interval(interval);
        project.report(Event::StateOpened);
        Ok(ledger)
    }

    /// The current workspace's state, to put another in its place.
    pub(crate) fn open_to_replace(
        &self,
        project: &Project,
        operation: &str,
    ) -> Result<Ledger, Diagnostics> {
        self.check_runs_here(&current_workspace(project)?)?;
        let store = self.current_store(project)?;
        with_access(project, operation, |access, diagnostics| {
            Ledger::open_to_replace(store, access, diagnostics)
        })
    }

    /// Keeps or discards what only the current workspace's journal has, and says what that did.
    pub(crate) fn decide(
        &self,
        project: &Project,
        operation: &str,
        decision: &Decision,
    ) -> Result<Vec<String>, Diagnostics> {
        let store = self.current_store(project)?;
        with_access(project, operation, |access, diagnostics| {
            Ledger::decide(store, access, decision, diagnostics)
        })
    }

    /// The default workspace if there is one, and then the others in order.
    pub(crate) fn workspaces(&self) -> Result<Vec<String>, Diagnostic> {
        Ok(self.in_order(self.inner.named_workspaces().map_err(|cause| self.failed(&cause))?))
    }

    /// Like [`Backend::workspaces`]. For a role that may not list them, it warns, and gives the
    /// default one, and `wanted` if that has a state. `wanted` must be readable, so that a wrong
    /// credential still fails.
    pub(crate) fn visible_workspaces(
        &self,
        project: &Project,
        wanted: &str,
    ) -> Result<Vec<String>, Diagnostics> {
        let cause = match self.inner.named_workspaces() {
            Err(StoreError::Denied(cause)) if self.naming() == Naming::Usual => cause,
            listed => return Ok(self.in_order(listed.map_err(|cause| self.failed(&cause))?)),
        };
        let exists = self.peek(wanted)? != State::default();
        let detail = format!("There may be others, since {cause}.");
        project.warn(Diagnostic::warning(Code::Backend, "Cannot list the workspaces", detail));
        Ok(self.in_order(if exists { vec![wanted.into()] } else { Vec::new() }))
    }

    /// All the workspaces, given those that the backend has listed.
    fn in_order(&self, mut names: Vec<String>) -> Vec<String> {
        names.retain(|name| name != DEFAULT_WORKSPACE);
        names.sort();
        match self.naming() {
            Naming::Usual => names.insert(0, DEFAULT_WORKSPACE.into()),
            Naming::One { workspace, .. } => return vec![workspace],
            Naming::Prefixed(_) => {}
        }
        names
    }

    pub(super) fn naming(&self) -> Naming {
        self.inner.naming()
    }

    pub(super) fn membership(&self, name: &str) -> Result<Membership, Diagnostic> {
        self.inner.membership(name).map_err(|cause| self.failed(&cause))
    }

    /// Has the server know a workspace, if it must before that can have a state.
    pub(super) fn add_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        self.inner.add_workspace(name).map_err(|cause| self.failed(&cause))
    }

    /// A local workspace is a folder. Any other is a stored state.
    pub(crate) fn create_workspace(
        &self,
        project: &Project,
        name: &str,
        contents: Option<State>,
    ) -> Result<(), Diagnostics> {
        let membership = self.membership(name)?;
        if membership == Membership::Absent {
            self.add_workspace(name)?;
        } else if self.naming() != Naming::Usual {
            self.check_unused(name)?;
            self.check_runs_here(name)?;
        }
        let mut ledger = self.open_workspace(project, name, "workspace-new")?;
        // Only now is it known that no other run is writing its first state.
        if membership == Membership::Outside {
            self.check_unused(name)?;
            self.add_workspace(name)?;
        }
        if let Some(state) = contents {
            // The copy starts a history of its own.
            ledger.save(State { lineage: String::new(), ..state })?;
        }
        if let Some(folder) = self.local_path(name).as_deref().and_then(Path::parent) {
            fs::create_dir_all(folder).map_err(|cause| file_error(folder, cause))?;
        } else if ledger.state().lineage.is_empty() {
            ledger.overwrite(State::fresh())?;
        }
        Ok(ledger.close()?)
    }

    /// A server may have a workspace of this name that the settings' tags or project leave out.
    /// Its state would be that of another configuration.
    fn check_unused(&self, name: &str) -> Result<(), Diagnostic> {
        let store = self.store(name)?;
        let cause = match store.read() {
            Ok(None) => return Ok(()),
            Ok(Some(_)) => StoreError::Other(format!(
                "the workspace {} already has a state, but not these tags or this project. Give it \
                 those on the server, or choose another name",
                store.location()
            )),
            Err(cause) => StoreError::Other(format!(
                "the workspace {} already exists, and {cause}",
                store.location()
            )),
        };
        Err(self.failed(&cause))
    }

    pub(crate) fn delete_workspace(&self, name: &str) -> Result<(), StoreError> {
        self.inner.delete_workspace(name)
    }

    pub(crate) fn failed(&self, cause: &StoreError) -> Diagnostic {
        let summary = format!("Cannot use the {} backend", self.settings.kind());
        let mut detail = format!("{cause}.");
        if let Some(first) = detail.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        Diagnostic::error(Code::Backend, summary, detail)
    }
}

pub(super) fn local_store(folder: &Folder, path: PathBuf, backup: &Backup) -> LocalStore {
    let store = LocalStore::new(path);
    match backup {
        Backup::Beside => store,
        Backup::File(path) => store.with_backup(Some(folder.join(path))),
        Backup::None => store.with_backup(None),
    }
}

/// Runs `open` with the access that the project's options ask for, and passes its warnings on.
pub(super) fn with_access<T>(
    project: &Project,
    operation: &str,
    open: impl FnOnce(Access<'_>, &mut Diagnostics) -> Option<T>,
) -> Result<T, Diagnostics> {
    // Supervision must begin before there is a lock to leave behind.
    project.runtime()?;
    let is_cancelled = &|| project.control.interrupt().is_triggered();
    let access = match project.options.locking {
        Locking::Wait(timeout) => Access::Locked { operation, timeout, is_cancelled },
        Locking::Skip => Access::Unlocked,
        Locking::ReadOnly => Access::ReadOnly,
    };
    if !matches!(access, Access::ReadOnly) {
        project.control.note_state();
    }
    project.attempt(|diagnostics| open(access, diagnostics))
}

/// The state that a `terraform_remote_state` describes. This blocks.
pub(crate) fn read_remote_state(
    folder: &Folder,
    kind: &str,
    settings: &Value,
    workspace: &str,
) -> Result<State, Diagnostics> {
    check_workspace_name(workspace)?;
    let mut declaration = Declaration::new(kind)?;
    for (name, value) in settings.as_entries().into_iter().flat_map(|entries| entries.iter()) {
        declaration.set(name, value)?;
    }
    let backend = Backend::new(folder, declaration.settings()?)?;
    let workspace = &match backend.naming() {
        Naming::One { workspace: only, .. } if workspace == DEFAULT_WORKSPACE => only,
        _ => workspace.to_owned(),
    };
    let state = backend.peek(workspace)?;
    if state == State::default() {
        let detail = format!("There is no state at {}.", backend.store(workspace)?.location());
        return Err(Diagnostic::error(Code::Backend, "Cannot find the remote state", detail).into());
    }
    Ok(state)
}

fn write_interval(project: &Project) -> Result<Option<Duration>, Diagnostic> {
    const VARIABLE: &str = "TF_STATE_PERSIST_INTERVAL";
    let Some(text) = project.environment.get(VARIABLE) else { return Ok(None) };
    let seconds: NonZeroU64 = text.parse().map_err(|_| {
        let detail = format!("{VARIABLE} must be a whole number of seconds, from 1 up, or unset.");
        Diagnostic::error(Code::Backend, "Invalid interval between writes", detail)
    })?;
    Ok(Some(Duration::from_secs(seconds.get())))
}
