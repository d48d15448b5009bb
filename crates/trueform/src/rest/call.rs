//! What the declared operations share: one resource's routes, at work in one operation.

use super::routes::{Route, Routed, Routes};
use crate::http::{Client, Reply, Request, path};
use crate::json::{Body, Purpose, reply};
use crate::operation::Operation;
use crate::schema::meaning::same;
use crate::schema::{Field, JsonPath, Schema, Shape, Stability};
use crate::wire::id::with_id;
use crate::{Context, Data, Error, Result, Value};

/// The key in private data of the id fields that the API spells in its own way.
const SPELLINGS: &str = "trueform.id";

/// It has the resource's type erased, so that the operations are compiled once.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    shape: &'static Shape,
    pub(super) schema: &'static Schema,
    pub(super) routes: &'static Routes,
    pub(super) client: &'a Client,
    pub(super) operation: &'a Operation,
}

impl<'a> Call<'a> {
    pub(super) fn of<R: Routed>(cx: &'a Context<R::Api>) -> Result<Self> {
        let shape = R::mapped();
        Ok(Self {
            shape,
            schema: shape.schema().ok_or_else(|| Error::new("a resource must be an object"))?,
            routes: const { &R::ROUTES },
            client: (**cx).as_ref(),
            operation: Context::operation(cx),
        })
    }

    /// An object that has nothing but `id`.
    pub(super) fn identified(self, id: &impl Data) -> Result<Value> {
        with_id(self.schema, &Value::Map(Default::default()), &id.to_value())
    }

    /// The request of `route` about `object`.
    pub(super) fn request(self, route: Route, object: &Value) -> Result<Request<'a>> {
        let spellings = self.spellings()?;
        let mut request = Request::new(self.client, route.method.parse()?, route.path);
        for name in path::placeholders(route.path) {
            let lacks = || Error::new(format!("the path {} needs a value", route.path)).at(name);
            let shape = &self.schema.get(name).ok_or_else(lacks)?.shape;
            let ours = object.get(name);
            let theirs = spellings.get(name).items().iter().find(|it| same(shape, it, ours));
            request = match theirs.unwrap_or(ours) {
                Value::String(text) => request.arg(shape.as_sent(text)),
                part @ (Value::Number(_) | Value::Bool(_)) => request.arg(part),
                _ => return Err(lacks()),
            };
        }
        Ok(request)
    }

    fn spellings(self) -> Result<Value> {
        let none = || Ok(Value::Map(Default::default()));
        self.operation.note(SPELLINGS).map_or_else(none, |json| Value::from_json(&json))
    }

    /// `object` with the id fields of the `reply` to a request that `had` them in its body.
    pub(super) fn with_ids_of(
        self,
        reply: &Reply,
        object: &Value,
        had: impl Fn(&str) -> bool,
    ) -> Value {
        // A reply need not have the object, nor even be JSON.
        let json = self.unwrap(reply).unwrap_or_default();
        let mut answered = object.clone();
        for field in self.schema.ids().filter(|field| had(&field.name)) {
            if let Ok(theirs) = reply::member(field, &json, object) {
                answered.set(&field.name, theirs);
            }
        }
        answered
    }

    /// Keeps each id field that `answered` spells otherwise than `object`. The state has the user's
    /// spelling, which the API's paths may not accept.
    pub(super) fn keep_spellings(self, object: &Value, answered: &Value) -> Result<()> {
        let mut spellings = self.spellings()?;
        for Field { name, shape, .. } in self.schema.ids() {
            let (ours, theirs) = (object.get(name), answered.get(name));
            if theirs != ours && same(shape, theirs, ours) {
                // The one before is needed until a rename is sure.
                let earlier = spellings.get(name).items().iter().take(1);
                let both = [theirs].into_iter().chain(earlier).cloned().collect();
                spellings.set(name, Value::List(both));
                self.operation.set_note(SPELLINGS, Some(spellings.to_string()));
            }
        }
        Ok(())
    }

    /// `request`, with `object` as its body.
    pub(super) fn with_body(
        self,
        mut request: Request<'a>,
        object: &Value,
        purpose: Purpose,
    ) -> Request<'a> {
        let media_type = match purpose {
            Purpose::Update => self.routes.update_type,
            _ => self.routes.create_type,
        };
        if let Some(media_type) = media_type {
            request = request.header("Content-Type", media_type);
        }
        let within = JsonPath::parse(self.routes.body_in);
        request.json(&Body { shape: self.shape, value: object, purpose, within })
    }

    /// The object's JSON in `reply`, which is null if there is none.
    pub(super) fn unwrap(self, reply: &Reply) -> Result<Value> {
        let json: Value = reply.json()?;
        if let Some(key) = self.envelope()
            && let object @ Value::Map(_) = json.get(key)
        {
            return Ok(object.clone());
        }
        Ok(JsonPath::parse(self.routes.reply_in).get(&json).clone())
    }

    /// The client's envelope, unless the resource says otherwise or reads a field from that key.
    fn envelope(self) -> Option<&'static str> {
        let key = self.client.envelope()?;
        let mut paths = self.schema.fields.iter().filter_map(|field| field.mapping.read.as_ref());
        let is_field = paths.any(|path| path.keys().next().is_some_and(|first| first == key));
        if is_field || !self.routes.reply_in.is_empty() { None } else { Some(key) }
    }

    /// An object of the attributes of `object` that pass `test`, and that a body can have.
    pub(super) fn sendable(self, object: &Value, test: impl Fn(&Field) -> bool) -> Value {
        let fields = self.schema.fields.iter().filter(|it| self.is_sendable(it) && test(it));
        let entries = fields.filter_map(|field| object.entries().get_key_value(&field.name));
        Value::map(entries.map(|(name, value)| (name, value.clone())))
    }

    pub(super) fn is_sendable(self, field: &Field) -> bool {
        let is_trigger = self.routes.rotate.is_some()
            && field.shape.unreadable
            && self.schema.fields.iter().flat_map(renewed_by).any(|name| *name == field.name);
        !field.is_output() && !field.is_local() && field.mapping.send.is_some() && !is_trigger
    }
}

/// The inputs that `field` follows, if it is a `once` output.
pub(super) fn renewed_by(field: &Field) -> &[String] {
    match &field.stability {
        Stability::Follows(inputs) if field.once => inputs,
        _ => &[],
    }
}
