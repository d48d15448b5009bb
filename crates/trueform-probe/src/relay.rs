//! A provider that passes every call on to another, by way of a [`Tap`].

use std::sync::Arc;

use trueform_contract::{
    Applied, ApplyRequest, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed, Mode,
    MoveRequest, Object, Observer, PlanRequest, Planned, Provider, ProviderSchema, Reply, Scrutiny,
    Stored, Terms, async_trait,
};
use trueform_value::Value;

/// Something that stands between an engine and a provider.
pub trait Tap: Send + Sync {
    /// Runs one call. `writes` is true of an apply and of an action.
    fn around<T: Send>(
        &self,
        writes: bool,
        call: impl Future<Output = Reply<T>> + Send,
    ) -> impl Future<Output = Reply<T>> + Send;

    /// What the provider is told with each apply, if this is the probe.
    fn scrutiny(&self) -> Option<Scrutiny> {
        None
    }

    /// The settings that the provider is given in place of `settings`.
    fn settings(&self, settings: Value) -> Value {
        settings
    }

    /// Told of each apply once it has ended.
    fn applied(&self, _prior: &Value, _planned: &Value, _reply: &Reply<Applied>) {}
}

/// A provider behind a tap.
pub struct Relay<T> {
    /// What every call goes through.
    pub tap: Arc<T>,
    /// What answers.
    pub inner: Arc<dyn Provider>,
}

#[async_trait]
impl<T: Tap + 'static> Provider for Relay<T> {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        self.tap.around(false, self.inner.schema()).await
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        self.tap.around(false, self.inner.validate_provider(config)).await
    }

    async fn validate(&self, mode: Mode, type_name: &str, config: Value) -> Reply<()> {
        self.tap.around(false, self.inner.validate(mode, type_name, config)).await
    }

    async fn configure(&self, config: Value) -> Reply<()> {
        self.tap.around(false, self.inner.configure(self.tap.settings(config))).await
    }

    async fn upgrade(&self, type_name: &str, stored: Stored) -> Reply<Value> {
        self.tap.around(false, self.inner.upgrade(type_name, stored)).await
    }

    async fn read(&self, type_name: &str, object: Object) -> Reply<Object> {
        self.tap.around(false, self.inner.read(type_name, object)).await
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        self.tap.around(false, self.inner.plan(request)).await
    }

    async fn apply(&self, mut request: ApplyRequest) -> Reply<Applied> {
        request.scrutiny = request.scrutiny.or(self.tap.scrutiny());
        let prior = request.prior.clone();
        let planned = request.planned.value.clone();
        let reply = self.tap.around(true, self.inner.apply(request)).await;
        self.tap.applied(&prior, &planned, &reply);
        reply
    }

    async fn import(&self, type_name: &str, key: ImportKey) -> Reply<Vec<Imported>> {
        self.tap.around(false, self.inner.import(type_name, key)).await
    }

    async fn upgrade_identity(&self, type_name: &str, stored: Stored) -> Reply<Value> {
        self.tap.around(false, self.inner.upgrade_identity(type_name, stored)).await
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        self.tap.around(false, self.inner.move_state(request)).await
    }

    async fn read_data(&self, type_name: &str, config: Value) -> Reply<Value> {
        self.tap.around(false, self.inner.read_data(type_name, config)).await
    }

    async fn open_ephemeral(&self, type_name: &str, config: Value) -> Reply<(Value, Lease)> {
        self.tap.around(false, self.inner.open_ephemeral(type_name, config)).await
    }

    async fn renew_ephemeral(&self, type_name: &str, lease: Lease) -> Reply<Lease> {
        self.tap.around(false, self.inner.renew_ephemeral(type_name, lease)).await
    }

    async fn close_ephemeral(&self, type_name: &str, lease: Lease) -> Reply<()> {
        self.tap.around(false, self.inner.close_ephemeral(type_name, lease)).await
    }

    async fn call(&self, function: &str, arguments: Vec<Value>) -> Result<Value, FunctionError> {
        self.inner.call(function, arguments).await
    }

    async fn validate_action(&self, action: &str, config: Value) -> Reply<()> {
        self.tap.around(false, self.inner.validate_action(action, config)).await
    }

    async fn plan_action(&self, action: &str, config: Value) -> Reply<()> {
        self.tap.around(false, self.inner.plan_action(action, config)).await
    }

    async fn invoke(&self, action: &str, config: Value, observer: Arc<dyn Observer>) -> Reply<()> {
        self.tap.around(true, self.inner.invoke(action, config, observer)).await
    }

    async fn validate_list(&self, type_name: &str, config: Value) -> Reply<()> {
        self.tap.around(false, self.inner.validate_list(type_name, config)).await
    }

    async fn list(&self, request: ListRequest) -> Reply<Vec<Listed>> {
        self.tap.around(false, self.inner.list(request)).await
    }

    fn under(&self, terms: Terms) -> Option<Arc<dyn Provider>> {
        Some(Arc::new(Self { tap: self.tap.clone(), inner: self.inner.under(terms)? }))
    }

    async fn stop(&self) {
        self.inner.stop().await;
    }

    async fn close(&self) {
        self.inner.close().await;
    }
}
