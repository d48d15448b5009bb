//! Copying every workspace's state from one backend to another.

use std::fs;

use trueform_backend::Settings;
use trueform_state::{Access, Ledger, State};
use trueform_value::{Code, Diagnostic};

use super::Backend;
use crate::project::{data_dir, write_data_file};
use crate::render::count;
use crate::{Invocation, Outcome, file_error};

const OPERATION: &str = "migration";

/// Whether changing to `new` would leave behind a state from before there was a `backend` block.
pub(super) fn strands_local_state(new: &Backend) -> Outcome<bool> {
    Ok(!to_copy(&Backend::new(Settings::default())?, new)?.is_empty())
}

/// Copies the states of a directory that had no `backend` block, and makes backups of its files.
pub(super) fn adopt_local_state(run: &Invocation, new: &Backend, is_approved: bool) -> Outcome {
    let old = Backend::new(Settings::default())?;
    let workspaces = to_copy(&old, new)?;
    if !workspaces.is_empty() && !is_approved {
        let question = format!("Copy the local state to the {} backend?", new.settings.kind());
        confirm(run, &question, "Add -migrate-state to copy it, or -reconfigure to leave it.")?;
    }
    for workspace in workspaces {
        copy_one(run, &old, new, &workspace)?;
        if let Some(path) = old.settings.local_path(&workspace) {
            let backup = path.with_added_extension("backup");
            fs::rename(&path, backup).map_err(|cause| file_error(&path, cause))?;
        }
    }
    Ok(())
}

/// Leaves the states in `old` as they are.
pub(super) fn copy(run: &Invocation, old: &Backend, new: &Backend) -> Outcome {
    to_copy(old, new)?.iter().try_for_each(|workspace| copy_one(run, old, new, workspace))
}

/// The workspaces that hold something which `new` lacks.
fn to_copy(old: &Backend, new: &Backend) -> Outcome<Vec<String>> {
    let view = |backend: &Backend, workspace: &str| -> Outcome<State> {
        Ok(Ledger::open(backend.store(workspace)?, Access::ReadOnly)?.0.state().clone())
    };
    let mut names = Vec::new();
    for workspace in old.workspaces()? {
        // Terraform empties a local state once it has migrated it.
        let file = old.settings.local_path(&workspace).and_then(|path| path.metadata().ok());
        let has_journal = old.store(&workspace)?.placement().is_some_and(|it| it.journal.exists());
        if file.is_some_and(|file| file.len() == 0) && !has_journal {
            continue;
        }
        let ours = view(old, &workspace)?;
        // A journal may have objects that wait for a decision, which must not be left behind.
        if (has_journal || !is_empty(&ours)) && ours != view(new, &workspace)? {
            names.push(workspace);
        }
    }
    Ok(names)
}

fn copy_one(run: &Invocation, old: &Backend, new: &Backend, workspace: &str) -> Outcome {
    let source = old.open_workspace(run, workspace, OPERATION)?;
    let mut destination = new.open_workspace(run, workspace, OPERATION)?;
    let (location, there) = (new.store(workspace)?.location(), destination.state());
    if !is_empty(there) {
        if !run.args.is_on("force-copy") {
            let objects = count(there.objects.len(), "object");
            let question =
                format!("{location} already holds a state with {objects}. Overwrite it?");
            confirm(run, &question, "Add -force-copy to overwrite it, or -reconfigure to use it.")?;
        }
        let name = format!(
            "trueform/overwritten-{}-{}.tfstate",
            workspace,
            jiff::Timestamp::now().as_second()
        );
        let (path, bytes) = (data_dir().join(name), there.to_json());
        let bytes = bytes.map_err(|cause| file_error(&path, cause))?;
        write_data_file(&path, &String::from_utf8_lossy(&bytes))?;
        run.ui.say(&format!("Kept the state that was there in {}.", path.display()));
    }
    let mut state = source.state().clone();
    if state.lineage == there.lineage {
        // A plan that was saved from the state there must come to look stale.
        state.serial = state.serial.max(there.serial.saturating_add(1));
    }
    destination.overwrite(state)?;
    run.ui.say(&format!("Copied the workspace {workspace:?} to {location}."));
    destination.close()?;
    Ok(source.close()?)
}

fn confirm(run: &Invocation, question: &str, remedy: &'static str) -> Outcome {
    match run.ui.may_ask {
        true => run.confirm_or(question, remedy),
        false => Err(Diagnostic::error(
            Code::NotApproved,
            "Approval is needed",
            format!("{question} {remedy}"),
        )
        .into()),
    }
}

fn is_empty(state: &State) -> bool {
    state.objects.is_empty() && state.outputs.is_empty()
}
