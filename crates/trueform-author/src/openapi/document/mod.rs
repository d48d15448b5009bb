//! What a Swagger 2 or OpenAPI 3 document says, in one form for both.

mod operation;
mod schema;
mod search;
mod template;

use std::cell::Cell;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};
use trueform_value::{Code, Diagnostic, file_error};

use super::Gap;
pub(super) use operation::{Operation, Parameter, PathItem, Paths, Reply};
pub(super) use schema::{Kind, Node, Schema, Schemas};
pub(super) use search::Search;
pub(super) use template::Template;

const MAX_BYTES: u64 = 64 << 20;
/// As in `serde_json`.
const MAX_DEPTH: usize = 128;
/// The values in a YAML document, once its aliases are expanded.
const MAX_YAML_NODES: usize = 5_000_000;
/// No use is made of more of a string than this, and a key that is longer is an error.
const MAX_TEXT: usize = 4096;
const MAX_REFERENCES_IN_A_ROW: usize = 32;
/// References let a small document stand for a huge one, so all work on what they lead to is
/// counted. A step is about one property, or 64 bytes of text.
const MAX_STEPS: usize = 3_000_000;

pub(super) struct Document {
    pub(super) root: Json,
    steps: Cell<usize>,
}

impl Document {
    pub(super) fn read(path: &Path) -> Result<Self, Diagnostic> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        read.map_err(|cause| file_error(path, cause))?;
        let root =
            parse(&bytes).and_then(check_version).and_then(shortened).map_err(|Gap(why)| {
                let why = why.replace(|c| !trueform_value::is_printable(c), " ");
                let detail = format!("{}: {why}.", path.display());
                Diagnostic::error(Code::Authoring, "Cannot read the API's document", detail)
            })?;
        Ok(Self { root, steps: Cell::new(0) })
    }

    pub(super) fn is_swagger(&self) -> bool {
        self.root.get("openapi").is_none()
    }

    /// `json`, or what it leads to if it is a reference.
    pub(super) fn resolve<'d>(&'d self, mut json: &'d Json) -> Result<&'d Json, Gap> {
        for _ in 0..MAX_REFERENCES_IN_A_ROW {
            let Some(reference) = json["$ref"].as_str() else { return Ok(json) };
            json = self.target(reference)?;
        }
        Err(Gap::new("its references go round in a circle"))
    }

    fn target(&self, reference: &str) -> Result<&Json, Gap> {
        self.spend_on(reference)?;
        let Some(pointer) = reference.strip_prefix('#') else {
            return Err(Gap(format!(
                "it refers to {reference}, and no other file is read; bundle the document into one"
            )));
        };
        let target = self.root.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        target.ok_or_else(|| Gap(format!("it refers to {reference}, which is not in the document")))
    }

    pub(super) fn spend(&self, steps: usize) -> Result<(), Gap> {
        self.steps.set(self.steps.get().saturating_add(steps));
        self.within_budget()
    }

    pub(super) fn spend_on(&self, text: &str) -> Result<(), Gap> {
        self.spend(1 + text.len() / 64)
    }

    pub(super) fn within_budget(&self) -> Result<(), Gap> {
        if self.steps.get() <= MAX_STEPS {
            return Ok(());
        }
        Err(Gap::new(
            "its references expand to more than can be worked through. Choose fewer resources, \
             with -resource=TYPE=ITEM_PATH.",
        ))
    }
}

fn parse(bytes: &[u8]) -> Result<Json, Gap> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Gap::new("it is larger than 64 MiB. Keep only the paths that you need"));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(Gap::new("it is not UTF-8 text. Save it in that encoding"));
    }
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(&text)
            .map_err(|cause| Gap(format!("it is not JSON: {cause}")));
    }
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_YAML_NODES,
            max_events: 2 * MAX_YAML_NODES,
            enforce_alias_anchor_ratio: false,
        },
        duplicate_keys: DuplicateKeyPolicy::Error,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        // OpenAPI's YAML is 1.2, in which `on` and `no` are strings.
        strict_booleans: true,
        emit_comments: false,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(&text, options)
        .map_err(|cause| Gap(format!("it cannot be read as YAML: {cause}")))
}

fn check_version(root: Json) -> Result<Json, Gap> {
    // Unquoted in YAML, a version is a number.
    let version = |key| root[key].as_str().map_or_else(|| root[key].to_string(), str::to_owned);
    let is_swagger = root.get("openapi").is_none() && version("swagger").starts_with('2');
    if is_swagger || version("openapi").starts_with('3') {
        return Ok(root);
    }
    Err(Gap::new(
        "it has neither `swagger: \"2.0\"` nor `openapi: 3.x` at its top. Give a Swagger 2 or \
         OpenAPI 3 document",
    ))
}

/// `root` with each long string cut, so that what is done with one takes a known time.
fn shortened(mut root: Json) -> Result<Json, Gap> {
    let mut waiting = vec![&mut root];
    while let Some(json) = waiting.pop() {
        match json {
            Json::String(text) => text.truncate(text.floor_char_boundary(MAX_TEXT)),
            Json::Array(items) => waiting.extend(items),
            Json::Object(entries) => {
                if entries.keys().any(|key| key.len() > MAX_TEXT) {
                    return Err(Gap(format!("it has a key of more than {MAX_TEXT} bytes")));
                }
                waiting.extend(entries.values_mut());
            }
            Json::Null | Json::Bool(_) | Json::Number(_) => {}
        }
    }
    Ok(root)
}

/// The items of `json`, or none if it is not a list.
pub(super) fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// The entries of `json`, or none if it is not an object.
pub(super) fn entries(json: &Json) -> impl Iterator<Item = (&str, &Json)> {
    json.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// `json` if it is a string, or else nothing.
pub(super) fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}
