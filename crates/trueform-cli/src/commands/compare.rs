//! `compare`: plans with another tool and with trueform, and changes nothing.

use std::path::PathBuf;

use trueform_engine::Plan;
use trueform_project::Session;
use trueform_project::compare::{self, Verdict};
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::plan::PlanningFlags;
use crate::context::Context;
use crate::flags::{flags, group, operand};
use crate::shared_flags::{INPUT, JSON_EVENTS, NO_LOCKING, PARALLELISM, STATE};
use crate::{json, render};

/// The exit status when the tools differ.
const DIFFERS: u8 = 2;

flags! {
    struct CompareFlags {
        program: PathBuf = operand("CLI"),
        planning: PlanningFlags = group::<PlanningFlags>().without(JSON_EVENTS),
        ..PARALLELISM, ..INPUT, ..STATE, ..NO_LOCKING,
    }
}

pub(super) fn compare(context: &Context, flags: CompareFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    let options = flags.planning.into_options()?;
    let comparison = compare::compare(&context.project, &flags.program, &options, &plan_to_json)?;
    let name = match flags.program.file_stem().unwrap_or_default().to_string_lossy() {
        name if name == "trueform" => "other trueform".into(),
        name => name,
    };
    ui.print(&render::comparison(&comparison, &name, ui.paint));
    match comparison.verdict {
        Verdict::Planned { differences, .. } if differences.is_empty() => {}
        Verdict::Refused { ours: Some(mut errors), theirs: Some(_) } => {
            let detail = "Neither tool made a plan. Correct the errors, and compare again.";
            errors.push(Diagnostic::error(Code::Usage, "Nothing to compare", detail));
            return Err(errors);
        }
        Verdict::Refused { ours: Some(errors), theirs: None } => {
            ui.defer(errors);
            ui.set_status(DIFFERS);
        }
        Verdict::Planned { .. } | Verdict::Refused { ours: None, .. } => ui.set_status(DIFFERS),
    }
    Ok(())
}

fn plan_to_json(plan: &Plan, session: &Session<'_>) -> Result<String, Diagnostics> {
    serde_json::to_string(&json::plan::document(plan, session)?).map_err(|cause| {
        Diagnostic::error(Code::PlanFile, "Cannot write the plan", format!("{cause}.")).into()
    })
}
