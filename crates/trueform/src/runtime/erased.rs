//! Authors' code with its types erased, so that the runtime is compiled once.

use std::marker::PhantomData;

use futures_util::future::BoxFuture;

use crate::lifecycle::is_written;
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
    /// Whether the author has written `review_plan`.
    fn reviews_plans(&self) -> bool;
    fn review_plan<'a>(
        &'a self,
        context_parts: ContextParts,
        plan: Plan<'a, Value>,
    ) -> Call<'a, ()>;
    /// What users are told of `resolve_import`, or none if the author has not written that.
    fn import_doc(&self) -> Option<&str>;
    fn resolve_import<'a>(
        &'a self,
        context_parts: ContextParts,
        text: &'a str,
    ) -> Call<'a, Option<Value>>;
}

impl<H: Handler> AnyHandler for H {
    fn create(&self, context_parts: ContextParts, want: Value) -> Call<'_, Created<Value, Value>> {
        Box::pin(async {
            let operation = context_parts.operation.clone();
            operation.creating(Handler::create(self, &Context::new(context_parts)?, want)).await
        })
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

    fn reviews_plans(&self) -> bool {
        is_written(|(handler, cx, plan): (&'static H, &'static _, Plan<'static, Value>)| {
            Handler::review_plan(handler, cx, plan)
        })
    }

    fn review_plan<'a>(
        &'a self,
        context_parts: ContextParts,
        plan: Plan<'a, Value>,
    ) -> Call<'a, ()> {
        Box::pin(async { Handler::review_plan(self, &Context::new(context_parts)?, plan).await })
    }

    fn import_doc(&self) -> Option<&str> {
        let resolves = is_written(|(handler, cx): (&'static H, &'static _)| {
            Handler::resolve_import(handler, cx, "")
        });
        if resolves { Some(Handler::import_doc(self)) } else { None }
    }

    fn resolve_import<'a>(
        &'a self,
        context_parts: ContextParts,
        text: &'a str,
    ) -> Call<'a, Option<Value>> {
        Box::pin(async { Handler::resolve_import(self, &Context::new(context_parts)?, text).await })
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

impl<R: Lifecycle> AnyHandler for Typed<R> {
    fn create(&self, context_parts: ContextParts, want: Value) -> Call<'_, Created<Value, Value>> {
        Box::pin(async move {
            let operation = context_parts.operation.clone();
            let cx = Context::new(context_parts)?;
            Ok(match operation.creating(R::create(&cx, Data::from_value(&want)?)).await? {
                Created::Done(object) => Created::Done(object.to_value()),
                Created::Accepted(id) => Created::Accepted(id.to_value()),
                Created::Started(object) => Created::Started(object.to_value()),
            })
        })
    }

    fn read<'a>(&'a self, context_parts: ContextParts, id: &'a Value) -> Call<'a, Found<Value>> {
        Box::pin(async {
            let found = R::read(&Context::new(context_parts)?, &Data::from_value(id)?).await?;
            Ok(found.map(|object| object.to_value()))
        })
    }

    fn update<'a>(
        &'a self,
        context_parts: ContextParts,
        id: &'a Value,
        changes: Changes,
    ) -> Call<'a, ()> {
        Box::pin(async move {
            let cx = Context::new(context_parts)?;
            R::update(&cx, &Data::from_value(id)?, R::change(&changes)?).await
        })
    }

    fn delete<'a>(&'a self, context_parts: ContextParts, id: &'a Value) -> Call<'a, ()> {
        Box::pin(async { R::delete(&Context::new(context_parts)?, &Data::from_value(id)?).await })
    }

    fn plan(&self, plan: Plan<'_, Value>) -> Result<()> {
        R::plan(plan.into_typed())
    }

    fn reviews_plans(&self) -> bool {
        is_written(|(cx, plan): (&'static _, Plan<'static, R>)| R::review_plan(cx, plan))
    }

    fn review_plan<'a>(
        &'a self,
        context_parts: ContextParts,
        plan: Plan<'a, Value>,
    ) -> Call<'a, ()> {
        Box::pin(async { R::review_plan(&Context::new(context_parts)?, plan.into_typed()).await })
    }

    fn import_doc(&self) -> Option<&str> {
        let resolves = is_written(|cx: &'static _| R::resolve_import(cx, ""));
        if resolves { Some(R::IMPORT_DOC) } else { None }
    }

    fn resolve_import<'a>(
        &'a self,
        context_parts: ContextParts,
        text: &'a str,
    ) -> Call<'a, Option<Value>> {
        Box::pin(async {
            let id = R::resolve_import(&Context::new(context_parts)?, text).await?;
            Ok(id.map(|id| id.to_value()))
        })
    }
}

impl<D: DataSource> Lookup for Typed<D> {
    type Client = D::Client;

    async fn read(&self, cx: &Context<D::Client>, query: Value) -> Result<Value> {
        Ok(D::read(cx, Data::from_value(&query)?).await?.to_value())
    }
}
