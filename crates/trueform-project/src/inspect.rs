//! Questions about a project that change nothing.

use std::path::Path;

use trueform_config::{Configuration, ModuleId};
use trueform_engine::{Diagram, Inputs, Plan, PlanOptions, Walked};
use trueform_install::{ModuleManifest, ModuleRecord};
use trueform_lang::Scope;
use trueform_state::{BlockAddress, State};
use trueform_value::{Diagnostics, Severity, file_error};

use crate::plan::{self, PlanError};
use crate::project::Project;
use crate::session::Session;
use crate::{backend, configuration, variables};

/// Checks the configuration, for any values of its variables.
pub fn validate(project: &Project) -> Result<(), Diagnostics> {
    let configuration = configuration::load(project)?;
    backend::check_type(&configuration)?;
    let session = Session::start(project, &configuration, &State::default())?;
    session.query(async |engine, diagnostics| {
        engine.validate(&configuration, diagnostics).await;
        Some(())
    })
}

/// Each resource block, with the blocks that it depends on with no other resource between.
pub fn graph(project: &Project) -> Result<Vec<(BlockAddress, Vec<BlockAddress>)>, Diagnostics> {
    let configuration = configuration::load(project)?;
    backend::check_type(&configuration)?;
    let session = Session::start(project, &configuration, &State::default())?;
    session
        .query(async |engine, diagnostics| engine.resource_graph(&configuration, diagnostics).await)
}

/// Which walk a [`diagram`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphKind {
    /// Making a plan.
    Planning,
    /// As `Planning`, and a cycle is drawn instead of refused.
    PlanningWithCycles,
    /// Deleting every object.
    Destroying,
    /// Applying the plan. With no plan, it is as `Planning`.
    Applying,
}

/// All that a walk waits for, with the configuration and the state of `plan` if there is one. No
/// provider is configured.
pub fn diagram(
    project: &Project,
    kind: GraphKind,
    plan: Option<&Plan>,
) -> Result<Diagram, Diagnostics> {
    let (configuration, state) = match plan {
        Some(plan) => (plan.configuration.clone(), plan.prior_state.clone()),
        None => {
            let configuration = configuration::load(project)?;
            let state = backend::current(project, &configuration)?.read(project)?;
            (configuration::with_hosts(project, configuration, &state)?, state)
        }
    };
    let walked = match (kind, plan) {
        (GraphKind::Applying, Some(plan)) => Walked::Applying(plan),
        (GraphKind::Planning | GraphKind::Applying, _) => Walked::Planning(&configuration, &state),
        (GraphKind::PlanningWithCycles, _) => Walked::PlanningWithCycles(&configuration, &state),
        (GraphKind::Destroying, _) => Walked::Destroying(&configuration, &state),
    };
    let session = Session::start(project, &configuration, &state)?;
    session.query(async |engine, diagnostics| engine.diagram(walked, diagnostics).await)
}

/// A `module` block, and what is installed for it.
#[derive(Clone, Debug)]
pub struct DeclaredModule {
    /// The block's label.
    pub name: String,
    /// Its source, in the normal form.
    pub source: String,
    /// The release, for a module from a registry.
    pub version: Option<String>,
    /// The block's `version`, as it is written.
    pub constraint: Option<String>,
    /// The module's own calls, in name order.
    pub calls: Vec<DeclaredModule>,
}

/// The root module's calls, in name order.
pub fn modules(project: &Project) -> Result<Vec<DeclaredModule>, Diagnostics> {
    let configuration = configuration::load(project)?;
    Ok(calls_of(&configuration, ModuleId::ROOT, &ModuleManifest::read(project.data_dir())?))
}

fn calls_of(
    configuration: &Configuration,
    module: ModuleId,
    manifest: &ModuleManifest,
) -> Vec<DeclaredModule> {
    let mut calls = Vec::new();
    for (name, &child) in &configuration.modules()[module].children {
        let used = &configuration.modules()[child];
        let Some(source) = &used.source else { continue };
        let key = configuration::manifest_key(&used.path);
        let record = match manifest.get(&key) {
            Some(installed) if !source.is_local() => installed.clone(),
            _ => ModuleRecord::local(key, &source.address, used.folder.clone()),
        };
        calls.push(DeclaredModule {
            name: name.to_string(),
            source: record.source,
            version: record.version,
            constraint: source.version.as_ref().map(|(text, _)| text.clone()),
            calls: calls_of(configuration, child, manifest),
        });
    }
    calls
}

/// Makes a plan, and gives `work` the root module's scope as that plan would leave it. The state is
/// locked only while the plan is made. The errors of a plan that was made in part are warnings.
pub fn with_planned_scope<T>(
    project: &Project,
    work: impl FnOnce(&dyn Scope) -> T,
) -> Result<T, Diagnostics> {
    let (plan, session) = match plan::preview(project, &PlanOptions::default()) {
        Ok(made) => made,
        Err(PlanError { mut diagnostics, partial: Some(partial) }) => {
            diagnostics.iter_mut().for_each(|error| error.severity = Severity::Warning);
            project.warn(diagnostics);
            *partial
        }
        Err(error) => return Err(error.into()),
    };
    session.query(async |engine, diagnostics| {
        engine.with_planned_scope(&plan, diagnostics, work).await
    })
}

/// Gives `work` the root module's scope, with resources as the state has them. A variable that has
/// no value is unknown.
pub fn with_scope<T>(
    project: &Project,
    work: impl FnOnce(&dyn Scope) -> T,
) -> Result<T, Diagnostics> {
    let configuration = configuration::load(project)?;
    let inputs = variables::inputs(project, configuration.root())?;
    let variables = project
        .attempt(|diagnostics| Some(configuration.partial_variables(&inputs, diagnostics)))?;
    let state = backend::current(project, &configuration)?.read(project)?;
    let session = Session::start(project, &configuration, &state)?;
    let inputs = Inputs { configuration: &configuration, variables: &variables, state: &state };
    session.run(async |runner| runner.with_scope(inputs, work).await)
}

/// What a file holds.
pub enum Stored {
    /// A saved plan.
    Plan(Box<Plan>),
    /// A state.
    State(Box<State>),
}

/// Reads a file that is either a saved plan or a state.
pub fn read_file(project: &Project, path: &Path) -> Result<Stored, Diagnostics> {
    let bytes = project.folder.read(path)?;
    // Terraform's plans are zip files, and deserve the error about plans.
    if Plan::is_saved_plan(&bytes) || bytes.starts_with(b"PK") {
        let plan = Plan::from_bytes(&bytes, &path.to_string_lossy())?;
        return Ok(Stored::Plan(Box::new(plan)));
    }
    let state = State::from_json(&bytes).map_err(|cause| file_error(path, cause))?;
    Ok(Stored::State(Box::new(state)))
}
