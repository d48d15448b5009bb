//! JSON for programs, in the formats that Terraform documents.

mod configuration;
pub(crate) mod events;
pub(crate) mod plan;
pub(crate) mod probe;
pub(crate) mod schema;
pub(crate) mod state;
pub(crate) mod value;

use serde_json::{Value as Json, json};
use trueform_value::{Diagnostic, Position};

/// A snippet holds at most this many bytes of its line on each side of the fault, since a whole
/// file may be one line with many faults.
const SNIPPET_REACH: usize = 1000;

/// `object` without the members that are null, which these formats leave out.
fn without_nulls(mut object: Json) -> Json {
    if let Json::Object(members) = &mut object {
        members.retain(|_, member| !member.is_null());
    }
    object
}

/// `object` without the members that are null, false or empty.
fn sparse(mut object: Json) -> Json {
    if let Json::Object(members) = &mut object {
        members.retain(|_, member| match member {
            Json::Null | Json::Bool(false) => false,
            Json::String(text) => !text.is_empty(),
            Json::Array(items) => !items.is_empty(),
            Json::Object(members) => !members.is_empty(),
            Json::Bool(true) | Json::Number(_) => true,
        });
    }
    object
}

/// The members of two objects in one.
fn merged(mut object: Json, more: Json) -> Json {
    if let (Json::Object(members), Json::Object(more)) = (&mut object, more) {
        members.extend(more);
    }
    object
}

pub(crate) fn diagnostic(diagnostic: &Diagnostic) -> Json {
    let position = |at: Position| json!({ "line": at.line, "column": at.column, "byte": at.byte });
    let span = diagnostic.span.as_ref();
    let snippet = span.and_then(|span| {
        let (text, range) = (span.source().text(), span.range());
        let earliest = text.floor_char_boundary(range.start.saturating_sub(SNIPPET_REACH));
        let latest = text.floor_char_boundary(range.end + SNIPPET_REACH);
        let (before, after) = (text.get(earliest..range.start)?, text.get(range.end..latest)?);
        let start = before.rfind('\n').map_or(earliest, |at| earliest + at + 1);
        let end = after.find(['\r', '\n']).map_or(latest, |at| range.end + at);
        Some(json!({
            "context": null,
            "code": text.get(start..end)?,
            "start_line": span.start().line,
            "highlight_start_offset": range.start - start,
            "highlight_end_offset": range.end - start,
            "values": [],
        }))
    });
    without_nulls(json!({
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "summary": diagnostic.summary,
        "detail": diagnostic.detail,
        "address": diagnostic.address,
        "range": span.map(|span| json!({
            "filename": span.source().name(),
            "start": position(span.start()),
            "end": position(span.end()),
        })),
        "snippet": snippet,
    }))
}
