//! The engine's entry points.

use std::path::PathBuf;
use std::sync::Arc;

use trueform_config::Configuration;
use trueform_contract::{ProviderSchema, Schema};
use trueform_lang::Scope;
use trueform_state::{InstanceAddress, Ledger, ProviderSource, ResourceName, State};
use trueform_value::Diagnostics;

use crate::applying::{self, Applied, ApplyOptions};
use crate::context::{Context, Inputs};
use crate::diagram::{self, Diagram, Walked};
use crate::host::{Host, Interrupt};
use crate::inspect::{self, ResourceGraph, Values};
use crate::log::LoggedStep;
use crate::plan::{Plan, PlanOptions};
use crate::pool::Pool;
use crate::{planning, validate};

/// Plans and applies for one command. It keeps providers running between calls, so end it with
/// [`Engine::close`].
///
/// Each call adds its errors and warnings to `diagnostics`, and gives `None` if there was an error.
pub struct Engine {
    host: Arc<dyn Host>,
    pool: Pool,
    /// The most provider calls in flight at once.
    pub parallelism: usize,
    /// The value of `terraform.workspace`.
    pub workspace: String,
    /// What relative paths in functions and provisioners start from.
    pub base_dir: PathBuf,
    /// The value of `path.cwd`: where the user was, before any `-chdir`.
    pub original_dir: PathBuf,
    /// Stops the call in progress, and any later one.
    pub interrupt: Interrupt,
    /// Plan and order as Terraform does, also where trueform would otherwise differ on purpose.
    pub as_terraform: bool,
}

impl Engine {
    /// An engine that works in the current directory and the default workspace.
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self {
            pool: Pool::new(host.clone()),
            host,
            parallelism: 10,
            workspace: "default".into(),
            base_dir: ".".into(),
            original_dir: std::env::current_dir().unwrap_or_default(),
            interrupt: Interrupt::default(),
            as_terraform: false,
        }
    }

    /// Checks a configuration for any values of its variables, without configuring a provider.
    pub async fn validate(&self, configuration: &Configuration, diagnostics: &mut Diagnostics) {
        validate::validate(&self.context(), configuration, diagnostics).await;
    }

    /// Validates, refreshes and plans. Nothing is changed or stored.
    ///
    /// After an error that validation did not find, it gives what it had planned, marked as
    /// [`Plan::errored`].
    pub async fn plan(
        &self,
        inputs: Inputs<'_>,
        options: &PlanOptions,
        diagnostics: &mut Diagnostics,
    ) -> Option<Plan> {
        let _step = LoggedStep::begin("plan");
        planning::plan(&self.context(), inputs, options, diagnostics).await
    }

    /// Fails if [`Engine::apply`] would refuse `plan` for `state` as errored or stale.
    pub fn check_fresh(
        &self,
        plan: &Plan,
        state: &State,
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        diagnostics.take(applying::check_fresh(&self.context(), plan, state))
    }

    /// Carries out a plan, and stores the outcome in `ledger` whether or not all of it succeeds.
    /// A plan that was made from another state than the ledger's is refused.
    pub async fn apply(
        &self,
        plan: &Plan,
        ledger: &mut Ledger,
        options: &ApplyOptions,
        diagnostics: &mut Diagnostics,
    ) -> Applied {
        let _step = LoggedStep::begin("apply");
        applying::apply(&self.context(), plan, ledger, options, diagnostics)
            .await
            .unwrap_or_default()
    }

    /// The state with the existing object `id` added at `address`, for the caller to store.
    pub async fn import(
        &self,
        inputs: Inputs<'_>,
        address: &InstanceAddress,
        id: &str,
        diagnostics: &mut Diagnostics,
    ) -> Option<State> {
        let _step = LoggedStep::begin("import");
        planning::import_one(&self.context(), inputs, address, id, diagnostics).await
    }

    /// Gives `work` the root module's scope, with resources as the state has them.
    pub async fn with_scope<T>(
        &self,
        inputs: Inputs<'_>,
        diagnostics: &mut Diagnostics,
        work: impl FnOnce(&dyn Scope) -> T,
    ) -> Option<T> {
        inspect::with_scope(&self.context(), inputs, Values::Stored, diagnostics, work).await
    }

    /// Gives `work` the root module's scope, with resources as `plan` would leave them.
    pub async fn with_planned_scope<T>(
        &self,
        plan: &Plan,
        diagnostics: &mut Diagnostics,
        work: impl FnOnce(&dyn Scope) -> T,
    ) -> Option<T> {
        let Plan { configuration, variables, prior_state: state, changes, .. } = plan;
        let planned = changes.iter().map(|change| (&change.address, &change.after)).collect();
        let inputs = Inputs { configuration, variables, state };
        let values = Values::Planned(&planned, plan.timestamp);
        inspect::with_scope(&self.context(), inputs, values, diagnostics, work).await
    }

    /// The graph that a plan or an apply walks. No provider is configured.
    pub async fn diagram(
        &self,
        walked: Walked<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Diagram> {
        diagram::diagram(&self.context(), walked, diagnostics).await
    }

    /// Each resource block, with the blocks that it depends on with no other resource between.
    pub async fn resource_graph(
        &self,
        configuration: &Configuration,
        diagnostics: &mut Diagnostics,
    ) -> Option<ResourceGraph> {
        inspect::resource_graph(&self.context(), configuration, diagnostics).await
    }

    /// Starts these providers, in parallel, so that their schemas can be looked up. The other
    /// calls do this for the providers that they use.
    pub async fn load_schemas(
        &self,
        sources: impl IntoIterator<Item = ProviderSource>,
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        self.pool.start(sources, diagnostics).await
    }

    /// The schemas of a provider that has been loaded.
    pub fn provider_schema(&self, source: &ProviderSource) -> Option<Arc<ProviderSchema>> {
        self.pool.get(source).map(|started| started.schema)
    }

    /// The schema of one resource type of a provider that has been loaded.
    pub fn schema(&self, source: &ProviderSource, resource: &ResourceName) -> Option<Arc<Schema>> {
        self.pool.resource_schema(source, resource).ok()
    }

    /// Ends every provider that was started.
    pub async fn close(&self) {
        let _step = LoggedStep::begin("stop providers");
        self.pool.close().await;
    }

    fn context(&self) -> Context<'_> {
        Context {
            host: &self.host,
            pool: &self.pool,
            parallelism: self.parallelism.max(1),
            workspace: &self.workspace,
            base_dir: &self.base_dir,
            original_dir: &self.original_dir,
            interrupt: &self.interrupt,
            as_terraform: self.as_terraform,
        }
    }
}
