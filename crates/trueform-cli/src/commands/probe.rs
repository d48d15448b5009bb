//! `trueform probe`: its flags, its question, and its report.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use trueform_contract::{Provider, async_trait};
use trueform_engine::{Event, Host};
use trueform_plugin::Binary;
use trueform_probe::{Output, Probe, Progress, Setting, Waivers};
use trueform_state::{Mode, ProviderSource, State};
use trueform_value::{Code, Diagnostic, Value};

use crate::backend::Backend;
use crate::flags::Flag;
use crate::session::Session;
use crate::{Invocation, Outcome, file_error, json, project, render, usage_error, variables};

pub(super) const FLAGS: &[Flag] = &[
    Flag::value("type", "NAME", "Probe only this type, even if it has no example"),
    Flag::value(
        "as-written",
        "TYPE",
        "Let this type keep the example's name, at that object's risk",
    ),
    Flag::value("hold", "TYPE.ATTRIBUTE", "Keep this attribute as the example has it"),
    Flag::value("previous", "BINARY", "Also apply with this older release, and plan with the new"),
    Flag::off("aggressive", "Also try large values, guarded attributes and interrupted creates"),
    Flag::value("time", "DURATION", "End after this long, such as 60s"),
    Flag::value("seed", "N", "Decide the order of the experiments (0)"),
    Flag::value("parallelism", "N", "Work on N examples at once (4)"),
    Flag::value("waivers", "FILE", "Leave out the findings that this lists (probe.waivers)"),
    Flag::value("out", "DIR", "Give each finding a folder here (probe-findings)"),
    Flag::off("json", "Print a stream of JSON events, and ask nothing"),
];

const WAIVERS: &str = "probe.waivers";
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

pub(super) fn run(run: &Invocation) -> Outcome {
    let ui = &run.ui;
    let configuration = project::load(run)?;
    let state = Backend::current(&configuration)?.read(run)?;
    if let Some(object) = state.objects.keys().find(|at| at.instance.resource.mode == Mode::Managed)
    {
        let detail = format!(
            "The state holds {object}, so this folder may be for an account that is in use. The \
             probe is for test accounts: copy the examples to a folder with no state."
        );
        return Err(Diagnostic::error(Code::Probe, "The state is not empty", detail).into());
    }
    let variables = variables::complete(run, &configuration)?;
    let session = Session::start(run, &configuration, &state)?;
    let setting = setting(run, &session)?;
    let warning = render::probe::warning(&setting);
    let probe = session.run(async |_, said| {
        said.take(Probe::prepare(setting, &configuration, &variables).await)
    })?;
    ui.say(&(render::probe::intentions(&probe) + &warning));
    if !run.args.is_on("auto-approve") {
        run.confirm("Create, change and destroy these objects?")?;
    }

    let last_shown = Cell::new(Duration::ZERO);
    let show = |progress: Progress| {
        if progress.elapsed >= last_shown.get() + PROGRESS_EVERY {
            last_shown.set(progress.elapsed);
            ui.say(&render::probe::progress(progress));
        }
    };
    let report = session.run(async |engine, _| Some(probe.run(&engine.interrupt, &show).await))?;
    ui.print(&match ui.streams_json {
        true => json::probe::report(&report),
        false => render::probe::report(&report, ui.paint),
    });
    ui.set_status(if report.findings.is_empty() { 0 } else { 2 });
    report.errors.into_result(())
}

fn setting(run: &Invocation, session: &Session) -> Outcome<Setting> {
    let (args, engine) = (&run.args, &session.engine);
    let time = args.text("time").map(|text| {
        let time = text.parse::<SignedDuration>().ok().filter(SignedDuration::is_positive);
        time.ok_or_else(|| usage_error("-time is a duration such as 60s or 5m."))
    });
    let previous = args
        .text("previous")
        .map(|it| trueform_os::path::canonicalize(it).map_err(|cause| file_error(it, cause)));
    let previous = previous.transpose()?;
    let older = |path: &PathBuf| -> Arc<dyn Host> {
        Arc::new(OlderRelease {
            binary: Binary::new("of -previous", path),
            rest: session.host.clone(),
        })
    };
    let waivers = args.text("waivers").or(Some(WAIVERS).filter(|it| Path::new(it).exists()));
    let waivers =
        waivers.map(|name| Waivers::parse(&trueform_lang::read_source(Path::new(name), name)?));
    Ok(Setting {
        previous: previous.as_ref().map(older),
        previous_path: previous,
        original_dir: engine.original_dir.clone(),
        workspace: engine.workspace.clone(),
        journal: Some(project::data_dir().join("probe-journal")),
        out: Some(Output {
            findings: args.text("out").unwrap_or("probe-findings").into(),
            secrets: project::data_dir().join("probe-secrets"),
        }),
        environment: environment(),
        types: args.all("type")?,
        as_written: args.all("as-written")?,
        held: args.all("hold")?,
        aggressive: args.is_on("aggressive"),
        seed: args.last("seed")?.unwrap_or_default(),
        time: time.transpose()?.map(|it| it.unsigned_abs()),
        parallelism: args.last("parallelism")?.unwrap_or(4),
        waivers: waivers.transpose()?.unwrap_or_default(),
        ..Setting::new(session.host.clone(), engine.base_dir.clone())
    })
}

fn environment() -> Vec<(String, String)> {
    let text = |it: OsString| it.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

/// Starts the binary of `-previous`, whichever provider is asked for.
struct OlderRelease {
    binary: Binary,
    rest: Arc<dyn Host>,
}

#[async_trait]
impl Host for OlderRelease {
    async fn start_provider(&self, _: &ProviderSource) -> Outcome<Arc<dyn Provider>> {
        Ok(self.binary.launch().await?)
    }

    async fn read_state(&self, kind: &str, settings: &Value, workspace: &str) -> Outcome<State> {
        self.rest.read_state(kind, settings, workspace).await
    }

    fn event(&self, _: Event<'_>) {}
}
