//! Comparing an object with what was planned for it.

use trueform_engine::{Action, Change};
use trueform_value::{Data, Text, Value};

use crate::meaning::is_document;
use crate::term::{Term, is_zero};

/// The attributes that a plan changes, the most telling first. It has none if it creates.
pub(crate) fn changed_members(change: &Change) -> Vec<Text> {
    if change.action.replaces() {
        let first = |path: &trueform_value::Path| Some(path.steps().first()?.name()?.into());
        let mut members: Vec<Text> = change.replace_paths.iter().filter_map(first).collect();
        members.dedup();
        return members;
    }
    if change.action != Action::Update {
        return Vec::new();
    }
    let mut differing = Vec::new();
    let mut certainly_differing = Vec::new();
    for (name, new) in change.after.as_entries().into_iter().flat_map(|entries| entries.iter()) {
        let old = change.before.get(name);
        if old.map(Value::unmarked) == Some(new.unmarked()) {
            continue;
        }
        differing.push(name.clone());
        if old.is_some_and(|old| !agrees(new, old)) {
            certainly_differing.push(name.clone());
        }
    }
    if certainly_differing.is_empty() { differing } else { certainly_differing }
}

/// Whether `got` is `wanted` with its unknowns filled in.
pub(crate) fn agrees(wanted: &Value, got: &Value) -> bool {
    if wanted.is_wholly_known() {
        return wanted.unmarked() == got.unmarked();
    }
    let pairs = || wanted.children().zip(got.children());
    match wanted.data() {
        Data::Unknown(_) => true,
        Data::Set(items) => {
            items.iter().all(|item| got.children().any(|(_, got)| agrees(item, got)))
        }
        _ => {
            wanted.children().count() == got.children().count()
                && pairs().all(|((_, wanted), (_, got))| agrees(wanted, got))
        }
    }
}

/// Whether `value` is nothing, or a mask such as `****`, where an API might have given a secret.
pub(crate) fn is_withheld(value: &Value) -> bool {
    is_zero(value) || value.as_str().is_some_and(|text| text.contains("***"))
}

/// `value` as text that is the same for equal JSON documents, whatever their layout and order.
pub(crate) fn canonical_text(value: &Value) -> String {
    let canonical = |text: &str| match serde_json::from_str::<serde_json::Value>(text) {
        Ok(mut document) if is_document(text) => {
            document.sort_all_objects();
            document.to_string()
        }
        _ => text.to_owned(),
    };
    Term::of(value).with_strings(&canonical).to_string()
}
