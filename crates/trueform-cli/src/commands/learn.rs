//! `learn`: its flags, its question, and its report.

use std::path::{Path, PathBuf};

use trueform_learn::{Learner, Settings};
use trueform_project::{Approval, Question};
use trueform_value::Diagnostics;

use super::common::auto_approve;
use super::probe::{HAS_FINDINGS, provider_environment, time_limit, waivers};
use crate::context::Context;
use crate::flags::{flags, off, value, values};
use crate::render;
use crate::shared_flags::{INPUT, check_parallelism};

flags! {
    struct LearnFlags {
        types: Vec<String> = values("type", "NAME", "Learn only about this type"),
        as_written: Vec<String> = values(
            "as-written",
            "TYPE",
            "Let this type keep the example's name, at that object's risk",
        ),
        held: Vec<String> =
            values("hold", "TYPE.ATTRIBUTE", "Keep this attribute as the example has it"),
        aggressive: bool =
            off("aggressive", "Also try large values, guarded attributes and interrupted creates"),
        time: Option<String> =
            value("time", "DURATION", "End each round's probing after this long, such as 2m"),
        parallelism: Option<usize> = value("parallelism", "N", "Probe N types at once (8)"),
        waivers: Option<PathBuf> =
            value("waivers", "FILE", "Leave out the findings that this lists (probe.waivers)"),
        approval: Approval = auto_approve(),
        ..INPUT,
    }
}

pub(super) fn learn(context: &Context, flags: LearnFlags) -> Result<(), Diagnostics> {
    let Context { project, ui, .. } = context;
    let settings = Settings {
        environment: provider_environment(&context.environment),
        types: flags.types,
        as_written: flags.as_written,
        held: flags.held,
        aggressive: flags.aggressive,
        time: flags.time.as_deref().map(time_limit).transpose()?,
        parallelism: check_parallelism(flags.parallelism.unwrap_or(8))?.get(),
        waivers: waivers(flags.waivers.as_deref())?,
    };
    let warning = render::learn::warning(&settings);
    ui.print_line("Building the provider...");
    let learner = Learner::prepare(project, Path::new("."), settings)?;
    ui.print_line(&(render::probe::examples(learner.intentions()?) + &warning));
    if flags.approval == Approval::Ask {
        project.confirm(Question::Probe)?;
    }

    let outcome = learner.run(&|event| ui.print_line(&render::learn::event(&event, ui.paint)));
    ui.print(&render::learn::outcome(&outcome, ui.paint));
    if outcome.has_anything_left() {
        ui.set_status(HAS_FINDINGS);
    }
    outcome.errors.into_result(())
}
