//! What an author implements.

use std::any::TypeId;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll};

use crate::change::Changes;
use crate::{Context, Data, Error, Object, Plan, Result};

/// A struct that describes a managed resource. [Derive it](derive@crate::Resource), and implement
/// [`Lifecycle`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a resource",
    note = "write `#[derive(trueform::Resource)]` on it"
)]
pub trait Resource: Object {
    /// The type of the field marked `id`, or a struct of them if there are several.
    type Id: Data;

    /// A struct with a [`Change`](crate::Change) for each input.
    type Change: Send;

    #[doc(hidden)]
    fn change(changes: &Changes) -> Result<Self::Change>;
}

/// The API calls behind a [`Resource`]. The SDK does the planning, the waiting and the retrying.
///
/// Write each of them as an `async fn`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no create, read or delete",
    note = "write `impl trueform::Lifecycle for {Self}`"
)]
pub trait Lifecycle: Resource {
    /// What the [provider](crate::Provider::new) connects to.
    type Client: Send + Sync + 'static;

    /// What else [`resolve_import`](Self::resolve_import) accepts, in Markdown sentences. It is shown
    /// in the generated documentation, and to a user whose id is not understood.
    const IMPORT_DOC: &'static str = "";

    /// Makes the object. Return as soon as its id is known, and leave the waiting to the SDK.
    fn create(
        cx: &Context<Self::Client>,
        want: Self::Input,
    ) -> impl Future<Output = Result<Created<Self>>> + Send;

    /// Says what the API holds now. This is the refresh, the import, and the test of whether a
    /// create, update or delete has finished.
    fn read(
        cx: &Context<Self::Client>,
        id: &Self::Id,
    ) -> impl Future<Output = Result<Found<Self>>> + Send;

    /// Reads many objects with one call, and returns those that are ready, in any order.
    ///
    /// With this method, refreshes that overlap are gathered into one call. An object that it leaves
    /// out, and each of them if it fails, is then given to `read`.
    fn read_many(
        cx: &Context<Self::Client>,
        ids: &[Self::Id],
    ) -> impl Future<Output = Result<Vec<Self>>> + Send {
        let _ = (cx, ids);
        Unwritten::new()
    }

    /// Changes the object in place, after which the SDK reads it back. Without this method, every
    /// change replaces the object.
    fn update(
        cx: &Context<Self::Client>,
        id: &Self::Id,
        change: Self::Change,
    ) -> impl Future<Output = Result<()>> + Send {
        let _ = (cx, id, change);
        Unwritten::new()
    }

    /// Deletes the object, after which the SDK waits until it is [gone](Found::Gone).
    fn delete(cx: &Context<Self::Client>, id: &Self::Id)
    -> impl Future<Output = Result<()>> + Send;

    /// Adjusts a create or an update that the SDK has planned, where no declaration will do.
    ///
    /// It runs several times for one change, with more of it known each time, and must never
    /// contradict what it said before. It should be quick, since other calls may wait for it.
    fn plan(plan: Plan<'_, Self>) -> Result<()> {
        let _ = plan;
        Ok(())
    }

    /// Checks a create or an update with the API's help, after [`plan`](Self::plan) has run. It may
    /// refuse, warn, replace the object, or set an output that is not inside a set.
    ///
    /// It runs only for a plan that writes to the API, and only while the provider's configuration
    /// is known. It must change nothing, and [private data](Context::set_private) that it sets is
    /// not kept. It is retried and timed as a `read` is.
    ///
    /// An engine plans again just before it applies. If the API's answer then leads to another
    /// output or another action, the engine fails the change without making it. A replacement is
    /// also planned as a create, while the old object still exists and again once it is gone. So do
    /// not refuse a create because its name is taken: the object may be this resource's own.
    fn review_plan(
        cx: &Context<Self::Client>,
        plan: Plan<'_, Self>,
    ) -> impl Future<Output = Result<()>> + Send {
        let _ = (cx, plan);
        Unwritten::new()
    }

    /// Turns the `text` of an import into an id, such as a name into the API's number for it. The
    /// SDK then reads that object.
    ///
    /// Return `None` to have `text` read in the declared syntax. Do so for text that is already an
    /// id, since the generated documentation and the probe rely on that syntax. An import by
    /// identity does not come here.
    fn resolve_import(
        cx: &Context<Self::Client>,
        text: &str,
    ) -> impl Future<Output = Result<Option<Self::Id>>> + Send {
        let _ = (cx, text);
        Unwritten::new()
    }
}

/// How far a create got.
#[derive(Debug)]
#[non_exhaustive]
pub enum Created<T, Id = <T as Resource>::Id> {
    /// The object is ready.
    Done(T),
    /// The API gave an id. The SDK saves it, and calls `read` until the object is ready.
    ///
    /// It cannot carry a `once` output, so a create that leaves one unknown this way fails.
    Accepted(Id),
    /// Like [`Accepted`](Self::Accepted), for a reply with outputs that are shown only `once`.
    Started(T),
}

/// What a read found. `Some(object)` converts into `Ready`, and `None` into `Gone`.
#[derive(Debug)]
#[non_exhaustive]
pub enum Found<T> {
    /// The object, as the API has it.
    Ready(T),
    /// It is still being created, changed or deleted.
    Pending,
    /// It exists, but will not become ready, for this reason.
    Failed(String),
    /// It does not exist.
    Gone,
}

impl<T> Found<T> {
    /// Converts the object, if there is one.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Found<U> {
        match self {
            Self::Ready(object) => Found::Ready(convert(object)),
            Self::Pending => Found::Pending,
            Self::Failed(why) => Found::Failed(why),
            Self::Gone => Found::Gone,
        }
    }
}

impl<T> From<Option<T>> for Found<T> {
    fn from(object: Option<T>) -> Self {
        object.map_or(Self::Gone, Self::Ready)
    }
}

/// The future of an optional method that the author did not write.
pub(crate) struct Unwritten<T>(PhantomData<fn() -> T>);

impl<T> Unwritten<T> {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T> Future for Unwritten<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<Result<T>> {
        Poll::Ready(Err(Error::new("the provider does not implement this")))
    }
}

/// Whether the author wrote an optional method, which a plan must know without calling it. The type
/// of the future that `call` would return says so.
pub(crate) fn is_written<Arguments, T: 'static, F>(_call: impl FnOnce(Arguments) -> F) -> bool
where
    F: Future<Output = Result<T>> + 'static,
{
    TypeId::of::<F>() != TypeId::of::<Unwritten<T>>()
}
