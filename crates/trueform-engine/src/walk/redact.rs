//! Hiding the secrets that a provider repeats in its messages.

use serde_json::Value as Json;
use trueform_state::{Attributes, Record};
use trueform_value::{Diagnostic, Redaction, Value};

/// A shorter string of a record is far more likely a word of the message than a secret.
const MIN_STORED_SECRET: usize = 4;

/// Masks the marked parts of `value` wherever a provider's message quotes them.
pub(super) fn redact(diagnostics: &mut [Diagnostic], value: &Value) {
    let mut redaction = Redaction::new();
    redaction.add_marked(value);
    mask(diagnostics, &redaction);
}

/// Masks the strings of `record`. Until it has been decoded, nothing says which are secret.
pub(crate) fn redact_stored(diagnostics: &mut [Diagnostic], record: &Record) {
    if diagnostics.is_empty() {
        return;
    }
    let mut redaction = Redaction::new();
    match &record.attributes {
        Attributes::Json(json) => {
            add_strings(&serde_json::from_str(json).unwrap_or_default(), &mut redaction);
        }
        Attributes::Flat(flat) => flat.values().for_each(|text| add_stored(text, &mut redaction)),
    }
    mask(diagnostics, &redaction);
}

fn add_strings(json: &Json, redaction: &mut Redaction) {
    match json {
        Json::String(text) => add_stored(text, redaction),
        Json::Array(elements) => elements.iter().for_each(|it| add_strings(it, redaction)),
        Json::Object(members) => members.values().for_each(|it| add_strings(it, redaction)),
        Json::Null | Json::Bool(_) | Json::Number(_) => {}
    }
}

fn add_stored(text: &str, redaction: &mut Redaction) {
    if text.len() >= MIN_STORED_SECRET {
        redaction.add(text);
    }
}

fn mask(diagnostics: &mut [Diagnostic], redaction: &Redaction) {
    for diagnostic in diagnostics {
        diagnostic.summary = redaction.mask(&diagnostic.summary);
        diagnostic.detail = redaction.mask(&diagnostic.detail);
    }
}
