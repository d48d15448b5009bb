//! JSON for programs, in Terraform's formats. `docs/json.md` describes them.
//!
//! Each format is a tree of structs whose fields are in the order that Terraform writes them.

mod change;
mod checks;
mod configuration;
mod deferred;
mod diagnostic;
pub(crate) mod events;
mod expression;
pub(crate) mod plan;
pub(crate) mod probe;
mod provider_keys;
pub(crate) mod reports;
pub(crate) mod schema;
pub(crate) mod state;
pub(crate) mod value;
mod values;

use std::fmt::Display;

use serde::{Serialize, Serializer};

/// `document` on one line.
pub(crate) fn compact(document: &impl Serialize) -> String {
    line(serde_json::to_string(document))
}

/// `document` with a line for each member.
pub(crate) fn indented(document: &impl Serialize) -> String {
    line(serde_json::to_string_pretty(document))
}

#[expect(clippy::expect_used, reason = "only a key that is not a string fails, and none here is")]
fn line(written: serde_json::Result<String>) -> String {
    written.expect("JSON that can be written") + "\n"
}

/// Writes a field as the text that it displays as.
fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// Whether a field is false or zero, which most formats leave out.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
