//! Questions about a project that change nothing.

use std::path::Path;

use trueform_engine::{Inputs, Plan};
use trueform_lang::Scope;
use trueform_state::{BlockAddress, State};
use trueform_value::{Diagnostics, file_error};

use crate::project::Project;
use crate::session::Session;
use crate::{backend, configuration, variables};

/// Checks the configuration, for any values of its variables.
pub fn validate(project: &Project) -> Result<(), Diagnostics> {
    let configuration = configuration::load(project)?;
    let session = Session::start(project, &configuration, &State::default())?;
    session.query(async |engine, diagnostics| {
        engine.validate(&configuration, diagnostics).await;
        Some(())
    })
}

/// Each resource block, with the blocks that it depends on with no other resource between.
pub fn graph(project: &Project) -> Result<Vec<(BlockAddress, Vec<BlockAddress>)>, Diagnostics> {
    let configuration = configuration::load(project)?;
    let session = Session::start(project, &configuration, &State::default())?;
    session
        .query(async |engine, diagnostics| engine.resource_graph(&configuration, diagnostics).await)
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
