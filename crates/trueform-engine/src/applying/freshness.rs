//! Refusing a plan that no longer describes what its apply would do.

use trueform_state::State;
use trueform_value::{Code, Diagnostic};

use crate::{Engine, Plan};

/// An error lists at most this many files.
const MAX_FILES_LISTED: usize = 10;

pub(super) fn check_fresh(engine: &Engine, plan: &Plan, stored: &State) -> Result<(), Diagnostic> {
    check_state(engine, plan, stored)?;
    check_files(engine, plan)
}

fn check_state(engine: &Engine, plan: &Plan, stored: &State) -> Result<(), Diagnostic> {
    let planned = &plan.prior_state;
    let cause = if plan.workspace != engine.workspace {
        format!("It was made in the workspace {:?}.", plan.workspace)
    } else if planned.serial != stored.serial {
        "The state has changed since it was made.".into()
    } else if planned.lineage != stored.lineage {
        "It was made from another state.".into()
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(
        Code::StalePlan,
        "The saved plan is stale",
        format!("{cause} Make a new plan."),
    ))
}

fn check_files(engine: &Engine, plan: &Plan) -> Result<(), Diagnostic> {
    let mut changes = Vec::new();
    for (read, planned) in &plan.files {
        let digest = read.digest(&engine.base_dir, &planned.other_paths);
        if digest == planned.digest {
            continue;
        }
        let path = match planned.other_paths.first() {
            _ if planned.is_sensitive => "A file with a sensitive name",
            Some(relative) => relative,
            None => read.path(),
        };
        let change = match (planned.digest.is_empty(), digest.is_empty()) {
            (true, _) => "has appeared",
            (_, true) => "is missing",
            _ => "has changed",
        };
        changes.push(format!("\n  {path} {change}"));
    }
    if changes.is_empty() {
        return Ok(());
    }
    if changes.len() > MAX_FILES_LISTED {
        let more = changes.split_off(MAX_FILES_LISTED).len();
        changes.push(format!("\n  ... and {more} more"));
    }
    let detail = format!(
        "Nothing has been done, because the result would not be what the plan showed:{}\nPut the \
         files back as they were, or make a new plan.",
        changes.concat()
    );
    Err(Diagnostic::error(
        Code::StalePlan,
        "A file differs from the one that was planned with",
        detail,
    ))
}
