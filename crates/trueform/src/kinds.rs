//! What a provider can offer besides managed resources.

use std::time::Duration;

use crate::lifecycle::Unwritten;
use crate::{Context, Data, Lifecycle, Object, Result};

/// An [`Object`](derive@crate::Object) that is looked up by its inputs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a data source",
    note = "write `impl trueform::DataSource for {Self}`"
)]
pub trait DataSource: Object {
    /// What the [provider](crate::Provider::new) connects to.
    type Client: Send + Sync + 'static;

    /// Finds the object. Write it as an `async fn`.
    fn read(
        cx: &Context<Self::Client>,
        query: Self::Input,
    ) -> impl Future<Output = Result<Self>> + Send;
}

/// An [`Object`](derive@crate::Object) that lasts for one run and reaches no plan or state, such as
/// a token or a tunnel. Write `open`, `renew` and `close` as `async fn`s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an ephemeral resource",
    note = "write `impl trueform::Ephemeral for {Self}`"
)]
pub trait Ephemeral: Object {
    /// What the [provider](crate::Provider::new) connects to.
    type Client: Send + Sync + 'static;

    /// Makes it. An apply opens it twice: once for the plan, and once more to carry that out.
    fn open(
        cx: &Context<Self::Client>,
        want: Self::Input,
    ) -> impl Future<Output = Result<Self>> + Send;

    /// How soon it must be renewed, if ever. This is asked after `open` and after each `renew`.
    fn renew_after(&self) -> Option<Duration> {
        None
    }

    /// Makes it last longer. What is changed in `opened` reaches the other methods, but not the
    /// configuration, which already has its values.
    fn renew(
        cx: &Context<Self::Client>,
        opened: &mut Self,
    ) -> impl Future<Output = Result<()>> + Send {
        let _ = (cx, opened);
        Unwritten::new()
    }

    /// Ends it, also in a run that has failed or been interrupted.
    fn close(cx: &Context<Self::Client>, opened: Self) -> impl Future<Output = Result<()>> + Send {
        let _ = (cx, opened);
        async { Ok(()) }
    }
}

/// A pure function. The fields of its [`Object`](derive@crate::Object) are its parameters, in order.
///
/// ```
/// use trueform::{Function, Object, Result};
///
/// /// Joins the parts of a path.
/// #[derive(Object)]
/// struct JoinPath {
///     #[tf(length = 1..)]
///     root: String,
///     #[tf(variadic)]
///     parts: Vec<String>,
/// }
///
/// impl Function for JoinPath {
///     type Output = String;
///
///     fn call(self) -> Result<String> {
///         Ok(self.parts.iter().fold(self.root, |path, part| format!("{path}/{part}")))
///     }
/// }
/// ```
///
/// Users write `provider::acme::join_path("a", "b", "c")`. A parameter takes null if it is an `Option`
/// or has a default. While any argument is unknown, so is the result, and there is no call.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function",
    note = "write `impl trueform::Function for {Self}`"
)]
pub trait Function: Object {
    /// The type of the result.
    type Output: Data;

    /// The result, which must depend on nothing but the arguments.
    fn call(self) -> Result<Self::Output>;
}

/// Something done to infrastructure that leaves no state, such as a restart. The fields of its
/// [`Object`](derive@crate::Object) are its arguments.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an action",
    note = "write `impl trueform::Action for {Self}`"
)]
pub trait Action: Object {
    /// What the [provider](crate::Provider::new) connects to.
    type Client: Send + Sync + 'static;

    /// How long it may take, retries and waiting included.
    const TIMEOUT: Duration = Duration::from_mins(20);

    /// Does it. [`Context::progress`] is shown as it goes. Write it as an `async fn`.
    fn invoke(
        cx: &Context<Self::Client>,
        arguments: Self::Input,
    ) -> impl Future<Output = Result<()>> + Send;
}

/// A resource whose objects `terraform query` can find, to import them in bulk.
///
/// Write either `list` or `list_page`, as an `async fn`. With neither, the provider does not start.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be listed",
    note = "write `impl trueform::Listing for {Self}`"
)]
pub trait Listing: Lifecycle {
    /// The arguments of a `list` block: an [`Object`](derive@crate::Object), or `()`.
    type Query: Object;

    /// All the objects that match. Any beyond `limit` are dropped.
    fn list(
        cx: &Context<Self::Client>,
        query: Self::Query,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<Self>>> + Send {
        let _ = (cx, query, limit);
        Unwritten::new()
    }

    /// One page of the objects that match, which reaches the engine before the next is asked for.
    ///
    /// `cursor` is the [`next`](Page::next) of the page before, and none at first. `limit` is that
    /// of the whole query, and the same for every page. No page is asked for once the limit is
    /// reached or the engine has hung up. A retry repeats only the page that failed.
    fn list_page(
        cx: &Context<Self::Client>,
        query: Self::Query,
        cursor: Option<String>,
        limit: usize,
    ) -> impl Future<Output = Result<Page<Self>>> + Send {
        let _ = (cx, query, cursor, limit);
        Unwritten::new()
    }
}

/// Some of the objects of a [`Listing`].
#[derive(Debug)]
pub struct Page<T> {
    /// It may be empty. An object that an earlier page had is dropped.
    pub objects: Vec<T>,
    /// What finds the next page, such as a token, a link or a number. None, or an empty string,
    /// ends the list.
    pub next: Option<String>,
}
