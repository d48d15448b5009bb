//! An error or a warning, with the source text that it is about.

use serde_json::{Value as Json, json};
use trueform_value::{Diagnostic, Position, Span};

use super::without_nulls;

/// A snippet holds at most this many bytes of its line on each side of the fault, since a whole
/// file may be one line with many faults.
const SNIPPET_REACH: usize = 1000;

pub(crate) fn diagnostic(diagnostic: &Diagnostic) -> Json {
    let span = diagnostic.span.as_ref();
    without_nulls(json!({
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "summary": diagnostic.summary,
        "detail": diagnostic.detail,
        "address": diagnostic.address,
        "range": span.map(range),
        "snippet": span.and_then(snippet),
    }))
}

fn range(span: &Span) -> Json {
    json!({
        "filename": span.source().name(),
        "start": position(span.start()),
        "end": position(span.end()),
    })
}

fn position(position: Position) -> Json {
    json!({ "line": position.line, "column": position.column, "byte": position.byte })
}

fn snippet(span: &Span) -> Option<Json> {
    let text = span.source().text();
    let fault = span.range();
    let earliest = text.floor_char_boundary(fault.start.saturating_sub(SNIPPET_REACH));
    let latest = text.floor_char_boundary(fault.end + SNIPPET_REACH);
    let before = text.get(earliest..fault.start)?;
    let after = text.get(fault.end..latest)?;
    let start = before.rfind('\n').map_or(earliest, |newline| earliest + newline + 1);
    let end = after.find(['\r', '\n']).map_or(latest, |newline| fault.end + newline);
    Some(json!({
        "context": null,
        "code": text.get(start..end)?,
        "start_line": span.start().line,
        "highlight_start_offset": fault.start - start,
        "highlight_end_offset": fault.end - start,
        "values": [],
    }))
}
