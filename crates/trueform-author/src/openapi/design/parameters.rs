//! What a list's parameter does if it is left alone, by its schema or its description.

use serde_json::Value as Json;

use super::Source;
use crate::openapi::Gap;
use crate::openapi::document::{Parameter, Schema};

/// Defaults that leave no object out of a list.
const UNFILTERED: [&str; 6] = ["", "*", "all", "any", "asc", "desc"];

/// The number of the first page, if the document says that it is 0 or 1, and not both.
pub(super) fn first_page<'d>(
    source: &Source<'_, 'd>,
    parameter: &Parameter<'d>,
) -> Result<Option<u64>, Gap> {
    let schema = source.schemas.get(&parameter.schema)?;
    let words = words(source, parameter, &schema)?;
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let mut said: Vec<_> = (0..words.len()).filter_map(|at| first_page_in(&words[at..])).collect();
    said.extend(schema.get("default").as_u64());
    let exclusive = schema.get("exclusiveMinimum");
    let minimum = match exclusive.as_u64() {
        Some(below) => below.checked_add(1),
        None => {
            schema.get("minimum").as_u64().and_then(|it| it.checked_add((exclusive == true).into()))
        }
    };
    // An API that counts from 1 may take 0 for the first page too.
    if said.is_empty() || minimum != Some(0) {
        said.extend(minimum);
    }
    said.dedup();
    Ok(match said[..] {
        [first @ (0 | 1)] => Some(first),
        _ => None,
    })
}

/// The first page, if `words` begin by giving it.
fn first_page_in(words: &[&str]) -> Option<u64> {
    let number = match words {
        [number, "based" | "indexed", ..]
        | ["first", "page", "is", number, ..]
        | ["defaults", "to", number, ..]
        | ["default", "is", number, ..]
        | ["default", number, ..] => number,
        [verb, "at" | "from" | "with", number, ..]
            if ["start", "begin", "count", "number", "index"]
                .iter()
                .any(|it| verb.starts_with(it)) =>
        {
            number
        }
        _ => return None,
    };
    match *number {
        "0" | "zero" => Some(0),
        "1" | "one" => Some(1),
        _ => None,
    }
}

/// Whether `parameter`, if it is a filter, has a default that may leave objects out.
pub(super) fn has_narrow_default<'d>(
    source: &Source<'_, 'd>,
    parameter: &Parameter<'d>,
) -> Result<bool, Gap> {
    let schema = source.schemas.get(&parameter.schema)?;
    let is_unfiltered = |text: &str| UNFILTERED.iter().any(|it| it.eq_ignore_ascii_case(text));
    Ok(match schema.get("default") {
        Json::String(text) => !is_unfiltered(text),
        Json::Array(values) => !values.is_empty(),
        Json::Null => {
            let words = words(source, parameter, &schema)?;
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            (0..words.len()).filter_map(|at| default_in(&words[at..])).any(|it| !is_unfiltered(it))
        }
        _ => true,
    })
}

/// The default, if `words` begin by giving it.
fn default_in<'w>(words: &[&'w str]) -> Option<&'w str> {
    match words {
        ["defaults", "to", value, ..]
        | ["default", "value", "is", value, ..]
        | ["default", "is" | "value", value, ..]
        | ["default", value, ..] => Some(value),
        _ => None,
    }
}

/// The words of the parameter's description and of its schema's, in lower case.
fn words(source: &Source, parameter: &Parameter, schema: &Schema) -> Result<Vec<String>, Gap> {
    let mut words = Vec::new();
    for text in [parameter.description, schema.description()] {
        source.document.spend_on(text)?;
        let parts = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.extend(parts.map(str::to_lowercase));
    }
    Ok(words)
}
