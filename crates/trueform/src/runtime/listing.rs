//! Finding the objects of a resource type.

use trueform_contract::{ListRequest, Listed, Reply};

use super::erased::Call;
use super::refresh::first_state;
use super::service::{Service, find, run};
use crate::operation::ContextParts;
use crate::planning::inputs;
use crate::planning::memo::Memo;
use crate::schema::Phase;
use crate::wire::id::ImportSyntax;
use crate::wire::value::conform;
use crate::{Context, Data, Listing, Value};

pub(crate) struct ListType(fn(ContextParts, Value, usize) -> Call<'static, Value>);

impl ListType {
    pub(crate) fn of<R: Listing>() -> Self {
        Self(|context_parts, query, limit| {
            Box::pin(async move {
                let query = Data::from_value(&query)?;
                Ok(R::list(&Context::new(context_parts)?, query, limit).await?.to_value())
            })
        })
    }
}

impl Service {
    pub(super) async fn search(&self, request: ListRequest) -> Reply<Vec<Listed>> {
        let ListRequest { type_name, config, limit } = request;
        let (arguments, ListType(list)) =
            or_return!(find(&self.definition.lists, "list", &type_name));
        let schema = &or_return!(self.resource(&type_name)).schema;
        let query = inputs::with_defaults(arguments, &Value::from_raw(&config));
        let operation = self.operation(schema, None, &[]);
        operation.learn_secrets(arguments, &query);
        operation.begin(Phase::Read, &Value::Null);
        let work = async {
            let context_parts = self.context_parts(&operation).await?;
            let found =
                operation.retry_read(|| list(context_parts.clone(), query.clone(), limit)).await?;
            let syntax = ImportSyntax::of(schema)?;
            let listed = found.items().iter().take(limit).map(|reply| {
                let state = first_state(schema, &conform(schema, reply)?);
                let object = operation.object(&state, &Memo::default(), &[]);
                Ok(Listed { name: syntax.name(&state), object })
            });
            listed.collect()
        };
        run(&operation, "list", work).await
    }
}
