//! What a read would be told by an API whose reads lag behind its writes.

use std::sync::Arc;

use hyper::StatusCode;
use hyper::http::uri::PathAndQuery;
use serde_json::Value as Json;

use crate::api::Api;
use crate::exchange::{id_in, json, member, objects};
use crate::{Exchange, Request, Response};

/// The members by which a path or a list may name an object, beside its id.
const NAME_KEYS: [&str; 5] = ["name", "key", "slug", "username", "number"];
/// An id that fits 32 bits, and that no test account has reached.
const UNUSED_NUMBER: &str = "2147483646";

/// The answer that `read` got last before the first write.
pub(crate) fn stale_reply(earlier: &[Arc<Exchange>], read: &Request) -> Option<Response> {
    let before_write = earlier.iter().take_while(|exchange| !exchange.has_written());
    let is_same = |exchange: &&Arc<Exchange>| {
        exchange.request.method() == read.method() && exchange.request.uri() == read.uri()
    };
    before_write.filter(is_same).last()?.reply.clone()
}

/// How a read that does show a new object is to hide it.
pub(crate) enum Hidden {
    /// The read is of the object itself.
    NotFound,
    /// The read is of a list, and this is the reply without the object.
    Unlisted(Response),
}

/// How to hide what the `earlier` writes have made from `read`, whose true answer is `reply`.
pub(crate) fn hide(earlier: &[Arc<Exchange>], read: &Request, reply: &Response) -> Option<Hidden> {
    if !reply.status().is_success() {
        return None;
    }
    let writes: Vec<_> = earlier.iter().filter(|exchange| exchange.has_written()).collect();
    let names: Vec<_> = writes.iter().flat_map(|write| names(write)).collect();
    let is_new = |name: &str| names.iter().any(|new| new.eq_ignore_ascii_case(name));
    let path = read.uri().path();
    if path.trim_end_matches('/').rsplit('/').next().is_some_and(is_new) {
        return Some(Hidden::NotFound);
    }

    let mut body = json(reply.body());
    let lists = lists_in(&mut body);
    if lists.is_empty() {
        let is_written = writes.iter().any(|write| write.request.uri().path() == path);
        return if is_written { Some(Hidden::NotFound) } else { None };
    }
    let is_new_item = |item: &Json| {
        let name = item.as_object().and_then(|it| id_in(it).or_else(|| member(it, "name")));
        name.is_some_and(|name| is_new(&name))
    };
    let mut removed = 0;
    for list in lists {
        removed += list.extract_if(.., |item| is_new_item(item)).count();
    }
    if removed == 0 {
        return None;
    }
    Some(Hidden::Unlisted(reply.clone().map(|_| body.to_string().into())))
}

/// All that a write and its answer call their object.
fn names(write: &Exchange) -> Vec<String> {
    let mut names = Vec::from_iter(write.id());
    let bodies = write.reply.iter().map(Response::body).chain([write.request.body()]);
    for body in bodies.map(|body| json(body)) {
        for object in objects(&body) {
            names.extend(NAME_KEYS.iter().filter_map(|key| member(object, key)));
        }
    }
    names
}

/// The list that `body` is, or the lists of objects that it wraps.
fn lists_in(body: &mut Json) -> Vec<&mut Vec<Json>> {
    match body {
        Json::Array(items) => vec![items],
        Json::Object(members) if member(members, "name").is_none() => {
            let lists = members.values_mut().filter_map(Json::as_array_mut);
            lists.filter(|items| items.iter().all(Json::is_object)).collect()
        }
        _ => Vec::new(),
    }
}

/// The API's own answer to `read` for an object that does not exist, if that is a 404. A client may
/// tell that by its body from a 404 that means something else.
pub(crate) async fn not_found(api: &Api, read: &Request) -> Option<Response> {
    let path = read.uri().path();
    let (parent, name) = path.trim_end_matches('/').rsplit_once('/')?;
    let unused = if name.bytes().all(|c| c.is_ascii_digit()) {
        UNUSED_NUMBER.to_owned()
    } else {
        // It keeps the form of the id, which the API may check first.
        name.replace(|c: char| c.is_ascii_alphanumeric(), "a")
    };
    let slash = if path.ends_with('/') { "/" } else { "" };
    let query = read.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    let target = PathAndQuery::try_from(format!("{parent}/{unused}{slash}{query}")).ok()?;
    let mut other = read.clone();
    *other.uri_mut() = target.into();
    api.send(&other).await.ok().filter(|reply| reply.status() == StatusCode::NOT_FOUND)
}
