//! `graph`: which resource blocks depend on which, or all that a plan or an apply waits for.

use std::path::PathBuf;

use trueform_project::inspect::{self, GraphKind};
use trueform_project::saved_plan;
use trueform_value::{Diagnostic, Diagnostics};

use crate::context::Context;
use crate::flags::{Parameter, flags, off, usage_error, value};
use crate::render::graph::{Format, diagram, resources};
use crate::shared_flags::{VARIABLES, without_effect};

flags! {
    struct GraphFlags {
        format: Option<String> = value("format", "FORMAT", "dot (the default) or mermaid"),
        kind: Option<String> =
            value("type", "TYPE", "Draw all of a plan, plan-refresh-only, plan-destroy or apply"),
        plan: Option<PathBuf> = value("plan", "FILE", "Draw the apply of this saved plan"),
        draw_cycles: bool = off("draw-cycles", "With -type, colour cycles instead of failing"),
        ..VARIABLES, ..MODULE_DEPTH, ..VERBOSE,
    }
}

const MODULE_DEPTH: Parameter = without_effect("module-depth", Some("N"));
const VERBOSE: Parameter = without_effect("verbose", None);

pub(super) fn graph(context: &Context, flags: GraphFlags) -> Result<(), Diagnostics> {
    let Context { project, ui, .. } = context;
    let format = match flags.format.as_deref() {
        None | Some("dot") => Format::Dot,
        Some("mermaid") => Format::Mermaid,
        Some(_) => return Err(usage_error("The format is dot or mermaid.").into()),
    };
    let Some(kind) = flags.graph_kind()? else {
        ui.print(&resources(&inspect::graph(project)?, format));
        return Ok(());
    };
    let plan = flags.plan.map(|path| saved_plan::read(project, &path)).transpose()?;
    ui.print(&diagram(&inspect::diagram(project, kind, plan.as_ref())?, format));
    Ok(())
}

impl GraphFlags {
    /// `None` for the summary of the resources.
    fn graph_kind(&self) -> Result<Option<GraphKind>, Diagnostic> {
        let planning =
            if self.draw_cycles { GraphKind::PlanningWithCycles } else { GraphKind::Planning };
        Ok(Some(match (self.kind.as_deref(), &self.plan) {
            (None | Some(""), None) => return Ok(None),
            (None | Some("" | "apply"), Some(_)) => GraphKind::Applying,
            // As in Terraform, an apply with no plan is drawn as the planning is.
            (Some("plan" | "plan-refresh-only" | "apply"), _) => planning,
            (Some("plan-destroy"), _) => GraphKind::Destroying,
            (Some(_), _) => {
                let detail = "The type is plan, plan-refresh-only, plan-destroy or apply.";
                return Err(usage_error(detail));
            }
        }))
    }
}
