//! Reduces state files and what commands print to what a script could rely on.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Map, Value as Json, json};

use crate::error::Error;
use crate::names::{Names, pattern};
use crate::shown;

/// The host in a provider's address, which differs between CLIs.
static PROVIDER_HOST: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\["[^/"]+/"#));

/// Follows an instance's address, in the key for its deposed objects.
const DEPOSED: &str = " (deposed)";

/// The meaning of a state file, which is blank if the file records nothing.
pub(crate) fn of_state(state: &Json, names: &mut Names) -> Result<Json, Error> {
    let mut instances = Vec::new();
    for resource in items(&state["resources"]) {
        for instance in items(&resource["instances"]) {
            instances.push((instance_address(resource, instance), resource, instance));
        }
    }
    instances.sort_by(|a, b| a.0.cmp(&b.0));
    let mut objects = Vec::new();
    for (address, resource, instance) in instances {
        names.learn(&address, text(&resource["type"]), &instance["attributes"]);
        let deposed = !is_blank(&instance["deposed"]);
        objects.push(Object { address, deposed, body: of_instance(resource, instance) });
    }
    let checks: Json = items(&state["check_results"])
        .filter(|check| check["object_kind"] == "check")
        .map(|check| (text(&check["config_addr"]), check["status"].clone()))
        .collect();
    let mut meaning = without_blanks(json!({
        "instances": by_address(objects, names)?,
        "outputs": names.stable(&of_outputs(&state["outputs"])),
        "checks": checks,
    }));
    if !is_blank(&meaning) {
        meaning["version"] = state["version"].clone();
        meaning["lineage"] = names.name(text(&state["lineage"]), "lineage").into();
    }
    Ok(meaning)
}

/// The instances that have deposed objects, in the meaning of a state.
pub(crate) fn with_deposed(meaning: &Json) -> impl Iterator<Item = &str> {
    entries(&meaning["instances"]).filter_map(|(key, _)| key.strip_suffix(DEPOSED))
}

fn instance_address(resource: &Json, instance: &Json) -> String {
    let mut address = format!("{}.{}", text(&resource["type"]), text(&resource["name"]));
    if resource["mode"] == "data" {
        address = format!("data.{address}");
    }
    if !is_blank(&resource["module"]) {
        address = format!("{}.{address}", text(&resource["module"]));
    }
    match &instance["index_key"] {
        Json::Null => address,
        key => format!("{address}[{key}]"),
    }
}

fn of_instance(resource: &Json, instance: &Json) -> Json {
    let sensitive_paths = items(&instance["sensitive_attributes"])
        .map(|path| items(path).map(|step| step["value"].clone()).collect());
    without_blanks(json!({
        "provider": PROVIDER_HOST.replace_all(text(&resource["provider"]), "[\""),
        "status": instance["status"],
        "schema_version": instance["schema_version"],
        "attributes": instance["attributes"],
        "sensitive": sorted(sensitive_paths),
        "dependencies": sorted_texts(&instance["dependencies"]),
        "create_before_destroy": instance["create_before_destroy"],
    }))
}

fn of_outputs(outputs: &Json) -> Json {
    let mut meanings = Map::new();
    for (name, output) in entries(outputs) {
        let mut meaning = json!({ "value": output["value"], "type": output["type"] });
        add_unless_blank(&mut meaning, "sensitive", output["sensitive"].clone());
        meanings.insert(name.clone(), meaning);
    }
    meanings.into()
}

/// The meaning of what a command printed, which is null for prose.
pub(crate) fn of_stdout(
    arguments: &[String],
    stdout: &str,
    names: &mut Names,
) -> Result<Json, Error> {
    let (flags, words): (Vec<&str>, Vec<&str>) =
        arguments.iter().map(String::as_str).partition(|argument| argument.starts_with('-'));
    let is_json = flags.contains(&"-json");
    Ok(match words[..] {
        ["output"] if is_json => names.stable(&stdout.parse()?),
        ["output", _] if is_json => json!([names.stable(&stdout.parse()?)]),
        ["output", _] if flags.contains(&"-raw") => names.stable_text(stdout).into(),
        ["validate"] if is_json => of_validation(stdout.parse()?),
        ["show", ..] if is_json => shown::document(stdout.parse()?, names),
        ["state", "pull"] => of_state(&parse_state(stdout)?, names)?,
        ["state", "list", ..] | ["workspace", "list" | "show"] => {
            stdout.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
        }
        _ => Json::Null,
    })
}

/// The CLIs differ in their warnings, and in how many errors they find in one run.
fn of_validation(mut report: Json) -> Json {
    if let Some(fields) = report.as_object_mut() {
        for name in ["diagnostics", "error_count", "warning_count"] {
            fields.entry(name).and_modify(|value| *value = "<any>".into());
        }
    }
    report
}

/// Parses a state file, which may be empty.
pub(crate) fn parse_state(text: &str) -> Result<Json, Error> {
    if text.is_empty() {
        return Ok(Json::Null);
    }
    Ok(text.parse()?)
}

/// The current object of an instance, or one of its deposed objects.
struct Object {
    address: String,
    deposed: bool,
    body: Json,
}

/// Keys objects by address. Deposed keys are random, so deposed objects are ordered by content.
fn by_address(mut objects: Vec<Object>, names: &mut Names) -> Result<Json, Error> {
    objects.sort_by_key(|object| (object.address.clone(), object.deposed));
    let mut keyed = Map::new();
    for object in objects {
        let body = names.stable(&object.body);
        if object.deposed {
            let group = keyed.entry(format!("{}{DEPOSED}", object.address)).or_insert(Json::Null);
            *group = sorted(items(group).cloned().chain([body])).into();
        } else if keyed.insert(object.address.clone(), body).is_some() {
            return Err(Error::DuplicateAddress(object.address));
        }
    }
    Ok(keyed.into())
}

/// Whether `value` is null, false, zero or empty, all of which mean the same as an absent field.
pub(crate) fn is_blank(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::Bool(flag) => !flag,
        Json::Number(number) => number.as_f64() == Some(0.0),
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(entries) => entries.is_empty(),
    }
}

pub(crate) fn add_unless_blank(object: &mut Json, key: &str, value: Json) {
    if !is_blank(&value) {
        object[key] = value;
    }
}

fn without_blanks(mut object: Json) -> Json {
    if let Some(entries) = object.as_object_mut() {
        entries.retain(|_, value| !is_blank(value));
    }
    object
}

fn sorted(values: impl Iterator<Item = Json>) -> Vec<Json> {
    let mut values: Vec<Json> = values.collect();
    values.sort_by_cached_key(Json::to_string);
    values
}

fn sorted_texts(list: &Json) -> Vec<&str> {
    let mut texts: Vec<&str> = items(list).map(text).collect();
    texts.sort_unstable();
    texts
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn entries(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

pub(crate) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}
