//! A provider with one object to import, and rules of the test's choosing about its arguments.

use std::sync::Arc;

use trueform_config::{Configuration, Snapshot};
use trueform_contract::*;
use trueform_engine::{Engine, Event, Host, Inputs, Plan, PlanOptions};
use trueform_state::{ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Path, Value, json};

const IMPORT: &str = "import {\nto = picky_thing.it\nid = \"1\"\n}\n";

#[derive(Clone)]
pub(super) struct Picky {
    block: Block,
    object: Value,
    /// The name of each argument that is refused.
    pub(super) refuses: fn(&Value) -> Vec<&'static str>,
    /// What is planned, from the proposal and the prior object.
    pub(super) plans: fn(Value, &Value) -> Value,
}

impl Picky {
    /// It refuses nothing, and plans what is proposed. `object` is JSON.
    pub(super) fn new(block: Block, object: &str) -> Self {
        let object = json::decode(&serde_json::from_str(object).unwrap(), block.ty()).unwrap();
        Self { block, object, refuses: |_| Vec::new(), plans: |proposed, _| proposed }
    }

    /// Plans the import, beside `resource` or else with a block to be generated.
    pub(super) fn import_with(&self, resource: &str) -> (Option<Plan>, Diagnostics) {
        let files: Snapshot = [("import.tf", IMPORT), ("main.tf", resource)].into_iter().collect();
        let mut diagnostics = Diagnostics::new();
        let configuration = Configuration::load(&files, &mut diagnostics);
        let variables = &configuration.variables(&[], &mut diagnostics).unwrap();
        let inputs = Inputs { configuration: &configuration, variables, state: &State::default() };
        let options = PlanOptions { generate_config: resource.is_empty(), ..Default::default() };
        let engine = Engine::new(Arc::new(self.clone()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        (runtime.block_on(engine.plan(inputs, &options, &mut diagnostics)), diagnostics)
    }
}

#[async_trait]
impl Host for Picky {
    async fn start_provider(&self, _: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics> {
        Ok(Arc::new(self.clone()))
    }

    async fn read_state(&self, _: &str, _: &Value, _: &str) -> Result<State, Diagnostics> {
        Err(Diagnostic::error(Code::Unsupported, "No other state", "").into())
    }

    fn event(&self, _: Event<'_>) {}
}

#[async_trait]
impl Provider for Picky {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        let mut all = ProviderSchema::default();
        let schema = Schema { block: self.block.clone(), ..Schema::default() };
        all.resources.insert("picky_thing", schema);
        Reply::ok(Arc::new(all))
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        Reply::ok(config)
    }

    async fn configure(&self, _: Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn validate(&self, _: Mode, _: &str, config: Value) -> Reply<()> {
        let error = |name| {
            Diagnostic::error(Code::Provider, "Refused", "").at_path(Path::root().attr(name))
        };
        Reply::with((), (self.refuses)(&config).into_iter().map(error).collect())
    }

    async fn import(&self, type_name: &str, _: ImportKey) -> Reply<Vec<Imported>> {
        let object = Object::new(self.object.clone());
        Reply::ok(vec![Imported { type_name: type_name.into(), object }])
    }

    async fn read(&self, _: &str, object: Object) -> Reply<Object> {
        Reply::ok(object)
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        assert!((self.refuses)(&request.config).is_empty(), "asked to plan what it has refused");
        let object = Object::new((self.plans)(request.proposed, &request.prior.value));
        Reply::ok(Planned { object, legacy_type_system: true, requires_replace: Vec::new() })
    }

    async fn call(&self, name: &str, _: Vec<Value>) -> Result<Value, FunctionError> {
        Err(FunctionError::new(format!("there is no function {name:?}")))
    }

    async fn upgrade(&self, _: &str, _: Stored) -> Reply<Value> {
        Reply::unsupported("anything but imports")
    }

    async fn apply(&self, _: ApplyRequest) -> Reply<Applied> {
        Reply::unsupported("anything but imports")
    }

    async fn upgrade_identity(&self, _: &str, _: Stored) -> Reply<Value> {
        Reply::unsupported("anything but imports")
    }

    async fn move_state(&self, _: MoveRequest) -> Reply<Object> {
        Reply::unsupported("anything but imports")
    }

    async fn read_data(&self, _: &str, _: Value) -> Reply<Value> {
        Reply::unsupported("anything but imports")
    }

    async fn open_ephemeral(&self, _: &str, _: Value) -> Reply<(Value, Lease)> {
        Reply::unsupported("anything but imports")
    }

    async fn renew_ephemeral(&self, _: &str, _: Lease) -> Reply<Lease> {
        Reply::unsupported("anything but imports")
    }

    async fn close_ephemeral(&self, _: &str, _: Lease) -> Reply<()> {
        Reply::unsupported("anything but imports")
    }

    async fn validate_action(&self, _: &str, _: Value) -> Reply<()> {
        Reply::unsupported("anything but imports")
    }

    async fn plan_action(&self, _: &str, _: Value) -> Reply<()> {
        Reply::unsupported("anything but imports")
    }

    async fn invoke(&self, _: &str, _: Value, _: Arc<dyn Observer>) -> Reply<()> {
        Reply::unsupported("anything but imports")
    }

    async fn validate_list(&self, _: &str, _: Value) -> Reply<()> {
        Reply::unsupported("anything but imports")
    }

    async fn list(&self, _: ListRequest) -> Reply<Vec<Listed>> {
        Reply::unsupported("anything but imports")
    }
}
