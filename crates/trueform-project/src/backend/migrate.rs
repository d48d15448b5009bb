//! Copying every workspace's state from one backend to another.

use std::collections::BTreeMap;
use std::fs;

use jiff::Timestamp;
use trueform_backend::{Membership, Naming};
use trueform_os::RealDisk;
use trueform_state::State;
use trueform_value::{Diagnostic, Diagnostics, file_error};

use super::routes::{Route, Router};
use super::states::Backend;
use super::workspace::{
    WORKSPACE_VARIABLE, check_workspace_name, current_workspace, select_workspace,
};
use crate::frontend::{Event, Question};
use crate::options::Approval;
use crate::project::Project;

const OPERATION: &str = "migration";

/// One workspace's move, with what the new backend had when it was looked at.
struct Transfer {
    route: Route,
    membership: Membership,
    /// What the copy replaces. `None` if the state is there already, and needs no copy.
    replaced: Option<State>,
}

/// Whether changing to `new` would leave behind a state from before there was a `backend` block.
pub(super) fn strands_local_state(project: &Project, new: &Backend) -> Result<bool, Diagnostics> {
    Ok(!find_transfers(project, &Backend::implied(&project.folder)?, new)?.is_empty())
}

/// As [`adopt_local_state`], but it asks first if there is anything to copy.
pub(super) fn offer_to_adopt_local_state(
    project: &Project,
    new: &Backend,
) -> Result<(), Diagnostics> {
    if !strands_local_state(project, new)? {
        return Ok(());
    }
    project.confirm(Question::CopyLocalState { backend: new.settings.kind() })?;
    adopt_local_state(project, new, Approval::Ask)
}

/// Copies the states of a folder that had no `backend` block, and renames its files as backups.
pub(super) fn adopt_local_state(
    project: &Project,
    new: &Backend,
    overwrite: Approval,
) -> Result<(), Diagnostics> {
    let old = Backend::implied(&project.folder)?;
    for transfer in confirmed_transfers(project, &old, new, overwrite)? {
        carry_out(project, &old, new, &transfer, overwrite)?;
        if transfer.replaced.is_some()
            && let Some(path) = old.local_path(&transfer.route.from)
        {
            let backup = path.with_added_extension("backup");
            fs::rename(&path, backup).map_err(|cause| file_error(&path, cause))?;
        }
    }
    Ok(())
}

/// Copies the states of `old`, and leaves them there too.
pub(super) fn copy(
    project: &Project,
    old: &Backend,
    new: &Backend,
    overwrite: Approval,
) -> Result<(), Diagnostics> {
    for transfer in confirmed_transfers(project, old, new, overwrite)? {
        carry_out(project, old, new, &transfer, overwrite)?;
    }
    let current = current_workspace(project)?;
    match router(project, old, new).destination(&current) {
        Some(renamed) if renamed != current => Ok(select_workspace(project, &renamed)?),
        _ => Ok(()),
    }
}

fn router(project: &Project, old: &Backend, new: &Backend) -> Router {
    let chosen = project.environment.get(WORKSPACE_VARIABLE);
    Router { old: old.naming(), new: new.naming(), chosen }
}

/// Asks about every overwrite first, so that a refusal leaves `new` as it was.
fn confirmed_transfers(
    project: &Project,
    old: &Backend,
    new: &Backend,
    overwrite: Approval,
) -> Result<Vec<Transfer>, Diagnostics> {
    let transfers = find_transfers(project, old, new)?;
    for Transfer { route, replaced, .. } in &transfers {
        if let Some(replaced) = replaced {
            confirm_overwrite(project, new.store(&route.to)?.location(), replaced, overwrite)?;
        }
    }
    Ok(transfers)
}

fn confirm_overwrite(
    project: &Project,
    location: String,
    existing: &State,
    overwrite: Approval,
) -> Result<(), Diagnostics> {
    if is_empty(existing) || overwrite != Approval::Ask {
        return Ok(());
    }
    project.confirm(Question::OverwriteState { location, objects: existing.objects.len() })
}

/// The workspaces of `old` that hold something which `new` lacks. This changes nothing.
fn find_transfers(
    project: &Project,
    old: &Backend,
    new: &Backend,
) -> Result<Vec<Transfer>, Diagnostics> {
    let mut workspaces = old.workspaces().map_err(|mut error| {
        error.detail += "\nNothing was copied, since a migration must see every workspace.";
        error
    })?;
    if let Naming::One { workspace: only, .. } = new.naming() {
        // Settings that narrow to one of the old workspaces leave the others where they are.
        let place = new.store(&only)?.location();
        if workspaces.iter().any(|it| old.store(it).is_ok_and(|store| store.location() == place)) {
            workspaces.clear();
        }
    }
    let mut states = BTreeMap::new();
    for workspace in workspaces {
        if let Some(state) = state_worth_copying(old, &workspace)? {
            states.insert(workspace, state);
        }
    }
    let mut transfers = Vec::new();
    for route in router(project, old, new).routes(states.keys().cloned().collect())? {
        check_workspace_name(&route.to)?;
        let membership = new.membership(&route.to)?;
        let exists = membership != Membership::Absent;
        let existing = if exists { new.peek(&route.to)? } else { State::default() };
        let replaced = Some(existing).filter(|existing| *existing != states[&route.from]);
        if replaced.is_none() && membership == Membership::Member {
            continue;
        }
        if exists {
            new.check_runs_here(&route.to)?;
        }
        transfers.push(Transfer { route, membership, replaced });
    }
    Ok(transfers)
}

fn state_worth_copying(old: &Backend, workspace: &str) -> Result<Option<State>, Diagnostics> {
    let placement = old.store(workspace)?.placement();
    let has_journal = placement.is_some_and(|placement| placement.journal.exists());
    // Terraform empties a local state once it has migrated it.
    let file = old.local_path(workspace).and_then(|path| path.metadata().ok());
    if file.is_some_and(|file| file.len() == 0) && !has_journal {
        return Ok(None);
    }
    let state = old.peek(workspace)?;
    // A journal may have objects that wait for a decision, which must not be left behind.
    Ok(if has_journal || !is_empty(&state) { Some(state) } else { None })
}

fn carry_out(
    project: &Project,
    old: &Backend,
    new: &Backend,
    transfer: &Transfer,
    overwrite: Approval,
) -> Result<(), Diagnostics> {
    let Route { from: workspace, to } = &transfer.route;
    let Some(replaced) = &transfer.replaced else { return Ok(new.add_workspace(to)?) };
    let source = old.open_workspace(project, workspace, OPERATION)?;
    if transfer.membership == Membership::Absent {
        new.add_workspace(to)?;
        // A server may ignore the execution mode that it was asked for.
        new.check_runs_here(to)?;
    }
    let mut destination = new.open_workspace(project, to, OPERATION)?;
    let location = destination.location();
    let existing = destination.state();
    // The first question was asked with no lock held.
    if !existing.same_contents(replaced) {
        confirm_overwrite(project, location.clone(), existing, overwrite)?;
    }
    if transfer.membership == Membership::Outside {
        new.add_workspace(to)?;
    }
    if !is_empty(existing) {
        keep_copy(project, workspace, existing)?;
    }
    let mut state = source.state().clone();
    if state.lineage == existing.lineage {
        // A plan that was saved from the existing state must come to look stale.
        state.serial = state.serial.max(existing.serial.saturating_add(1));
    }
    destination.overwrite(state)?;
    project.report(Event::StateCopied { workspace, location: &location });
    destination.close()?;
    Ok(source.close()?)
}

/// Saves a state that is about to be overwritten in the data directory.
fn keep_copy(project: &Project, workspace: &str, state: &State) -> Result<(), Diagnostic> {
    let name = format!("trueform/overwritten-{workspace}-{}.tfstate", Timestamp::now().as_second());
    let path = project.data_dir().join(name);
    state.write_file(&RealDisk, &path).map_err(|cause| file_error(&path, cause))?;
    project.report(Event::StateKept(&path));
    Ok(())
}

fn is_empty(state: &State) -> bool {
    state.objects.is_empty() && state.outputs.is_empty()
}
