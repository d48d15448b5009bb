//! Hiding the secrets that a provider repeats in its messages.

use serde_json::Value as Json;
use trueform_state::{Attributes, Record};
use trueform_value::{Diagnostic, Redaction, Value};

/// Masks the marked parts of `value` wherever a provider's message quotes them.
pub(super) fn redact(diagnostics: &mut [Diagnostic], value: &Value) {
    let mut redaction = Redaction::new();
    redaction.add_marked(value);
    mask(diagnostics, &redaction);
}

/// Masks every string of `record`. Until it has been decoded, nothing says which are secret.
pub(crate) fn redact_stored(diagnostics: &mut [Diagnostic], record: &Record) {
    if diagnostics.is_empty() {
        return;
    }
    let mut redaction = Redaction::new();
    match &record.attributes {
        Attributes::Json(json) => {
            add_strings(&serde_json::from_str(json).unwrap_or_default(), &mut redaction);
        }
        Attributes::Flat(flat) => flat.values().for_each(|text| redaction.add(text)),
    }
    mask(diagnostics, &redaction);
}

fn add_strings(json: &Json, redaction: &mut Redaction) {
    match json {
        Json::String(text) => redaction.add(text),
        Json::Array(elements) => elements.iter().for_each(|it| add_strings(it, redaction)),
        Json::Object(members) => members.values().for_each(|it| add_strings(it, redaction)),
        Json::Null | Json::Bool(_) | Json::Number(_) => {}
    }
}

fn mask(diagnostics: &mut [Diagnostic], redaction: &Redaction) {
    for diagnostic in diagnostics {
        diagnostic.summary = redaction.mask(&diagnostic.summary);
        diagnostic.detail = redaction.mask(&diagnostic.detail);
    }
}
