//! Opening, renewing and closing an ephemeral resource.
//!
//! The engine holds the author's object between the calls, as the lease's private data.

use std::time::{Duration, SystemTime};

use trueform_contract::{Lease, Reply};
use trueform_value::Value as Raw;

use super::erased::Call;
use super::service::{Service, answer, find, run};
use crate::operation::{ContextParts, Operation};
use crate::planning::inputs;
use crate::schema::{Phase, Schema};
use crate::{Context, Data, Ephemeral, Result, Value};

pub(crate) struct EphemeralType {
    open: fn(ContextParts, Value) -> Call<'static, Opened>,
    renew: fn(ContextParts, Value) -> Call<'static, Opened>,
    close: fn(ContextParts, Value) -> Call<'static, ()>,
}

struct Opened {
    object: Value,
    renew_after: Option<Duration>,
}

impl Opened {
    fn new(opened: &impl Ephemeral) -> Self {
        Self { object: opened.to_value(), renew_after: opened.renew_after() }
    }

    fn lease(&self) -> Lease {
        let renew_at = self.renew_after.and_then(|delay| SystemTime::now().checked_add(delay));
        Lease { private: self.object.to_string().into(), renew_at }
    }
}

impl EphemeralType {
    pub(crate) fn of<E: Ephemeral>() -> Self {
        Self {
            open: |context_parts, want| {
                Box::pin(async move {
                    let want = Data::from_value(&want)?;
                    Ok(Opened::new(&E::open(&Context::new(context_parts)?, want).await?))
                })
            },
            renew: |context_parts, object| {
                Box::pin(async move {
                    let mut opened = E::from_value(&object)?;
                    E::renew(&Context::new(context_parts)?, &mut opened).await?;
                    Ok(Opened::new(&opened))
                })
            },
            close: |context_parts, object| {
                Box::pin(async move {
                    E::close(&Context::new(context_parts)?, E::from_value(&object)?).await
                })
            },
        }
    }
}

/// The object that `lease` holds, whose secrets `operation` then keeps out of its messages.
fn leased_object(operation: &Operation, schema: &Schema, lease: &Lease) -> Result<Value> {
    let object = Value::from_json(str::from_utf8(&lease.private)?)?;
    operation.learn_secrets(schema, &object);
    Ok(object)
}

impl Service {
    pub(super) async fn open(&self, name: &str, raw: Raw) -> Reply<(Raw, Lease)> {
        let (schema, code) =
            or_return!(find(&self.definition.ephemerals, "ephemeral resource", name));
        let config = inputs::with_defaults(schema, &Value::from_raw(&raw));
        let operation = self.operation(schema, None, &[&config]);
        operation.begin(Phase::Read, &config);
        let work = async {
            let context_parts = self.context_parts(&operation).await?;
            let want = inputs::wanted(schema, &config);
            let opened =
                operation.retry_write(|| (code.open)(context_parts.clone(), want.clone())).await?;
            operation.learn_secrets(schema, &opened.object);
            Ok((answer(schema, &raw, &opened.object)?, opened.lease()))
        };
        run(&operation, "open", work).await
    }

    pub(super) async fn renew(&self, name: &str, lease: Lease) -> Reply<Lease> {
        let (schema, code) =
            or_return!(find(&self.definition.ephemerals, "ephemeral resource", name));
        let operation = self.operation(schema, None, &[]);
        operation.begin(Phase::Read, &Value::Null);
        let work = async {
            let context_parts = self.context_parts(&operation).await?;
            let object = leased_object(&operation, schema, &lease)?;
            let renew = || (code.renew)(context_parts.clone(), object.clone());
            Ok(operation.retry_read(renew).await?.lease())
        };
        run(&operation, "renew", work).await
    }

    pub(super) async fn release(&self, name: &str, lease: Lease) -> Reply<()> {
        let (schema, code) =
            or_return!(find(&self.definition.ephemerals, "ephemeral resource", name));
        let operation = self.operation(schema, None, &[]);
        operation.begin(Phase::Read, &Value::Null);
        let work = async {
            let context_parts = self.context_parts(&operation).await?;
            let object = leased_object(&operation, schema, &lease)?;
            operation.clean_up(|| (code.close)(context_parts.clone(), object.clone())).await
        };
        run(&operation, "close", work).await
    }
}
