//! Which state a command works on, and opening it.

mod choice;
mod migrate;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::SignedDuration;
use trueform_backend::{Declaration, Settings};
use trueform_state::{Access, Decision, Ledger, LocalStore, State, StateStore, StoreError};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

pub(crate) use trueform_backend::DEFAULT_WORKSPACE;
pub(crate) use workspace::{check_workspace_name, select_workspace, workspace};

use crate::project::{self, data_dir};
use crate::{Invocation, Outcome, usage_error};

/// A backend, with the settings that it was made from.
pub(crate) struct Backend {
    settings: Settings,
    inner: Arc<dyn trueform_backend::Backend>,
}

impl Backend {
    fn new(settings: Settings) -> Outcome<Self> {
        Ok(Self { inner: settings.backend()?, settings })
    }

    /// The backend of the working directory's configuration.
    pub(crate) fn here(run: &Invocation) -> Outcome<Self> {
        Self::current(&project::load_root(run)?)
    }

    pub(crate) fn store(&self, workspace: &str) -> Outcome<Arc<dyn StateStore>> {
        self.inner.store(workspace, &journals_dir()).map_err(|cause| self.failed(&cause))
    }

    /// The store of a workspace, or the local file that `-state` and `-backup` describe.
    fn chosen_store(&self, run: &Invocation, workspace: &str) -> Outcome<Arc<dyn StateStore>> {
        let (state, backup) = (run.args.text("state"), run.args.text("backup"));
        let Some(path) = self.settings.local_path(workspace) else {
            return match state.or(backup.filter(|it| *it != "-")) {
                None => self.store(workspace),
                Some(_) => Err(usage_error("-state and -backup need the local backend.").into()),
            };
        };
        let store = LocalStore::new(state.map_or(path, PathBuf::from));
        Ok(Arc::new(match backup {
            Some(backup) => store.with_backup((backup != "-").then(|| backup.into())),
            None => store,
        }))
    }

    /// The current workspace's state, to look at.
    pub(crate) fn read(&self, run: &Invocation) -> Outcome<State> {
        let (ledger, said) =
            Ledger::open(self.chosen_store(run, &workspace()?)?, Access::ReadOnly)?;
        run.ui.defer(said);
        Ok(ledger.state().clone())
    }

    /// The current workspace's state, to change. `operation` tells others who holds the lock.
    pub(crate) fn open(&self, run: &Invocation, operation: &str) -> Outcome<Ledger> {
        self.open_workspace(run, &workspace()?, operation)
    }

    pub(crate) fn open_workspace(
        &self,
        run: &Invocation,
        name: &str,
        operation: &str,
    ) -> Outcome<Ledger> {
        let store = self.chosen_store(run, name)?;
        let ledger = with_access(run, operation, |access| Ledger::open(store, access))?;
        run.ui.flush();
        Ok(ledger)
    }

    /// The current workspace's state, to put another in its place.
    pub(crate) fn open_to_replace(&self, run: &Invocation, operation: &str) -> Outcome<Ledger> {
        let store = self.chosen_store(run, &workspace()?)?;
        with_access(run, operation, |access| Ledger::open_to_replace(store, access))
    }

    /// Keeps or discards what only the current workspace's journal has, and says what that did.
    pub(crate) fn decide(
        &self,
        run: &Invocation,
        operation: &str,
        decision: &Decision,
    ) -> Outcome<Vec<String>> {
        let store = self.chosen_store(run, &workspace()?)?;
        with_access(run, operation, |access| Ledger::decide(store, access, decision))
    }

    /// The default workspace, and then the others in order.
    pub(crate) fn workspaces(&self) -> Outcome<Vec<String>> {
        let mut names = self.inner.named_workspaces().map_err(|cause| self.failed(&cause))?;
        names.retain(|name| name != DEFAULT_WORKSPACE);
        names.sort();
        names.insert(0, DEFAULT_WORKSPACE.into());
        Ok(names)
    }

    /// A local workspace is a folder. Any other is a stored state.
    pub(crate) fn create_workspace(&self, run: &Invocation, name: &str) -> Outcome {
        let mut ledger = self.open_workspace(run, name, "workspace-new")?;
        if let Some(folder) = self.settings.local_path(name).as_deref().and_then(Path::parent) {
            std::fs::create_dir_all(folder).map_err(|cause| crate::file_error(folder, cause))?;
        } else if ledger.state().lineage.is_empty() {
            ledger.overwrite(State::fresh())?;
        }
        Ok(ledger.close()?)
    }

    pub(crate) fn delete_workspace(&self, name: &str) -> Outcome {
        self.inner.delete_workspace(name).map_err(|cause| self.failed(&cause))
    }

    fn failed(&self, cause: &StoreError) -> Diagnostics {
        let summary = format!("Cannot use the {} backend", self.settings.kind());
        let mut detail = format!("{cause}.");
        if let Some(first) = detail.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        Diagnostic::error(Code::Backend, summary, detail).into()
    }
}

/// Where the journals of remote states are kept.
fn journals_dir() -> PathBuf {
    data_dir().join("trueform/journals")
}

/// Runs `open` with the access that `-lock` and `-lock-timeout` ask for, and keeps its warnings.
fn with_access<T>(
    run: &Invocation,
    operation: &str,
    open: impl FnOnce(Access<'_>) -> Result<(T, Diagnostics), Diagnostic>,
) -> Outcome<T> {
    let timeout = match run.args.text("lock-timeout") {
        None | Some("0") => SignedDuration::ZERO,
        Some(text) => text
            .parse()
            .map_err(|_| usage_error("-lock-timeout is a duration such as 30s or 5m."))?,
    };
    let signals = run.catch_signals()?;
    signals.protect_state();
    let is_cancelled = &|| signals.interrupt.is_triggered();
    let locked = Access::Locked { operation, timeout: timeout.unsigned_abs(), is_cancelled };
    let skips_lock = run.args.accepts("lock") && !run.args.is_on("lock");
    let (opened, warnings) = open(if skips_lock { Access::Unlocked } else { locked })?;
    run.ui.defer(warnings);
    Ok(opened)
}

/// The state that a `terraform_remote_state` describes. This blocks.
pub(crate) fn read_described(kind: &str, settings: &Value, workspace: &str) -> Outcome<State> {
    check_workspace_name(workspace)?;
    let mut declaration = Declaration::new(kind)?;
    for (name, value) in settings.as_entries().into_iter().flat_map(|entries| entries.iter()) {
        declaration.set(name, value)?;
    }
    let store = Backend::new(declaration.settings()?)?.store(workspace)?;
    let missing = format!("There is no state at {}.", store.location());
    match Ledger::open(store, Access::ReadOnly)?.0.state() {
        state if *state == State::default() => {
            Err(Diagnostic::error(Code::Backend, "Cannot find the remote state", missing).into())
        }
        state => Ok(state.clone()),
    }
}
