//! Authors' code with its types erased, so that the runtime is compiled once.

use std::marker::PhantomData;

use futures_util::future::BoxFuture;

use crate::operation::ContextParts;
use crate::untyped::{Changes, Handler, Lookup};
use crate::{Context, Created, Data, DataSource, Found, Lifecycle, Plan, Result, Value};

pub(super) type Call<'a, T> = BoxFuture<'a, Result<T>>;

pub(crate) trait AnyHandler: Send + Sync {
    fn create(&self, context_parts: ContextParts, want: Value) -> Call<'_, Created<Value, Value>>;
    fn read<'a>(&'a self, context_parts: ContextParts, id: &'a Value) -> Call<'a, Found<Value>>;
    fn update<'a>(
        &'a self,
        context_parts: ContextParts,
        id: &'a Value,
        changes: Changes,
    ) -> Call<'a, ()>;
    fn delete<'a>(&'a self, context_parts: ContextParts, id: &'a Value) -> Call<'a, ()>;
    fn plan(&self, plan: Plan<'_, Value>) -> Result<()>;
}

impl<H: Handler> AnyHandler for H {
    fn create(&self, context_parts: ContextParts, want: Value) -> Call<'_, Created<Value, Value>> {
        Box::pin(async { Handler::create(self, &Context::new(context_parts)?, want).await })
    }

    fn read<'a>(&'a self, context_parts: ContextParts, id: &'a Value) -> Call<'a, Found<Value>> {
        Box::pin(async { Handler::read(self, &Context::new(context_parts)?, id).await })
    }

    fn update<'a>(
        &'a self,
        context_parts: ContextParts,
        id: &'a Value,
        changes: Changes,
    ) -> Call<'a, ()> {
        Box::pin(async { Handler::update(self, &Context::new(context_parts)?, id, changes).await })
    }

    fn delete<'a>(&'a self, context_parts: ContextParts, id: &'a Value) -> Call<'a, ()> {
        Box::pin(async { Handler::delete(self, &Context::new(context_parts)?, id).await })
    }

    fn plan(&self, plan: Plan<'_, Value>) -> Result<()> {
        Handler::plan(self, plan)
    }
}

pub(crate) trait AnyLookup: Send + Sync {
    fn read(&self, context_parts: ContextParts, query: Value) -> Call<'_, Value>;
}

impl<L: Lookup> AnyLookup for L {
    fn read(&self, context_parts: ContextParts, query: Value) -> Call<'_, Value> {
        Box::pin(async { Lookup::read(self, &Context::new(context_parts)?, query).await })
    }
}

/// A derived resource or data source, as an untyped one.
pub(crate) struct Typed<T>(PhantomData<fn() -> T>);

impl<T> Typed<T> {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }
}

impl<R: Lifecycle> Handler for Typed<R> {
    type Client = R::Client;

    async fn create(&self, cx: &Context<R::Client>, want: Value) -> Result<Created<Value, Value>> {
        Ok(match R::create(cx, Data::from_value(&want)?).await? {
            Created::Done(object) => Created::Done(object.to_value()),
            Created::Accepted(id) => Created::Accepted(id.to_value()),
            Created::Started(object) => Created::Started(object.to_value()),
        })
    }

    async fn read(&self, cx: &Context<R::Client>, id: &Value) -> Result<Found<Value>> {
        Ok(R::read(cx, &Data::from_value(id)?).await?.map(|object| object.to_value()))
    }

    async fn update(&self, cx: &Context<R::Client>, id: &Value, changes: Changes) -> Result<()> {
        R::update(cx, &Data::from_value(id)?, R::change(&changes)?).await
    }

    async fn delete(&self, cx: &Context<R::Client>, id: &Value) -> Result<()> {
        R::delete(cx, &Data::from_value(id)?).await
    }

    fn plan(&self, plan: Plan<'_, Value>) -> Result<()> {
        R::plan(plan.into_typed())
    }
}

impl<D: DataSource> Lookup for Typed<D> {
    type Client = D::Client;

    async fn read(&self, cx: &Context<D::Client>, query: Value) -> Result<Value> {
        Ok(D::read(cx, Data::from_value(&query)?).await?.to_value())
    }
}
