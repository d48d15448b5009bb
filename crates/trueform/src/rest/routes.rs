//! What `#[tf(rest)]` declares.

use std::collections::BTreeSet;

use crate::change::Patch;
use crate::http::{Client, Reply, Request, path};
use crate::json::{Body, Mapped, Purpose};
use crate::schema::{JsonPath, Schema, Shape};
use crate::{Error, Resource, Result, Value};

/// A resource that has `#[tf(rest)]`. Only the derive implements this.
pub trait Routed: Resource + Mapped {
    /// What the provider connects to.
    type Api: AsRef<Client> + Send + Sync + 'static;

    #[doc(hidden)]
    const ROUTES: Routes;

    #[doc(hidden)]
    fn patch(change: &Self::Change) -> Patch;
}

#[doc(hidden)]
pub struct Routes {
    /// A singleton has none: it is made as configured by an update.
    pub create: Option<Route>,
    pub read: Route,
    /// `read` gives a list, which has the object.
    pub is_listed: bool,
    pub update: Option<Route>,
    /// Gives the outputs that are shown once new values.
    pub rotate: Option<Route>,
    pub delete: Option<Route>,
    /// Where the object is in a request's body, and in a reply.
    pub body_in: &'static str,
    pub reply_in: &'static str,
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Route {
    pub method: &'static str,
    /// Its placeholders are the names of attributes.
    pub path: &'static str,
}

impl Route {
    /// The request about `object`.
    pub(super) fn request<'a>(self, client: &'a Client, object: &Value) -> Result<Request<'a>> {
        let mut request = Request::new(client, self.method.parse()?, self.path);
        for name in path::placeholders(self.path) {
            request = match object.get(name) {
                Value::String(text) => request.arg(text),
                part @ (Value::Number(_) | Value::Bool(_)) => request.arg(part),
                _ => return Err(Error::new(format!("{} needs a value", self.path)).at(name)),
            };
        }
        Ok(request)
    }

    pub(super) fn names(self, attribute: &str) -> bool {
        path::placeholders(self.path).any(|name| name == attribute)
    }
}

/// A resource's declaration, with its type erased.
#[derive(Clone, Copy)]
pub(super) struct Declaration {
    pub(super) shape: &'static Shape,
    pub(super) schema: &'static Schema,
    pub(super) routes: &'static Routes,
}

impl Declaration {
    pub(super) fn of<R: Routed>() -> Result<Self> {
        let shape = R::mapped();
        let schema = shape.schema().ok_or_else(|| Error::new("a resource must be an object"))?;
        Ok(Self { shape, schema, routes: const { &R::ROUTES } })
    }

    /// An object that has nothing but `id`.
    pub(super) fn identified(self, id: &Value) -> Result<Value> {
        crate::wire::id::with_id(self.schema, &Value::Map(Default::default()), id)
    }

    /// `request`, with the inputs of `object` that are called `names` as its body.
    pub(super) fn with_body<'a>(
        self,
        request: Request<'a>,
        object: &Value,
        purpose: fn(&BTreeSet<String>) -> Purpose<'_>,
        names: &BTreeSet<String>,
    ) -> Request<'a> {
        let within = JsonPath::parse(self.routes.body_in);
        request.json(&Body { shape: self.shape, value: object, purpose: purpose(names), within })
    }

    /// The object's JSON in `reply`, which is null if there is none.
    pub(super) fn unwrap(self, reply: &Reply) -> Result<Value> {
        Ok(JsonPath::parse(self.routes.reply_in).get(&reply.json()?).clone())
    }
}
