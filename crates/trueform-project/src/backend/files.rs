//! State files that the options name, beside the one that a backend keeps.

use std::path::Path;
use std::sync::Arc;

use trueform_os::path::canonicalize;
use trueform_state::{Ledger, LocalStore, StateStore};
use trueform_value::{Code, Diagnostic, Diagnostics, file_error};

use super::states::{local_store, with_access};
use crate::options::Backup;
use crate::project::Project;

/// The state in a file, to change, whatever backend the project has.
pub(crate) fn open_file(
    project: &Project,
    path: &Path,
    backup: &Backup,
    operation: &str,
) -> Result<Ledger, Diagnostics> {
    check_backup(project, path, backup, path)?;
    let store = Arc::new(local_store(&project.folder, project.folder.join(path), backup));
    with_access(project, operation, |access, diagnostics| Ledger::open(store, access, diagnostics))
}

/// Whether `ledger` has this file open. A process must not open such a file again, since closing
/// it would end the lock.
pub(crate) fn is_file_of(project: &Project, path: &Path, ledger: &Ledger) -> bool {
    is_same_file(&project.folder.join(path), Path::new(&ledger.location()))
}

/// Fails if the backup of the file `owner` would be written over the state in the file `state`.
pub(crate) fn check_backup(
    project: &Project,
    owner: &Path,
    backup: &Backup,
    state: &Path,
) -> Result<(), Diagnostic> {
    let path = match backup {
        Backup::Beside => owner.with_added_extension("backup"),
        Backup::File(path) => path.clone(),
        Backup::None => return Ok(()),
    };
    if !is_same_file(&project.folder.join(&path), &project.folder.join(state)) {
        return Ok(());
    }
    Err(file_error(state, "it would hold both a state and a backup, so name another file for one"))
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    match (canonicalize(first), canonicalize(second)) {
        (Ok(first), Ok(second)) => first == second,
        _ => first == second,
    }
}

/// The ledger that changes go to: `source` itself, or a copy of it in the file of `-state-out`.
/// The copy is made first, so that an apply has its journal and its snapshots there.
pub(crate) fn redirect(
    project: &Project,
    source: Ledger,
    operation: &str,
) -> Result<Ledger, Diagnostics> {
    let path = match &project.options.state_out {
        Some(path) if !is_file_of(project, path, &source) => path,
        _ => return Ok(source),
    };
    let placement = LocalStore::new(project.folder.join(path)).placement();
    if placement.is_some_and(|placement| placement.journal.exists()) {
        let detail = format!(
            "An apply to it is running, or was killed, and its work would be lost. Run `trueform \
             recover -state={0}`, and go on from there with -state={0}.",
            path.display()
        );
        let summary = format!("Cannot overwrite {}", path.display());
        return Err(Diagnostic::error(Code::Recovery, summary, detail).into());
    }
    check_backup(project, path, &project.options.backup, Path::new(&source.location()))?;
    let mut output = open_file(project, path, &project.options.backup, operation)?;
    output.overwrite(source.state().clone())?;
    source.close()?;
    Ok(output)
}
