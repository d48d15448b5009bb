//! Where the API is, and how to sign in to it.

use serde_json::Value as Json;

use super::model::{Connection, Note, SignIn};
use super::routes::Routes;
use super::{Source, payloads};
use crate::openapi::document::{Document, Reply, Template, entries, items, text};
use crate::openapi::names::folded;

/// Paths that answer whoever has signed in, best first.
const ALWAYS_THERE: [&str; 7] =
    ["/user", "/me", "/users/me", "/whoami", "/account", "/version", "/health"];
/// Where APIs most often put the object, if not at the top of the reply.
const USUAL_ENVELOPE: &str = "data";

impl Connection {
    pub(super) fn of(source: &Source, routes: &[Routes], notes: &mut Vec<Note>) -> Self {
        // A document that leaves out whole replies may as well have left out what is around the others.
        let mut items =
            source.paths.iter().filter(|it| it.path.is_item() && it.get("DELETE").is_some());
        let is_vague = items
            .any(|it| it.get("GET").is_some_and(|get| matches!(get.reply, Reply::Undescribed)));
        let is_vague =
            is_vague || routes.iter().any(|it| matches!(it.read.reply, Reply::Undescribed));
        if is_vague {
            let text = format!(
                "some are not described, so any that has an object in {USUAL_ENVELOPE} is read from there"
            );
            notes.push(Note::new("replies", text));
        }
        Self {
            base_path: base_path(source.document, notes),
            sign_in: sign_in(source.document, notes),
            confirm_with: always_there(source),
            envelope: Some(USUAL_ENVELOPE).filter(|_| is_vague),
        }
    }
}

/// The document's host is not used, so that nothing goes to a server that the user did not name.
fn base_path(document: &Document, notes: &mut Vec<Note>) -> String {
    let server = &document.root["servers"][0];
    let mut url =
        if document.is_swagger() { text(&document.root["basePath"]) } else { text(&server["url"]) }
            .to_owned();
    for (name, variable) in entries(&server["variables"]).take(20) {
        let placeholder = format!("{{{name}}}");
        // A default may be somebody else's account, so it is used only if it is a path itself.
        match items(&variable["enum"]) {
            [only] => url = url.replacen(&placeholder, text(only), 1),
            _ if text(&variable["default"]).contains('/') => {
                url = url.replacen(&placeholder, text(&variable["default"]), 1);
                notes.push(Note::new(placeholder, "this server variable is given its default"));
            }
            _ => {}
        }
    }
    let path = match url.split_once("//") {
        Some((_, rest)) => rest.find('/').map_or("", |at| &rest[at..]),
        None => &url,
    };
    let is_plain =
        Template::parse(path).is_ok_and(|it| it.placeholders.is_empty()) && path.len() <= 70;
    if !is_plain && (!path.is_empty() || url.is_empty()) {
        let text = match path.contains('{') {
            true => format!("this must end with {path}, with your own value for each variable"),
            false => {
                "the document gives no plain base path, so this must end with any that the API has"
                    .into()
            }
        };
        notes.push(Note::new("endpoint", text));
    }
    if is_plain { path.trim_end_matches('/').to_owned() } else { String::new() }
}

fn sign_in(document: &Document, notes: &mut Vec<Note>) -> SignIn {
    let root = &document.root;
    let schemes = if document.is_swagger() {
        &root["securityDefinitions"]
    } else {
        &root["components"]["securitySchemes"]
    };
    let is_asked_for =
        |name: &str| items(&root["security"]).iter().take(100).any(|it| it.get(name).is_some());
    let ways = entries(schemes).filter_map(|(name, scheme)| {
        let (rank, way) = way(document.resolve(scheme).ok()?)?;
        Some(((!is_asked_for(name), rank), name, way))
    });
    let best = ways.min_by_key(|(rank, ..)| *rank);
    for (name, _) in
        entries(schemes).filter(|(name, _)| best.as_ref().is_none_or(|it| it.1 != *name))
    {
        notes.push(Note::new(name, "this security scheme is not used"));
    }
    let Some((.., way)) = best else {
        notes.push(Note::new(
            "token",
            "the document names no header for it, so it is sent as a bearer token",
        ));
        return SignIn::Unstated;
    };
    way
}

/// How to follow `scheme`, and its rank among the others. A key in the query is never used, since
/// URLs end up in logs.
fn way(scheme: &Json) -> Option<(u8, SignIn)> {
    let name = text(&scheme["name"]);
    let is_header = (1..=50).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let header = |name: &str, prefix: String| SignIn::Header { name: name.to_owned(), prefix };
    let kind =
        [&scheme["type"], &scheme["scheme"], &scheme["in"]].map(|it| text(it).to_lowercase());
    Some(match [&*kind[0], &*kind[1], &*kind[2]] {
        ["http", "bearer", _] => (0, SignIn::Bearer),
        ["apikey", _, "header"] if name.eq_ignore_ascii_case("authorization") => {
            (1, header(name, prefix(text(&scheme["description"]))))
        }
        ["apikey", _, "header"] if is_header => {
            let is_key = ["key", "token", "auth"].iter().any(|word| folded(name).contains(word));
            (if is_key { 2 } else { 5 }, header(name, String::new()))
        }
        ["oauth2" | "openidconnect", ..] => (3, SignIn::Bearer),
        ["basic", ..] | ["http", "basic", _] => (4, SignIn::Basic),
        ["apikey", _, "cookie"] if is_header => (6, header("Cookie", format!("{name}="))),
        _ => return None,
    })
}

/// What goes before the key in `Authorization`. A scheme can say that only in words, such as
/// `prefixed with "Token"` or `Bearer <key>`.
fn prefix(description: &str) -> String {
    let words: Vec<_> = description.split_whitespace().take(200).collect();
    let speaks_of_prefix =
        ["prefix", "prepend", "preced"].iter().any(|it| description.to_lowercase().contains(it));
    for (at, word) in words.iter().enumerate() {
        let bare = word.trim_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_scheme = (1..=20).contains(&bare.len())
            && bare.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
        let is_quoted = word.starts_with(['"', '\'', '`']) && !word.contains(':');
        let is_before_key =
            words.get(at + 1).is_some_and(|next| next.starts_with(['<', '{', '[', '$']));
        let is_known =
            ["bearer", "token", "apikey"].contains(&&*folded(bare)) && !word.contains(':');
        let is_header = bare.eq_ignore_ascii_case("authorization");
        if is_scheme
            && !is_header
            && (bare == "Bearer"
                || is_quoted && speaks_of_prefix
                || is_before_key && (is_quoted || is_known))
        {
            return format!("{bare} ");
        }
    }
    String::new()
}

fn always_there(source: &Source) -> Option<String> {
    ALWAYS_THERE.iter().find_map(|path| {
        let get = source.paths.get(path)?.get("GET")?;
        payloads::described(&source.schemas, get)?;
        Some(get.path.to_string()).filter(|_| get.parameters.iter().all(|it| !it.is_required))
    })
}
