//! `plan`, and the planning half of the commands that go on to apply.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use trueform_engine::{Inputs, Plan, PlanMode, PlanOptions, Selection};
use trueform_os::file::{self, Access};
use trueform_state::{Ledger, State};
use trueform_value::{Code, Diagnostic};

use crate::backend::Backend;
use crate::session::Session;
use crate::{
    Invocation, Outcome, environment, file_error, json, project, render, usage_error, variables,
};

pub(super) fn run(run: &Invocation) -> Outcome {
    let generated = run.args.text("generate-config-out");
    if let Some(path) = generated.filter(|path| Path::new(path).exists()) {
        return Err(file_error(
            path,
            "it already exists, and generated configuration needs a new file",
        )
        .into());
    }
    if let Some(path) = run.args.text("out").filter(|path| holds_other_work(path)) {
        return Err(file_error(path, "-out would overwrite a state or a configuration file").into());
    }
    let Planned { session, ledger, plan } = make(run, mode(run)?, "OperationTypePlan")?;
    ledger.close()?;
    present(run, &plan, &session);
    if let Some(path) = generated.filter(|_| !plan.generated_config.is_empty()) {
        let written = File::create_new(path)
            .and_then(|mut it| it.write_all(plan.generated_config.as_bytes()));
        written.map_err(|cause| file_error(path, cause))?;
        run.ui.say(&format!(
            "\nWrote configuration for the imports to {path}. Read it before you apply."
        ));
    }
    if let Some(path) = run.args.text("out") {
        write_private(path, &plan.to_bytes()?).map_err(|cause| file_error(path, cause))?;
        if environment("TF_IN_AUTOMATION").is_none() && !run.ui.streams_json {
            let quoted = shlex::try_quote(path).unwrap_or(path.into());
            run.ui.say(&format!(
                "\nSaved the plan. To carry out exactly this, run: trueform apply {quoted}"
            ));
        }
    }
    if run.args.is_on("detailed-exitcode") && plan.has_changes() {
        run.ui.set_status(2);
    }
    leave_to_exit(plan);
    Ok(())
}

/// A plan holds secrets, as a state does, so a file that is already there becomes private too.
fn write_private(path: &str, bytes: &[u8]) -> io::Result<()> {
    let mut file = file::create(path.as_ref(), Access::Private)?;
    if file.metadata()?.is_file() {
        // Only its owner may do this, and some file systems have no modes.
        let _ = file::make_private(path.as_ref());
    }
    file.write_all(bytes)
}

/// Freeing a large plan takes a twentieth of the run, and the process is about to end anyway.
pub(super) fn leave_to_exit(plan: Plan) {
    std::mem::forget(plan);
}

fn holds_other_work(path: &str) -> bool {
    let existing = Path::new(path).is_file().then(|| fs::read(path).ok()).flatten();
    let is_source =
        [".tf", ".tfvars"].iter().any(|it| path.trim_end_matches(".json").ends_with(it));
    existing.is_some_and(|bytes| {
        !Plan::is_saved_plan(&bytes) && (is_source || State::from_json(&bytes).is_ok())
    })
}

/// A new plan, with the providers that made it still running and the state still locked.
pub(super) struct Planned {
    pub(super) session: Session,
    pub(super) ledger: Ledger,
    pub(super) plan: Plan,
}

pub(super) fn make(run: &Invocation, mode: PlanMode, operation: &str) -> Outcome<Planned> {
    let options = options(run, mode)?;
    let configuration = project::load(run)?;
    if configuration.is_empty() && mode != PlanMode::Destroy {
        let detail = format!("{} To delete every object, use `trueform destroy`.", project::EMPTY);
        return Err(Diagnostic::error(Code::Usage, "No configuration files", detail).into());
    }
    let backend = Backend::current(&configuration)?;
    let variables = variables::complete(run, &configuration)?;
    let ledger = backend.open(run, operation)?;
    let configuration = project::with_hosts(configuration, ledger.state())?;
    let session = Session::start(run, &configuration, ledger.state())?;
    let inputs =
        Inputs { configuration: &configuration, variables: &variables, state: ledger.state() };
    let mut plan = session.run(async |engine, said| engine.plan(inputs, &options, said).await)?;
    plan.state_location = ledger.location();
    plan.providers = crate::selections::current(&plan)?;
    Ok(Planned { session, ledger, plan })
}

pub(super) fn present(run: &Invocation, plan: &Plan, session: &Session) {
    run.ui.print(&match run.ui.streams_json {
        true => json::events::plan(plan),
        false => render::plan(plan, &session.engine, run.ui.paint),
    });
}

pub(super) fn mode(run: &Invocation) -> Outcome<PlanMode> {
    match (run.args.is_on("destroy"), run.args.is_on("refresh-only")) {
        (false, false) => Ok(PlanMode::Normal),
        (true, false) => Ok(PlanMode::Destroy),
        (false, true) => Ok(PlanMode::RefreshOnly),
        (true, true) => Err(usage_error("Choose one of -destroy and -refresh-only.").into()),
    }
}

pub(super) fn options(run: &Invocation, mode: PlanMode) -> Outcome<PlanOptions> {
    let args = &run.args;
    let selection = match (args.all("target")?, args.all("exclude")?) {
        (only, except) if only.is_empty() && except.is_empty() => Selection::All,
        (only, except) if except.is_empty() => Selection::Only(only),
        (only, except) if only.is_empty() => Selection::Except(except),
        _ => return Err(usage_error("Choose one of -target and -exclude.").into()),
    };
    let options = PlanOptions {
        mode,
        skip_refresh: args.accepts("refresh") && !args.is_on("refresh"),
        selection,
        replace: args.all("replace")?,
        generate_config: args.text("generate-config-out").is_some(),
        // In Terraform, only this flag fails a check of an instance that has not been created.
        strict_checks: args.accepts("refresh-only") && args.is_on("refresh-only"),
    };
    if mode == PlanMode::RefreshOnly && options.skip_refresh {
        return Err(usage_error("-refresh-only with -refresh=false would do nothing.").into());
    }
    if mode != PlanMode::Normal && !options.replace.is_empty() {
        return Err(usage_error("-replace does not go with -destroy or -refresh-only.").into());
    }
    Ok(options)
}

pub(super) fn read_file(path: &str) -> Outcome<Vec<u8>> {
    Ok(fs::read(path).map_err(|cause| file_error(path, cause))?)
}
