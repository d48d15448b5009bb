//! Planning, applying and importing.

use std::fmt;

use trueform_config::{Configuration, Variables};
use trueform_engine::{Applied, ApplyOptions, Inputs, Plan, PlanMode, PlanOptions, Tally};
use trueform_state::{InstanceAddress, Ledger};
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::frontend::{Event, Question};
use crate::project::Project;
use crate::runner::FailedPlan;
use crate::session::Session;
use crate::{backend, configuration, saved_plan, variables};

// What the state's lock tells others about its holder, in Terraform's words.
const PLAN: &str = "OperationTypePlan";
const APPLY: &str = "OperationTypeApply";
const REFRESH: &str = "OperationTypeRefresh";
const IMPORT: &str = "OperationTypeImport";

/// Why no plan could be made.
pub struct PlanError<'a> {
    /// The errors, with any warnings.
    pub diagnostics: Diagnostics,
    /// What was planned before the failure, and the session that has its schemas.
    pub partial: Option<Box<(Plan, Session<'a>)>>,
}

impl From<Diagnostics> for PlanError<'_> {
    fn from(diagnostics: Diagnostics) -> Self {
        Self { diagnostics, partial: None }
    }
}

impl From<PlanError<'_>> for Diagnostics {
    fn from(error: PlanError<'_>) -> Self {
        error.diagnostics
    }
}

impl fmt::Debug for PlanError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics.fmt(f)
    }
}

/// Makes a plan to show or to save, and gives the session that has its schemas. The state is
/// locked only meanwhile.
pub fn preview<'a>(
    project: &'a Project,
    options: &PlanOptions,
) -> Result<(Plan, Session<'a>), PlanError<'a>> {
    Ok(make(project, options, PLAN)?.put_aside()?)
}

/// Makes a plan to apply, and keeps the state locked.
pub fn prepare<'a>(
    project: &'a Project,
    options: &PlanOptions,
) -> Result<PendingApply<'a>, PlanError<'a>> {
    make(project, options, APPLY)
}

/// Makes a plan that only brings the state up to date, whatever mode `options` has.
pub fn prepare_refresh<'a>(
    project: &'a Project,
    options: &PlanOptions,
) -> Result<PendingApply<'a>, PlanError<'a>> {
    make(project, &PlanOptions { mode: PlanMode::RefreshOnly, ..options.clone() }, REFRESH)
}

/// Locks the state for a saved plan. It fails if the plan was made for another workspace or state,
/// or with other providers or variables.
pub fn prepare_saved(project: &Project, mut plan: Plan) -> Result<PendingApply<'_>, Diagnostics> {
    plan.check_not_errored()?;
    saved_plan::check_workspace(project, &plan)?;
    saved_plan::check_providers(project, &plan)?;
    let inputs = variables::inputs(project, plan.configuration.root())?;
    project.attempt(|diagnostics| plan.supply_variables(&inputs, diagnostics))?;
    let ledger = backend::current(project, &plan.configuration)?.open(project, APPLY)?;
    saved_plan::check_state_location(project, &plan, &ledger)?;
    let session = Session::start(project, &plan.configuration, ledger.state())?;
    Ok(PendingApply { project, session, ledger, plan, done: Tally::default() })
}

/// A plan whose state is locked. Dropping it ends the providers and releases the lock.
pub struct PendingApply<'a> {
    project: &'a Project,
    session: Session<'a>,
    ledger: Ledger,
    plan: Plan,
    /// What the earlier rounds of this command have done.
    done: Tally,
}

/// How far an apply has got.
pub enum Progress<'a> {
    /// Nothing is left. This is the plan of the last round.
    Complete(Box<Plan>),
    /// What waited has now been planned, and has changes to review.
    NextRound(Box<PendingApply<'a>>),
}

impl<'a> PendingApply<'a> {
    /// What would be done.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The session that made the plan. That of a saved plan has loaded no schemas yet.
    pub fn session(&self) -> &Session<'a> {
        &self.session
    }

    /// Fails unless the frontend approves the plan.
    pub fn confirm(&self) -> Result<(), Diagnostics> {
        let Plan { mode, workspace, round, .. } = &self.plan;
        let question =
            Question::Apply { mode: *mode, workspace: workspace.clone(), round: round.number() };
        self.project.confirm(question)
    }

    /// Releases the lock without applying. Gives the plan, and the session that has its schemas.
    pub fn put_aside(self) -> Result<(Plan, Session<'a>), Diagnostics> {
        self.ledger.close()?;
        Ok((self.plan, self.session))
    }

    /// Carries the plan out, without asking, and plans whatever waited. Whatever was done is
    /// stored, also after a failure.
    pub fn apply(mut self, options: &ApplyOptions) -> Result<Progress<'a>, PlanError<'a>> {
        loop {
            self = self.ready_to_write()?;
            let Some(next_round) = self.apply_round(options)? else {
                return Ok(self.finish()?);
            };
            self = self.plan_next(&next_round)?;
            // A round with nothing to review is still applied, to store its reads and its checks.
            if self.plan.has_changes() {
                return Ok(Progress::NextRound(Box::new(self)));
            }
        }
    }

    /// Makes sure of the lock, and turns to the file of `-state-out` if there is one.
    fn ready_to_write(mut self) -> Result<Self, Diagnostics> {
        // A store's calls block, and some run a runtime of their own, so this stays outside ours.
        self.ledger.check_held()?;
        if self.project.options.state_out.is_some() {
            // A plan that will be refused must overwrite nothing.
            let (plan, stored) = (&self.plan, self.ledger.state());
            self.session
                .query(async |engine, diagnostics| engine.check_fresh(plan, stored, diagnostics))?;
            self.ledger = backend::redirect(self.project, self.ledger, APPLY)?;
            // The copy of a state that was never written has been given a lineage.
            self.plan.prior_state.lineage.clone_from(&self.ledger.state().lineage);
        }
        Ok(self)
    }

    /// Gives how to plan what waited, if anything did.
    fn apply_round(&mut self, options: &ApplyOptions) -> Result<Option<PlanOptions>, Diagnostics> {
        let Self { project, session, ledger, plan, done } = self;
        project.report(Event::Applying(*done + plan.tally()));
        let Applied { tally, next_round } =
            session.run(async |runner| runner.apply(plan, ledger, options).await)?;
        *done = *done + tally;
        if next_round.is_some() {
            project.report(Event::RoundApplied { number: plan.round.number(), tally });
        }
        Ok(next_round)
    }

    fn plan_next(self, options: &PlanOptions) -> Result<Self, PlanError<'a>> {
        let Self { project, session, ledger, plan, done } = self;
        let Plan { configuration, variables, .. } = plan;
        let next = Locked { session, ledger, configuration, variables }.plan(project, options)?;
        Ok(Self { done, ..next })
    }

    fn finish(self) -> Result<Progress<'a>, Diagnostics> {
        let outputs = &self.ledger.state().outputs;
        self.project.report(Event::Applied { mode: self.plan.mode, tally: self.done, outputs });
        self.ledger.close()?;
        Ok(Progress::Complete(Box::new(self.plan)))
    }
}

/// Adds the existing object `id` to the state, at `address`.
pub fn import(project: &Project, address: &InstanceAddress, id: &str) -> Result<(), Diagnostics> {
    let locked = Locked::open(project, configuration::load(project)?, IMPORT)?;
    let inputs = locked.inputs();
    let state = locked.session.run(async |runner| runner.import(inputs, address, id).await)?;
    let mut ledger = backend::redirect(project, locked.ledger, IMPORT)?;
    ledger.save(state)?;
    project.report(Event::Imported(address));
    Ok(ledger.close()?)
}

fn make<'a>(
    project: &'a Project,
    options: &PlanOptions,
    operation: &str,
) -> Result<PendingApply<'a>, PlanError<'a>> {
    let configuration = configuration::load(project)?;
    if configuration.is_empty() && options.mode != PlanMode::Destroy {
        let detail =
            format!("{} To delete every object, use `trueform destroy`.", configuration::EMPTY);
        let error = Diagnostic::error(Code::Usage, "No configuration files", detail);
        return Err(Diagnostics::from(error).into());
    }
    Locked::open(project, configuration, operation)?.plan(project, options)
}

/// All that the engine needs, with the state locked.
struct Locked<'a> {
    session: Session<'a>,
    ledger: Ledger,
    configuration: Configuration,
    variables: Variables,
}

impl<'a> Locked<'a> {
    fn open(
        project: &'a Project,
        configuration: Configuration,
        operation: &str,
    ) -> Result<Self, Diagnostics> {
        let backend = match project.options.configuration_folder {
            Some(_) => backend::find(project)?,
            None => backend::current(project, &configuration)?,
        };
        // Asking for variables comes before the lock, so that nobody waits for the answers.
        let variables = variables::complete(project, &configuration)?;
        let ledger = backend.open(project, operation)?;
        let configuration = configuration::with_hosts(project, configuration, ledger.state())?;
        let session = Session::start(project, &configuration, ledger.state())?;
        Ok(Self { session, ledger, configuration, variables })
    }

    fn plan(
        self,
        project: &'a Project,
        options: &PlanOptions,
    ) -> Result<PendingApply<'a>, PlanError<'a>> {
        let outcome = self.session.run(async |runner| runner.plan(self.inputs(), options).await);
        let Self { session, ledger, .. } = self;
        match outcome {
            Ok(mut plan) => {
                saved_plan::record_origin(project, &mut plan, &ledger)?;
                Ok(PendingApply { project, session, ledger, plan, done: Tally::default() })
            }
            Err(FailedPlan { diagnostics, partial }) => {
                let partial = partial.map(|plan| Box::new((*plan, session)));
                Err(PlanError { diagnostics, partial })
            }
        }
    }

    fn inputs(&self) -> Inputs<'_> {
        Inputs {
            configuration: &self.configuration,
            variables: &self.variables,
            state: self.ledger.state(),
        }
    }
}
