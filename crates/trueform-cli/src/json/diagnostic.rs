//! An error or a warning, with the source text that it is about.

use serde::Serialize;
use trueform_value::{Diagnostic, Position, Span, UsedValue};

/// A snippet holds at most this many bytes of its line on each side of the fault, since a whole
/// file may be one line with many faults.
const SNIPPET_REACH: usize = 1000;

#[derive(Serialize)]
pub(crate) struct JsonDiagnostic<'a> {
    severity: &'static str,
    summary: &'a str,
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<JsonRange<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<Snippet<'a>>,
}

#[derive(Serialize)]
struct JsonRange<'a> {
    filename: &'a str,
    start: JsonPosition,
    end: JsonPosition,
}

#[derive(Serialize)]
struct JsonPosition {
    line: usize,
    column: usize,
    byte: usize,
}

#[derive(Serialize)]
struct Snippet<'a> {
    /// The header of the block around the fault.
    context: Option<&'a str>,
    code: &'a str,
    start_line: usize,
    highlight_start_offset: usize,
    highlight_end_offset: usize,
    values: Vec<JsonUsedValue<'a>>,
}

#[derive(Serialize)]
struct JsonUsedValue<'a> {
    traversal: &'a str,
    statement: String,
}

pub(crate) fn diagnostic(diagnostic: &Diagnostic) -> JsonDiagnostic<'_> {
    let span = diagnostic.span.as_ref();
    JsonDiagnostic {
        severity: if diagnostic.is_error() { "error" } else { "warning" },
        summary: &diagnostic.summary,
        detail: &diagnostic.detail,
        address: diagnostic.address.as_deref(),
        range: span.map(range),
        snippet: span.and_then(|span| snippet(span, diagnostic.used_values())),
    }
}

fn range(span: &Span) -> JsonRange<'_> {
    let position = |Position { line, column, byte }| JsonPosition { line, column, byte };
    JsonRange {
        filename: span.source().name(),
        start: position(span.start()),
        end: position(span.end()),
    }
}

fn snippet<'a>(span: &'a Span, values: &'a [UsedValue]) -> Option<Snippet<'a>> {
    let text = span.source().text();
    let fault = span.range();
    let earliest = text.floor_char_boundary(fault.start.saturating_sub(SNIPPET_REACH));
    let latest = text.floor_char_boundary(fault.end + SNIPPET_REACH);
    let before = text.get(earliest..fault.start)?;
    let after = text.get(fault.end..latest)?;
    let start = before.rfind('\n').map_or(earliest, |newline| earliest + newline + 1);
    let end = after.find(['\r', '\n']).map_or(latest, |newline| fault.end + newline);
    let values =
        values.iter().map(|it| JsonUsedValue { traversal: it.name(), statement: it.statement() });
    Some(Snippet {
        context: span.block_header(),
        code: text.get(start..end)?,
        start_line: span.start().line,
        highlight_start_offset: fault.start - start,
        highlight_end_offset: fault.end - start,
        values: values.collect(),
    })
}
