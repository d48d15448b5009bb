//! How to go through a whole collection, for an object that has no `GET` of its own.
//!
//! An object that a search misses counts as deleted, so a list is refused if it has pages that
//! cannot be followed, or a filter that is on by default.

use std::collections::HashSet;

use super::payloads::Shared;
use super::{Source, parameters};
use crate::openapi::Gap;
use crate::openapi::document::{Kind, Operation, Reply, Schema};
use crate::openapi::names::{folded, snake};

const NUMBERS: [&str; 4] = ["page", "page_number", "pageNumber", "page[number]"];
const OFFSETS: [&str; 4] = ["offset", "skip", "startAt", "page[offset]"];
const CURSORS: [&str; 6] =
    ["cursor", "page_token", "pageToken", "next_token", "nextToken", "after"];
const NEXT_CURSORS: [&str; 6] =
    ["next_cursor", "nextCursor", "next_page_token", "nextPageToken", "next_token", "nextToken"];
const NEXT_LINKS: [&str; 4] = ["next", "nextLink", "next_url", "next_link"];
/// Parts of the names of any other parameters or headers that are about pages.
const SIGNS_OF_PAGES: [&str; 11] = [
    "page", "paging", "cursor", "limit", "marker", "after", "continu", "start", "max", "offset",
    "next",
];
/// Whole words of such names.
const WORDS_OF_PAGES: [&str; 18] = [
    "top",
    "skip",
    "skiptoken",
    "take",
    "from",
    "size",
    "count",
    "total",
    "first",
    "last",
    "since",
    "before",
    "range",
    "more",
    "scroll",
    "bookmark",
    "position",
    "token",
];
/// What a reply may have beside its list, and still be the only page.
const BESIDE_A_WHOLE_LIST: [&str; 11] = [
    "apiversion",
    "code",
    "error",
    "errors",
    "kind",
    "message",
    "object",
    "ok",
    "requestid",
    "status",
    "success",
];
const LISTS: [&str; 5] = ["items", "data", "results", "value", "entries"];

pub(super) struct Listing<'d> {
    pub(super) item: Shared<'d>,
    pub(super) items_at: Option<&'d str>,
    /// A call of one of `Paging`'s constructors, unless the client's `Link` headers will do.
    pub(super) paging: Option<String>,
}

impl<'d> Listing<'d> {
    pub(super) fn of(source: &Source<'_, 'd>, list: &Operation<'d>) -> Result<Self, Gap> {
        let no_list = || Gap(format!("it has no GET, and {list} does not give a list of objects"));
        let Reply::Json(node) = &list.reply else { return Err(no_list()) };
        let page = source.schemas.get(node)?;
        let items_of = |schema: &Schema<'d>| {
            let element = schema.element.as_ref().filter(|_| schema.kind == Kind::List)?;
            source.schemas.get(element).ok().filter(|item| item.has_properties())
        };
        if let Some(item) = items_of(&page) {
            let paging = paging(source, list, &page, None)?;
            refuse_filter(source, list, &item)?;
            return Ok(Self { item, items_at: None, paging });
        }
        let lists =
            page.properties.nodes.iter().filter_map(|(key, node)| {
                Some((*key, items_of(&*source.schemas.get(node).ok()?)?))
            });
        let mut lists: Vec<_> = lists.collect();
        if lists.len() > 1 {
            lists.retain(|(key, _)| LISTS.contains(key));
        }
        let [(key, item)] = &lists[..] else { return Err(no_list()) };
        let paging = paging(source, list, &page, Some(key))?;
        refuse_filter(source, list, item)?;
        Ok(Self { item: item.clone(), items_at: Some(key), paging })
    }
}

/// A parameter that has the name of one of the item's properties is taken to filter by that.
fn refuse_filter<'d>(
    source: &Source<'_, 'd>,
    list: &Operation<'d>,
    item: &Schema<'d>,
) -> Result<(), Gap> {
    let properties: HashSet<_> = item.properties.nodes.keys().map(|key| folded(key)).collect();
    for parameter in list.parameters.iter().filter(|it| it.place == "query") {
        let name = folded(parameter.name);
        let name = name.strip_prefix("filter").unwrap_or(&name);
        if properties.contains(name) && parameters::has_narrow_default(source, parameter)? {
            return Err(Gap(format!(
                "it has no GET, and {list} may leave objects out, since its {} has a default. If a \
                 value such as \"all\" gives every object, make that parameter required in the \
                 document, with that default",
                parameter.name
            )));
        }
    }
    Ok(())
}

/// Only names from this file's own tables get into the result.
fn paging<'d>(
    source: &Source<'_, 'd>,
    list: &Operation<'d>,
    page: &Schema<'d>,
    items_at: Option<&str>,
) -> Result<Option<String>, Gap> {
    let query = || list.parameters.iter().filter(|it| it.place == "query");
    let parameter = |names: &[&'static str]| {
        names.iter().find_map(|name| Some((*name, query().find(|it| it.name == *name)?)))
    };
    let property = |names: &[&'static str]| {
        names.iter().copied().find(|name| page.properties.nodes.contains_key(name))
    };
    if let (Some((cursor, _)), Some(next)) = (parameter(&CURSORS), property(&NEXT_CURSORS)) {
        return Ok(Some(format!("cursor({cursor:?}, {next:?})")));
    }
    if let Some(link) = property(&NEXT_LINKS)
        && source.schemas.get(&page.properties.nodes[link])?.get("format") == "uri"
    {
        return Ok(Some(format!("link_at({link:?})")));
    }
    if let Some((name, number)) = parameter(&NUMBERS) {
        let schema = source.schemas.get(&number.schema)?;
        if matches!(schema.kind, Kind::Integer | Kind::Number) {
            return match parameters::first_page(source, number)? {
                Some(0) => Ok(Some(format!("numbered_from({name:?}, 0)"))),
                Some(_) => Ok(Some(format!("numbered({name:?})"))),
                None => Err(Gap(format!(
                    "it has no GET, and {list} leaves in doubt whether its first {name} is 0 or 1. \
                     Give that parameter a default in the document, and nothing that contradicts it"
                ))),
            };
        }
    }
    // An offset that is a string is a cursor.
    if let Some((name, offset)) = parameter(&OFFSETS)
        && matches!(source.schemas.get(&offset.schema)?.kind, Kind::Integer | Kind::Number)
    {
        return Ok(Some(format!("offset({name:?})")));
    }
    match sign_of_pages(source, list, page, items_at) {
        Some(sign) => Err(Gap(format!(
            "it has no GET, and {list} has pages (see its {sign}) that cannot evidently be followed"
        ))),
        None => Ok(None),
    }
}

/// The name of a parameter, a property or a header which suggests that one reply is not the whole list.
fn sign_of_pages<'d>(
    source: &Source<'_, 'd>,
    list: &Operation<'d>,
    page: &Schema<'d>,
    items_at: Option<&str>,
) -> Option<&'d str> {
    let has_part = |name: &str| SIGNS_OF_PAGES.iter().any(|it| folded(name).contains(it));
    let has_word = |name: &str| snake(name, "").split('_').any(|it| WORDS_OF_PAGES.contains(&it));
    let parameter = list.parameters.iter().filter(|it| it.place != "path").find(|it| {
        let schema = source.schemas.get(&it.schema).unwrap_or_default();
        let is_time = schema.get("format") == "date-time" || schema.get("format") == "date";
        let is_count =
            matches!(schema.kind, Kind::Integer | Kind::Number) && !folded(it.name).ends_with("id");
        match it.place {
            "query" => has_part(it.name) || has_word(it.name) && !is_time || is_count,
            _ => has_part(it.name) || folded(it.name) == "range",
        }
    });
    let mut beside = page.properties.nodes.keys().copied().filter(|key| Some(*key) != items_at);
    let property = beside.find(|key| !BESIDE_A_WHOLE_LIST.contains(&&*folded(key)));
    let mut headers = list.reply_headers(source.document).into_iter();
    let header = headers
        .find(|name| (has_part(name) || has_word(name)) && !folded(name).contains("ratelimit"));
    parameter.map(|it| it.name).or(property).or(header)
}
