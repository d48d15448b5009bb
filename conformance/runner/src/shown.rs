//! What `show -json` prints of a plan or a state, without what differs from run to run.

use serde_json::Value as Json;

use crate::meaning::text;
use crate::names::Names;

/// The fields that hold the key of a deposed object, which is random.
const DEPOSED_KEYS: [&str; 2] = ["deposed", "deposed_key"];

pub(crate) fn document(mut document: Json, names: &mut Names) -> Json {
    for list in ["resource_drift", "resource_changes"] {
        for change in document[list].as_array().into_iter().flatten() {
            for side in ["before", "after"] {
                learn(change, &change["change"][side], names);
            }
        }
    }
    for root in ["/prior_state/values/root_module", "/values/root_module"] {
        if let Some(module) = document.pointer(root) {
            learn_module(module, names);
        }
    }
    // Terraform lists the relevant attributes, and the planned modules below the first level, in a
    // random order.
    if let Some(root) = document.pointer_mut("/planned_values/root_module") {
        child_modules(root).iter_mut().for_each(order_modules);
    }
    if let Some(Json::Array(attributes)) = document.get_mut("relevant_attributes") {
        attributes.sort_by_cached_key(Json::to_string);
    }
    let mut document = names.stable(&document);
    order_deposed(&mut document);
    document
}

fn order_modules(module: &mut Json) {
    let children = child_modules(module);
    children.sort_by(|a, b| text(&a["address"]).cmp(text(&b["address"])));
    children.iter_mut().for_each(order_modules);
}

fn child_modules(module: &mut Json) -> &mut [Json] {
    match module.get_mut("child_modules") {
        Some(Json::Array(children)) => children,
        _ => &mut [],
    }
}

fn learn_module(module: &Json, names: &mut Names) {
    for resource in module["resources"].as_array().into_iter().flatten() {
        learn(resource, &resource["values"], names);
    }
    for child in module["child_modules"].as_array().into_iter().flatten() {
        learn_module(child, names);
    }
}

fn learn(entry: &Json, attributes: &Json, names: &mut Names) {
    names.learn(text(&entry["address"]), text(&entry["type"]), attributes);
}

/// Blanks the keys of deposed objects, and orders those of each instance by their contents.
fn order_deposed(part: &mut Json) {
    match part {
        Json::Object(entries) => entries.values_mut().for_each(order_deposed),
        Json::Array(items) => {
            items.iter_mut().for_each(order_deposed);
            for item in items.iter_mut() {
                if let Some(key) = deposed_key(item) {
                    item[key] = "<key>".into();
                }
            }
            let are_siblings = |a: &Json, b: &Json| {
                deposed_key(a).is_some() && deposed_key(b).is_some() && a["address"] == b["address"]
            };
            for siblings in items.chunk_by_mut(are_siblings) {
                siblings.sort_by_cached_key(Json::to_string);
            }
        }
        _ => {}
    }
}

fn deposed_key(entry: &Json) -> Option<&'static str> {
    DEPOSED_KEYS.into_iter().find(|key| entry[key].is_string())
}
