//! Finding the objects of a resource type.

use std::collections::BTreeSet;
use std::time::Duration;

use trueform_contract::{ListRequest, Listed, Reply};

use super::erased::Call;
use super::refresh::first_state;
use super::service::{Service, find, run};
use crate::lifecycle::is_written;
use crate::operation::ContextParts;
use crate::planning::inputs;
use crate::planning::memo::Memo;
use crate::schema::Phase;
use crate::wire::id::{ImportSyntax, id_of};
use crate::wire::value::conform;
use crate::{Context, Data, Error, Listing, Page, Value};

const ENDLESS: &str = "the API gave the same cursor for two pages, so the list would never end";

pub(crate) struct ListType {
    /// The author's `list_page`, or else their `list` as one page.
    list_page: fn(ContextParts, Value, Option<String>, usize) -> Call<'static, Page<Value>>,
    /// The author has written one of them.
    pub(super) is_written: bool,
}

impl ListType {
    pub(crate) fn of<R: Listing>() -> Self {
        let has_list = is_written(|(cx, query): (&'static _, R::Query)| R::list(cx, query, 0));
        Self {
            is_written: has_list || has_pages::<R>(),
            list_page: |context_parts, query, cursor, limit| {
                Box::pin(async move {
                    let cx = Context::new(context_parts)?;
                    let query = Data::from_value(&query)?;
                    let page = if has_pages::<R>() {
                        R::list_page(&cx, query, cursor, limit).await?
                    } else {
                        Page { objects: R::list(&cx, query, limit).await?, next: None }
                    };
                    Ok(Page {
                        objects: page.objects.iter().map(R::to_value).collect(),
                        next: page.next,
                    })
                })
            },
        }
    }
}

fn has_pages<R: Listing>() -> bool {
    is_written(|(cx, query): (&'static _, R::Query)| R::list_page(cx, query, None, 0))
}

impl Service {
    pub(super) async fn search(&self, request: ListRequest) -> Reply<Vec<Listed>> {
        let ListRequest { type_name, config, limit, sink } = request;
        let (arguments, ListType { list_page, .. }) =
            or_return!(find(&self.definition.lists, "list", &type_name));
        let schema = &or_return!(self.resource(&type_name)).schema;
        let query = inputs::with_defaults(arguments, &Value::from_raw(&config));
        let operation = self.operation(schema, None, &[]);
        operation.learn_secrets(arguments, &query);
        operation.begin(Phase::Read, &Value::Null);
        let work = async {
            let context_parts = self.context_parts(&operation).await?;
            let syntax = ImportSyntax::of(schema)?;
            let mut for_reply = Vec::new();
            let mut ids = BTreeSet::new();
            let mut cursors = BTreeSet::new();
            let mut cursor = None;
            loop {
                let call =
                    || list_page(context_parts.clone(), query.clone(), cursor.clone(), limit);
                let page = operation.retry_read(call).await?;
                for reply in &page.objects {
                    if ids.len() == limit {
                        break;
                    }
                    let state = first_state(schema, &conform(schema, reply)?);
                    // Pages that are found by offset overlap when an object is made meanwhile.
                    if !ids.insert(id_of(schema, &state)) {
                        continue;
                    }
                    let object = operation.object(&state, &Memo::default(), &[]);
                    let listed = Listed { name: syntax.name(&state), object };
                    match &sink {
                        Some(sink) => sink.send(listed)?,
                        None => for_reply.push(listed),
                    }
                    // The timeout is for a list that has stalled, and not for one that is long.
                    operation.begin(Phase::Read, &Value::Null);
                }
                let next = page.next.unwrap_or_default();
                if next.is_empty() || ids.len() == limit {
                    return Ok(for_reply);
                }
                if !cursors.insert(next.clone()) {
                    return Err(Error::new(ENDLESS));
                }
                cursor = Some(next);
                // This notices a stop, a hang-up or the timeout, even if the author never waits.
                operation.pause(Duration::ZERO, "looking for more objects").await?;
            }
        };
        run(&operation, "list", work).await
    }
}
