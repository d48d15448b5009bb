//! The commands that call providers and store the outcome.

use std::path::{Path, PathBuf};

use trueform_engine::{ApplyOptions, PlanMode, PlanOptions, Selection};
use trueform_project::Approval;
use trueform_project::plan::{self, PendingApply, PlanError, Progress};
use trueform_project::saved_plan::{self, PlanFile};
use trueform_state::InstanceAddress;
use trueform_value::Diagnostics;

use super::common::auto_approve;
use super::plan::{HAS_CHANGES, PlanningFlags, ScopeFlags, leak, print_next_step, print_plan};
use crate::context::Context;
use crate::flags::{flags, group, off, operand, optional_operand, usage_error, value};
use crate::json::events::{self, Ending};
use crate::render;
use crate::shared_flags::{
    BACKUP, COMPACT_WARNINGS, CONFIG, IGNORE_REMOTE_VERSION, INPUT, LOCKING, PARALLELISM, STATE,
    STATE_OUT, VARIABLES,
};
use crate::ui::Ui;

flags! {
    struct ApplyFlags {
        saved_plan: Option<PathBuf> = optional_operand("PLAN"),
        approval: Approval = auto_approve(),
        out: Option<PathBuf> = value("out", "FILE", "Save the round that a saved plan leaves"),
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
    let applying = flags.applying.options();
    match (&flags.saved_plan, &flags.out) {
        (Some(path), out) => apply_saved(context, path, out.as_deref(), &options, &applying),
        (None, None) => plan_and_apply(context, &options, flags.approval, &applying),
        (None, Some(_)) => {
            let detail = "-out goes with a saved plan. To save one, use `trueform plan -out`.";
            Err(usage_error(detail).into())
        }
    }
}

pub(super) fn destroy(context: &Context, flags: DestroyFlags) -> Result<(), Diagnostics> {
    let options = PlanOptions {
        mode: PlanMode::Destroy,
        selection: flags.scope.into_selection()?,
        skip_refresh: !flags.refresh,
        ..PlanOptions::default()
    };
    context.terminal.end_with(Ending::Destroy);
    plan_and_apply(context, &options, flags.approval, &flags.applying.options())
}

pub(super) fn refresh(context: &Context, flags: RefreshFlags) -> Result<(), Diagnostics> {
    let options =
        PlanOptions { selection: flags.scope.into_selection()?, ..PlanOptions::default() };
    context.terminal.end_with(Ending::Refresh);
    let pending = plan::prepare_refresh(&context.project, &options)?;
    carry_out(context, pending, &ApplyOptions::default()).map(drop)
}

pub(super) fn import(context: &Context, flags: ImportFlags) -> Result<(), Diagnostics> {
    plan::import(&context.project, &flags.address, &flags.id)
}

/// Shows each round's plan and, once it is approved, carries it out.
fn plan_and_apply(
    context: &Context,
    options: &PlanOptions,
    approval: Approval,
    applying: &ApplyOptions,
) -> Result<(), Diagnostics> {
    let Context { project, ui, .. } = context;
    let mut next = Some(plan::prepare(project, options).map_err(|it| show_failure(ui, it))?);
    while let Some(pending) = next {
        print_plan(ui, pending.plan(), pending.session());
        match approval {
            _ if !pending.plan().has_changes() => {}
            Approval::Ask => pending.confirm()?,
            Approval::Given if ui.streams_json() => {}
            Approval::Given => {
                ui.flush();
                ui.print("\n");
            }
        }
        next = carry_out(context, pending, applying)?;
    }
    Ok(())
}

/// A saved plan is one round. Any that follows is only shown, and saved in `out`.
fn apply_saved(
    context: &Context,
    path: &Path,
    out: Option<&Path>,
    asked: &PlanOptions,
    applying: &ApplyOptions,
) -> Result<(), Diagnostics> {
    let Context { project, ui, .. } = context;
    let file = out.map(|out| PlanFile::new(project, out)).transpose()?;
    let pending = open_saved_plan(context, path, asked)?;
    let Some(next) = carry_out(context, pending, applying)? else { return Ok(()) };
    let (plan, session) = next.put_aside()?;
    print_plan(ui, &plan, &session);
    let saved = file.map(|file| file.write(&plan));
    ui.print_line(&render::not_finished(&plan, matches!(saved, Some(Ok(())))));
    saved.transpose()?;
    if let Some(out) = out {
        print_next_step(context, out);
    }
    ui.set_status(HAS_CHANGES);
    Ok(())
}

/// `asked` is what the flags would have planned, which must not contradict the saved plan.
fn open_saved_plan<'a>(
    context: &'a Context,
    path: &Path,
    asked: &PlanOptions,
) -> Result<PendingApply<'a>, Diagnostics> {
    let plan = saved_plan::read(&context.project, path)?;
    let asks_for_other_mode = asked.mode != PlanMode::Normal && asked.mode != plan.mode;
    let asks_for_other_changes = asked.selection != Selection::All
        || !asked.replace.is_empty()
        || (asked.skip_repeats && !plan.round.skip_repeats);
    if asks_for_other_mode || asks_for_other_changes {
        let detail = "A saved plan is applied as it is. Give -target, -exclude, -replace, -destroy, \
                      -refresh-only and -skip-repeats to `plan`.";
        return Err(usage_error(detail).into());
    }
    let pending = plan::prepare_saved(&context.project, plan)?;
    if context.ui.streams_json() {
        context.ui.print(&events::saved_plan(pending.plan()));
    }
    Ok(pending)
}

/// Applies one round, and gives the next if there is one to review.
fn carry_out<'a>(
    context: &Context,
    pending: PendingApply<'a>,
    options: &ApplyOptions,
) -> Result<Option<PendingApply<'a>>, Diagnostics> {
    match pending.apply(options).map_err(|error| show_failure(&context.ui, error))? {
        Progress::NextRound(next) => Ok(Some(*next)),
        Progress::Complete(plan) => {
            leak(*plan);
            Ok(None)
        }
    }
}

/// Shows what was planned before a failure, and gives the errors.
fn show_failure(ui: &Ui, error: PlanError<'_>) -> Diagnostics {
    if let Some((plan, session)) = error.partial.as_deref() {
        print_plan(ui, plan, session);
    }
    error.diagnostics
}

impl ApplyingFlags {
    fn options(&self) -> ApplyOptions {
        ApplyOptions { terraform_order: self.terraform_order, ..ApplyOptions::default() }
    }
}
