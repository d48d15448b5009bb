//! One request, and what the API said to it.

use std::collections::VecDeque;

use hyper::Method;
use hyper::header::LOCATION;
use serde_json::{Map, Value as Json};

use crate::{Request, Response};

/// The members in which APIs give an object's id, the likeliest first.
const ID_KEYS: [&str; 3] = ["id", "uuid", "uid"];
/// An object is looked for under this many wrappers, such as `data`.
const MAX_WRAPPERS: usize = 2;

/// One request, and what became of it. It holds credentials, so it has no `Debug`.
pub struct Exchange {
    /// As the client sent it.
    pub request: Request,
    /// Whether it was sent on to the API.
    pub is_forwarded: bool,
    /// What the API answered, whatever the client was then told.
    pub reply: Option<Response>,
    /// Whether a fault kept the API's answer from the client.
    pub is_disturbed: bool,
}

impl Exchange {
    /// Whether its method is one that may change something.
    pub fn is_write(&self) -> bool {
        !self.request.method().is_safe()
    }

    /// The status of the API's answer.
    pub fn status(&self) -> Option<u16> {
        self.reply.as_ref().map(|reply| reply.status().as_u16())
    }

    /// Whether it is a write that the API says it has carried out.
    pub fn has_written(&self) -> bool {
        self.is_write() && matches!(self.status(), Some(200..=299 | 303))
    }

    /// Whether it is a `DELETE` that the API says it has carried out.
    pub fn has_deleted(&self) -> bool {
        self.has_written() && self.request.method() == Method::DELETE
    }

    /// Whether it is a write that the API got, and neither carried out nor refused for certain.
    pub fn is_in_doubt(&self) -> bool {
        self.is_write() && self.is_forwarded && self.status().is_none_or(|status| status >= 500)
    }

    /// The id that the API's answer gives, in its JSON or else at the end of its `Location`.
    pub fn id(&self) -> Option<String> {
        let reply = self.reply.as_ref()?;
        let json = json(reply.body());
        if let Some(id) = objects(&json).into_iter().find_map(id_in) {
            return Some(id);
        }
        let location = reply.headers().get(LOCATION)?.to_str().ok()?;
        let path = location.split(['?', '#']).next()?;
        path.rsplit('/').find(|segment| !segment.is_empty()).map(Into::into)
    }

    /// The string or number that the API's answer has under this name.
    pub fn answered(&self, name: &str) -> Option<String> {
        let json = json(self.reply.as_ref()?.body());
        objects(&json).into_iter().find_map(|object| member(object, name))
    }

    /// Whether the request's URL or body has `text` in it, in any case.
    pub fn mentions(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let body = String::from_utf8_lossy(self.request.body());
        self.request.uri().to_string().to_lowercase().contains(&text)
            || body.to_lowercase().contains(&text)
    }
}

/// It is null if `body` is not JSON.
pub(crate) fn json(body: &[u8]) -> Json {
    serde_json::from_slice(body).unwrap_or_default()
}

/// The object that `json` is, and then those that it wraps, the outermost first.
pub(crate) fn objects(json: &Json) -> Vec<&Map<String, Json>> {
    let mut found = Vec::new();
    let mut queue = VecDeque::from([(json, 0)]);
    while let Some((json, depth)) = queue.pop_front() {
        let Some(object) = json.as_object() else { continue };
        found.push(object);
        // An object with a name is no wrapper, and an id inside it is that of its owner or a part.
        if depth < MAX_WRAPPERS && member(object, "name").is_none() {
            queue.extend(object.values().map(|inner| (inner, depth + 1)));
        }
    }
    found
}

pub(crate) fn id_in(object: &Map<String, Json>) -> Option<String> {
    ID_KEYS.iter().find_map(|key| member(object, key))
}

/// The string or number under `key`, in any case.
pub(crate) fn member(object: &Map<String, Json>, key: &str) -> Option<String> {
    match object.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?.1 {
        Json::String(text) if !text.is_empty() => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
