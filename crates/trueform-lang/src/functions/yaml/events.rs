//! The events of a YAML text, from `libyaml-safer`.
//!
//! That is a port of libyaml, as Terraform's parser is. Parsers written for YAML 1.2 refuse text
//! that Terraform accepts, and read some of the rest differently.
//!
//! The port panics on two kinds of text, so it is given neither: one that ends in the middle of a
//! line (see [`terminator_for`]), and one in which a comma follows a tag (see [`without_comma_tags`]).

use std::borrow::Cow;
use std::io::Cursor;
use std::sync::LazyLock;

use libyaml_safer::{EventData, MappingStyle, ScalarStyle, SequenceStyle};
use regex::{Captures, Regex};

use super::padding::Padding;

const BYTE_ORDER_MARK: char = '\u{feff}';
const LINE_SEPARATOR: char = '\u{2028}';
const PARAGRAPH_SEPARATOR: char = '\u{2029}';

pub(super) struct Event {
    pub(super) kind: Kind,
    /// The anchor that a node defines, or that an alias names.
    pub(super) anchor: Option<String>,
    pub(super) tag: Option<String>,
    /// Counted from 1.
    pub(super) line: u64,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    Document,
    Sequence,
    Mapping,
    CollectionEnd,
    Scalar(String, Style),
    Alias,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Plain,
    Quoted,
    Block,
}

/// Why a text is not YAML. It quotes none of the text.
#[derive(Debug, thiserror::Error)]
#[error("on line {line}, {problem}")]
pub(super) struct SyntaxError {
    line: u64,
    problem: &'static str,
}

type Reader = libyaml_safer::Parser<Cursor<String>>;

pub(super) struct Parser<'a> {
    /// With its pads.
    text: Cow<'a, str>,
    padding: Padding,
    /// How many flow collections are open.
    flow_depth: usize,
    terminator: char,
    reader: Reader,
    /// Reads [`without_comma_tags`] one event ahead of `reader`, and fails where that would panic.
    guard: Option<Reader>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let (text, padding) = Padding::add(text);
        let terminator = terminator_for(&text);
        let guard = match without_comma_tags(&text) {
            Cow::Borrowed(_) => None,
            Cow::Owned(changed) => Some(reader(&changed, terminator)),
        };
        let reader = reader(&text, terminator);
        Self { text, padding, flow_depth: 0, terminator, reader, guard }
    }

    /// The next event, or `None` at the end.
    pub(super) fn next(&mut self) -> Result<Option<Event>, SyntaxError> {
        if let Some(guard) = &mut self.guard {
            guard.parse().map_err(|cause| self.syntax_error(&cause))?;
        }
        let event = self.reader.parse().map_err(|cause| self.syntax_error(&cause))?;
        let line = event.start_mark.line + 1;
        let refuse = |problem| SyntaxError { line, problem };
        self.note_depth(&event.data);
        let (kind, anchor, tag) = match event.data {
            EventData::StreamEnd => return Ok(None),
            EventData::StreamStart { .. } | EventData::DocumentEnd { .. } => {
                (Kind::Other, None, None)
            }
            EventData::DocumentStart { version_directive: Some(version), .. }
                if version.minor != 1 =>
            {
                return Err(refuse("the version of YAML is not 1.1"));
            }
            EventData::DocumentStart { .. } => (Kind::Document, None, None),
            EventData::SequenceStart { anchor, tag, .. } => (Kind::Sequence, anchor, tag),
            EventData::MappingStart { anchor, tag, .. } => (Kind::Mapping, anchor, tag),
            EventData::SequenceEnd | EventData::MappingEnd => (Kind::CollectionEnd, None, None),
            EventData::Alias { anchor } => (Kind::Alias, Some(anchor), None),
            EventData::Scalar { anchor, tag, mut value, style, .. } => {
                let takes_in_terminator = event.end_mark.index > self.text.len() as u64;
                if takes_in_terminator && value.ends_with(self.terminator) {
                    value.pop();
                }
                let style = match style {
                    ScalarStyle::Plain => Style::Plain,
                    ScalarStyle::Literal | ScalarStyle::Folded => Style::Block,
                    _ => Style::Quoted,
                };
                if style == Style::Plain && self.flow_depth > 0 && value.contains('?') {
                    return Err(refuse("a scalar with `?` needs quotes inside brackets or braces"));
                }
                let value = self.padding.remove(value).ok_or(refuse("`\\/` is not an escape"))?;
                (Kind::Scalar(value, style), anchor, tag)
            }
        };
        Ok(Some(Event { kind, anchor, tag, line }))
    }

    fn note_depth(&mut self, event: &EventData) {
        match event {
            EventData::SequenceStart { style: SequenceStyle::Flow, .. }
            | EventData::MappingStart { style: MappingStyle::Flow, .. } => self.flow_depth += 1,
            // No block collection can be inside a flow collection.
            EventData::SequenceEnd | EventData::MappingEnd => {
                self.flow_depth = self.flow_depth.saturating_sub(1);
            }
            _ => {}
        }
    }

    fn syntax_error(&self, cause: &libyaml_safer::Error) -> SyntaxError {
        let mark = cause.problem_mark().unwrap_or_default();
        let Some(rest) = self.text.get(mark.index as usize..) else {
            // The mark is past the terminator, which added a line.
            return SyntaxError { line: mark.line.max(1), problem: cause.problem() };
        };
        let problem = if self.guard.is_some() && starts_with_comma_tag(rest) {
            "a comma follows a tag with no space between"
        } else {
            cause.problem()
        };
        SyntaxError { line: mark.line + 1, problem }
    }
}

fn reader(text: &str, terminator: char) -> Reader {
    let mut reader = Reader::new();
    // With no byte order mark, the port refuses a first character from U+F000 to U+FFFF.
    reader.set_input(Cursor::new(format!("{BYTE_ORDER_MARK}{text}{terminator}")));
    reader
}

/// A line break to put after `text`. It differs from the break that ends the last line of content,
/// if there is one, so that a block scalar that takes it in can be rid of it again.
fn terminator_for(text: &str) -> char {
    let ending = &text[text.trim_end().len()..];
    match ending.chars().find(|c| [LINE_SEPARATOR, PARAGRAPH_SEPARATOR].contains(c)) {
        Some(PARAGRAPH_SEPARATOR) => LINE_SEPARATOR,
        _ => PARAGRAPH_SEPARATOR,
    }
}

/// What looks like a tag with a comma straight after it, as in `[!!str, a]`.
#[expect(clippy::unwrap_used, reason = "the pattern is constant, and every test of YAML uses it")]
static COMMA_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"!(<[^<>\s]*>|[^\s,\[\]{}<]*),").unwrap());

fn starts_with_comma_tag(text: &str) -> bool {
    COMMA_TAG.find(text).is_some_and(|found| found.start() == 0)
}

/// `text` with `@` for each `!` in a [`COMMA_TAG`]. In a scalar or a comment the two are alike, but
/// where a tag would start `@` is an error. Terraform refuses such a tag too.
fn without_comma_tags(text: &str) -> Cow<'_, str> {
    COMMA_TAG.replace_all(text, |found: &Captures| found[0].replace('!', "@"))
}
