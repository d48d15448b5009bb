//! The commands that call providers and store the outcome.

use std::path::{Path, PathBuf};

use trueform_engine::{ApplyOptions, PlanMode, PlanOptions, Selection};
use trueform_project::plan::{self, PendingApply};
use trueform_project::{Approval, Question, saved_plan};
use trueform_state::InstanceAddress;
use trueform_value::Diagnostics;

use super::common::auto_approve;
use super::plan::{PlanningFlags, ScopeFlags, leak, print_plan};
use crate::context::Context;
use crate::flags::{flags, group, off, operand, optional_operand, usage_error};
use crate::json::events::{self, Ending};
use crate::shared_flags::{
    BACKUP, COMPACT_WARNINGS, CONFIG, IGNORE_REMOTE_VERSION, INPUT, LOCKING, PARALLELISM, STATE,
    STATE_OUT, VARIABLES,
};

flags! {
    struct ApplyFlags {
        saved_plan: Option<PathBuf> = optional_operand("PLAN"),
        approval: Approval = auto_approve(),
        planning: PlanningFlags = group(),
        applying: ApplyingFlags = group(),
    }

    struct DestroyFlags {
        approval: Approval = auto_approve(),
        refresh: bool = super::plan::refresh(),
        scope: ScopeFlags = group(),
        applying: ApplyingFlags = group(),
    }

    /// How `apply` or `destroy` carries out its plan.
    struct ApplyingFlags {
        terraform_order: bool =
            off("terraform-order", "Never move a delete later than Terraform would run it"),
        ..PARALLELISM, ..INPUT, ..LOCKING, ..STATE, ..STATE_OUT, ..BACKUP,
    }

    struct RefreshFlags {
        scope: ScopeFlags = group(),
        ..PARALLELISM, ..INPUT, ..LOCKING, ..STATE, ..STATE_OUT, ..BACKUP,
    }

    struct ImportFlags {
        address: InstanceAddress = operand("ADDRESS"),
        id: String = operand("ID"),
        ..CONFIG, ..VARIABLES, ..PARALLELISM, ..INPUT, ..LOCKING, ..STATE, ..STATE_OUT, ..BACKUP,
        ..COMPACT_WARNINGS, ..IGNORE_REMOTE_VERSION,
    }
}

pub(super) fn apply(context: &Context, flags: ApplyFlags) -> Result<(), Diagnostics> {
    let options = flags.planning.into_options()?;
    let pending = match &flags.saved_plan {
        Some(path) => open_saved_plan(context, path, &options)?,
        None => plan_and_confirm(context, &options, flags.approval)?,
    };
    carry_out(pending, &flags.applying.options())
}

pub(super) fn destroy(context: &Context, flags: DestroyFlags) -> Result<(), Diagnostics> {
    let options = PlanOptions {
        mode: PlanMode::Destroy,
        selection: flags.scope.into_selection()?,
        skip_refresh: !flags.refresh,
        ..PlanOptions::default()
    };
    context.terminal.end_with(Ending::Destroy);
    carry_out(plan_and_confirm(context, &options, flags.approval)?, &flags.applying.options())
}

pub(super) fn refresh(context: &Context, flags: RefreshFlags) -> Result<(), Diagnostics> {
    let options =
        PlanOptions { selection: flags.scope.into_selection()?, ..PlanOptions::default() };
    context.terminal.end_with(Ending::Refresh);
    carry_out(plan::prepare_refresh(&context.project, &options)?, &ApplyOptions::default())
}

pub(super) fn import(context: &Context, flags: ImportFlags) -> Result<(), Diagnostics> {
    plan::import(&context.project, &flags.address, &flags.id)
}

fn plan_and_confirm<'a>(
    context: &'a Context,
    options: &PlanOptions,
    approval: Approval,
) -> Result<PendingApply<'a>, Diagnostics> {
    let Context { project, ui, .. } = context;
    let pending = plan::prepare(project, options).map_err(|error| {
        if let Some((plan, session)) = error.partial.as_deref() {
            print_plan(ui, plan, session);
        }
        error.diagnostics
    })?;
    let plan = pending.plan();
    print_plan(ui, plan, pending.session());
    if !plan.has_changes() {
        return Ok(pending);
    }
    if approval == Approval::Ask {
        project.confirm(Question::Apply { mode: plan.mode, workspace: plan.workspace.clone() })?;
    } else if !ui.streams_json() {
        ui.flush();
        ui.print("\n");
    }
    Ok(pending)
}

/// `asked` is what the flags would have planned, which must not contradict the saved plan.
fn open_saved_plan<'a>(
    context: &'a Context,
    path: &Path,
    asked: &PlanOptions,
) -> Result<PendingApply<'a>, Diagnostics> {
    let plan = saved_plan::read(&context.project, path)?;
    let asks_for_other_mode = asked.mode != PlanMode::Normal && asked.mode != plan.mode;
    if asks_for_other_mode || asked.selection != Selection::All || !asked.replace.is_empty() {
        let detail = "A saved plan is applied as it is. Give -target, -exclude, -replace, -destroy \
                      and -refresh-only to `plan`.";
        return Err(usage_error(detail).into());
    }
    let pending = plan::prepare_saved(&context.project, plan)?;
    if context.ui.streams_json() {
        context.ui.print(&events::saved_plan(pending.plan()));
    }
    Ok(pending)
}

fn carry_out(pending: PendingApply<'_>, options: &ApplyOptions) -> Result<(), Diagnostics> {
    leak(pending.apply(options)?);
    Ok(())
}

impl ApplyingFlags {
    fn options(&self) -> ApplyOptions {
        ApplyOptions { terraform_order: self.terraform_order }
    }
}
