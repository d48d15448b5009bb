//! The engine's log, as `tracing` events.
//!
//! A record holds names, addresses, counts and times. It never holds a value, an id, or the text of
//! a diagnostic, since any of those may be a secret.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use tracing::Level;
use trueform_contract::{
    Applied, ApplyRequest, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed, Mode,
    MoveRequest, Object, Observer, PlanRequest, Planned, Provider, ProviderSchema, Reply, Stored,
    Terms, async_trait,
};
use trueform_value::Value;

/// One step of a run. Its start is logged, and its end when this is dropped.
#[must_use]
pub struct LoggedStep {
    step: &'static str,
    began: Instant,
}

impl LoggedStep {
    /// Logs that `step` has begun.
    pub fn begin(step: &'static str) -> Self {
        tracing::info!(step, "step began");
        Self { step, began: Instant::now() }
    }
}

impl Drop for LoggedStep {
    fn drop(&mut self) {
        tracing::info!(step = self.step, elapsed_ms = milliseconds_since(self.began), "step ended");
    }
}

/// `provider`, with each call logged as being about `address`, if calls are logged at all.
pub(crate) fn calls(provider: Arc<dyn Provider>, address: impl Display) -> Arc<dyn Provider> {
    if !tracing::enabled!(Level::DEBUG) {
        return provider;
    }
    Arc::new(Logged { provider, address: address.to_string() })
}

fn milliseconds_since(began: Instant) -> f64 {
    began.elapsed().as_micros() as f64 / 1000.0
}

struct Logged {
    provider: Arc<dyn Provider>,
    address: String,
}

impl Logged {
    async fn log<T>(&self, call: &str, work: impl Future<Output = Reply<T>>) -> Reply<T> {
        self.log_with(call, work, |reply| reply.diagnostics.has_errors()).await
    }

    async fn log_with<T>(
        &self,
        call: &str,
        work: impl Future<Output = T>,
        has_failed: fn(&T) -> bool,
    ) -> T {
        let address = &self.address;
        let began = Instant::now();
        tracing::trace!(call, address, "provider call began");
        let result = work.await;
        let elapsed_ms = milliseconds_since(began);
        let outcome = if has_failed(&result) { "failed" } else { "ended" };
        tracing::debug!(call, address, elapsed_ms, "provider call {outcome}");
        result
    }
}

#[async_trait]
impl Provider for Logged {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        self.log("schema", self.provider.schema()).await
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        self.log("validate_provider", self.provider.validate_provider(config)).await
    }

    async fn validate(&self, mode: Mode, type_name: &str, config: Value) -> Reply<()> {
        self.log("validate", self.provider.validate(mode, type_name, config)).await
    }

    async fn configure(&self, config: Value) -> Reply<()> {
        self.log("configure", self.provider.configure(config)).await
    }

    async fn upgrade(&self, type_name: &str, stored: Stored) -> Reply<Value> {
        self.log("upgrade", self.provider.upgrade(type_name, stored)).await
    }

    async fn read(&self, type_name: &str, object: Object) -> Reply<Object> {
        self.log("read", self.provider.read(type_name, object)).await
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        self.log("plan", self.provider.plan(request)).await
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        self.log("apply", self.provider.apply(request)).await
    }

    async fn import(&self, type_name: &str, key: ImportKey) -> Reply<Vec<Imported>> {
        self.log("import", self.provider.import(type_name, key)).await
    }

    async fn upgrade_identity(&self, type_name: &str, stored: Stored) -> Reply<Value> {
        self.log("upgrade_identity", self.provider.upgrade_identity(type_name, stored)).await
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        self.log("move_state", self.provider.move_state(request)).await
    }

    async fn read_data(&self, type_name: &str, config: Value) -> Reply<Value> {
        self.log("read_data", self.provider.read_data(type_name, config)).await
    }

    async fn open_ephemeral(&self, type_name: &str, config: Value) -> Reply<(Value, Lease)> {
        self.log("open_ephemeral", self.provider.open_ephemeral(type_name, config)).await
    }

    async fn renew_ephemeral(&self, type_name: &str, lease: Lease) -> Reply<Lease> {
        self.log("renew_ephemeral", self.provider.renew_ephemeral(type_name, lease)).await
    }

    async fn close_ephemeral(&self, type_name: &str, lease: Lease) -> Reply<()> {
        self.log("close_ephemeral", self.provider.close_ephemeral(type_name, lease)).await
    }

    async fn validate_action(&self, action: &str, config: Value) -> Reply<()> {
        self.log("validate_action", self.provider.validate_action(action, config)).await
    }

    async fn plan_action(&self, action: &str, config: Value) -> Reply<()> {
        self.log("plan_action", self.provider.plan_action(action, config)).await
    }

    async fn invoke(&self, action: &str, config: Value, observer: Arc<dyn Observer>) -> Reply<()> {
        self.log("invoke", self.provider.invoke(action, config, observer)).await
    }

    async fn validate_list(&self, type_name: &str, config: Value) -> Reply<()> {
        self.log("validate_list", self.provider.validate_list(type_name, config)).await
    }

    async fn list(&self, request: ListRequest) -> Reply<Vec<Listed>> {
        self.log("list", self.provider.list(request)).await
    }

    async fn call(&self, function: &str, arguments: Vec<Value>) -> Result<Value, FunctionError> {
        self.log_with("function", self.provider.call(function, arguments), Result::is_err).await
    }

    fn reads_proposals(&self) -> bool {
        self.provider.reads_proposals()
    }

    fn under(&self, terms: Terms) -> Option<Arc<dyn Provider>> {
        Some(calls(self.provider.under(terms)?, &self.address))
    }

    async fn stop(&self) {
        self.provider.stop().await;
    }

    async fn close(&self) {
        self.provider.close().await;
    }
}
