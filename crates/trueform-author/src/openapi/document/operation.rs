//! The document's paths, and what each operation takes and gives.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use heck::ToSnakeCase;
use serde_json::Value as Json;

use super::{Document, Node, Template, entries, items, text};
use crate::openapi::Gap;

const METHODS: [&str; 8] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"];

/// What a create that also updates is called.
const UPSERTS: [&str; 10] = [
    "upsert",
    "or_update",
    "or_replace",
    "or_overwrit",
    "or_modif",
    "or_create",
    "create_update",
    "creates_update",
    "create_and_update",
    "add_update",
];
/// A sentence with one of each of these two says what becomes of an object that exists.
const EXISTING: [&str; 3] = ["exists", "existing", "already"];
const TAKEOVERS: [&str; 7] = ["updat", "overwrit", "replac", "merg", "modif", "reus", "return"];
/// Unless it has one of these.
const REFUSALS: [&str; 7] = ["error", "fail", "conflict", "reject", "400", "409", "422"];

pub(in crate::openapi) struct Paths<'d> {
    /// By shape, with no slash at the end.
    items: BTreeMap<String, PathItem<'d>>,
    /// The paths that cannot be used at all.
    pub(in crate::openapi) gaps: Vec<(String, Gap)>,
}

pub(in crate::openapi) struct PathItem<'d> {
    pub(in crate::openapi) path: Template,
    pub(in crate::openapi) operations: Vec<Operation<'d>>,
    /// The methods that cannot be used.
    pub(in crate::openapi) gaps: Vec<(&'static str, Gap)>,
}

pub(in crate::openapi) struct Operation<'d> {
    pub(in crate::openapi) method: &'static str,
    pub(in crate::openapi) path: Template,
    pub(in crate::openapi) parameters: Vec<Parameter<'d>>,
    pub(in crate::openapi) body: Option<Node<'d>>,
    /// The body's media type, if it cannot be sent as `application/json`.
    pub(in crate::openapi) media_type: Option<&'d str>,
    pub(in crate::openapi) reply: Reply<'d>,
    json: &'d Json,
}

#[derive(Clone)]
pub(in crate::openapi) struct Parameter<'d> {
    pub(in crate::openapi) name: &'d str,
    /// `path`, `query`, `header` or `cookie`.
    pub(in crate::openapi) place: &'d str,
    pub(in crate::openapi) is_required: bool,
    pub(in crate::openapi) description: &'d str,
    pub(in crate::openapi) schema: Node<'d>,
}

/// What an operation gives when it succeeds.
pub(in crate::openapi) enum Reply<'d> {
    Json(Node<'d>),
    /// The status has a body, of which the document says nothing.
    Undescribed,
    Empty,
    NotJson,
}

impl<'d> Paths<'d> {
    pub(in crate::openapi) fn of(document: &'d Document) -> Self {
        let mut paths = Self { items: BTreeMap::new(), gaps: Vec::new() };
        for (path, item) in entries(&document.root["paths"]) {
            if !path.starts_with("x-")
                && let Err(gap) = paths.add(document, path, item)
            {
                paths.gaps.push((path.to_owned(), gap));
            }
        }
        paths
    }

    fn add(&mut self, document: &'d Document, text: &str, item: &'d Json) -> Result<(), Gap> {
        let path = Template::parse(text)?;
        let item = document.resolve(item)?;
        let key = path.shape.trim_end_matches('/').to_owned();
        let empty = || PathItem { path: path.clone(), operations: Vec::new(), gaps: Vec::new() };
        let known = self.items.entry(key).or_insert_with(empty);
        for method in METHODS {
            let Some(json) = item.get(method.to_lowercase()) else { continue };
            let operation = match known.get(method) {
                Some(other) => Err(Gap(format!("{text} cannot be told from {}", other.path))),
                None => Operation::of(document, method, &path, item, json),
            };
            match operation {
                Ok(operation) => known.operations.push(operation),
                Err(gap) => known.gaps.push((method, gap)),
            }
        }
        Ok(())
    }

    pub(in crate::openapi) fn get(&self, shape: &str) -> Option<&PathItem<'d>> {
        self.items.get(shape.trim_end_matches('/'))
    }

    pub(in crate::openapi) fn iter(&self) -> impl Iterator<Item = &PathItem<'d>> {
        self.items.values()
    }
}

impl<'d> PathItem<'d> {
    pub(in crate::openapi) fn get(&self, method: &str) -> Option<&Operation<'d>> {
        self.operations.iter().find(|operation| operation.method == method)
    }
}

impl<'d> Operation<'d> {
    fn of(
        document: &'d Document,
        method: &'static str,
        path: &Template,
        item: &'d Json,
        json: &'d Json,
    ) -> Result<Self, Gap> {
        let mut servers = [json, item].into_iter().map(|it| items(&it["servers"]));
        let own = servers.find(|servers| !servers.is_empty());
        if own.is_some_and(|own| own[0]["url"] != document.root["servers"][0]["url"]) {
            return Err(Gap::new("it has a server of its own"));
        }
        let mut operation = Self {
            method,
            path: path.clone(),
            parameters: Vec::new(),
            body: None,
            media_type: None,
            reply: reply(document, &json["responses"])?,
            json,
        };
        // The operation's own take the place of the path's.
        let mut parameters = BTreeMap::new();
        for parameter in items(&item["parameters"]).iter().chain(items(&json["parameters"])) {
            let parameter = document.resolve(parameter)?;
            document.spend_on(text(&parameter["name"]))?;
            parameters.insert((text(&parameter["in"]), text(&parameter["name"])), parameter);
        }
        for ((place, name), parameter) in parameters {
            let schema = Node::One(parameter.get("schema").unwrap_or(parameter));
            match place {
                "formData" => return Err(Gap::new("its body is a form, and not JSON")),
                "body" => {
                    let own = json.get("consumes").unwrap_or(&document.root["consumes"]);
                    document.spend(items(own).len())?;
                    operation.set_body(items(own).iter().map(text), schema)?;
                }
                _ => operation.parameters.push(Parameter {
                    name,
                    place,
                    is_required: parameter["required"] == true,
                    description: text(&parameter["description"]),
                    schema,
                }),
            }
        }
        let content = &document.resolve(&json["requestBody"])?["content"];
        document.spend(entries(content).count())?;
        if entries(content).next().is_some() {
            let schema = &content[json_type(keys(content)).unwrap_or_default()]["schema"];
            operation.set_body(keys(content), Node::One(schema))?;
        }
        Ok(operation)
    }

    fn set_body(
        &mut self,
        types: impl Iterator<Item = &'d str>,
        schema: Node<'d>,
    ) -> Result<(), Gap> {
        let types: Vec<_> = types.collect();
        if let Some(first) = types.first() {
            let chosen = json_type(types.iter().copied());
            let chosen = chosen.ok_or_else(|| Gap(format!("its body is {first}, and not JSON")))?;
            if chosen.len() > 100 || !chosen.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
                return Err(Gap::new("its body's media type cannot be put in a header"));
            }
            self.media_type = Some(chosen).filter(|it| !is_plain_json(it));
        }
        self.body = Some(schema);
        Ok(())
    }

    pub(in crate::openapi) fn has_status(&self, status: &str) -> bool {
        self.json["responses"].get(status).is_some()
    }

    /// Whether the only success that it describes is "accepted".
    pub(in crate::openapi) fn is_answered_early(&self) -> bool {
        let is_described = |status| {
            let response = &self.json["responses"][status];
            ["content", "schema", "$ref"].iter().any(|key| response.get(key).is_some())
        };
        self.has_status("202") && !is_described("200") && !is_described("201")
    }

    /// The names of the headers that it answers with when it succeeds.
    pub(in crate::openapi) fn reply_headers(&self, document: &'d Document) -> Vec<&'d str> {
        let successes = entries(&self.json["responses"]).filter(|it| it.0.starts_with('2'));
        let responses = successes.filter_map(|(_, response)| document.resolve(response).ok());
        let names = responses.flat_map(|response| keys(&response["headers"]));
        names.take_while(|name| document.spend_on(name).is_ok()).collect()
    }

    /// Whether it says, in words, that it can change an object that exists or answer with one.
    pub(in crate::openapi) fn may_find_existing(&self) -> bool {
        let [id, summary, description] =
            ["operationId", "summary", "description"].map(|key| text(&self.json[key]));
        let mut sentences = description.split('.');
        let opening = sentences.clone().next().unwrap_or_default();
        let is_upsert = [id, summary, opening].iter().any(|it| mentions(it, &UPSERTS));
        let tells_of_existing = |sentence: &str| {
            mentions(sentence, &["upsert"])
                || mentions(sentence, &EXISTING)
                    && mentions(sentence, &TAKEOVERS)
                    && !mentions(sentence, &REFUSALS)
        };
        let plain_success = text(&self.json["responses"]["200"]["description"]);
        let is_found = mentions(plain_success, &["exist", "already", "updated"]);
        is_upsert
            || tells_of_existing(summary)
            || sentences.any(tells_of_existing)
            || is_found && self.has_status("201")
            || mentions(plain_success, &UPSERTS)
    }

    pub(in crate::openapi) fn is_deprecated(&self) -> bool {
        self.json["deprecated"] == true
    }

    /// The parameter for placeholder number `at`, if it is declared.
    pub(in crate::openapi) fn placeholder(&self, at: usize) -> Option<&Parameter<'d>> {
        let name = self.path.placeholders.get(at)?;
        self.parameters.iter().find(|it| it.place == "path" && it.name == name)
    }
}

impl Display for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

fn reply<'d>(document: &'d Document, responses: &'d Json) -> Result<Reply<'d>, Gap> {
    let mut successes: Vec<_> = entries(responses).filter(|it| it.0.starts_with('2')).collect();
    if successes.is_empty() {
        successes.push(("default", &responses["default"]));
    }
    document.spend(entries(responses).count())?;
    let mut reply = Reply::Empty;
    for (status, response) in successes {
        let response = document.resolve(response)?;
        let content = &response["content"];
        document.spend(entries(content).count())?;
        let schema = match json_type(keys(content)) {
            Some(chosen) => content[chosen].get("schema"),
            None if keys(content).next().is_some() => return Ok(Reply::NotJson),
            // Some documents refer to a schema where a response belongs.
            None if response.get("properties").is_some() => Some(response),
            None => response.get("schema"),
        };
        match schema {
            Some(schema) => return Ok(Reply::Json(Node::One(schema))),
            None if status == "204" => {}
            None => reply = Reply::Undescribed,
        }
    }
    Ok(reply)
}

/// Whether any of `phrases`, which are in snake case, begins at a word of `text`.
fn mentions(text: &str, phrases: &[&str]) -> bool {
    let words = format!("_{}", text.to_snake_case());
    phrases.iter().any(|phrase| words.contains(&format!("_{phrase}")))
}

fn keys(json: &Json) -> impl Iterator<Item = &str> {
    entries(json).map(|(key, _)| key)
}

/// The best of `types` for an object in JSON. A JSON Patch is a list of steps, and so is no use.
fn json_type<'d>(types: impl Iterator<Item = &'d str>) -> Option<&'d str> {
    let is_json =
        |it: &&str| is_plain_json(it) || it.contains("json") && !it.contains("json-patch");
    types.filter(is_json).min_by_key(|it| !is_plain_json(it))
}

fn is_plain_json(media_type: &str) -> bool {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    essence.eq_ignore_ascii_case("application/json") || essence == "*/*"
}
