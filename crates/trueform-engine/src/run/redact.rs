//! Hiding the secrets that a provider repeats in its messages.

use trueform_value::{Diagnostic, Redaction, Value};

/// Masks the marked parts of `value` wherever a provider's message quotes them.
pub(super) fn redact(diagnostics: &mut [Diagnostic], value: &Value) {
    let mut redaction = Redaction::new();
    redaction.add_marked(value);
    for diagnostic in diagnostics {
        diagnostic.summary = redaction.mask(&diagnostic.summary);
        diagnostic.detail = redaction.mask(&diagnostic.detail);
    }
}
