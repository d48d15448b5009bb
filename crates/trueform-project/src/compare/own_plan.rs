//! trueform's half of a comparison: a plan that locks nothing and writes nothing in the project.

use std::sync::Arc;
use std::time::Instant;

use trueform_config::Variable;
use trueform_engine::{Plan, PlanOptions};
use trueform_state::{Mode, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Marks, Redaction, Text};

use super::outline::Outline;
use super::scratch::Scratch;
use super::{Attempt, PlanToJson};
use crate::frontend::{Event, Frontend, Question};
use crate::options::{Locking, Options, VariableSetting};
use crate::project::Project;
use crate::session::Session;
use crate::{backend, configuration, plan, state, variables};

pub(super) struct OwnPlanner<'a> {
    /// A silent, read-only twin of the user's project.
    project: Project,
    options: &'a PlanOptions,
    to_json: PlanToJson<'a>,
    answers: Vec<(Text, String)>,
}

impl<'a> OwnPlanner<'a> {
    /// Asks for the variables that have no value, so that every plan gets the same answers.
    pub(super) fn new(
        project: &Project,
        scratch: &Scratch,
        options: &'a PlanOptions,
        to_json: PlanToJson<'a>,
    ) -> Result<Self, Diagnostics> {
        let read_only = Options { locking: Locking::ReadOnly, ..project.options.clone() };
        let mut twin = project.twin(read_only, Arc::new(Silent));
        twin.folder.keep_caches_in(scratch.join("caches"));
        check_comparable(&twin)?;
        let answers = ask_for_variables(&twin, &*project.frontend);
        for (name, value) in &answers {
            let setting = VariableSetting::Value { name: name.to_string(), value: value.clone() };
            twin.options.variables.push(setting);
        }
        Ok(Self { project: twin, options, to_json, answers })
    }

    /// Each variable that the user was asked for, and what they typed.
    pub(super) fn answers(&self) -> &[(Text, String)] {
        &self.answers
    }

    /// The state, unless it cannot be read. A plan then says why.
    pub(super) fn read_state(&self) -> Option<State> {
        state::read(&self.project).ok()
    }

    /// The values of the sensitive and ephemeral root variables, as far as they can be read.
    pub(super) fn secret_inputs(&self) -> Redaction {
        let mut secrets = Redaction::new();
        let Ok(configuration) = configuration::load_root(&self.project) else { return secrets };
        let inputs = variables::inputs(&self.project, configuration.root()).unwrap_or_default();
        let values = configuration.partial_variables(&inputs, &mut Diagnostics::new());
        for (name, variable) in &configuration.root().variables {
            if let Some(value) = values.get(name)
                && (variable.sensitive || variable.ephemeral)
            {
                secrets.add_marked(&value.clone().with_marks(Marks::SENSITIVE));
            }
        }
        secrets
    }

    /// Makes a plan, and adds what is secret in it to `secrets`.
    pub(super) fn plan(
        &self,
        secrets: &mut Redaction,
    ) -> Result<Attempt<Diagnostics>, Diagnostics> {
        let start = Instant::now();
        let (plan, session) = match plan::preview(&self.project, self.options) {
            Ok(made) => made,
            Err(plan::PlanError { diagnostics: mut errors, .. }) => {
                errors.retain(Diagnostic::is_error);
                return Ok(Attempt { time: start.elapsed(), result: Err(errors) });
            }
        };
        let planning = start.elapsed();
        let json = (self.to_json)(&plan, &session)?;
        let mut outline = Outline::from_json(json.as_bytes(), "trueform", plan.mode)?;
        annotate(&mut outline, &plan, &session, secrets)?;
        // The other tool's time includes ending its providers.
        let ending = Instant::now();
        drop(session);
        Ok(Attempt { time: planning + ending.elapsed(), result: Ok(outline) })
    }
}

/// Tells `outline` what JSON cannot: which parts are concealed, and which are sets.
fn annotate(
    outline: &mut Outline,
    plan: &Plan,
    session: &Session<'_>,
    secrets: &mut Redaction,
) -> Result<(), Diagnostic> {
    for change in plan.changes.iter().chain(&plan.drift) {
        for value in [&change.before, &change.after] {
            outline.annotate_object(&change.address.to_string(), value);
            secrets.add_marked(value);
        }
    }
    for (address, record) in &plan.prior_state.objects {
        if address.instance.resource.mode == Mode::Data {
            let (_, value) = session.decode(address, record)?;
            outline.annotate_object(&address.to_string(), &value);
            secrets.add_marked(&value);
        }
    }
    for output in &plan.outputs {
        outline.annotate_output(output);
    }
    Ok(())
}

/// The other tool would plan from another state if there is a journal, which it cannot read. It
/// would start a run on the server if the workspace is set to.
fn check_comparable(project: &Project) -> Result<(), Diagnostics> {
    // If the backend cannot be found, a plan says why.
    let Ok(backend) = backend::find(project) else { return Ok(()) };
    backend.check_runs_here(&backend::current_workspace(project)?)?;
    if !backend.has_journal(project) {
        return Ok(());
    }
    let detail = "An apply is running, or was killed. Wait for it, or run `trueform recover`.";
    Err(Diagnostic::error(Code::Recovery, "The state is behind its journal", detail).into())
}

fn ask_for_variables(project: &Project, frontend: &dyn Frontend) -> Vec<(Text, String)> {
    let mut answers = Vec::new();
    let Ok(configuration) = configuration::load_root(project) else { return answers };
    let Ok(inputs) = variables::inputs(project, configuration.root()) else { return answers };
    for variable in configuration.unset_variables(&inputs) {
        let Some(answer) = frontend.ask_variable(variable) else { break };
        answers.push((variable.name.clone(), answer));
    }
    answers
}

/// Shows nothing and answers nothing.
struct Silent;

impl Frontend for Silent {
    fn report(&self, _: Event<'_>) {}

    fn warn(&self, _: Diagnostics) {}

    fn ask_variable(&self, _: &Variable) -> Option<String> {
        None
    }

    fn confirm(&self, _: &Question) -> Result<bool, Diagnostics> {
        Ok(false)
    }
}
