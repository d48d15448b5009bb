//! `workspace`: several states for one configuration.

use trueform_state::Mode;
use trueform_value::{Code, Diagnostic};

use crate::backend::{self, Backend, DEFAULT_WORKSPACE};
use crate::render::count;
use crate::{Invocation, Outcome, environment};

pub(super) fn show(run: &Invocation) -> Outcome {
    run.ui.say(&backend::workspace()?);
    Ok(())
}

pub(super) fn list(run: &Invocation) -> Outcome {
    let current = backend::workspace()?;
    for name in Backend::here(run)?.workspaces()? {
        run.ui.say(&format!("{} {name}", if name == current { '*' } else { ' ' }));
    }
    Ok(())
}

pub(super) fn new(run: &Invocation) -> Outcome {
    let (backend, name, exists) = named(run)?;
    if exists {
        return refuse(format!("The workspace {name:?} already exists."));
    }
    switch(run, &backend, &name, exists)
}

pub(super) fn select(run: &Invocation) -> Outcome {
    let (backend, name, exists) = named(run)?;
    if !exists && !run.args.is_on("or-create") {
        return refuse(format!("There is no workspace {name:?}. Add -or-create to make it."));
    }
    switch(run, &backend, &name, exists)
}

fn switch(run: &Invocation, backend: &Backend, name: &str, exists: bool) -> Outcome {
    if let Some(forced) = environment("TF_WORKSPACE").filter(|forced| forced != name) {
        return refuse(format!("TF_WORKSPACE holds this shell to {forced:?}. Unset it first."));
    }
    if !exists {
        backend.create_workspace(run, name)?;
    }
    backend::select_workspace(name)?;
    run.ui.say(&format!("Switched to the workspace {name:?}."));
    Ok(())
}

pub(super) fn delete(run: &Invocation) -> Outcome {
    let (backend, name, exists) = named(run)?;
    if !exists {
        return refuse(format!("There is no workspace {name:?}."));
    } else if name == DEFAULT_WORKSPACE {
        return refuse("The default workspace cannot be deleted.".into());
    } else if name == backend::workspace()? {
        return refuse(format!("{name:?} is the current workspace. Select another first."));
    }
    let ledger = backend.open_workspace(run, &name, "workspace-delete")?;
    let managed = ledger
        .state()
        .objects
        .keys()
        .filter(|it| it.instance.resource.mode == Mode::Managed)
        .count();
    if managed > 0 && !run.args.is_on("force") {
        let objects = count(managed, "object");
        return refuse(format!(
            "The workspace {name:?} still manages {objects}. Run `destroy` in it, or add -force to lose track of them."
        ));
    }
    backend.delete_workspace(&name)?;
    run.ui.say(&format!("Deleted the workspace {name:?}."));
    Ok(ledger.close()?)
}

/// The backend, the workspace that the operand names, and whether that exists.
fn named(run: &Invocation) -> Outcome<(Backend, String, bool)> {
    let name: String = run.args.required(0)?;
    backend::check_workspace_name(&name)?;
    let backend = Backend::here(run)?;
    let exists = backend.workspaces()?.contains(&name);
    Ok((backend, name, exists))
}

fn refuse(detail: String) -> Outcome {
    Err(Diagnostic::error(Code::Usage, "Cannot change workspaces", detail).into())
}
