//! The fields that every event has.

use jiff::Timestamp;
use serde::Serialize;

use crate::json::compact;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::json) enum Level {
    Info,
    Warn,
    Error,
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    #[serde(rename = "@level")]
    level: Level,
    #[serde(rename = "@message")]
    message: &'a str,
    #[serde(rename = "@module")]
    module: &'static str,
    #[serde(rename = "@timestamp")]
    timestamp: String,
    #[serde(flatten)]
    fields: T,
    #[serde(rename = "type")]
    kind: &'a str,
}

/// An event of the type `kind`, with the `fields` of a struct.
pub(in crate::json) fn line(kind: &str, message: &str, fields: impl Serialize) -> String {
    line_at(Level::Info, kind, message, fields)
}

pub(in crate::json) fn line_at(
    level: Level,
    kind: &str,
    message: &str,
    fields: impl Serialize,
) -> String {
    let timestamp = format!("{:.6}", Timestamp::now());
    compact(&Envelope { level, message, module: "terraform.ui", timestamp, fields, kind })
}

/// An event that is only its message.
pub(crate) fn log(message: &str) -> String {
    line("log", message, ())
}
