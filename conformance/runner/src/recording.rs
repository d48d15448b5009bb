//! The file of a scenario's results: a line of JSON for each command.
//!
//! Plans and events repeat themselves, so a part that has appeared before is written as
//! `{"=": POINTER}`. The JSON Pointer leads to its first appearance, and counts lines from zero.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use crate::error::Error;

/// The only key of an object that stands for an earlier part.
const SAME_AS: &str = "=";

pub(crate) fn write(results: &[Json]) -> String {
    let mut first_places = HashMap::new();
    let mut lines = String::new();
    for (number, result) in results.iter().enumerate() {
        lines += &format!("{}\n", abridged(result, &format!("/{number}"), &mut first_places));
    }
    lines
}

/// `first_places` has the pointer to each part that has been written, by its text.
fn abridged(part: &Json, pointer: &str, first_places: &mut HashMap<String, String>) -> Json {
    let text = part.to_string();
    if let Some(first) = first_places.get(&text) {
        let short = json!({ SAME_AS: first });
        if short.to_string().len() < text.len() {
            return short;
        }
    }
    let mut member = |key: &str, member| {
        let key = key.replace('~', "~0").replace('/', "~1");
        abridged(member, &format!("{pointer}/{key}"), first_places)
    };
    let written = match part {
        Json::Object(entries) => entries.iter().map(|(key, it)| (key, member(key, it))).collect(),
        Json::Array(items) => {
            items.iter().enumerate().map(|(index, it)| member(&index.to_string(), it)).collect()
        }
        _ => return part.clone(),
    };
    first_places.entry(text).or_insert_with(|| pointer.to_owned());
    written
}

pub(crate) fn read(text: &str) -> Result<Vec<Json>, Error> {
    let lines: Json = text.lines().map(str::parse::<Json>).collect::<Result<_, _>>()?;
    lines.as_array().into_iter().flatten().map(|line| expanded(line, &lines)).collect()
}

fn expanded(part: &Json, lines: &Json) -> Result<Json, Error> {
    if let Some(pointer) = part[SAME_AS].as_str() {
        return expanded(lines.pointer(pointer).ok_or(Error::StaleRecording)?, lines);
    }
    match part {
        Json::Object(entries) => {
            entries.iter().map(|(key, entry)| Ok((key, expanded(entry, lines)?))).collect()
        }
        Json::Array(items) => items.iter().map(|item| expanded(item, lines)).collect(),
        _ => Ok(part.clone()),
    }
}
