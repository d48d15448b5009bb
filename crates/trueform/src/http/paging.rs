//! Lists that come a page at a time.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::marker::PhantomData;

use reqwest::Url;
use reqwest::header::LINK;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use trueform_value::json::describe_error;

use super::outgoing::Outgoing;
use super::{Client, Reply};
use crate::schema::JsonPath;
use crate::{Error, Result};

/// How an API splits a list into pages.
#[derive(Clone)]
#[must_use]
pub struct Paging {
    next: Next,
    size: Option<(&'static str, u32)>,
    items: JsonPath,
    may_omit_items: bool,
}

/// What leads from a page to the next.
#[derive(Clone)]
enum Next {
    LinkHeader,
    LinkAt(JsonPath),
    Number { parameter: &'static str, number: u64 },
    Offset { parameter: &'static str, offset: usize },
    Cursor { parameter: &'static str, at: JsonPath },
}

impl Paging {
    fn by(next: Next) -> Self {
        Self { next, size: None, items: JsonPath::default(), may_omit_items: false }
    }

    /// Each page but the last has a `Link` header with `rel="next"`.
    pub fn links() -> Self {
        Self::by(Next::LinkHeader)
    }

    /// Each page but the last has the URL of the next at `path` in its body, such as `links.next`.
    pub fn link_at(path: &str) -> Self {
        Self::by(Next::LinkAt(JsonPath::parse(path)))
    }

    /// The query's `parameter` counts pages from 1, until one is empty. A short page does not end
    /// the list, since servers cap the size without saying so.
    pub fn numbered(parameter: &'static str) -> Self {
        Self::numbered_from(parameter, 1)
    }

    /// Likewise, from another number.
    pub fn numbered_from(parameter: &'static str, first: u64) -> Self {
        Self::by(Next::Number { parameter, number: first })
    }

    /// The query's `parameter` says how many items to skip, until a page is empty.
    pub fn offset(parameter: &'static str) -> Self {
        Self::by(Next::Offset { parameter, offset: 0 })
    }

    /// Each page but the last has, at `path` in its body, the value for the query's `parameter`.
    pub fn cursor(parameter: &'static str, path: &str) -> Self {
        Self::by(Next::Cursor { parameter, at: JsonPath::parse(path) })
    }

    /// Asks for pages of this many items, with the query's `parameter`.
    pub fn size(self, parameter: &'static str, items: u32) -> Self {
        Self { size: Some((parameter, items)), ..self }
    }

    /// The items are at `path` in a page's body, such as `data`, and are not the whole of it.
    pub fn items_at(self, path: &str) -> Self {
        Self { items: JsonPath::parse(path), ..self }
    }

    /// A page with no items may leave them out, or have null there. Otherwise that is an error,
    /// since some APIs report a failure so.
    pub fn may_omit_items(self) -> Self {
        Self { may_omit_items: true, ..self }
    }
}

/// A list that is being fetched.
#[must_use = "nothing is sent until `next` or `all` is awaited"]
pub struct Pages<'a, T> {
    client: &'a Client,
    paging: Paging,
    /// The request for the next page, if there is one.
    request: Option<Result<Outgoing>>,
    /// The hashes of the pages so far. A server that ignores the paging would never end.
    seen: HashSet<u64>,
    items: PhantomData<fn() -> T>,
}

impl<'a, T: DeserializeOwned> Pages<'a, T> {
    pub(super) fn new(client: &'a Client, paging: Paging, mut first: Result<Outgoing>) -> Self {
        if let Ok(Outgoing { url, .. }) = &mut first {
            if let Some((parameter, items)) = paging.size {
                set_parameter(url, parameter, &items.to_string());
            }
            if let Next::Number { parameter, number } = paging.next {
                set_parameter(url, parameter, &number.to_string());
            }
        }
        Self { client, paging, request: Some(first), seen: HashSet::new(), items: PhantomData }
    }

    /// The items of the next page, if there is one. Only the first can be
    /// [`NotFound`](crate::ErrorKind::NotFound).
    pub async fn next(&mut self) -> Result<Option<Vec<T>>> {
        let Some(request) = self.request.take().transpose()? else { return Ok(None) };
        let reply = match self.client.exchange(&request).await {
            Err(error) if !self.seen.is_empty() => {
                return Err(Error::new(format!("the list broke off: {error}")));
            }
            reply => reply?,
        };
        let page: Json = reply.json()?;
        let items = self.items_of(&page, &reply)?;
        let next = self.next_url(&page, items.len(), &reply)?;
        let is_counted = matches!(self.paging.next, Next::Number { .. } | Next::Offset { .. });
        let mut hasher = DefaultHasher::new();
        if is_counted {
            items.hash(&mut hasher)
        } else {
            next.hash(&mut hasher)
        }
        if !self.seen.insert(hasher.finish()) {
            return Err(reply
                .unexpected(
                    "it repeats an earlier page. For the provider's author: check the `Paging`.",
                )
                .mismatch());
        }
        self.request = next.map(|url| Ok(Outgoing { url, ..request }));
        let misfit = |error| reply.unexpected(describe_error(&error)).mismatch();
        let decode = |item| T::deserialize(item).map_err(misfit);
        items.iter().map(decode).collect::<Result<_>>().map(Some)
    }

    /// The items of all the pages that are left.
    pub async fn all(mut self) -> Result<Vec<T>> {
        let mut all = Vec::new();
        while let Some(items) = self.next().await? {
            all.extend(items);
        }
        Ok(all)
    }

    fn items_of<'p>(&self, page: &'p Json, reply: &Reply) -> Result<&'p [Json]> {
        match part(page, &self.paging.items) {
            Some(Json::Array(items)) => Ok(items),
            // Go writes an empty list so.
            Some(Json::Null) if reply.bytes().trim_ascii() == b"null" => Ok(&[]),
            None | Some(Json::Null) if self.paging.may_omit_items => Ok(&[]),
            _ => Err(reply
                .unexpected(
                    "it has no list. For the provider's author: see `Paging::items_at` and \
                 `may_omit_items`.",
                )
                .mismatch()),
        }
    }

    fn next_url(&mut self, page: &Json, items: usize, reply: &Reply) -> Result<Option<Url>> {
        let with = |parameter: &str, value: String| {
            let mut url = reply.url.clone();
            set_parameter(&mut url, parameter, &value);
            url
        };
        let link = match &mut self.paging.next {
            Next::Number { .. } | Next::Offset { .. } if items == 0 => return Ok(None),
            Next::Number { parameter, number } => {
                *number = number.saturating_add(1);
                return Ok(Some(with(parameter, number.to_string())));
            }
            Next::Offset { parameter, offset } => {
                *offset += items;
                return Ok(Some(with(parameter, offset.to_string())));
            }
            Next::Cursor { parameter, at } => {
                return Ok(text_at(page, at).map(|cursor| with(parameter, cursor)));
            }
            Next::LinkAt(path) => text_at(page, path),
            Next::LinkHeader => next_link(reply),
        };
        let Some(link) = link else { return Ok(None) };
        match reply.url.join(&link) {
            Ok(url) if url.origin() == reply.url.origin() => Ok(Some(url)),
            _ => Err(reply.unexpected(
                "its next page is on another server, where the credentials are not sent. Use the \
                 URL by which the API knows itself.",
            )),
        }
    }
}

fn part<'a>(page: &'a Json, path: &JsonPath) -> Option<&'a Json> {
    path.keys().try_fold(page, |part, key| part.get(key))
}

fn text_at(page: &Json, path: &JsonPath) -> Option<String> {
    match part(page, path)? {
        Json::String(text) if !text.is_empty() => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The target of the link whose relation is `next`, as RFC 8288 writes it.
fn next_link(reply: &Reply) -> Option<String> {
    let is_next = |parameter: &str| {
        let Some((name, relations)) = parameter.split_once('=') else { return false };
        let mut relations = relations.split(['"', ' ', ',']);
        name.trim().eq_ignore_ascii_case("rel")
            && relations.any(|it| it.eq_ignore_ascii_case("next"))
    };
    let headers = reply.headers.get_all(LINK).into_iter();
    let headers: Vec<_> = headers.map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
    let mut links = headers.iter().flat_map(|it| it.split('<')).filter_map(|it| it.split_once('>'));
    let (target, _) = links.find(|(_, parameters)| parameters.split(';').any(is_next))?;
    Some(target.to_owned())
}

fn set_parameter(url: &mut Url, name: &str, value: &str) {
    let others = url.query_pairs().into_owned().filter(|(other, _)| other != name);
    let others: Vec<_> = others.collect();
    url.query_pairs_mut().clear().extend_pairs(others).append_pair(name, value);
}
