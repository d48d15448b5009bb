//! Resources whose requests are declared, with the feature `http`.
//!
//! ```
//! use trueform::Resource;
//! use trueform::rest::Rest;
//!
//! /// A label for a project's tickets.
//! #[derive(Resource)]
//! #[tf(rest = "/projects/{project}/labels/{id}")]
//! struct Label {
//!     #[tf(id, replace)]
//!     project: String,
//!     #[tf(output, id)]
//!     id: u64,
//!     name: String,
//! }
//!
//! impl Rest for Label {}
//! ```
//!
//! That is a whole resource, which is created with `POST /projects/{project}/labels`, and read,
//! updated and deleted with `GET`, `PATCH` and `DELETE`. To write one operation by hand, give
//! [`Rest`] that method. It can call the function of its name here for the ordinary part.

mod absent;
mod call;
mod create;
mod delete;
mod read;
pub(crate) mod routes;
mod update;

use crate::lifecycle::Unwritten;
use crate::{Context, Created, Found, Plan, Result};
pub use create::create;
pub use delete::delete;
pub use read::read;
pub use routes::Routed;
pub use update::update;

/// The operations of a resource that has `#[tf(rest)]`, which implements
/// [`Lifecycle`](crate::Lifecycle) with them. Each is as it is there, and has a default.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `rest`, but does not implement `Rest`",
    note = "write `impl trueform::rest::Rest for {Self} {{}}`"
)]
pub trait Rest: Routed {
    /// As [`Lifecycle::IMPORT_DOC`](crate::Lifecycle::IMPORT_DOC).
    const IMPORT_DOC: &'static str = "";

    /// [`create()`], unless it is written.
    fn create(
        cx: &Context<Self::Api>,
        want: Self::Input,
    ) -> impl Future<Output = Result<Created<Self>>> + Send {
        create(cx, want)
    }

    /// [`read()`], unless it is written.
    fn read(
        cx: &Context<Self::Api>,
        id: &Self::Id,
    ) -> impl Future<Output = Result<Found<Self>>> + Send {
        read(cx, id)
    }

    /// [`update()`], unless it is written. It is never called under `update = none`.
    fn update(
        cx: &Context<Self::Api>,
        id: &Self::Id,
        change: Self::Change,
    ) -> impl Future<Output = Result<()>> + Send {
        update::alone::<Self>(cx, id, change)
    }

    /// [`delete()`], unless it is written.
    fn delete(cx: &Context<Self::Api>, id: &Self::Id) -> impl Future<Output = Result<()>> + Send {
        delete::<Self>(cx, id)
    }

    /// As [`Lifecycle::read_many`](crate::Lifecycle::read_many).
    fn read_many(
        cx: &Context<Self::Api>,
        ids: &[Self::Id],
    ) -> impl Future<Output = Result<Vec<Self>>> + Send {
        let _ = (cx, ids);
        Unwritten::new()
    }

    /// As [`Lifecycle::resolve_import`](crate::Lifecycle::resolve_import).
    fn resolve_import(
        cx: &Context<Self::Api>,
        text: &str,
    ) -> impl Future<Output = Result<Option<Self::Id>>> + Send {
        let _ = (cx, text);
        Unwritten::new()
    }

    /// As [`Lifecycle::review_plan`](crate::Lifecycle::review_plan).
    fn review_plan(
        cx: &Context<Self::Api>,
        plan: Plan<'_, Self>,
    ) -> impl Future<Output = Result<()>> + Send {
        let _ = (cx, plan);
        Unwritten::new()
    }

    /// As [`Lifecycle::plan`](crate::Lifecycle::plan).
    fn plan(plan: Plan<'_, Self>) -> Result<()> {
        let _ = plan;
        Ok(())
    }
}
