//! The one seam between an engine and a provider.

use std::sync::Arc;

use async_trait::async_trait;
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use crate::{
    Applied, ApplyRequest, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed, Mode,
    MoveRequest, Object, Observer, PlanRequest, Planned, ProviderSchema, Stored, Terms,
};

/// A provider, in this process or behind a connection. Calls may overlap.
///
/// [`schema`](Provider::schema), the validations and functions work before
/// [`configure`](Provider::configure); the rest only after it. Values carry no marks.
///
/// No call has a default, so that a provider which passes calls on cannot forget one. A provider
/// that lacks a feature answers with [`Reply::unsupported`].
#[async_trait]
pub trait Provider: Send + Sync {
    /// Everything that the provider offers.
    async fn schema(&self) -> Reply<Arc<ProviderSchema>>;

    /// Checks the provider's configuration, which may hold unknowns, and returns the one to
    /// configure with: protocol 5 providers fill in defaults here.
    async fn validate_provider(&self, config: Value) -> Reply<Value>;

    /// Checks a resource's configuration, which may hold unknowns.
    async fn validate(&self, mode: Mode, type_name: &str, config: Value) -> Reply<()>;

    /// Gives the provider its configuration, which may hold unknowns during a plan.
    async fn configure(&self, config: Value) -> Reply<()>;

    /// Decodes stored attributes under the current schema.
    async fn upgrade(&self, type_name: &str, stored: Stored) -> Reply<Value>;

    /// Finds out what an object is like now. A null value means that it is gone.
    async fn read(&self, type_name: &str, object: Object) -> Reply<Object>;

    /// Says what an apply would do, and changes nothing.
    async fn plan(&self, request: PlanRequest) -> Reply<Planned>;

    /// Whether [`plan`](Self::plan) looks at the proposal. If not, a server need not decode it.
    fn reads_proposals(&self) -> bool {
        true
    }

    /// Creates, updates or deletes. A reply with errors should still carry what exists now; one
    /// with no value means that the outcome is not known.
    async fn apply(&self, request: ApplyRequest) -> Reply<Applied>;

    /// Finds existing objects, to be read and then managed.
    async fn import(&self, type_name: &str, key: ImportKey) -> Reply<Vec<Imported>>;

    /// Decodes a stored identity under the current identity schema.
    async fn upgrade_identity(&self, type_name: &str, stored: Stored) -> Reply<Value>;

    /// Takes over an object of another type.
    async fn move_state(&self, request: MoveRequest) -> Reply<Object>;

    /// Reads a data source, whose configuration is wholly known.
    async fn read_data(&self, type_name: &str, config: Value) -> Reply<Value>;

    /// Opens an ephemeral resource, whose configuration is wholly known.
    async fn open_ephemeral(&self, type_name: &str, config: Value) -> Reply<(Value, Lease)>;

    /// Keeps an ephemeral resource open for longer.
    async fn renew_ephemeral(&self, type_name: &str, lease: Lease) -> Reply<Lease>;

    /// Closes an ephemeral resource.
    async fn close_ephemeral(&self, type_name: &str, lease: Lease) -> Reply<()>;

    /// Calls a function, with arguments that fit its signature.
    async fn call(&self, function: &str, arguments: Vec<Value>) -> Result<Value, FunctionError>;

    /// Checks an action's configuration, which may hold unknowns.
    async fn validate_action(&self, action: &str, config: Value) -> Reply<()>;

    /// Says whether an action could run, and changes nothing.
    async fn plan_action(&self, action: &str, config: Value) -> Reply<()>;

    /// Runs an action, whose configuration is wholly known. It makes no checkpoints.
    async fn invoke(&self, action: &str, config: Value, observer: Arc<dyn Observer>) -> Reply<()>;

    /// Checks the arguments of a query, which may hold unknowns.
    async fn validate_list(&self, type_name: &str, config: Value) -> Reply<()>;

    /// Finds the objects of a resource type, managed or not. The reply has those that were not sent
    /// to the request's sink. A caller that wants no more drops the future.
    async fn list(&self, request: ListRequest) -> Reply<Vec<Listed>>;

    /// The same provider, with `terms` on each call. None if they make no difference to it.
    fn under(&self, _terms: Terms) -> Option<Arc<dyn Provider>> {
        None
    }

    /// Asks the calls in flight to finish soon, and returns without waiting for them.
    async fn stop(&self) {}

    /// Ends the provider. No call follows, and no process outlives this one.
    async fn close(&self) {}
}

/// A provider's answer. Warnings can come with a value, and so can errors.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply<T> {
    /// Absent only if there is an error, or the work was deferred.
    pub value: Option<T>,
    /// Errors and warnings.
    pub diagnostics: Diagnostics,
    /// The work must wait for the provider's configuration. Only if the [`Terms`] allow it.
    pub deferred: bool,
}

impl<T> Reply<T> {
    /// A plain success.
    pub fn ok(value: T) -> Self {
        Self::with(value, Diagnostics::new())
    }

    /// A value, and something to say about it.
    pub fn with(value: T, diagnostics: Diagnostics) -> Self {
        Self::new(Some(value), diagnostics)
    }

    /// A value if there is one, and what there is to say.
    pub fn new(value: Option<T>, diagnostics: Diagnostics) -> Self {
        Self { value, diagnostics, deferred: false }
    }

    /// The error of a provider that lacks a feature, such as `"actions"`.
    pub fn unsupported(feature: &str) -> Self {
        let detail = format!("The provider does not support {feature}.");
        Diagnostic::error(Code::Unsupported, "Unsupported operation", detail).into()
    }

    /// Puts the work off to a later run.
    pub fn deferred() -> Self {
        Self { deferred: true, ..Diagnostics::new().into() }
    }

    /// The value if there was no error. The diagnostics go to `sink` either way.
    pub fn report(self, sink: &mut Diagnostics) -> Option<T> {
        let failed = self.diagnostics.has_errors();
        sink.extend(self.diagnostics);
        if failed { None } else { self.value }
    }
}

impl<T> From<Diagnostics> for Reply<T> {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::new(None, diagnostics)
    }
}

impl<T> From<Diagnostic> for Reply<T> {
    fn from(error: Diagnostic) -> Self {
        Diagnostics::from(error).into()
    }
}

impl<T, E: Into<Diagnostics>> From<Result<T, E>> for Reply<T> {
    fn from(result: Result<T, E>) -> Self {
        result.map_or_else(|errors| errors.into().into(), Reply::ok)
    }
}
