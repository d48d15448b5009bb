//! The events that `-json` prints, without what differs from run to run.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Value as Json, json};

use crate::error::Error;
use crate::meaning::text;
use crate::names::{Names, pattern};

static TIME_TAKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r" after (\d+[hms])+"));

/// The fields that nearly every event has, with their usual values.
const USUAL: [(&str, &str); 2] = [("@level", "info"), ("@module", "terraform.ui")];

/// A stream's events, in an order that does not depend on timing. Any errors become one event at
/// the end. `crowded` has the instances with deposed objects, whose events look alike.
pub(crate) fn events(
    stdout: &str,
    crowded: &BTreeSet<String>,
    names: &mut Names,
) -> Result<Json, Error> {
    let mut events = Vec::new();
    let mut has_error = false;
    for line in stdout.lines() {
        let event: Json = line.parse()?;
        match text(&event["type"]) {
            "diagnostic" => has_error |= event["@level"] == "error",
            // These come every so many seconds.
            "apply_progress" | "ephemeral_op_progress" => {}
            _ => events.push(timeless(event)),
        }
    }
    // The CLIs refuse a bad configuration, or a saved plan, at different points before any work.
    let is_preamble = |event: &Json| matches!(text(&event["type"]), "version" | "planned_change");
    if has_error && events.iter().all(is_preamble) {
        return Ok(Json::Null);
    }
    if has_error {
        events.push(json!({ "type": "diagnostic", "@level": "error" }));
    }

    for run in events.chunk_by_mut(|a, b| address(a).is_some() && phase(a) == phase(b)) {
        run.sort_by(|a, b| address(a).cmp(&address(b)));
        for own in run.chunk_by_mut(|a, b| address(a) == address(b)) {
            for event in own.iter_mut() {
                learn_id(event, names);
                *event = names.stable(event);
            }
            if address(&own[0]).is_some_and(|address| crowded.contains(address)) {
                own.sort_by_cached_key(Json::to_string);
            }
        }
    }
    Ok(events.into())
}

/// The instance that an event is about.
pub(crate) fn address(event: &Json) -> Option<&str> {
    event.get("hook").or(event.get("change"))?["resource"]["addr"].as_str()
}

/// Neighbouring events of one phase come in any order, unless they are about one instance.
fn phase(event: &Json) -> &str {
    if event.get("hook").is_some() { "hook" } else { text(&event["type"]) }
}

fn timeless(mut event: Json) -> Json {
    let is_version = event["type"] == "version";
    if let Some(seconds) = event.pointer_mut("/hook/elapsed_seconds") {
        *seconds = 0.into();
        event["@message"] = TIME_TAKEN.replace(text(&event["@message"]), " after 0s").into();
    }
    if let Some(fields) = event.as_object_mut() {
        for (name, usual) in USUAL {
            // A field that is missing must not pass for one with the usual value.
            match fields.remove(name) {
                Some(value) if value == usual => {}
                other => drop(fields.insert(name.into(), other.unwrap_or_default())),
            }
        }
        fields.remove("@timestamp");
        if is_version {
            fields.remove("@message");
            fields.remove("trueform");
        }
    }
    event
}

/// An object may come and go within one run, so that no state shows its id.
fn learn_id(event: &Json, names: &mut Names) {
    let hook = &event["hook"];
    let resource = &hook["resource"];
    let attributes = json!({ text(&hook["id_key"]): hook["id_value"] });
    names.learn(text(&resource["addr"]), text(&resource["resource_type"]), &attributes);
}
