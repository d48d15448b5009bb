//! What an author's code can ask of the SDK while it runs.

use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;

use crate::data::decode_known;
use crate::operation::{Backoff, ContextParts, Operation};
use crate::sync::counted;
use crate::{Attr, Data, Error, Object, Result, Value};

/// The provider's client, to which this dereferences, and the operation in progress.
///
/// Where the client has a method with the name of one here, call it as `(**cx).lock()`.
// A new method here would hide clients' methods of its name: add an associated function instead.
pub struct Context<C> {
    client: Arc<C>,
    operation: Arc<Operation>,
}

/// Held for as long as a [keyed lock](Context::lock) is.
#[must_use = "the lock is released when this is dropped; write `let _lock = ...`"]
pub struct Lock {
    _guard: OwnedMutexGuard<()>,
}

impl<C: Send + Sync + 'static> Context<C> {
    pub(crate) fn new(ContextParts { client, operation }: ContextParts) -> Result<Self> {
        let client = client.downcast().map_err(|_| Error::new("the client has the wrong type"))?;
        Ok(Self { client, operation })
    }

    /// A UUID to send with a create, so that the API makes one object however often it is asked.
    ///
    /// It is the same for every retry. It is on disk before this returns, so it is also the same
    /// for the create that follows a killed one.
    pub async fn idempotency_key(&self) -> Result<String> {
        self.operation.idempotency_key().await
    }

    /// Records the object's id, a value of the resource's `Id` type, so that it is not lost whatever
    /// happens next.
    ///
    /// Call it between the steps of a create, which is then never repeated. After a rename in an
    /// update, it gets the new id into trueform's journal before the run can be killed.
    ///
    /// A value of another type brings a warning, and no error. A create still records the id if the
    /// plan knows it, or the value has it: as a member, or as a number in place of a string. An
    /// update records a new id only from members.
    pub async fn checkpoint(&self, id: &impl Data) -> Result<()> {
        self.operation.checkpoint(id.to_value()).await
    }

    /// Keeps the `once` outputs of `reply`, which is the whole resource as the API returned it from
    /// a write. Call it as `Context::keep_once(cx, &reply)`.
    ///
    /// An update must call it if it adds an element with such an output, or changes an input that
    /// one `follows`. An output that the plan already knows, or that is `None` in `reply`, keeps
    /// the value that it has.
    ///
    /// A value of another type brings a warning, and no error. The SDK still keeps the outputs if
    /// the value has all of them as members, or is itself the only one.
    pub async fn keep_once(cx: &Self, reply: &impl Data) -> Result<()> {
        cx.operation.keep_once(&reply.to_value()).await
    }

    /// One field of the resource as the state holds it, or in a create as it was planned. There is
    /// none in an import, or where that is unknown.
    ///
    /// This is how `delete` learns a [`Local`](crate::Local), and `update` an output.
    pub fn stored<O, T, I: Data>(&self, field: Attr<O, T, I>) -> Option<I> {
        decode_known(self.operation.stored()?.attribute(field.as_ref()))
    }

    #[cfg(feature = "http")]
    pub(crate) fn operation(cx: &Self) -> &Operation {
        &cx.operation
    }

    /// One field of what `read`'s reply will be compared with: the plan during a create or an update,
    /// and otherwise [the state](Self::stored).
    ///
    /// It lets `read` keep a spelling whose meaning only the API knows, such as "all".
    pub fn expected<O, T, I: Data>(&self, field: Attr<O, T, I>) -> Option<I> {
        decode_known(
            self.operation.planned().or(self.operation.stored())?.attribute(field.as_ref()),
        )
    }

    /// What [`set_private`](Self::set_private) last kept under `key` for this object.
    pub fn private<T: Data>(&self, key: &str) -> Result<Option<T>> {
        let Some(json) = self.operation.note(key) else { return Ok(None) };
        let decoded = Value::from_json(&json).and_then(|value| Data::from_value(&value));
        decoded.map_err(|error| error.reworded(|why| format!("the private data {key:?} {why}")))
    }

    /// Keeps `value` with the object in the state, where no plan shows it. `None` removes it.
    ///
    /// What a read keeps lasts only if the run saves its state, as an apply does and a plan does
    /// not. The delete of a tainted object is given none of it.
    pub fn set_private(&self, key: &str, value: &impl Data) {
        let value = value.to_value();
        let json = if value.is_null() { None } else { Some(value.to_string()) };
        self.operation.set_note(key, json);
    }

    /// The `provider_meta` block of the module that the resource or data source is in, if it has
    /// one. `M` is the type given to [`Provider::meta`](crate::Provider::meta).
    pub fn meta<M: Object>(&self) -> Result<Option<M>> {
        Data::from_value(&self.operation.meta)
    }

    /// Waits until no other operation of this provider holds `key`.
    pub async fn lock(&self, key: impl Display) -> Lock {
        let mutex = self.operation.session.mutex(key.to_string());
        drop(key);
        Lock { _guard: counted(mutex.lock_owned()).await }
    }

    /// Calls `poll`, with backoff, until it gives a value. Retryable errors are retried; the
    /// timeout and a request to stop are errors.
    ///
    /// This is for the steps inside a create or an update. The wait after the last one is `read`.
    pub async fn wait_for<T, F>(&self, what: &str, mut poll: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        self.progress(format_args!("waiting for {what}"));
        let mut backoff = Backoff::for_polling();
        loop {
            if let Some(value) = self.operation.retry_read(&mut poll).await? {
                return Ok(value);
            }
            self.operation.pause(backoff.next(), &format!("waiting for {what}")).await?;
        }
    }

    /// Says what the operation is doing. trueform shows it; other engines show it for an action, and
    /// otherwise log it.
    pub fn progress(&self, message: impl Display) {
        self.operation.progress(&message.to_string());
    }

    /// Shows the user a warning when the operation ends.
    pub fn warn(&self, summary: impl Display, detail: impl Display) {
        self.operation.warn(&summary.to_string(), &detail.to_string());
    }
}

impl<C> Deref for Context<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.client
    }
}
