//! An engine with its providers, for the length of one piece of work.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::runtime::Runtime;
use trueform_config::{Configuration, Snapshot};
use trueform_contract::{ProviderSchema, Schema};
use trueform_engine::{Engine, Plan, decode_record, optional_providers};
use trueform_state::{ObjectAddress, ProviderSource, Record, ResourceName, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use crate::frontend::Event;
use crate::host::ProjectHost;
use crate::project::Project;
use crate::runner::Runner;
use crate::{backend, versions};

/// The providers of a project, and their schemas. Dropping it ends the providers.
pub struct Session<'a> {
    project: &'a Project,
    runtime: &'a Runtime,
    engine: Engine,
    pub(crate) host: Arc<ProjectHost>,
}

impl<'a> Session<'a> {
    /// A session that knows the schemas of the objects in `state`. It needs no configuration.
    pub fn for_state(project: &'a Project, state: &State) -> Result<Self, Diagnostics> {
        let no_configuration = Configuration::load(&Snapshot::default(), &mut Diagnostics::new());
        let session = Self::start(project, &no_configuration, state)?;
        session.load_schemas(stored_providers(state))?;
        Ok(session)
    }

    /// A session that knows the schemas of the blocks and the objects in a saved plan.
    pub fn for_plan(project: &'a Project, plan: &Plan) -> Result<Self, Diagnostics> {
        let session = Self::start(project, &plan.configuration, &plan.prior_state)?;
        let mut sources = stored_providers(&plan.prior_state);
        let changes = plan.changes.iter().chain(&plan.drift);
        sources.extend(changes.map(|change| change.provider.source.clone()));
        sources.extend(plan.configuration.providers().into_keys());
        let optional = optional_providers(&plan.configuration, &plan.prior_state);
        session.load_schemas(&sources - &optional)?;
        session.block_on(session.engine.load_schemas(optional, &mut Diagnostics::new()));
        Ok(session)
    }

    /// A session that can start the providers of `configuration` and of `state`.
    pub(crate) fn start(
        project: &'a Project,
        configuration: &Configuration,
        state: &State,
    ) -> Result<Self, Diagnostics> {
        let runtime = project.runtime()?;
        let requirements = versions::requirements(configuration, state)?;
        let host = Arc::new(ProjectHost::new(project, requirements)?);
        let mut engine = Engine::new(host.clone());
        engine.workspace = backend::current_workspace(project)?;
        engine.base_dir = project.folder.root().to_owned();
        engine.original_dir = project.environment.working_dir.clone();
        engine.interrupt = project.control.interrupt().clone();
        engine.as_terraform = project.acts_as_terraform()?;
        if let Some(parallelism) = project.options.parallelism {
            engine.parallelism = parallelism.get();
        }
        project.report(Event::EngineReady);
        Ok(Self { project, runtime, engine, host })
    }

    /// The schemas of a provider that this session has loaded.
    pub fn provider_schema(&self, source: &ProviderSource) -> Option<Arc<ProviderSchema>> {
        self.engine.provider_schema(source)
    }

    /// The schema of one resource type of a provider that this session has loaded.
    pub fn schema(&self, source: &ProviderSource, resource: &ResourceName) -> Option<Arc<Schema>> {
        self.engine.schema(source, resource)
    }

    /// A stored object's schema, and its value with the sensitive parts marked.
    pub fn decode(
        &self,
        address: &ObjectAddress,
        record: &Record,
    ) -> Result<(Arc<Schema>, Value), Diagnostic> {
        let source = &record.provider.source;
        let resource = &address.instance.resource;
        let Some(schema) = self.schema(source, resource) else {
            let detail = format!("The provider {source} has no type named {}.", resource.type_name);
            let error = Diagnostic::error(Code::StateUnreadable, "Unknown resource type", detail);
            return Err(error.about(address));
        };
        let value = decode_record(&schema, record).map_err(|error| error.about(address))?;
        Ok((schema, value))
    }

    /// Runs async work that uses this session's providers, to its end.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let result = self.runtime.block_on(work);
        self.project.report(Event::EngineIdle);
        result
    }

    /// Runs one call of the engine, and passes its warnings to the frontend.
    pub(crate) fn run<T>(&self, call: impl AsyncFnOnce(&Runner<'_>) -> T) -> T {
        let warn = |warnings| self.project.warn(warnings);
        self.block_on(call(&Runner { engine: &self.engine, warn: &warn }))
    }

    /// As [`Session::run`], for a call that changes nothing and that only a folder needs.
    pub(crate) fn query<T>(
        &self,
        call: impl AsyncFnOnce(&Engine, &mut Diagnostics) -> Option<T>,
    ) -> Result<T, Diagnostics> {
        self.project.attempt(|diagnostics| self.block_on(call(&self.engine, diagnostics)))
    }

    pub(crate) fn load_schemas(
        &self,
        sources: BTreeSet<ProviderSource>,
    ) -> Result<(), Diagnostics> {
        self.query(async |engine, diagnostics| engine.load_schemas(sources, diagnostics).await)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.runtime.block_on(self.engine.close());
    }
}

/// The providers of the objects in `state`.
pub(crate) fn stored_providers(state: &State) -> BTreeSet<ProviderSource> {
    let sources: BTreeSet<_> =
        state.objects.values().map(|record| &record.provider.source).collect();
    sources.into_iter().cloned().collect()
}
