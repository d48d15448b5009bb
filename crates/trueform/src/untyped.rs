//! The layer under the derives, for schemas that are generated or known only at run time.
//!
//! A resource that is declared here is planned, validated, reconciled and waited for exactly as a
//! derived one is.
//!
//! ```
//! use trueform::untyped::{Field, Handler, Rule, Schema, Shape};
//! use trueform::{Context, Created, Found, Provider, Result, Value};
//!
//! # struct Api;
//! # impl Api {
//! #     async fn post(&self, _: &str, _: String) -> Result<String> { Ok(String::new()) }
//! #     async fn get(&self, _: &str, _: &Value) -> Result<Option<String>> { Ok(None) }
//! #     async fn remove(&self, _: &str, _: &Value) -> Result<()> { Ok(()) }
//! # }
//! struct Rest {
//!     path: &'static str,
//! }
//!
//! impl Handler for Rest {
//!     type Client = Api;
//!
//!     async fn create(&self, cx: &Context<Api>, want: Value) -> Result<Created<Value, Value>> {
//!         Value::from_json(&cx.post(self.path, want.to_string()).await?).map(Created::Done)
//!     }
//!
//!     async fn read(&self, cx: &Context<Api>, id: &Value) -> Result<Found<Value>> {
//!         let body = cx.get(self.path, id).await?;
//!         Ok(body.as_deref().map(Value::from_json).transpose()?.into())
//!     }
//!
//!     async fn delete(&self, cx: &Context<Api>, id: &Value) -> Result<()> {
//!         cx.remove(self.path, id).await
//!     }
//! }
//!
//! let label = Schema::new("label")
//!     .field(Field::output("id", Shape::string()).id())
//!     .field(Field::input("text", Shape::string().ignore_case().rule(Rule::length(1..=40))));
//! let provider = Provider::new("example.com/acme/acme", async |(): ()| Ok(Api))
//!     .untyped_resource(label, Rest { path: "/labels" });
//! ```

pub use crate::change::Changes;
use crate::lifecycle::Unwritten;
pub use crate::schema::{Field, Rule, Schema, Shape, Timeouts};
use crate::{Context, Created, Found, Plan, Result, Value};

/// [`Lifecycle`](crate::Lifecycle), on [`Value`]s.
///
/// An id is the value of the field marked `id`, or an object of them if there are several. In a
/// reply, a missing attribute is null and an extra one is ignored.
pub trait Handler: Send + Sync + 'static {
    /// What the provider connects to.
    type Client: Send + Sync + 'static;

    /// Makes the object from its inputs.
    fn create(
        &self,
        cx: &Context<Self::Client>,
        want: Value,
    ) -> impl Future<Output = Result<Created<Value, Value>>> + Send;

    /// Says what the API holds now.
    fn read(
        &self,
        cx: &Context<Self::Client>,
        id: &Value,
    ) -> impl Future<Output = Result<Found<Value>>> + Send;

    /// Changes the object in place. Without this method, every change replaces it.
    fn update(
        &self,
        cx: &Context<Self::Client>,
        id: &Value,
        changes: Changes,
    ) -> impl Future<Output = Result<()>> + Send {
        let _ = (cx, id, changes);
        Unwritten::new()
    }

    /// Deletes the object.
    fn delete(
        &self,
        cx: &Context<Self::Client>,
        id: &Value,
    ) -> impl Future<Output = Result<()>> + Send;

    /// Adjusts a plan.
    fn plan(&self, plan: Plan<'_, Value>) -> Result<()> {
        let _ = plan;
        Ok(())
    }

    /// Checks a plan with the API's help. See [`Lifecycle::review_plan`](crate::Lifecycle::review_plan).
    fn review_plan(
        &self,
        cx: &Context<Self::Client>,
        plan: Plan<'_, Value>,
    ) -> impl Future<Output = Result<()>> + Send {
        let _ = (cx, plan);
        Unwritten::new()
    }

    /// Turns the text of an import into an id, or gives `None` to use the declared syntax.
    fn resolve_import(
        &self,
        cx: &Context<Self::Client>,
        text: &str,
    ) -> impl Future<Output = Result<Option<Value>>> + Send {
        let _ = (cx, text);
        Unwritten::new()
    }

    /// What else [`resolve_import`](Self::resolve_import) accepts, in Markdown sentences.
    fn import_doc(&self) -> &str {
        ""
    }
}

/// [`DataSource`](crate::DataSource), on [`Value`]s.
pub trait Lookup: Send + Sync + 'static {
    /// What the provider connects to.
    type Client: Send + Sync + 'static;

    /// Finds the object from its inputs.
    fn read(
        &self,
        cx: &Context<Self::Client>,
        query: Value,
    ) -> impl Future<Output = Result<Value>> + Send;
}
