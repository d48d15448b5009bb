//! The object's schema in each request and reply, without any envelope.

use std::rc::Rc;

use super::Source;
use super::identity::{self, IDS};
use super::listing::Listing;
use super::routes::Routes;
use crate::openapi::Gap;
use crate::openapi::document::{Kind, Operation, Reply, Schema, Schemas};

/// Keys that hold the object itself, wherever they are used.
const ENVELOPES: [&str; 4] = ["data", "result", "item", "resource"];

pub(super) type Shared<'d> = Rc<Schema<'d>>;

pub(super) struct Payloads<'d> {
    pub(super) create: Option<Shared<'d>>,
    pub(super) update: Option<Shared<'d>>,
    /// The reply to a create.
    pub(super) created: Option<Shared<'d>>,
    pub(super) read: Shown<'d>,
    pub(super) body_in: Option<&'d str>,
    pub(super) reply_in: Option<&'d str>,
    /// The keys that a reply has beside `reply_in`.
    pub(super) beside: Vec<&'d str>,
    pub(super) listing: Option<Listing<'d>>,
}

/// What a read shows of an object.
#[derive(Clone)]
pub(super) enum Shown<'d> {
    As(Shared<'d>),
    /// The document does not say, so it is taken to be what was sent.
    AsSent,
    Nothing,
}

/// The schema of the reply to `operation`, if that is an object with properties.
pub(super) fn described<'d>(
    schemas: &Schemas<'d>,
    operation: &Operation<'d>,
) -> Option<Shared<'d>> {
    let Reply::Json(node) = &operation.reply else { return None };
    schemas.get(node).ok().filter(|schema| schema.has_properties())
}

impl<'d> Payloads<'d> {
    pub(super) fn of(source: &Source<'_, 'd>, routes: &Routes<'_, 'd>) -> Result<Self, Gap> {
        let schemas = &source.schemas;
        let writer = routes.create.or(routes.update);
        let mut create = body(schemas, writer)?;
        let mut update = body(schemas, routes.update)?;
        let mut created = writer.and_then(|writer| described(schemas, writer));
        let listing =
            if routes.is_listed() { Some(Listing::of(source, routes.read)?) } else { None };
        let mut read = match &listing {
            Some(listing) => Shown::As(listing.item.clone()),
            None => shown(schemas, routes.read)?,
        };
        let reply = match &read {
            Shown::As(reply) if listing.is_none() => Some(reply.clone()),
            _ => created.clone(),
        };

        let body_in = body_envelope(schemas, create.as_deref(), reply.as_deref());
        if let Some(key) = body_in {
            create = create.and_then(|it| inside(schemas, &it, key));
            if let Some(whole) = update {
                let unlike =
                    || Gap(format!("a create has the object in {key}, and an update does not"));
                update = Some(inside(schemas, &whole, key).ok_or_else(unlike)?);
            }
        }
        let noun = routes.noun();
        let reply_in = reply
            .as_ref()
            .and_then(|it| reply_envelope(schemas, it, create.as_deref(), body_in, &noun));
        let mut beside = Vec::new();
        if let (Some(key), Some(reply)) = (reply_in, reply) {
            beside.extend(reply.properties.nodes.keys().filter(|it| **it != key));
            created = created.and_then(|it| inside(schemas, &it, key));
            if let (Shown::As(whole), None) = (&read, &listing) {
                read = inside(schemas, whole, key).map_or(Shown::AsSent, Shown::As);
            }
        }
        if let (Some(create), Some(update)) = (&create, &update)
            && let Some(key) = update_envelope(schemas, create, update, &read)
        {
            return Err(Gap(format!(
                "an update has the object in {key}, and a create does not. Write this resource by hand"
            )));
        }
        Ok(Self { create, update, created, read, body_in, reply_in, beside, listing })
    }
}

pub(super) fn body<'d>(
    schemas: &Schemas<'d>,
    operation: Option<&Operation<'d>>,
) -> Result<Option<Shared<'d>>, Gap> {
    let Some(operation @ Operation { body: Some(node), .. }) = operation else { return Ok(None) };
    let unusable = |Gap(why)| Gap(format!("the body of {operation} cannot be used, as {why}"));
    let schema = schemas.get(node).map_err(unusable)?;
    if !schema.has_properties() {
        return Err(unusable(Gap::new("it is not an object with named properties")));
    }
    Ok(Some(schema))
}

fn shown<'d>(schemas: &Schemas<'d>, read: &Operation<'d>) -> Result<Shown<'d>, Gap> {
    let unusable = |Gap(why)| Gap(format!("the reply to {read} cannot be used, as {why}"));
    let schema = match &read.reply {
        Reply::Json(node) => schemas.get(node).map_err(unusable)?,
        Reply::Undescribed => return Ok(Shown::AsSent),
        Reply::Empty | Reply::NotJson => return Ok(Shown::Nothing),
    };
    match schema.kind {
        _ if schema.has_properties() => Ok(Shown::As(schema)),
        Kind::Object | Kind::Unstated => Ok(Shown::AsSent),
        _ => Err(unusable(Gap::new("it is not an object"))),
    }
}

/// The object at `key` in `whole`.
fn inside<'d>(schemas: &Schemas<'d>, whole: &Schema<'d>, key: &str) -> Option<Shared<'d>> {
    schemas.get(whole.properties.nodes.get(key)?).ok().filter(|schema| schema.has_properties())
}

/// How many properties of `one` are also in `other`.
fn overlap(one: &Schema, other: &Schema) -> usize {
    one.properties.nodes.keys().filter(|key| other.properties.nodes.contains_key(*key)).count()
}

/// A body's only property is an envelope, unless the reply has it among the object's others.
fn body_envelope<'d>(
    schemas: &Schemas<'d>,
    body: Option<&Schema<'d>>,
    reply: Option<&Schema<'d>>,
) -> Option<&'d str> {
    let body = body.filter(|body| body.properties.nodes.len() == 1)?;
    let key = *body.properties.nodes.keys().next()?;
    let inner = inside(schemas, body, key)?;
    let reply = reply?;
    let is_envelope = match reply.properties.nodes.contains_key(key) {
        true => is_mere_envelope(reply, key),
        false => overlap(&inner, reply) > 0 || ENVELOPES.contains(&key),
    };
    Some(key).filter(|_| is_envelope)
}

/// The property in which `update` has the inputs that `create` has bare, unless it is the object's own.
fn update_envelope<'d>(
    schemas: &Schemas<'d>,
    create: &Schema<'d>,
    update: &Schema<'d>,
    read: &Shown<'d>,
) -> Option<&'d str> {
    let is_own = |key: &str| {
        create.properties.nodes.contains_key(key)
            || matches!(read, Shown::As(read) if read.properties.nodes.contains_key(key))
    };
    let bare = overlap(update, create);
    let mut others = update.properties.nodes.keys().copied().filter(|key| !is_own(key));
    others.find(|key| inside(schemas, update, key).is_some_and(|it| overlap(&it, create) > bare))
}

fn is_mere_envelope(reply: &Schema, key: &str) -> bool {
    let keys = &reply.properties.nodes;
    keys.len() == 1
        || ENVELOPES.contains(&key) && !keys.contains_key("id") && !keys.contains_key("name")
}

/// The property of `reply` that is more like the request than `reply` itself is.
///
/// A related object can be that too, so one with others beside it must also have the name of an
/// envelope, and none of those may be the object's id.
fn reply_envelope<'d>(
    schemas: &Schemas<'d>,
    reply: &Schema<'d>,
    body: Option<&Schema<'d>>,
    body_in: Option<&str>,
    noun: &str,
) -> Option<&'d str> {
    let keys = &reply.properties.nodes;
    if keys.keys().any(|key| IDS.contains(key) || identity::is_id_of(key, noun)) {
        return None;
    }
    let is_named = |key: &str| {
        ENVELOPES.contains(&key) || body_in == Some(key) || identity::is_noun(key, noun)
    };
    let likeness = |schema: &Schema| body.map_or(0, |body| overlap(schema, body));
    let is_sent = |key: &str| body.is_some_and(|body| body.properties.nodes.contains_key(key));
    let own = likeness(reply);
    keys.keys().copied().filter(|key| keys.len() == 1 || is_named(key)).find(|key| {
        let Some(inner) = inside(schemas, reply, key) else { return false };
        let is_more_like = likeness(&inner) > own;
        !is_sent(key) && (is_more_like || own == 0 && is_mere_envelope(reply, key))
    })
}
