//! The commands that call providers and store the outcome.

use trueform_engine::{ApplyOptions, Inputs, Plan, PlanMode, Selection, Tally};
use trueform_state::InstanceAddress;
use trueform_value::{Code, Diagnostic};

use super::plan::{self, Planned};
use crate::backend::{self, Backend};
use crate::session::Session;
use crate::{Invocation, Outcome, json, project, render, selections, usage_error, variables};

const OPERATION: &str = "OperationTypeApply";

pub(super) fn apply(run: &Invocation) -> Outcome {
    match run.args.operand(0) {
        Some(path) => carry_out(run, load_saved(run, path)?),
        None => plan_and_apply(run, plan::mode(run)?),
    }
}

pub(super) fn destroy(run: &Invocation) -> Outcome {
    plan_and_apply(run, PlanMode::Destroy)
}

pub(super) fn refresh(run: &Invocation) -> Outcome {
    carry_out(run, plan::make(run, PlanMode::RefreshOnly, "OperationTypeRefresh")?)
}

fn plan_and_apply(run: &Invocation, mode: PlanMode) -> Outcome {
    let planned = plan::make(run, mode, OPERATION)?;
    let Planned { session, plan, .. } = &planned;
    plan::present(run, plan, session);
    if plan.has_changes() && !run.args.is_on("auto-approve") {
        let question = match mode {
            PlanMode::Normal => "Perform these actions",
            PlanMode::Destroy => "Destroy these objects for good",
            PlanMode::RefreshOnly => "Record these changes in the state",
        };
        run.confirm(match plan.workspace.as_str() {
            backend::DEFAULT_WORKSPACE => format!("{question}?"),
            workspace => format!("{question} in the workspace {workspace:?}?"),
        })?;
    } else if plan.has_changes() && !run.ui.streams_json {
        run.ui.flush();
        run.ui.print("\n");
    }
    carry_out(run, planned)
}

fn load_saved(run: &Invocation, path: &str) -> Outcome<Planned> {
    let asked = plan::options(run, plan::mode(run)?)?;
    let mut plan = Plan::from_bytes(&plan::read_file(path)?, path)?;
    let other_mode = asked.mode != PlanMode::Normal && asked.mode != plan.mode;
    if other_mode || asked.selection != Selection::All || !asked.replace.is_empty() {
        let detail = "A saved plan is applied as it is. Give -target, -exclude, -replace, -destroy \
                      and -refresh-only to `plan`.";
        return Err(usage_error(detail).into());
    }
    let workspace = backend::workspace()?;
    if workspace != plan.workspace {
        let detail = format!(
            "It was made in {:?}, but the current workspace is {workspace:?}.",
            plan.workspace
        );
        return Err(Diagnostic::error(
            Code::StalePlan,
            "The plan is for another workspace",
            detail,
        )
        .into());
    }
    selections::check(&plan)?;
    let inputs = variables::inputs(run, plan.configuration.root())?;
    run.ui.attempt(|said| plan.supply_variables(&inputs, said))?;
    let ledger = Backend::current(&plan.configuration)?.open(run, OPERATION)?;
    let (planned, current) = (&plan.state_location, &ledger.location());
    if planned != current {
        let detail = format!(
            "It was made for {planned}, but this folder is set up for {current}. Run `trueform \
             init` with the settings that the plan was made with, or make a new plan."
        );
        return Err(
            Diagnostic::error(Code::StalePlan, "The plan is for another state", detail).into()
        );
    }
    let session = Session::start(run, &plan.configuration, ledger.state())?;
    if run.ui.streams_json {
        plan::present(run, &plan, &session);
    }
    Ok(Planned { session, ledger, plan })
}

fn carry_out(run: &Invocation, Planned { session, mut ledger, plan }: Planned) -> Outcome {
    let (ui, Tally { add, change, destroy, .. }) = (&run.ui, plan.tally());
    ledger.check_held()?;
    session.host.progress.expect(add + change + destroy);
    let options = ApplyOptions { terraform_order: run.args.is_on("terraform-order") };
    let applied = session
        .run(async |engine, said| Some(engine.apply(&plan, &mut ledger, &options, said).await))?;
    ui.flush();
    let outputs = &ledger.state().outputs;
    if ui.streams_json {
        ui.print(
            &(json::events::applied(plan.mode, applied.tally) + &json::events::outputs(outputs)),
        );
    } else {
        ui.say(&format!("\n{}", ui.paint.green(&render::applied(plan.mode, applied.tally))));
        if !outputs.is_empty() {
            ui.print(&format!("\n{}\n\n{}", ui.paint.green("Outputs:"), render::outputs(outputs)));
        }
    }
    plan::leave_to_exit(plan);
    Ok(ledger.close()?)
}

pub(super) fn import(run: &Invocation) -> Outcome {
    let (address, id): (InstanceAddress, String) = (run.args.required(0)?, run.args.required(1)?);
    let configuration = project::load(run)?;
    let backend = Backend::current(&configuration)?;
    let variables = variables::complete(run, &configuration)?;
    let mut ledger = backend.open(run, "OperationTypeImport")?;
    let configuration = project::with_hosts(configuration, ledger.state())?;
    let session = Session::start(run, &configuration, ledger.state())?;
    let inputs =
        Inputs { configuration: &configuration, variables: &variables, state: ledger.state() };
    let state =
        session.run(async |engine, said| engine.import(inputs, &address, &id, said).await)?;
    ledger.save(state)?;
    run.ui.say(&format!(
        "\n{} {address} is now in the state.",
        run.ui.paint.green("Import successful!")
    ));
    Ok(ledger.close()?)
}
