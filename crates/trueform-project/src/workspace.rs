//! Workspaces: several states for one configuration.

use std::fs;

use trueform_backend::DEFAULT_WORKSPACE;
use trueform_os::path::folder_of;
use trueform_state::{Ledger, Mode, State, StoreError};
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::backend::{self, Backend};
use crate::frontend::Event;
use crate::options::Safety;
use crate::project::Project;

/// The name of the current workspace.
pub fn current(project: &Project) -> Result<String, Diagnostic> {
    backend::current_workspace(project)
}

/// The default workspace if there is one, and then the others in order.
pub fn list(project: &Project) -> Result<Vec<String>, Diagnostics> {
    backend::find(project)?.visible_workspaces(project, &current(project)?)
}

/// Creates a workspace, which starts with any `contents`, and switches to it.
pub fn create(project: &Project, name: &str, contents: Option<State>) -> Result<(), Diagnostics> {
    let workspace = Workspace::look_up(project, name)?;
    if workspace.exists {
        return refuse(format!("The workspace {name:?} already exists."));
    }
    workspace.switch_to(project, contents)
}

/// Switches to a workspace that exists.
pub fn select(project: &Project, name: &str) -> Result<(), Diagnostics> {
    let workspace = Workspace::look_up(project, name)?;
    if !workspace.exists {
        return refuse(format!("There is no workspace {name:?}. Add -or-create to make it."));
    }
    workspace.switch_to(project, None)
}

/// Switches to a workspace, which is created if there is none.
pub fn select_or_create(project: &Project, name: &str) -> Result<(), Diagnostics> {
    Workspace::look_up(project, name)?.switch_to(project, None)
}

/// Deletes a workspace and its state. Unless it is forced, the state must manage no object.
pub fn delete(project: &Project, name: &str, safety: Safety) -> Result<(), Diagnostics> {
    let Workspace { backend, exists, .. } = Workspace::look_up(project, name)?;
    if !exists {
        return refuse(format!("There is no workspace {name:?}."));
    }
    if name == DEFAULT_WORKSPACE {
        return refuse("The default workspace cannot be deleted.".into());
    }
    if name == current(project)? {
        return refuse(format!("{name:?} is the current workspace. Select another first."));
    }
    let ledger = backend.open_workspace(project, name, "workspace-delete")?;
    let addresses = ledger.state().objects.keys();
    let managed =
        addresses.filter(|address| address.instance.resource.mode == Mode::Managed).count();
    if managed > 0 && safety == Safety::Checked {
        let objects = if managed == 1 { "object" } else { "objects" };
        return refuse(format!(
            "The workspace {name:?} still manages {managed} {objects}. Run `destroy` in it, or add \
             -force to lose track of them."
        ));
    }
    let ledger = match backend.delete_workspace(name) {
        Ok(()) => Some(ledger),
        Err(StoreError::Locked(_)) => {
            ledger.close()?;
            backend.delete_workspace(name).map_err(|cause| backend.failed(&cause))?;
            None
        }
        Err(cause) => {
            // Some file systems, on Windows above all, keep the name of a deleted file until it is
            // closed. The state's folder is then empty once the lock is released.
            drop(ledger);
            let state = backend.local_path(name);
            if state.is_none_or(|state| fs::remove_dir(folder_of(&state)).is_err()) {
                return Err(backend.failed(&cause).into());
            }
            None
        }
    };
    project.report(Event::WorkspaceDeleted(name));
    Ok(ledger.map_or(Ok(()), Ledger::close)?)
}

struct Workspace<'a> {
    name: &'a str,
    backend: Backend,
    exists: bool,
}

impl<'a> Workspace<'a> {
    fn look_up(project: &Project, name: &'a str) -> Result<Self, Diagnostics> {
        backend::check_workspace_name(name)?;
        let backend = backend::find(project)?;
        let exists = backend.visible_workspaces(project, name)?.iter().any(|other| other == name);
        Ok(Self { name, backend, exists })
    }

    /// Makes it the current workspace, after creating it with `contents` if need be.
    fn switch_to(&self, project: &Project, contents: Option<State>) -> Result<(), Diagnostics> {
        if let Some(forced) = project.environment.get(backend::WORKSPACE_VARIABLE)
            && forced != self.name
        {
            return refuse(format!("TF_WORKSPACE holds this shell to {forced:?}. Unset it first."));
        }
        if !self.exists {
            self.backend.create_workspace(project, self.name, contents)?;
        }
        Ok(backend::select_workspace(project, self.name)?)
    }
}

fn refuse(detail: String) -> Result<(), Diagnostics> {
    Err(Diagnostic::error(Code::Usage, "Cannot change workspaces", detail).into())
}
