//! Gathering refreshes that overlap into one call.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::OnceCell;

use super::erased::Call;
use super::job::Job;
use crate::operation::{ContextParts, Operation};
use crate::schema::Phase;
use crate::sync::lock;
use crate::wire::id::id_of;
use crate::{Context, Data, Lifecycle, Value};

/// How long the first refresh waits for others. An engine sends those that are ready within this.
const WINDOW: Duration = Duration::from_millis(20);

pub(crate) struct Batch {
    read: fn(ContextParts, Value) -> Call<'static, Value>,
    /// The round that can still be joined.
    open: Mutex<Option<Arc<Round>>>,
}

#[derive(Default)]
struct Round {
    ids: Mutex<Vec<Value>>,
    /// By id. Whichever refresh is first fills it in.
    replies: OnceCell<BTreeMap<Value, Value>>,
}

impl Batch {
    pub(crate) fn of<R: Lifecycle>() -> Self {
        Self {
            read: |context_parts, ids| {
                Box::pin(async move {
                    let ids = Vec::from_value(&ids)?;
                    Ok(R::read_many(&Context::new(context_parts)?, &ids).await?.to_value())
                })
            },
            open: Mutex::default(),
        }
    }
}

impl Job<'_> {
    /// The object, if a call that is shared with other refreshes finds it ready.
    pub(super) async fn read_with_others(&self, id: &Value) -> Option<Value> {
        let batch = self.kind.batch.as_ref()?;
        let round = {
            let mut open = lock(&batch.open);
            let round = open.get_or_insert_default();
            lock(&round.ids).push(id.clone());
            Arc::clone(round)
        };
        let replies = round.replies.get_or_init(|| self.lead(batch, &round)).await;
        self.accept(replies.get(id)?).ok()
    }

    async fn lead(&self, batch: &Batch, round: &Arc<Round>) -> BTreeMap<Value, Value> {
        tokio::time::sleep(WINDOW).await;
        lock(&batch.open).take_if(|open| Arc::ptr_eq(open, round));
        let ids = lock(&round.ids).clone();
        if ids.len() == 1 {
            return BTreeMap::new();
        }
        // The call is about no one object, so it is shown no state and can keep no private data.
        let session = self.operation.session.clone();
        let schema = self.kind.schema.clone();
        let operation = Operation::new(session, schema, None, Value::Null);
        operation.begin(Phase::Read, &Value::Null);
        let context_parts =
            ContextParts { operation: operation.clone(), ..self.context_parts.clone() };
        let read = || (batch.read)(context_parts.clone(), Value::List(ids.clone()));
        let replies = operation.retry_read(read).await.unwrap_or_else(|error| {
            tracing::warn!(
                "reading objects one by one, since reading them together failed: {error}"
            );
            Value::Null
        });
        replies.items().iter().map(|reply| (id_of(self.schema, reply), reply.clone())).collect()
    }
}
