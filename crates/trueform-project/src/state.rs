//! Reading, editing, replacing and unlocking the current workspace's state.

use std::path::PathBuf;

use trueform_state::{Ledger, OnMove, State, StoreError, Target};
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::backend;
use crate::edit::{Edit, Edited};
use crate::frontend::{Event, Question};
use crate::options::{Approval, Backup, Options, Safety};
use crate::project::Project;

/// The state, with whatever a killed run left in its journal. No lock is taken.
pub fn read(project: &Project) -> Result<State, Diagnostics> {
    backend::find(project)?.read(project)
}

/// Changes the state under its lock, and reports [`Event::Edited`].
pub fn edit(project: &Project, edit: &Edit) -> Result<(), Diagnostics> {
    let ledger = open(project, edit)?;
    let mut state = ledger.state().clone();
    let edited = edit.apply_to(&mut state, on_move(project)?)?;
    if let Edit::ReplaceProvider { approval: Approval::Ask, .. } = edit
        && let Edited::ProviderReplaced { from, to, objects } = edited.clone()
        && !objects.is_empty()
    {
        project.confirm(Question::ReplaceProvider { from, to, objects })?;
    }
    let mut ledger = match edited {
        Edited::Missing(_) => ledger,
        _ => backend::redirect(project, ledger, edit.operation())?,
    };
    ledger.save(state)?;
    project.report(Event::Edited(&edited));
    Ok(ledger.close()?)
}

/// As [`edit()`], but it stores nothing, and reports [`Event::WouldEdit`].
pub fn dry_run(project: &Project, edit: &Edit) -> Result<(), Diagnostics> {
    let ledger = open(project, edit)?;
    let edited = edit.apply_to(&mut ledger.state().clone(), on_move(project)?)?;
    project.report(Event::WouldEdit(&edited));
    Ok(ledger.close()?)
}

fn on_move(project: &Project) -> Result<OnMove, Diagnostic> {
    Ok(if project.acts_as_terraform()? { OnMove::Drop } else { OnMove::Follow })
}

fn open(project: &Project, edit: &Edit) -> Result<Ledger, Diagnostics> {
    let Options { state_file, backup, .. } = &project.options;
    match (edit, state_file) {
        // As in Terraform, a state that has been pulled from any backend can be edited as a file.
        (Edit::Move { .. } | Edit::Forget(_) | Edit::ReplaceProvider { .. }, Some(path)) => {
            backend::open_file(project, path, backup, edit.operation())
        }
        _ => backend::find(project)?.open(project, edit.operation()),
    }
}

/// A move of objects into another state file.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// Their present address.
    pub from: Target,
    /// Their address in the other state.
    pub to: Target,
    /// The other state's file, which need not exist.
    pub destination: PathBuf,
    /// Where that file's old contents are kept.
    pub backup: Backup,
    /// Whether to store nothing, and report [`Event::WouldEdit`].
    pub is_dry_run: bool,
}

/// Moves objects to another state, under both locks, and reports [`Event::Edited`].
pub fn transfer(project: &Project, transfer: &Transfer) -> Result<(), Diagnostics> {
    let Transfer { from, to, destination, backup, is_dry_run } = transfer;
    let within = Edit::Move { from: from.clone(), to: to.clone() };
    let mut source = open(project, &within)?;
    if backend::is_file_of(project, destination, &source) {
        source.close()?;
        return if *is_dry_run { dry_run(project, &within) } else { edit(project, &within) };
    }
    let origin = PathBuf::from(source.location());
    backend::check_backup(project, &origin, &project.options.backup, destination)?;
    backend::check_backup(project, destination, backup, &origin)?;
    let mut other = backend::open_file(project, destination, backup, within.operation())?;
    let (mut left, mut arrived) = (source.state().clone(), other.state().clone());
    let edited = Edited::Moved(left.transfer(from, to, &mut arrived, on_move(project)?)?);
    if *is_dry_run {
        project.report(Event::WouldEdit(&edited));
    } else {
        // In this order, a failure leaves the objects in both states, and not in neither.
        other.save(arrived)?;
        source.save(left).map_err(|mut error| {
            let file = destination.display();
            error.detail += &format!("\nThe objects are now in {file} too. Use `state rm` on one.");
            error
        })?;
        project.report(Event::Edited(&edited));
    }
    other.close()?;
    Ok(source.close()?)
}

/// Stores `next` in place of the state. Unless it is forced, that must lose no later work.
pub fn push(project: &Project, next: State, safety: Safety) -> Result<(), Diagnostics> {
    let mut ledger = backend::find(project)?.open_to_replace(project, "state-push")?;
    let stored = ledger.state();
    if safety == Safety::Checked {
        stored.check_successor(&next)?;
    }
    if next.lineage == stored.lineage && next.serial == stored.serial {
        // Other contents need another serial, or a plan saved earlier would not look stale.
        ledger.save(next)?;
    } else {
        ledger.overwrite(next)?;
    }
    Ok(ledger.close()?)
}

/// Releases the lock with this id, which a killed run left. Its journal stays, for the next
/// command to recover.
pub fn force_unlock(project: &Project, id: &str, approval: Approval) -> Result<(), Diagnostics> {
    let store = backend::find(project)?.store(&backend::current_workspace(project)?)?;
    let refuse = |cause: &str| {
        let detail = format!("{}: {cause}.", store.location());
        Err(Diagnostic::error(Code::StateLock, "Cannot unlock the state", detail).into())
    };
    if store.placement().is_some_and(|placement| placement.has_live_journal()) {
        return refuse("a run on this machine is still applying to it");
    }
    if store.lock_outlives_holder() && approval == Approval::Ask {
        project.confirm(Question::ForceUnlock)?;
    }
    match store.force_unlock(id) {
        Ok(()) => Ok(()),
        Err(cause @ StoreError::Locked(_)) => {
            refuse(&format!("{cause}, and that lock ends only with its process"))
        }
        Err(cause) => refuse(&cause.to_string()),
    }
}
