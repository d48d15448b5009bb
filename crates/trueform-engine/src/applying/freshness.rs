//! Refusing a plan that no longer describes what its apply would do.

use trueform_state::State;
use trueform_value::{Code, Diagnostic};

use crate::context::Context;
use crate::plan::Plan;

/// An error lists at most this many files.
const MAX_FILES_LISTED: usize = 10;

pub(crate) fn check_fresh(
    context: &Context<'_>,
    plan: &Plan,
    stored: &State,
) -> Result<(), Diagnostic> {
    plan.check_not_errored()?;
    check_switch(context, plan)?;
    check_state(context, plan, stored)?;
    check_files(context, plan)
}

fn check_switch(context: &Context<'_>, plan: &Plan) -> Result<(), Diagnostic> {
    if plan.as_terraform || !context.as_terraform {
        return Ok(());
    }
    let summary = "The saved plan was made without TRUEFORM_AS_TERRAFORM";
    let detail = "It may not be what Terraform would do. Make a new plan, or unset the variable.";
    Err(Diagnostic::error(Code::StalePlan, summary, detail))
}

fn check_state(context: &Context<'_>, plan: &Plan, stored: &State) -> Result<(), Diagnostic> {
    let planned = &plan.prior_state;
    let cause = if plan.workspace != context.workspace {
        format!("It was made in the workspace {:?}.", plan.workspace)
    } else if planned.serial != stored.serial {
        "The state has changed since it was made.".into()
    } else if planned.lineage != stored.lineage {
        "It was made from another state.".into()
    } else {
        return Ok(());
    };
    let detail = format!("{cause} Make a new plan.");
    Err(Diagnostic::error(Code::StalePlan, "The saved plan is stale", detail))
}

fn check_files(context: &Context<'_>, plan: &Plan) -> Result<(), Diagnostic> {
    let mut changes = Vec::new();
    for (read, planned) in &plan.files {
        let digest = read.digest(context.base_dir, &planned.other_paths);
        if digest == planned.digest {
            continue;
        }
        let path = match planned.other_paths.first() {
            _ if planned.is_sensitive => "A file with a sensitive name",
            Some(relative) => relative,
            None => read.path(),
        };
        let change = if planned.digest.is_empty() {
            "has appeared"
        } else if digest.is_empty() {
            "is missing"
        } else {
            "has changed"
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
    let summary = "A file differs from the one that was planned with";
    Err(Diagnostic::error(Code::StalePlan, summary, detail))
}
