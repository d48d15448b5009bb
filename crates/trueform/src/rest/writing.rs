//! The declared create, update and delete.

use std::collections::BTreeSet;

use super::routes::{Declaration, Route, Routed};
use crate::change::Patch;
use crate::http::{Client, Reply};
use crate::json::{Purpose, reply};
use crate::planning::{inputs, once};
use crate::schema::{Field, Stability};
use crate::wire::id::{ImportSyntax, id_of};
use crate::{Context, Created, Data, Error, Result, Value};

/// Creates the object, and then sends any input that is `update_only`.
///
/// The id is taken from the inputs and the reply. The SDK then reads the object, since what an API
/// answers to a create is often not what it stores.
pub async fn create<R: Routed>(cx: &Context<R::Api>, want: R::Input) -> Result<Created<R>> {
    Ok(match Declaration::of::<R>()?.create(cx, want.to_value()).await? {
        Created::Accepted(id) => Created::Accepted(R::Id::from_value(&id)?),
        Created::Done(object) | Created::Started(object) => {
            Created::Started(R::from_value(&object)?)
        }
    })
}

/// Sends what has changed, or everything under `send_all`, and then any `rotate` that is due. It
/// keeps the `once` outputs of the replies.
pub async fn update<R: Routed>(cx: &Context<R::Api>, id: &R::Id, change: R::Change) -> Result<()> {
    let patch = R::patch(&change);
    Declaration::of::<R>()?.update(cx, &id.to_value(), patch).await
}

/// Deletes the object, or does nothing under `delete = none`.
pub async fn delete<R: Routed>(cx: &Context<R::Api>, id: &R::Id) -> Result<()> {
    let declaration = Declaration::of::<R>()?;
    let Some(route) = declaration.routes.delete else { return Ok(()) };
    let object = declaration.identified(&id.to_value())?;
    route.request((**cx).as_ref(), &object)?.repeatable(true).send().await.map(drop)
}

trait Api: AsRef<Client> + Send + Sync + 'static {}

impl<C: AsRef<Client> + Send + Sync + 'static> Api for C {}

impl Declaration {
    async fn create(self, cx: &Context<impl Api>, want: Value) -> Result<Created<Value, Value>> {
        let client = (**cx).as_ref();
        let is_chosen = |field: &Field| !want.get(&field.name).is_null();
        let Some(route) = self.routes.create else {
            let names = self.inputs(|field| is_chosen(field) || !field.has_server_default());
            self.send_update(client, &want, &want, &names).await?;
            return Ok(Created::Accepted(id_of(self.schema, &want)));
        };
        if route.method == "PUT" && !self.schema.outlives_delete {
            self.refuse_existing(client, &want).await?;
        }
        let reply = self.send_create(cx, route, &want).await?;
        let known = self.with_new_id(&want, &reply).map_err(|error| {
            let advice = "The API has created the object, but it cannot be put in the state.";
            error.reworded(|message| format!("{message}\n\n{advice} Import it, or delete it."))
        })?;
        let id = id_of(self.schema, &known);
        let later = self.inputs(|field| field.mapping.update_only && is_chosen(field));
        let has_once = self.schema.has_field(&|field| field.once);
        if has_once || !later.is_empty() {
            cx.checkpoint(&id).await?;
        }
        let created = if has_once {
            Created::Started(self.first_sight(client, &reply, &known).await?)
        } else {
            Created::Accepted(id)
        };
        if !later.is_empty() {
            let names = Patch { wanted: want.clone(), changed: later }.names(self.schema);
            self.send_update(client, &known, &want, &names).await?;
        }
        Ok(created)
    }

    /// A `PUT` would overwrite an object that has the id, and a later destroy would delete it.
    async fn refuse_existing(self, client: &Client, want: &Value) -> Result<()> {
        let has_id = self.schema.ids().all(|field| !want.get(&field.name).is_null());
        if has_id && self.fetch(client, want).await?.is_some() {
            let name = ImportSyntax::of(self.schema)?.name(want);
            return Err(Error::new(format!("it already exists. To manage it, import {name:?}.")));
        }
        Ok(())
    }

    async fn send_create(
        self,
        cx: &Context<impl Api>,
        route: Route,
        want: &Value,
    ) -> Result<Reply> {
        let client = (**cx).as_ref();
        let mut request = route.request(client, want)?;
        request = match client.idempotency_header() {
            Some(header) => request.header(header, &cx.idempotency_key().await?),
            // Even a `PUT` may refuse an object that exists, or answer without its secret.
            None => request.repeatable(false),
        };
        let is_elsewhere = |field: &Field| route.names(&field.name) && !field.mapping.always_send;
        let names = self.inputs(|field| !is_elsewhere(field) && !self.is_trigger(field));
        if !names.is_empty() || route.method == "POST" {
            request = self.with_body(request, want, |names| Purpose::Create(Some(names)), &names);
        }
        request.send().await
    }

    /// `want`, with each id field that the API assigns.
    fn with_new_id(self, want: &Value, reply: &Reply) -> Result<Value> {
        let mut known = want.clone();
        for field in self.schema.ids().filter(|field| want.get(&field.name).is_null()) {
            known.set(&field.name, reply::member(field, &self.unwrap(reply)?, &Value::Null)?);
        }
        Ok(known)
    }

    /// The new object with the `once` outputs of `reply`, which need not have all the others.
    async fn first_sight(self, client: &Client, reply: &Reply, known: &Value) -> Result<Value> {
        let json = self.unwrap(reply)?;
        match reply::object(self.schema, &json, known) {
            Ok(object) => Ok(object),
            Err(error) => match self.fetch(client, known).await? {
                Some(read) => reply::object(self.schema, &json, &read),
                None => Err(error),
            },
        }
    }

    async fn update(self, cx: &Context<impl Api>, id: &Value, patch: Patch) -> Result<()> {
        let client = (**cx).as_ref();
        let mut object = self.identified(id)?;
        let has_news = |it: &Field| patch.changed.contains(&it.name) && self.is_sent_in_update(it);
        if self.schema.fields.iter().any(has_news) {
            let mut names = patch.names(self.schema);
            names.retain(|name| patch.changed.contains(name) || !self.is_in_update_path(name));
            let reply = self.send_update(client, &object, &patch.wanted, &names).await?;
            let is_rotation = self.routes.rotate.is_none();
            self.keep_once(cx, &reply, |output| is_rotation && is_due(output, &patch)).await?;
            for field in self.schema.ids().filter(|field| has_news(field)) {
                object.set(&field.name, patch.wanted.get(&field.name).clone());
            }
        }
        if let Some(route) = self.routes.rotate
            && self.schema.fields.iter().any(|output| is_due(output, &patch))
        {
            let reply = route.request(client, &object)?.repeatable(false).send().await?;
            self.keep_once(cx, &reply, |output| is_due(output, &patch)).await?;
        }
        Ok(())
    }

    /// Sends the inputs of `wanted` that are called `names` to the object that has the id of `object`.
    async fn send_update(
        self,
        client: &Client,
        object: &Value,
        wanted: &Value,
        names: &BTreeSet<String>,
    ) -> Result<Reply> {
        let route = self.routes.update.ok_or_else(|| Error::new("the resource has no update"))?;
        let names = self.inputs(|field| names.contains(&field.name) && !self.is_trigger(field));
        // It sets values, so that a second does nothing more, unless it also makes a secret.
        let rotates = self.routes.rotate.is_none() && self.schema.has_field(&|field| field.once);
        let request = route.request(client, object)?.repeatable(!rotates);
        self.with_body(request, wanted, |names| Purpose::Update(names), &names).send().await
    }

    /// Hands over the `once` outputs of `reply` that are due, and those of new elements. For any
    /// other it has at most a mask. If it lacks one that is due, the SDK reports that.
    async fn keep_once(
        self,
        cx: &Context<impl Api>,
        reply: &Reply,
        is_due: impl Fn(&Field) -> bool,
    ) -> Result<()> {
        let is_wanted = |field: &&Field| is_due(field) || field.shape.has_field(&|it| it.once);
        let wanted: Vec<_> = self.schema.fields.iter().filter(is_wanted).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let json = self.unwrap(reply)?;
        let mut shown = inputs::without(self.schema, Context::stored_object(cx), &|it| it.once);
        for field in wanted {
            shown.set(&field.name, reply::member(field, &json, &shown)?);
        }
        if once::is_shown(self.schema, &shown) {
            Context::keep_once(cx, &shown).await?;
        }
        Ok(())
    }

    fn inputs(self, test: impl Fn(&Field) -> bool) -> BTreeSet<String> {
        let inputs = self.schema.fields.iter().filter(|it| !it.is_output() && !it.is_local());
        inputs.filter(|field| test(field)).map(|field| field.name.clone()).collect()
    }

    fn is_sent_in_update(self, field: &Field) -> bool {
        !field.is_output() && field.mapping.send.is_some() && !self.is_trigger(field)
    }

    /// Whether the update's path has the input, so that its body needs it only for a rename.
    fn is_in_update_path(self, name: &str) -> bool {
        let is_forced = self.schema.get(name).is_some_and(|field| field.mapping.always_send);
        !is_forced && self.routes.update.is_some_and(|route| route.names(name))
    }

    /// Whether `input` is there only to cause a `rotate`, and so is in no body.
    fn is_trigger(self, input: &Field) -> bool {
        let mut triggers = self.schema.fields.iter().flat_map(renewed_by);
        self.routes.rotate.is_some()
            && input.shape.unreadable
            && triggers.any(|it| *it == input.name)
    }
}

/// Whether `patch` gives `output`, which the API shows once, a new value.
fn is_due(output: &Field, patch: &Patch) -> bool {
    renewed_by(output).iter().any(|input| patch.changed.contains(input))
}

/// The inputs that `field` follows, if it is a `once` output.
fn renewed_by(field: &Field) -> &[String] {
    match &field.stability {
        Stability::Follows(inputs) if field.once => inputs,
        _ => &[],
    }
}
