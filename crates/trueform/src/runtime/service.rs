//! The SDK as an engine's [`contract::Provider`].

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::FutureExt;
use tokio::sync::OnceCell;
use tracing::Instrument;
use trueform_contract::{
    self as contract, Applied, ApplyRequest, FunctionError, ImportKey, Imported, Lease,
    ListRequest, Listed, Mode, MoveRequest, Object, Observer, PlanRequest, Planned, ProviderSchema,
    Reply, Stored, Terms, async_trait,
};
use trueform_value::{Code, Diagnostic, Diagnostics, Value as Raw};

use super::definition::{Definition, ResourceType, Types};
use super::provider_config;
use crate::error::{caught, panicked};
use crate::operation::checkpoints::Checkpoints;
use crate::operation::{Client, ContextParts, Operation, Session, logging};
use crate::planning::memo::Memo;
use crate::planning::plan::Planner;
use crate::planning::reconcile::reconcile;
use crate::planning::{inputs, validate};
use crate::schema::{Phase, Schema};
use crate::sync::lock;
use crate::wire::identity;
use crate::wire::value::{conform, to_raw};
use crate::{Error, Result, Value};

/// Clones are one provider, under different terms.
#[derive(Clone)]
pub(crate) struct Service {
    pub(super) definition: Arc<Definition>,
    shared: Arc<Shared>,
    terms: Terms,
}

struct Shared {
    described: OnceLock<Result<Arc<ProviderSchema>, Diagnostics>>,
    session: Arc<Session>,
    data_dir: Option<PathBuf>,
    connection: Mutex<Option<Arc<Connection>>>,
}

/// One configuration of the provider, and its client once that is needed.
pub(super) struct Connection {
    config: Value,
    client: OnceCell<Client>,
    pub(super) checkpoints: Checkpoints,
}

impl Service {
    pub(crate) fn new(mut definition: Definition, data_dir: Option<PathBuf>) -> Self {
        let mut schemas = definition.resources.values().map(|kind| &kind.schema);
        let has_children = schemas.any(|schema| schema.fields.iter().any(|field| field.parent));
        let classifiers = std::mem::take(&mut definition.classifiers);
        let session = Arc::new(Session::new(classifiers, has_children));
        let shared =
            Shared { described: OnceLock::new(), session, data_dir, connection: Mutex::default() };
        Self { definition: Arc::new(definition), shared: Arc::new(shared), terms: Terms::default() }
    }

    pub(super) fn resource(&self, name: &str) -> Result<&ResourceType, Diagnostic> {
        self.definition.resources.get(name).ok_or_else(|| unknown_type("resource", name))
    }

    pub(super) fn connection(&self) -> Result<Arc<Connection>> {
        let connection = lock(&self.shared.connection).clone();
        connection.ok_or_else(|| Error::new("the provider is not configured"))
    }

    pub(super) fn awaits_configuration(&self) -> bool {
        self.connection().is_ok_and(|connection| !connection.config.is_known())
    }

    /// Does `work`, unless it can wait for a run in which the provider's configuration is known.
    async fn unless_deferred<T>(&self, work: impl Future<Output = Reply<T>>) -> Reply<T> {
        if self.terms.may_defer && self.awaits_configuration() {
            Reply::deferred()
        } else {
            work.await
        }
    }

    pub(super) fn operation(
        &self,
        schema: &Arc<Schema>,
        observer: Option<Arc<dyn Observer>>,
        objects: &[&Value],
    ) -> Arc<Operation> {
        let meta = match (&self.definition.meta, &self.terms.meta) {
            (Some(schema), Some(meta)) => inputs::with_defaults(schema, &Value::from_raw(meta)),
            _ => Value::Null,
        };
        let session = self.shared.session.clone();
        let operation = Operation::new(session, schema.clone(), observer, meta);
        for object in objects {
            operation.learn_secrets(schema, object);
        }
        if let Some(schema) = &self.definition.meta {
            operation.learn_secrets(schema, &operation.meta);
        }
        if let Ok(connection) = self.connection() {
            operation.learn_secrets(&self.definition.config, &connection.config);
        }
        operation
    }

    pub(super) async fn context_parts(&self, operation: &Arc<Operation>) -> Result<ContextParts> {
        let connection = self.connection()?;
        let connect = || async {
            let config = provider_config::complete(&self.definition.config, &connection.config)?;
            operation.retry_read(|| async { (self.definition.connect)(config.clone()).await }).await
        };
        let client = connection
            .client
            .get_or_try_init(connect)
            .await
            .map_err(|error| Error::new(format!("cannot connect the provider: {error}")))?;
        Ok(ContextParts { client: client.clone(), operation: operation.clone() })
    }

    pub(super) fn check(&self, schema: &Arc<Schema>, config: &Value) -> Diagnostics {
        let operation = self.operation(schema, None, &[config]);
        let errors = caught(|| Ok(validate::config(schema, config))).unwrap_or_else(|e| vec![e]);
        for error in errors {
            operation.report(error.to_diagnostic("Invalid argument"));
        }
        if let Some(advice) = &schema.deprecation {
            operation.warn(&format!("{} is deprecated", schema.name), advice);
        }
        for warning in validate::deprecations(schema, config) {
            operation.warn_at("Deprecated argument", &warning);
        }
        operation.take_diagnostics()
    }

    fn check_among<T>(&self, types: &Types<T>, kind: &str, name: &str, config: &Raw) -> Reply<()> {
        let (schema, _) = or_return!(find(types, kind, name));
        Reply::with((), self.check(schema, &Value::from_raw(config)))
    }

    async fn look_up(&self, name: &str, raw: Raw) -> Reply<Raw> {
        let (schema, lookup) = or_return!(find(&self.definition.data_sources, "data source", name));
        let config = inputs::with_defaults(schema, &Value::from_raw(&raw));
        let operation = self.operation(schema, None, &[&config]);
        operation.begin(Phase::Read, &config);
        let work = async {
            let context_parts = self.context_parts(&operation).await?;
            let query = inputs::wanted(schema, &config);
            let reply =
                operation.retry_read(|| lookup.read(context_parts.clone(), query.clone())).await?;
            operation.learn_secrets(schema, &reply);
            answer(schema, &raw, &reply)
        };
        run(&operation, "read", work).await
    }
}

/// An author's `reply` to a data source or an ephemeral resource, spelt as `config` is.
pub(super) fn answer(schema: &Schema, config: &Raw, reply: &Value) -> Result<Raw> {
    let planner = Planner { schema, updatable: false, hook: &|_| Ok(()) };
    let filled = inputs::with_defaults(schema, &Value::from_raw(config));
    let expected = planner.plan(&filled, &Value::Null, &Memo::default())?.planned;
    Ok(to_raw(schema, &reconcile(schema, &expected, &conform(schema, reply)?).value, &[config]))
}

/// Runs `work`, and turns its error or panic into a diagnostic that says what could not be done.
pub(super) async fn run<T>(
    operation: &Operation,
    verb: &str,
    work: impl Future<Output = Result<T>>,
) -> Reply<T> {
    // Pinned here, so that each future around it holds only a pointer to it.
    let work = pin!(AssertUnwindSafe(work).catch_unwind());
    let in_span = async {
        let tf_type = &operation.schema.name;
        work.instrument(tracing::error_span!("operation", tf_type, tf_operation = verb)).await
    };
    let result = logging::logged(in_span).await;
    let result = result.unwrap_or_else(|panic| Err(panicked(&*panic)));
    if let Err(error) = &result {
        operation.fail(verb, error);
    }
    Reply::new(result.ok(), operation.take_diagnostics())
}

pub(super) fn find<'a, T>(
    types: &'a Types<T>,
    kind: &str,
    name: &str,
) -> Result<&'a (Arc<Schema>, T), Diagnostic> {
    types.get(name).ok_or_else(|| unknown_type(kind, name))
}

fn unknown_type(kind: &str, name: &str) -> Diagnostic {
    Diagnostic::error(
        Code::InvalidConfiguration,
        format!("Unknown {kind} type"),
        format!("The provider has no {kind} {name}."),
    )
}

#[async_trait]
impl contract::Provider for Service {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        self.shared
            .described
            .get_or_init(|| self.definition.describe().map(Arc::new))
            .clone()
            .into()
    }

    async fn validate_provider(&self, config: Raw) -> Reply<Raw> {
        let schema = &self.definition.config;
        let pending = provider_config::before_environment(schema, &Value::from_raw(&config));
        Reply::with(config, self.check(schema, &pending))
    }

    async fn validate(&self, mode: Mode, name: &str, config: Raw) -> Reply<()> {
        let all = &self.definition;
        let kind = mode.to_string();
        match mode {
            Mode::Managed => {
                let schema = &or_return!(self.resource(name)).schema;
                Reply::with((), self.check(schema, &Value::from_raw(&config)))
            }
            Mode::Data => self.check_among(&all.data_sources, &kind, name, &config),
            Mode::Ephemeral => self.check_among(&all.ephemerals, &kind, name, &config),
        }
    }

    async fn configure(&self, config: Raw) -> Reply<()> {
        let Definition { source, config: schema, variables, .. } = &*self.definition;
        let config =
            provider_config::with_environment(schema, &Value::from_raw(&config), variables);
        let filled = inputs::with_defaults(schema, &config);
        let checkpoints =
            Checkpoints::new(self.shared.data_dir.as_deref(), source, schema, &filled);
        *lock(&self.shared.connection) =
            Some(Arc::new(Connection { config, client: OnceCell::new(), checkpoints }));
        // A provider under a debugger serves one run after another.
        self.shared.session.stop.send_replace(false);
        Reply::ok(())
    }

    async fn upgrade(&self, name: &str, stored: Stored) -> Reply<Raw> {
        self.upgrade_state(name, &stored)
    }

    async fn upgrade_identity(&self, name: &str, stored: Stored) -> Reply<Raw> {
        Reply::ok(identity::upgrade(&or_return!(self.resource(name)).schema, &stored))
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        self.take_over(request).await
    }

    async fn read(&self, name: &str, stored: Object) -> Reply<Object> {
        self.unless_deferred(self.refresh(name, stored)).await
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        self.unless_deferred(self.plan_change(request)).await
    }

    fn reads_proposals(&self) -> bool {
        false
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        self.apply_change(request).await
    }

    async fn import(&self, name: &str, key: ImportKey) -> Reply<Vec<Imported>> {
        self.unless_deferred(self.find_existing(name, &key)).await
    }

    async fn read_data(&self, name: &str, config: Raw) -> Reply<Raw> {
        self.unless_deferred(self.look_up(name, config)).await
    }

    async fn open_ephemeral(&self, name: &str, config: Raw) -> Reply<(Raw, Lease)> {
        self.unless_deferred(self.open(name, config)).await
    }

    async fn renew_ephemeral(&self, name: &str, lease: Lease) -> Reply<Lease> {
        self.renew(name, lease).await
    }

    async fn close_ephemeral(&self, name: &str, lease: Lease) -> Reply<()> {
        self.release(name, lease).await
    }

    async fn call(&self, name: &str, arguments: Vec<Raw>) -> Result<Raw, FunctionError> {
        let found = find(&self.definition.functions, "function", name);
        let (schema, code) = found.map_err(|missing| FunctionError::new(&*missing.detail))?;
        code.call(schema, &arguments)
    }

    async fn validate_action(&self, name: &str, config: Raw) -> Reply<()> {
        self.check_among(&self.definition.actions, "action", name, &config)
    }

    async fn plan_action(&self, name: &str, config: Raw) -> Reply<()> {
        let mut checked = self.unless_deferred(self.validate_action(name, config)).await;
        // Validation has already shown the warnings.
        checked.diagnostics =
            checked.diagnostics.into_iter().filter(Diagnostic::is_error).collect();
        checked
    }

    async fn invoke(&self, name: &str, config: Raw, observer: Arc<dyn Observer>) -> Reply<()> {
        self.act(name, config, observer).await
    }

    async fn validate_list(&self, name: &str, config: Raw) -> Reply<()> {
        self.check_among(&self.definition.lists, "list", name, &config)
    }

    async fn list(&self, request: ListRequest) -> Reply<Vec<Listed>> {
        self.search(request).await
    }

    fn under(&self, terms: Terms) -> Option<Arc<dyn contract::Provider>> {
        Some(Arc::new(Self { terms, ..self.clone() }))
    }

    async fn stop(&self) {
        self.shared.session.stop.send_replace(true);
    }
}
