//! `plan`, and the flags and output that it shares with the commands that go on to apply.

use std::path::{Path, PathBuf};

use trueform_engine::{Plan, PlanMode, PlanOptions, Selection};
use trueform_project::plan::PlanError;
use trueform_project::saved_plan::{GeneratedFile, PlanFile};
use trueform_project::{Session, plan};
use trueform_state::{InstanceAddress, Target};
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::context::Context;
use crate::flags::{Field, flags, group, off, on, usage_error, value, values};
use crate::shared_flags::{
    COMPACT_WARNINGS, INPUT, JSON_EVENTS, LOCKING, NO_WRITING, PARALLELISM, STATE, VARIABLES,
};
use crate::ui::Ui;
use crate::{json, render};

/// The exit status when there are changes left to make.
pub(super) const HAS_CHANGES: u8 = 2;

flags! {
    struct PlanFlags {
        out: Option<PathBuf> = value("out", "FILE", "Save the plan, for `apply FILE`"),
        detailed_exitcode: bool = off("detailed-exitcode", "Exit with 2 if there are changes"),
        generate_config_out: Option<PathBuf> =
            value("generate-config-out", "FILE", "Write a resource block for each bare import"),
        planning: PlanningFlags = group(),
        ..PARALLELISM, ..INPUT, ..LOCKING, ..STATE, ..NO_WRITING,
    }

    /// What kind of plan `plan` or `apply` makes.
    struct PlanningFlags {
        destroy: bool = off("destroy", "Plan to delete every object"),
        refresh_only: bool = off("refresh-only", "Plan only to bring the state up to date"),
        replace: Vec<InstanceAddress> =
            values("replace", "ADDRESS", "Replace this instance even if nothing calls for it"),
        refresh: bool = refresh(),
        skip_repeats: bool = off("skip-repeats", "Leave out updates that would only repeat"),
        invoke: Vec<String> = values("invoke", "ADDRESS", "Fail, since actions are not supported"),
        scope: ScopeFlags = group(),
    }

    /// The flags of every command that plans.
    struct ScopeFlags {
        ..VARIABLES,
        targets: Vec<Target> = values("target", "ADDRESS", "Cover only this, and what it needs"),
        excluded: Vec<Target> = values("exclude", "ADDRESS", "Leave out this, and what needs it"),
        ..COMPACT_WARNINGS, ..JSON_EVENTS,
    }
}

pub(super) fn refresh() -> Field<bool> {
    on("refresh", "Trust the state instead of reading each object")
}

pub(super) fn plan(context: &Context, flags: PlanFlags) -> Result<(), Diagnostics> {
    let Context { project, ui, .. } = context;
    let generated_file = match &flags.generate_config_out {
        Some(path) => Some((GeneratedFile::new(project, path)?, path)),
        None => None,
    };
    let plan_file = match &flags.out {
        Some(path) => Some((PlanFile::new(project, path)?, path)),
        None => None,
    };
    let options =
        PlanOptions { generate_config: generated_file.is_some(), ..flags.planning.into_options()? };
    let (plan, session, mut errors) = match plan::preview(project, &options) {
        Ok((plan, session)) => (plan, session, Diagnostics::new()),
        Err(PlanError { diagnostics, partial: Some(partial) }) => {
            (partial.0, partial.1, diagnostics)
        }
        Err(error) => return Err(error.into()),
    };
    print_plan(ui, &plan, &session);
    let written = write_files(context, &plan, generated_file, plan_file);
    if flags.detailed_exitcode && plan.is_applyable() {
        ui.set_status(HAS_CHANGES);
    }
    leak(plan);
    errors.take(written);
    errors.into_result(())
}

fn write_files(
    context: &Context,
    plan: &Plan,
    generated_file: Option<(GeneratedFile, &PathBuf)>,
    plan_file: Option<(PlanFile, &PathBuf)>,
) -> Result<(), Diagnostics> {
    if let Some((file, path)) = generated_file
        && !plan.generated_config.is_empty()
    {
        file.write(plan)?;
        if !context.ui.streams_json() {
            context.ui.print_line(&format!(
                "\nWrote configuration for the imports to {}. Read it before you apply.",
                path.display()
            ));
        }
    }
    if let Some((file, path)) = plan_file {
        file.write(plan)?;
        if !plan.errored {
            print_next_step(context, path);
        }
    }
    Ok(())
}

pub(super) fn print_next_step(context: &Context, plan_file: &Path) {
    if context.environment.get("TF_IN_AUTOMATION").is_some() || context.ui.streams_json() {
        return;
    }
    let quoted = |path: &Path| {
        let path = path.to_string_lossy();
        shlex::try_quote(&path).unwrap_or_else(|_| path.clone()).into_owned()
    };
    // The plan is bound to the state file that it was made from.
    let options = context.project.options();
    let state = options.state_out.as_ref().or(options.state_file.as_ref());
    let flag = state.map(|path| format!("-state={} ", quoted(path))).unwrap_or_default();
    context.ui.print_line(&format!(
        "\nSaved the plan. To carry out exactly this, run: trueform apply {flag}{}",
        quoted(plan_file)
    ));
}

pub(super) fn print_plan(ui: &Ui, plan: &Plan, session: &Session<'_>) {
    if ui.streams_json() {
        ui.print(&json::events::plan(plan));
    } else {
        ui.print(&render::plan(plan, session, ui.paint));
    }
}

/// Freeing a large plan takes a twentieth of the run, and the process is about to end anyway.
pub(super) fn leak(plan: Plan) {
    std::mem::forget(plan);
}

impl PlanningFlags {
    pub(super) fn into_options(self) -> Result<PlanOptions, Diagnostic> {
        if !self.invoke.is_empty() {
            let summary = "trueform does not support -invoke";
            return Err(Diagnostic::error(
                Code::Unsupported,
                summary,
                "Use Terraform for actions.",
            ));
        }
        let mode = match (self.destroy, self.refresh_only) {
            (false, false) => PlanMode::Normal,
            (true, false) => PlanMode::Destroy,
            (false, true) => PlanMode::RefreshOnly,
            (true, true) => return Err(usage_error("Choose one of -destroy and -refresh-only.")),
        };
        let selection = self.scope.into_selection()?;
        if self.refresh_only && !self.refresh {
            return Err(usage_error("-refresh-only with -refresh=false would do nothing."));
        }
        if mode != PlanMode::Normal && !self.replace.is_empty() {
            return Err(usage_error("-replace does not go with -destroy or -refresh-only."));
        }
        Ok(PlanOptions {
            mode,
            selection,
            skip_refresh: !self.refresh,
            skip_repeats: self.skip_repeats,
            replace: self.replace,
            // In Terraform, only this flag fails a check of an instance that has not been created.
            strict_checks: self.refresh_only,
            in_rounds: true,
            ..PlanOptions::default()
        })
    }
}

impl ScopeFlags {
    pub(super) fn into_selection(self) -> Result<Selection, Diagnostic> {
        match (self.targets.is_empty(), self.excluded.is_empty()) {
            (true, true) => Ok(Selection::All),
            (false, true) => Ok(Selection::Only(self.targets)),
            (true, false) => Ok(Selection::Except(self.excluded)),
            (false, false) => Err(usage_error("Choose one of -target and -exclude.")),
        }
    }
}
