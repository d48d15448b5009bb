//! The checks and warnings that need a whole plan.

use trueform_state::State;
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::import_conflicts::check_imports_survive;
use super::twins::check_twins;
use super::{as_terraform, guards, partial};
use crate::context::Context;
use crate::order;
use crate::plan::{Action, Plan, PlanOptions};
use crate::program::Program;
use crate::selection::Selection;

/// A plan that fails a check becomes errored. `stored` is the state that it was made from.
pub(super) fn review(
    context: &Context<'_>,
    program: &Program<'_>,
    options: &PlanOptions,
    stored: &State,
    plan: &mut Plan,
    diagnostics: &mut Diagnostics,
) {
    warn_of_omissions(plan, diagnostics);
    if plan.errored || settle_deletes(context, program, options, plan, diagnostics).is_none() {
        plan.errored = true;
        return;
    }
    diagnostics.extend(partial::unmatched_addresses(program, plan, stored));
}

fn warn_of_omissions(plan: &Plan, diagnostics: &mut Diagnostics) {
    if plan.changes.iter().any(|change| change.action == Action::Forget) {
        let summary = "Some objects will no longer be managed";
        let detail = "The plan drops them from the state, and leaves them in place. To manage one \
                      again, import it.";
        diagnostics.push(Diagnostic::warning(Code::Forgotten, summary, detail));
    }
    if plan.selection != Selection::All {
        let detail = "It covers only some resources, so the configuration may ask for more.";
        diagnostics.push(Diagnostic::warning(Code::PartialPlan, "The plan is partial", detail));
    }
}

/// Checks the deletes of a finished plan against its other operations, and orders them.
fn settle_deletes(
    context: &Context<'_>,
    program: &Program<'_>,
    options: &PlanOptions,
    plan: &mut Plan,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    if plan.as_terraform {
        diagnostics.take(as_terraform::check_safe(plan))?;
    }
    if !plan.changes.iter().any(|change| change.action.deletes()) {
        return Some(());
    }
    if !plan.as_terraform {
        partial::settle_targeted_deletes(
            context.pool,
            program,
            plan,
            &options.replace,
            diagnostics,
        )?;
    }
    diagnostics.extend(guards::lost_guards(program, plan));
    diagnostics.take(check_imports_survive(context.pool, plan))?;
    order::plan_late_deletes(context.pool, program, plan, diagnostics)?;
    if !plan.as_terraform {
        diagnostics.extend(order::races_lost_in_plan(context.pool, program, plan));
        diagnostics.attempt(|all| all.extend(check_twins(context.pool, plan)))?;
    }
    Some(())
}
