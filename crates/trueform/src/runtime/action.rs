//! Running an action.

use std::sync::Arc;

use trueform_contract::{Observer, Reply};
use trueform_value::Value as Raw;

use super::erased::Call;
use super::service::{Service, find, run};
use crate::operation::ContextParts;
use crate::planning::inputs;
use crate::schema::Phase;
use crate::{Action, Context, Data, Value};

pub(crate) struct ActionType(fn(ContextParts, Value) -> Call<'static, ()>);

impl ActionType {
    pub(crate) fn of<A: Action>() -> Self {
        Self(|context_parts, arguments| {
            Box::pin(async move {
                A::invoke(&Context::new(context_parts)?, Data::from_value(&arguments)?).await
            })
        })
    }
}

impl Service {
    pub(super) async fn act(&self, name: &str, raw: Raw, observer: Arc<dyn Observer>) -> Reply<()> {
        let (schema, ActionType(invoke)) =
            or_return!(find(&self.definition.actions, "action", name));
        let config = Value::from_raw(&raw);
        // A value that was unknown in the plan has not been checked.
        let faults = self.check(schema, &config);
        if faults.has_errors() {
            return faults.into();
        }
        let config = inputs::wanted(schema, &inputs::with_defaults(schema, &config));
        let operation = self.operation(schema, Some(observer), &[&config]);
        operation.begin(Phase::Action, &Value::Null);
        let work = async {
            let context_parts = self.context_parts(&operation).await?;
            operation.retry_write(|| invoke(context_parts.clone(), config.clone())).await
        };
        run(&operation, "run", work).await
    }
}
