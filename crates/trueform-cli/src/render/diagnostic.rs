//! Errors and warnings, with the source text that they are about.

use std::collections::HashMap;

use trueform_value::{Diagnostic, Span, UsedValue};
use unicode_width::UnicodeWidthStr;

use super::{Paint, count, printable};

/// The most instances that are named for one diagnostic.
const NAMED_ADDRESSES: usize = 3;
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
        let position = *positions.entry(key).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(diagnostic);
    }
    groups.iter().map(|group| in_full(group, paint)).collect()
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

/// The first of a group of diagnostics that differ only in their addresses and values.
fn in_full(group: &[&Diagnostic], paint: Paint) -> String {
    let Some(first) = group.first() else { return String::new() };
    let mut place = addresses(group);
    if let Some(path) = &first.path {
        place += &format!("  at {path}\n");
    }
    if let Some(span) = &first.span {
        place += &snippet(span, paint);
    }
    place += &used_values(group);
    for related in &first.related {
        place += &format!("\n  {}:\n", printable(&related.label));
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

/// A line that names the objects that a group is about, if there are any.
fn addresses(group: &[&Diagnostic]) -> String {
    let mut addresses: Vec<&str> =
        group.iter().filter_map(|diagnostic| diagnostic.address.as_deref()).collect();
    addresses.dedup();
    if addresses.is_empty() {
        return String::new();
    }
    let (named, others) = addresses.split_at(addresses.len().min(NAMED_ADDRESSES));
    let mut line = format!("  with {}", printable(&named.join(", ")));
    if !others.is_empty() {
        line += &format!(" and {}", count(others.len(), "other"));
    }
    line + "\n"
}

/// What the expression read: once, or else for each of the instances that are named.
fn used_values(group: &[&Diagnostic]) -> String {
    let lines = |diagnostic: &Diagnostic| -> String {
        let line = |it: &UsedValue| format!("    {} {}\n", it.name(), it.statement());
        printable(&diagnostic.used_values().iter().map(line).collect::<String>())
    };
    let named = &group[..group.len().min(NAMED_ADDRESSES)];
    if let [first, others @ ..] = group
        && others.iter().all(|other| other.used_values() == first.used_values())
    {
        return if first.used_values().is_empty() {
            String::new()
        } else {
            format!("  where\n{}", lines(first))
        };
    }
    let mut text = String::new();
    for diagnostic in named.iter().filter(|diagnostic| !diagnostic.used_values().is_empty()) {
        text += &match &diagnostic.address {
            Some(address) => format!("  where, in {},\n", printable(address)),
            None => "  where\n".into(),
        };
        text += &lines(diagnostic);
    }
    text
}

/// The numbered source lines of `span`. If there is only one, carets stand under the fault.
///
/// Only the text near the fault is read, since a whole file may be one line with many faults.
fn snippet(span: &Span, paint: Paint) -> String {
    let source = span.source();
    let first_line = span.start().line;
    let mut text = format!("  on {} line {first_line}:\n", printable(source.name()));
    let Some((before, rest)) = source.text().split_at_checked(span.range().start) else {
        return text;
    };
    let lead = end_of_last_line(before);
    let fault = span.text().trim_end();
    let lines = fault.lines().take(SNIPPET_LINES).count().max(1);
    let digits = (first_line + lines).to_string().len().max(4);
    let rest = if lines == 1 { &rest[..rest.floor_char_boundary(REACH_BYTES)] } else { rest };
    for (index, line) in rest.split('\n').take(lines).enumerate() {
        let lead = if index == 0 { &lead } else { "" };
        text += &format!("{:digits$}: {lead}{}\n", first_line + index, start_of(line));
    }
    if lines == 1 {
        let carets = "^".repeat(start_of(fault).width().max(1));
        text += &format!("{}{}\n", " ".repeat(digits + 2 + lead.width()), paint.red(&carets));
    }
    text
}

/// As much of the start of `line` as a snippet shows.
fn start_of(line: &str) -> String {
    match line.char_indices().nth(SNIPPET_REACH) {
        Some((end, _)) => for_display(&line[..end]) + "...",
        None => for_display(line),
    }
}

/// As much of the end of the last line of `text` as a snippet shows.
fn end_of_last_line(text: &str) -> String {
    let nearby = &text[text.floor_char_boundary(text.len().saturating_sub(REACH_BYTES))..];
    let line = nearby.rsplit('\n').next().unwrap_or_default();
    match line.char_indices().nth_back(SNIPPET_REACH) {
        Some((start, _)) => format!("...{}", for_display(&line[start..])),
        None => for_display(line),
    }
}

fn for_display(source_text: &str) -> String {
    printable(&source_text.replace('\t', "    ").replace(['\r', '\u{feff}'], ""))
}
