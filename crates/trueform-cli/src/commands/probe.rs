//! `probe`: its flags, its question, and its report.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use trueform_probe::{Intercept, Options, Output, Probe, Progress, Waivers};
use trueform_project::probe::Examples;
use trueform_project::{Approval, Environment, Question, workspace};
use trueform_value::{Diagnostic, Diagnostics, file_error};

use super::common::auto_approve;
use crate::context::Context;
use crate::flags::{flags, off, usage_error, value, values};
use crate::shared_flags::{INPUT, JSON_EVENTS, VARIABLES, check_parallelism};
use crate::{json, render};

const DEFAULT_WAIVERS: &str = "probe.waivers";
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
/// The exit status when there are findings.
pub(super) const HAS_FINDINGS: u8 = 2;

flags! {
    struct ProbeFlags {
        types: Vec<String> = values("type", "NAME", "Probe only this type, even if it has no example"),
        as_written: Vec<String> = values(
            "as-written",
            "TYPE",
            "Let this type keep the example's name, at that object's risk",
        ),
        held: Vec<String> =
            values("hold", "TYPE.ATTRIBUTE", "Keep this attribute as the example has it"),
        previous: Option<PathBuf> =
            value("previous", "BINARY", "Also apply with this older release, and plan with the new"),
        intercept: Option<String> =
            value("intercept", "URL", "Put a proxy in front of this API, and make it misbehave"),
        aggressive: bool =
            off("aggressive", "Also try large values, guarded attributes and interrupted creates"),
        time: Option<String> = value("time", "DURATION", "End after this long, such as 60s"),
        seed: Option<u64> = value("seed", "N", "Decide the order of the experiments (0)"),
        parallelism: Option<usize> = value("parallelism", "N", "Work on N examples at once (4)"),
        waivers: Option<PathBuf> =
            value("waivers", "FILE", "Leave out the findings that this lists (probe.waivers)"),
        out: Option<PathBuf> = value("out", "DIR", "Give each finding a folder here (probe-findings)"),
        ..JSON_EVENTS,
        approval: Approval = auto_approve(),
        ..VARIABLES, ..INPUT,
    }
}

pub(super) fn probe(context: &Context, flags: ProbeFlags) -> Result<(), Diagnostics> {
    let Context { project, ui, .. } = context;
    let approval = flags.approval;
    let examples = Examples::load(project)?;
    let options = options(context, &examples, flags)?;
    let warning = render::probe::warning(&options);
    let Examples { configuration, variables, session } = &examples;
    let probe = session.block_on(Probe::prepare(options, configuration, variables))?;
    ui.print_line(&(render::probe::intentions(&probe) + &warning));
    if approval == Approval::Ask {
        project.confirm(Question::Probe)?;
    }

    let last_shown = Cell::new(Duration::ZERO);
    let show_progress = |progress: Progress| {
        if progress.elapsed >= last_shown.get() + PROGRESS_INTERVAL {
            last_shown.set(progress.elapsed);
            ui.print_line(&render::probe::progress(progress));
        }
    };
    let report = session.block_on(probe.run(project.control().interrupt(), &show_progress));
    if ui.streams_json() {
        ui.print(&json::probe::report(&report));
    } else {
        ui.print(&render::probe::report(&report, ui.paint));
    }
    if !report.findings.is_empty() {
        ui.set_status(HAS_FINDINGS);
    }
    report.errors.into_result(())
}

fn options(
    context: &Context,
    examples: &Examples<'_>,
    flags: ProbeFlags,
) -> Result<Options, Diagnostics> {
    let Context { project, environment, .. } = context;
    let previous = flags.previous.as_deref().map(absolute_path).transpose()?;
    let intercept = flags.intercept.map(|url| Intercept {
        url,
        host: Box::new(examples.hosts_with_variables()),
        program: std::env::current_exe().ok(),
    });
    Ok(Options {
        previous: previous.as_ref().map(|binary| examples.host_for_older_release(binary)),
        previous_path: previous,
        intercept,
        original_dir: environment.working_dir.clone(),
        workspace: workspace::current(project)?,
        journal: Some(project.data_dir().join("probe-journal")),
        out: Some(Output {
            findings: flags.out.unwrap_or("probe-findings".into()),
            secrets: project.data_dir().join("probe-secrets"),
        }),
        environment: provider_environment(environment),
        types: flags.types,
        as_written: flags.as_written,
        held: flags.held,
        aggressive: flags.aggressive,
        seed: flags.seed.unwrap_or_default(),
        time: flags.time.as_deref().map(time_limit).transpose()?,
        parallelism: check_parallelism(flags.parallelism.unwrap_or(4))?.get(),
        waivers: waivers(flags.waivers.as_deref())?,
        ..Options::new(examples.host(), ".".into())
    })
}

pub(super) fn provider_environment(environment: &Environment) -> Vec<(String, String)> {
    let variables = environment.variables.iter().map(|(name, value)| {
        (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
    });
    variables.collect()
}

fn absolute_path(path: &Path) -> Result<PathBuf, Diagnostic> {
    trueform_os::path::canonicalize(path).map_err(|cause| file_error(path, cause))
}

pub(super) fn time_limit(text: &str) -> Result<Duration, Diagnostic> {
    match text.parse::<SignedDuration>() {
        Ok(time) if time.is_positive() => Ok(time.unsigned_abs()),
        _ => Err(usage_error("-time is a duration such as 60s or 5m.")),
    }
}

/// A file that is named must exist, but the default one need not.
pub(super) fn waivers(named: Option<&Path>) -> Result<Waivers, Diagnostics> {
    let path = named.unwrap_or(Path::new(DEFAULT_WAIVERS));
    if named.is_none() && !path.exists() {
        return Ok(Waivers::default());
    }
    Ok(Waivers::parse(&trueform_lang::read_source(path, &path.to_string_lossy())?)?)
}
