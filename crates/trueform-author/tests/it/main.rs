//! The documentation and the schema check, on providers that are declared here.

#![allow(clippy::unwrap_used)]

mod compatibility;
mod docs;
mod openapi;
mod openapi_doubts;
mod templates;

use std::sync::Arc;

use trueform::untyped::{Changes, Handler, Schema};
use trueform::{Context, Created, Found, Object, Provider, Result, Value};
use trueform_contract::ProviderSchema;

struct Idle;

impl Handler for Idle {
    type Client = ();

    async fn create(&self, _: &Context<()>, want: Value) -> Result<Created<Value, Value>> {
        Ok(Created::Done(want))
    }

    async fn read(&self, _: &Context<()>, _: &Value) -> Result<Found<Value>> {
        Ok(Found::Gone)
    }

    async fn update(&self, _: &Context<()>, _: &Value, _: Changes) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, _: &Context<()>, _: &Value) -> Result<()> {
        Ok(())
    }
}

/// The provider `acme`, configured by a `K`.
fn acme<K: Object>(resources: impl IntoIterator<Item = Schema>) -> Provider<()> {
    let provider = Provider::new("example.com/acme/acme", async |_: K| Ok(()));
    resources.into_iter().fold(provider, |provider, it| provider.untyped_resource(it, Idle))
}

fn schema_of(provider: Provider<()>) -> Arc<ProviderSchema> {
    let reply = pollster::block_on(provider.in_process(None).schema());
    assert!(!reply.diagnostics.has_errors(), "{}", reply.diagnostics);
    reply.value.unwrap()
}
