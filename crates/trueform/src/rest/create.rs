//! The declared create.

use std::collections::BTreeSet;

use tokio::time::Instant;

use super::absent::absent;
use super::call::Call;
use super::routes::{Route, Routed};
use crate::change::Patch;
use crate::http::{HttpError, Reply};
use crate::json::{Purpose, reply};
use crate::location::Location;
use crate::operation::Backoff;
use crate::schema::meaning::same;
use crate::schema::{Field, Schema};
use crate::wire::id::{ImportSyntax, id_of};
use crate::{Context, Created, Data, Error, ErrorKind, Result, Value};

const NO_ID: &str =
    "The API has created the object, but it cannot be put in the state. Import it, or delete it.";

/// Creates the object, and then sends any input that is `update_only`.
///
/// The id is taken from the inputs and the reply. The SDK then reads the object, since what an API
/// answers to a create is often not what it stores.
pub async fn create<R: Routed>(cx: &Context<R::Api>, want: R::Input) -> Result<Created<R>> {
    let call = Call::of::<R>(cx)?;
    let object = call.create(want.to_value()).await?;
    if call.has_once() {
        R::from_value(&object).map(Created::Started)
    } else {
        R::Id::from_value(&id_of(call.schema, &object)).map(Created::Accepted)
    }
}

impl Call<'_> {
    /// Gives the inputs and the id, and the outputs too if any is shown only once.
    async fn create(self, want: Value) -> Result<Value> {
        let is_chosen = |field: &Field| !want.get(&field.name).is_null();
        let Some(route) = self.routes.create else {
            let body = self.sendable(&without_open(self.schema, &want), |_| true);
            let reply = self.send_update(&want, &body).await?;
            return self.with_outputs(&reply, want).await;
        };
        let was_free = self.refuse_existing(route, &want).await?;
        let reply = self.send_create(route, &want).await?;
        self.operation.remark_first_shown(|| self.outputs_in(&reply));
        let object = self.with_new_id(route, &reply, &want, was_free).await;
        let object = object.map_err(|error| error.reworded(|why| format!("{why}\n\n{NO_ID}")))?;
        let is_late = |field: &Field| field.mapping.update_only;
        let late = self
            .sendable(&want, |it| is_chosen(it) && (is_late(it) || it.shape.has_field(&is_late)));
        let late: BTreeSet<_> = late.entries().keys().cloned().collect();
        if self.has_once() || !late.is_empty() {
            self.operation.checkpoint(id_of(self.schema, &object)).await?;
        }
        if !late.is_empty() {
            let body = self.update_body(&Patch::new(without_open(self.schema, &want), late));
            self.once_visible(|| self.send_update(&object, &body)).await?;
        }
        self.with_outputs(&reply, object).await
    }

    /// A create may overwrite an object that has the id which the inputs give, and a later destroy
    /// would then delete it. It is true if a read has shown that there is no such object.
    async fn refuse_existing(self, route: Route, want: &Value) -> Result<bool> {
        let has_id = self.schema.ids().all(|field| !want.get(&field.name).is_null());
        if !has_id || self.schema.outlives_delete {
            return Ok(false);
        }
        let is_addressed =
            route.method == "PUT" || self.schema.ids().all(|field| route.names(&field.name));
        let (found, trail) = self.operation.trailed(self.read(want)).await;
        let is_former_name = |found| trail.has_redirect && self.has_other_id(want, found);
        match &found {
            Ok(None) => Ok(true),
            // An old name may lead to the object that has given it up.
            Ok(Some(found)) if !is_addressed && is_former_name(found) => Ok(false),
            Ok(Some(_)) => {
                let name = ImportSyntax::of(self.schema)?.name(want);
                Err(Error::new(format!("it already exists. To manage it, import {name:?}.")))
            }
            // Some APIs answer so for what is not there, and a collection judges the name itself.
            Err(error) if !is_addressed && matches!(status_of(error), Some(400 | 403 | 422)) => {
                Ok(false)
            }
            Err(_) => found.map(|_| false),
        }
    }

    /// Whether an id of `found` is another than that of `want`, in any case.
    fn has_other_id(self, want: &Value, found: &Value) -> bool {
        self.schema.ids().any(|field| {
            let (wanted, got) = (want.get(&field.name), found.get(&field.name));
            match (wanted.as_str(), got.as_str()) {
                (Some(wanted), Some(got)) if wanted.trim().eq_ignore_ascii_case(got) => false,
                _ => !same(&field.shape, wanted, got),
            }
        })
    }

    async fn send_create(self, route: Route, want: &Value) -> Result<Reply> {
        let mut request = self.request(route, want)?;
        request = match self.client.idempotency_header() {
            Some(header) => request.header(header, &self.operation.idempotency_key().await?),
            // Even a `PUT` may refuse an object that exists, or answer without its secret.
            None => request.repeatable(false),
        };
        let body = self.sendable(want, |it| !route.names(&it.name) || it.mapping.always_send);
        if !body.entries().is_empty() || route.method == "POST" {
            request = self.with_body(request, &body, Purpose::Create);
        }
        let sent = request.send().await;
        // With a key, an earlier try may have worked.
        if let (Err(error), None) = (&sent, self.client.idempotency_header())
            && matches!(status_of(error), Some(400..500))
        {
            self.operation.remark_refused();
        }
        sent
    }

    /// `want`, with the id that the API has given it. `was_free` says that nothing had its own.
    async fn with_new_id(
        self,
        route: Route,
        reply: &Reply,
        want: &Value,
        was_free: bool,
    ) -> Result<Value> {
        let mut object = want.clone();
        for field in self.schema.ids().filter(|field| want.get(&field.name).is_null()) {
            object.set(&field.name, reply::member(field, &self.unwrap(reply)?, &Value::Null)?);
        }
        let answered = self.with_ids_of(reply, &object, |name| !route.names(name));
        self.keep_spellings(&object, &answered)?;
        // The reply may be about something else, such as a job, so only a read can say that the API
        // has chosen another id than it was sent.
        let is_other = |it: &Field| !same(&it.shape, object.get(&it.name), answered.get(&it.name));
        if !self.schema.ids().any(is_other) {
            return Ok(object);
        }
        let is_as_sent =
            |found: Option<Value>| found.is_some_and(|it| !self.has_other_id(want, &it));
        if was_free && self.read(&object).await.is_ok_and(is_as_sent) {
            return Ok(object);
        }
        match self.read_new(&answered).await {
            Ok(_) => Ok(answered),
            // The read says nothing, so the reply is believed unless the id that was sent is in use.
            Err(error) if matches!(status_of(&error), Some(401 | 403 | 429 | 500..)) => {
                let is_there = self.read(&object).await.is_ok_and(|found| found.is_some());
                Ok(if is_there { object } else { answered })
            }
            Err(_) => Ok(object),
        }
    }

    /// The outputs that `reply` has a key for.
    fn outputs_in(self, reply: &Reply) -> Value {
        let json = self.unwrap(reply).unwrap_or_default();
        let absent = absent(self.schema, &json);
        let is_there = |field: &Field| !absent.contains(&Location::default().attr(&field.name));
        let outputs = self.schema.fields.iter().filter(|it| it.is_output() && is_there(it));
        Value::map(outputs.filter_map(|field| {
            Some((&field.name, reply::member(field, &json, &Value::Null).ok()?))
        }))
    }

    /// `object` with any `once` outputs of `reply`, which need not have all the others.
    async fn with_outputs(self, reply: &Reply, object: Value) -> Result<Value> {
        if !self.has_once() {
            return Ok(object);
        }
        let json = self.unwrap(reply)?;
        if let Ok(whole) = reply::object(self.schema, &json, &object) {
            return Ok(whole);
        }
        reply::object(self.schema, &json, &self.read_new(&object).await?)
    }

    async fn read_new(self, object: &Value) -> Result<Value> {
        let absent =
            || Error::new("the API cannot find the new object").with_kind(ErrorKind::NotFound);
        self.once_visible(|| async { self.read(object).await?.ok_or_else(absent) }).await
    }

    /// Makes a request about the new object, which has the resource's `lag` to appear.
    async fn once_visible<T, F>(self, request: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let start = Instant::now();
        let mut backoff = Backoff::for_polling();
        loop {
            match request().await {
                Err(error)
                    if error.kind() == ErrorKind::NotFound && start.elapsed() < self.schema.lag =>
                {
                    self.operation.pause(backoff.next(), "waiting for the new object").await?;
                }
                result => return result,
            }
        }
    }

    pub(super) fn has_once(self) -> bool {
        self.schema.has_field(&|field| field.once)
    }
}

fn status_of(error: &Error) -> Option<u16> {
    error.cause::<HttpError>()?.status()
}

/// `want` with an unknown, which is not sent, for each value that is left to the server.
fn without_open(schema: &Schema, want: &Value) -> Value {
    schema.rebuild(want, |field, value| {
        let is_open = field.has_undeclared_default() && value.is_null();
        Some(if is_open { Value::Unknown } else { field.shape.map_objects(value, &without_open) })
    })
}
