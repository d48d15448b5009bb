//! Errors and warnings, with the source text that they are about.

use std::collections::HashMap;

use trueform_value::{Diagnostic, Span};
use unicode_width::UnicodeWidthStr;

use super::{Paint, count, printable};

/// The most source lines shown for one diagnostic.
const SNIPPET_LINES: usize = 4;
/// The most characters shown on each side of the start of the fault, in a very long line.
const SNIPPET_REACH: usize = 120;
/// Enough bytes to hold more characters than that.
const REACH_BYTES: usize = 4 * (SNIPPET_REACH + 2);

/// Every diagnostic in full, but for those that repeat an earlier one about another instance.
pub(crate) fn diagnostics(all: &[Diagnostic], paint: Paint) -> String {
    let mut groups: Vec<Vec<&Diagnostic>> = Vec::new();
    let mut positions = HashMap::new();
    for diagnostic in all {
        let place = diagnostic.span.as_ref().map(|span| (span.source().name(), span.range()));
        let key = (diagnostic.severity, &diagnostic.summary, &diagnostic.detail, place);
        let at = *positions.entry(key).or_insert(groups.len());
        if at == groups.len() {
            groups.push(Vec::new());
        }
        groups[at].push(diagnostic);
    }
    groups.iter().map(|group| one(group, paint)).collect()
}

/// One line for each diagnostic.
pub(crate) fn compact(all: &[Diagnostic], paint: Paint) -> String {
    let line = |diagnostic: &Diagnostic| {
        let place = diagnostic.span.as_ref().map_or(String::new(), |span| format!(" ({span})"));
        format!("{}{place}\n", heading(diagnostic, paint))
    };
    all.iter().map(line).collect()
}

fn heading(diagnostic: &Diagnostic, paint: Paint) -> String {
    let label = if diagnostic.is_error() { paint.red("Error:") } else { paint.yellow("Warning:") };
    format!("{label} {}", paint.bold(&printable(&diagnostic.summary)))
}

fn one(group: &[&Diagnostic], paint: Paint) -> String {
    let Some(first) = group.first() else { return String::new() };
    let mut addresses: Vec<&str> = group.iter().filter_map(|it| it.address.as_deref()).collect();
    addresses.dedup();
    let mut place = String::new();
    if !addresses.is_empty() {
        let (named, rest) = addresses.split_at(addresses.len().min(3));
        place += &format!("  with {}", printable(&named.join(", ")));
        if !rest.is_empty() {
            place += &format!(" and {}", count(rest.len(), "other"));
        }
        place.push('\n');
    }
    if let Some(path) = &first.path {
        place += &format!("  at {path}\n");
    }
    if let Some(span) = &first.span {
        place += &snippet(span, paint);
    }
    for related in &first.related {
        place += &format!("\n  {}\n", printable(&related.label));
        place += &snippet(&related.span, paint);
    }
    let mut text = format!("\n{}\n", heading(first, paint));
    for part in [place.trim_end(), &printable(first.detail.trim_end())] {
        if !part.is_empty() {
            text += &format!("\n{part}\n");
        }
    }
    text
}

fn snippet(span: &Span, paint: Paint) -> String {
    let (source, range, first_line) = (span.source(), span.range(), span.start().line);
    let mut text = format!("  on {} line {first_line}:\n", printable(source.name()));
    let Some((before, rest)) = source.text().split_at_checked(range.start) else { return text };
    let clean = |part: &str| printable(&part.replace('\t', "    ").replace(['\r', '\u{feff}'], ""));
    let cut = |line: &str| match line.char_indices().nth(SNIPPET_REACH) {
        Some((at, _)) => clean(&line[..at]) + "...",
        None => clean(line),
    };
    // Only the text near the fault is read, since a whole file may be one line with many faults.
    let nearby = &before[before.floor_char_boundary(before.len().saturating_sub(REACH_BYTES))..];
    let lead = nearby.rsplit('\n').next().unwrap_or_default();
    let lead = match lead.char_indices().nth_back(SNIPPET_REACH) {
        Some((at, _)) => format!("...{}", clean(&lead[at..])),
        None => clean(lead),
    };
    let lines = span.text().trim_end().lines().take(SNIPPET_LINES).count().max(1);
    let digits = (first_line + lines).to_string().len().max(4);
    let rest = if lines == 1 { &rest[..rest.floor_char_boundary(REACH_BYTES)] } else { rest };
    for (at, line) in rest.split('\n').take(lines).enumerate() {
        let lead = if at == 0 { &lead } else { "" };
        text += &format!("{:digits$}: {lead}{}\n", first_line + at, cut(line));
    }
    if lines == 1 {
        let carets = "^".repeat(cut(span.text().trim_end()).width().max(1));
        text += &format!("{}{}\n", " ".repeat(digits + 2 + lead.width()), paint.red(&carets));
    }
    text
}
