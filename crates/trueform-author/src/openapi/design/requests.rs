//! A resource's requests as `rest` declares them, and how they fall short of the document's.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;

use super::Source;
use super::attributes::json_path;
use super::ids::Ids;
use super::model::{Declaration, Note};
use super::payloads::Payloads;
use super::routes::Routes;
use crate::openapi::Gap;
use crate::openapi::document::Operation;
use crate::openapi::names::folded;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const MAX_QUERY: usize = 1000;
/// OpenAPI says to ignore parameters for these, which the client sends.
const OWN_HEADERS: [&str; 3] = ["accept", "contenttype", "authorization"];

/// The `path` of `rest`, and each other setting that is not its default.
pub(super) fn declare<'d>(
    source: &Source<'_, 'd>,
    routes: &Routes<'_, 'd>,
    payloads: &Payloads,
    ids: &Ids,
) -> Result<(String, Vec<Declaration>), Gap> {
    let read_query = query(source, routes.read)?;
    let path = routes.item.with(&ids.in_item) + &read_query;
    let mut settings = Vec::new();
    if let Some(create) = routes.create {
        let query = query(source, create)?;
        let own = create.path.with(&ids.in_create) + &query;
        let slash = if routes.item.shape.ends_with('/') { "/" } else { "" };
        let is_in_collection = create.path.shape == format!("{}{slash}", routes.item.collection());
        let route = match create.method {
            "POST" if is_in_collection && query == read_query => None,
            method if own == path => Some(method.to_owned()),
            "POST" => Some(own),
            method => Some(format!("{method} {own}")),
        };
        settings.extend(route.map(|route| Declaration::Literal("create", route.into())));
    }
    if routes.is_listed() {
        settings.push(Declaration::Expression("read", "listed".into()));
    }
    for (name, operation, usual) in
        [("update", routes.update, "PATCH"), ("delete", routes.delete, "DELETE")]
    {
        let Some(operation) = operation else {
            settings.extend(routes.create.map(|_| Declaration::Expression(name, "none".into())));
            continue;
        };
        let own = operation.path.with(&ids.in_item) + &query(source, operation)?;
        if own != path {
            settings.push(Declaration::Literal(name, format!("{} {own}", operation.method).into()));
        } else if operation.method != usual {
            settings.push(Declaration::Literal(name, operation.method.into()));
        }
    }
    for (name, operation) in [("create_type", routes.create), ("update_type", routes.update)] {
        let media_type = operation.and_then(|it| it.media_type);
        settings.extend(media_type.map(|it| Declaration::Literal(name, it.into())));
    }
    let listing = payloads.listing.as_ref();
    let items_at = listing.and_then(|it| it.items_at);
    for (name, key) in
        [("body_in", payloads.body_in), ("reply_in", payloads.reply_in), ("items_at", items_at)]
    {
        settings.extend(key.map(|key| Declaration::Literal(name, json_path(key).into())));
    }
    let paging = listing.and_then(|it| it.paging.as_ref());
    settings.extend(paging.map(|it| Declaration::Expression("paging", format!("Paging::{it}"))));
    Ok((path, settings))
}

/// The query that `operation` needs. Each parameter there must have one evident value.
fn query<'d>(source: &Source<'_, 'd>, operation: &Operation<'d>) -> Result<String, Gap> {
    let mut query = String::new();
    for parameter in operation.parameters.iter().filter(|it| it.is_required && it.place != "path") {
        let (name, place) = (parameter.name, parameter.place);
        if place == "header" && OWN_HEADERS.contains(&&*folded(name)) {
            continue;
        }
        let unknown = || Gap(format!("{operation} needs the {place} parameter {name}"));
        let schema = source.schemas.get(&parameter.schema)?;
        let value = match if let [only] = schema.choices[..] { only } else { schema.get("default") }
        {
            Json::String(text) => text.clone(),
            value @ (Json::Number(_) | Json::Bool(_)) => value.to_string(),
            _ => return Err(unknown()),
        };
        let [name, value] = [name, &value].map(|it| utf8_percent_encode(it, ESCAPED));
        query += &format!("{}{name}={value}", if query.is_empty() { '?' } else { '&' });
        if place != "query" || query.len() > MAX_QUERY {
            return Err(unknown());
        }
    }
    Ok(query)
}

pub(super) fn notes(routes: &Routes, payloads: &Payloads) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut operations: Vec<_> = routes.all().collect();
    operations.sort_by_cached_key(|it| it.to_string());
    operations.dedup_by(|a, b| std::ptr::eq(*a, *b));
    let paging = payloads.listing.as_ref().and_then(|it| it.paging.as_deref()).unwrap_or_default();
    for operation in operations {
        let optional =
            operation.parameters.iter().filter(|it| !it.is_required && it.place != "path");
        let mut unsent: Vec<_> = optional.map(|it| it.name).collect();
        unsent.retain(|name| !paging.contains(&format!("({name:?}")));
        if !unsent.is_empty() {
            notes.push(Note::new(operation, format!("is sent without {}", unsent.join(", "))));
        }
        if operation.has_status("202") {
            notes.push(Note::new(
                operation,
                "may answer before it is done; raise `lag` if that takes long",
            ));
        }
    }
    if let Some(create) = routes.unguarded_create() {
        notes.push(Note::new(
            create,
            "may take over an object that exists, which a destroy then deletes",
        ));
    }
    if let Some(Gap(why)) = &routes.lost_update {
        notes
            .push(Note::new(routes.item, format!("every change replaces the object, since {why}")));
    }
    if let (Some(key), [_, ..]) = (payloads.reply_in, &payloads.beside[..]) {
        let text = format!("left out: the object is assumed to be what a reply has in {key}");
        notes.push(Note::new(payloads.beside.join(", "), text));
    }
    if let Some(delete) = routes.delete.filter(|it| it.body.is_some()) {
        notes.push(Note::new(delete, "is sent with no body"));
    }
    if let Some(create) = routes.create
        && !routes.is_addressed()
        && create.path.shape.trim_end_matches('/') != routes.item.collection()
    {
        notes.push(Note::new(
            create,
            "is assumed to be the create, since it answers with the same schema",
        ));
    }
    notes
}
