//! Sends each of an engine's calls to the half that has its type.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::OnceCell;
use trueform_contract::{
    Applied, ApplyRequest, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed, Mode,
    MoveRequest, Object, Observer, PlanRequest, Planned, Provider, ProviderSchema, Reply, Schema,
    Stored, Terms, async_trait,
};
use trueform_value::{Code, Diagnostic, Diagnostics, Value as Raw};

use super::binary::{Logs, Whereabouts};
use super::halves::{Half, Halves};
use super::offer::Kind;
use crate::runtime::Definition;
use crate::sync::lock;

const RESOURCES: Kind<Schema> = |all| &all.resources;
const DATA_SOURCES: Kind<Schema> = |all| &all.data_sources;
const EPHEMERALS: Kind<Schema> = |all| &all.ephemeral_resources;
const ACTIONS: Kind<Schema> = |all| &all.actions;
const LISTS: Kind<Schema> = |all| &all.lists;

/// A wrapped binary that hangs must not keep this process from ending.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// Clones are one provider, under different terms.
#[derive(Clone)]
pub(crate) struct Router {
    shared: Arc<Shared>,
    terms: Terms,
}

struct Shared {
    whereabouts: Whereabouts,
    logs: Logs,
    data_dir: Option<PathBuf>,
    /// Our half, until the wrapped one's schema is known.
    definition: Mutex<Option<Definition>>,
    /// Made by the first call. The warnings are those that came with the wrapped schema.
    halves: OnceCell<Result<(Halves, Diagnostics), Diagnostics>>,
}

impl Router {
    pub(crate) fn new(
        definition: Definition,
        whereabouts: Whereabouts,
        logs: Logs,
        data_dir: Option<PathBuf>,
    ) -> Self {
        let definition = Mutex::new(Some(definition));
        let shared = Shared { whereabouts, logs, data_dir, definition, halves: OnceCell::new() };
        Self { shared: Arc::new(shared), terms: Terms::default() }
    }

    async fn started(&self) -> Result<&(Halves, Diagnostics), Diagnostics> {
        let started = self.shared.halves.get_or_init(|| self.shared.start()).await;
        started.as_ref().map_err(Diagnostics::clone)
    }

    async fn halves(&self) -> Result<&Halves, Diagnostics> {
        Ok(&self.started().await?.0)
    }

    /// The halves, without starting them.
    fn running(&self) -> Option<&Halves> {
        Some(&self.shared.halves.get()?.as_ref().ok()?.0)
    }

    /// The half that has `name`.
    async fn half<T: Send + Sync + 'static>(
        &self,
        kind: Kind<T>,
        name: &str,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        let halves = self.halves().await?;
        Ok(match kind(&halves.own.schema).get(name) {
            Some(_) => halves.own_under(&self.terms),
            None => halves.wrapped_under(&self.terms),
        })
    }

    /// The half that has `name`, for a call that depends on the provider's configuration.
    async fn configured(
        &self,
        kind: Kind<Schema>,
        name: &str,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        let halves = self.halves().await?;
        if kind(&halves.own.schema).get(name).is_some() {
            halves.check_all_is_read(name)?;
        }
        self.half(kind, name).await
    }
}

impl Shared {
    async fn start(&self) -> Result<(Halves, Diagnostics), Diagnostics> {
        let from_engine = std::env::var_os("TF_DATA_DIR").filter(|folder| !folder.is_empty());
        let data_dir = self.data_dir.clone().or(from_engine.map(PathBuf::from));
        let binary =
            self.whereabouts.binary(self.logs, &data_dir.unwrap_or(".terraform".into()))?;
        let provider = binary.launch().await?;
        let mut diagnostics = Diagnostics::new();
        let Some(schema) = provider.schema().await.report(&mut diagnostics) else {
            return Err(diagnostics);
        };
        // Nothing waits from here on, so a cancelled start cannot lose the definition.
        let definition = lock(&self.definition).take().ok_or_else(|| {
            let detail = "An earlier attempt to start it panicked.";
            Diagnostic::error(Code::ProviderUnavailable, "Provider did not start", detail)
        })?;
        let halves = Halves::join(definition, self.data_dir.clone(), Half { provider, schema })?;
        Ok((halves, diagnostics))
    }
}

#[async_trait]
impl Provider for Router {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        let (halves, warnings) = or_return!(self.started().await);
        Reply::with(halves.schema.clone(), warnings.clone())
    }

    /// Our half's rules wait until it connects, so that they do not bind users of the other types.
    async fn validate_provider(&self, config: Raw) -> Reply<Raw> {
        let wrapped = &or_return!(self.halves().await).wrapped.provider;
        let diagnostics = wrapped.validate_provider(config.clone()).await.diagnostics;
        Reply::with(config, diagnostics)
    }

    async fn validate(&self, mode: Mode, name: &str, config: Raw) -> Reply<()> {
        let kind = match mode {
            Mode::Managed => RESOURCES,
            Mode::Data => DATA_SOURCES,
            Mode::Ephemeral => EPHEMERALS,
        };
        or_return!(self.half(kind, name).await).validate(mode, name, config).await
    }

    async fn configure(&self, config: Raw) -> Reply<()> {
        or_return!(self.halves().await).configure(&self.terms, config).await
    }

    async fn upgrade(&self, name: &str, stored: Stored) -> Reply<Raw> {
        let halves = or_return!(self.halves().await);
        match halves.own.schema.resources.get(name) {
            Some(_) => halves.upgrade_own(name, stored).await,
            None => halves.wrapped.provider.upgrade(name, stored).await,
        }
    }

    async fn upgrade_identity(&self, name: &str, stored: Stored) -> Reply<Raw> {
        or_return!(self.half(RESOURCES, name).await).upgrade_identity(name, stored).await
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        or_return!(self.halves().await).move_state(&self.terms, request).await
    }

    async fn read(&self, name: &str, object: Object) -> Reply<Object> {
        or_return!(self.configured(RESOURCES, name).await).read(name, object).await
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        let halves = or_return!(self.halves().await);
        let is_wrapped = halves.own.schema.resources.get(&request.type_name).is_none();
        let is_delete = request.config.is_null();
        // The engine asks about every delete if either half wants that.
        if is_wrapped && is_delete && !halves.wrapped.schema.capabilities.plan_destroy {
            let object = Object { value: request.config, ..request.prior };
            let requires_replace = Vec::new();
            return Reply::ok(Planned { object, requires_replace, legacy_type_system: false });
        }
        or_return!(self.configured(RESOURCES, &request.type_name).await).plan(request).await
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        match self.configured(RESOURCES, &request.type_name).await {
            Ok(half) => half.apply(request).await,
            // A reply with no object would mean that the outcome is not known.
            Err(errors) => {
                let object = Object { value: request.prior, ..request.planned };
                Reply::with(Applied { object, legacy_type_system: false, setback: None }, errors)
            }
        }
    }

    async fn import(&self, name: &str, key: ImportKey) -> Reply<Vec<Imported>> {
        let halves = or_return!(self.halves().await);
        let reply = or_return!(self.configured(RESOURCES, name).await).import(name, key).await;
        match halves.own.schema.resources.get(name) {
            Some(_) => reply,
            None => halves.adopt_imported(reply).await,
        }
    }

    async fn read_data(&self, name: &str, config: Raw) -> Reply<Raw> {
        or_return!(self.configured(DATA_SOURCES, name).await).read_data(name, config).await
    }

    async fn open_ephemeral(&self, name: &str, config: Raw) -> Reply<(Raw, Lease)> {
        or_return!(self.configured(EPHEMERALS, name).await).open_ephemeral(name, config).await
    }

    async fn renew_ephemeral(&self, name: &str, lease: Lease) -> Reply<Lease> {
        or_return!(self.half(EPHEMERALS, name).await).renew_ephemeral(name, lease).await
    }

    async fn close_ephemeral(&self, name: &str, lease: Lease) -> Reply<()> {
        or_return!(self.half(EPHEMERALS, name).await).close_ephemeral(name, lease).await
    }

    async fn call(&self, name: &str, arguments: Vec<Raw>) -> Result<Raw, FunctionError> {
        match self.half(|all| &all.functions, name).await {
            Ok(half) => half.call(name, arguments).await,
            Err(errors) => Err(FunctionError::new(errors.to_string().trim_end())),
        }
    }

    async fn validate_action(&self, name: &str, config: Raw) -> Reply<()> {
        or_return!(self.half(ACTIONS, name).await).validate_action(name, config).await
    }

    async fn plan_action(&self, name: &str, config: Raw) -> Reply<()> {
        or_return!(self.configured(ACTIONS, name).await).plan_action(name, config).await
    }

    async fn invoke(&self, name: &str, config: Raw, observer: Arc<dyn Observer>) -> Reply<()> {
        or_return!(self.configured(ACTIONS, name).await).invoke(name, config, observer).await
    }

    async fn validate_list(&self, name: &str, config: Raw) -> Reply<()> {
        or_return!(self.half(LISTS, name).await).validate_list(name, config).await
    }

    async fn list(&self, request: ListRequest) -> Reply<Vec<Listed>> {
        or_return!(self.configured(LISTS, &request.type_name).await).list(request).await
    }

    fn under(&self, terms: Terms) -> Option<Arc<dyn Provider>> {
        Some(Arc::new(Self { terms, ..self.clone() }))
    }

    async fn stop(&self) {
        if let Some(halves) = self.running() {
            halves.own.provider.stop().await;
            let _ = tokio::time::timeout(STOP_TIMEOUT, halves.wrapped.provider.stop()).await;
        }
    }

    async fn close(&self) {
        if let Some(halves) = self.running() {
            halves.own.provider.close().await;
            halves.wrapped.provider.close().await;
        }
    }
}
