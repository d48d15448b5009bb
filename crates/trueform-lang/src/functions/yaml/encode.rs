//! Writes YAML, byte for byte as Terraform does: block style, with every string quoted or literal.

use trueform_value::{Data, Value};

use crate::bounded_text::BoundedText;
use crate::limits::Exceeded;

/// A quoted string is folded at the first space past this column.
const WIDTH: usize = 80;
/// A key longer than this many bytes is written after `?`.
const LONGEST_PLAIN_KEY: usize = 128;

pub(super) fn encode(value: &Value) -> Result<String, Exceeded> {
    let mut writer = Writer::default();
    writer.node(value, Place::Root, 0);
    if writer.column > 0 {
        writer.line_break('\n');
    }
    let is_plain = matches!(value.data(), Data::Null(_) | Data::Bool(_) | Data::Number(_));
    writer.put(if is_plain { "...\n" } else { "" });
    writer.text.finish()
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    /// After `- `, `? ` or the `: ` that answers it. A collection starts on the same line.
    AfterIndicator,
    /// After `KEY:`. A collection starts on the next line.
    AfterKey,
}

#[derive(Default)]
struct Writer {
    text: BoundedText,
    column: usize,
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

impl Writer {
    fn put(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += text.chars().count();
    }

    fn put_char(&mut self, c: char) {
        self.text.push(c);
        self.column += 1;
    }

    fn line_break(&mut self, c: char) {
        self.text.push(c);
        self.column = 0;
    }

    fn pad_to(&mut self, column: usize) {
        self.put(&" ".repeat(column.saturating_sub(self.column)));
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.line_break('\n');
        }
        self.pad_to(indent);
    }

    /// `outer` is the indentation of the collection that holds `value`.
    fn node(&mut self, value: &Value, place: Place, outer: usize) {
        if self.text.check().is_err() {
            return;
        }
        let start_entry = |writer: &mut Self, at: usize, indent| match (at, place) {
            (0, Place::AfterIndicator) => writer.pad_to(indent),
            _ => writer.start_line(indent),
        };
        match (value.as_elements(), value.as_entries()) {
            (Some(items @ [_, ..]), _) => {
                let indent = if place == Place::AfterIndicator { outer + 2 } else { outer };
                for (at, item) in items.iter().enumerate() {
                    start_entry(self, at, indent);
                    self.put("-");
                    self.node(item, Place::AfterIndicator, indent);
                }
            }
            (_, Some(entries)) if !entries.is_empty() => {
                let indent = if place == Place::Root { 0 } else { outer + 2 };
                for (at, (key, item)) in entries.iter().enumerate() {
                    start_entry(self, at, indent);
                    self.entry(key, item, indent);
                }
            }
            (elements, entries) => {
                self.put(if place == Place::Root { "" } else { " " });
                match value.as_str() {
                    Some(text) => self.string(text, outer + 2),
                    None if elements.is_some() => self.put("[]"),
                    None if entries.is_some() => self.put("{}"),
                    None => self.put(&value.to_string()),
                }
            }
        }
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) {
        let place = if key.len() <= LONGEST_PLAIN_KEY && !key.contains(is_break) {
            self.quoted(key, None);
            Place::AfterKey
        } else {
            self.put("? ");
            self.string(key, indent + 2);
            self.start_line(indent);
            Place::AfterIndicator
        };
        self.put(":");
        self.node(value, place, indent);
    }

    fn string(&mut self, text: &str, indent: usize) {
        let space_ends_line = text.split(is_break).any(|line| line.ends_with(' '));
        if text.contains('\n') && !space_ends_line && text.chars().all(is_printable) {
            self.literal(text, indent);
        } else {
            self.quoted(text, Some(indent));
        }
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.put(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        self.put(match text.strip_suffix(is_break) {
            None => "-",
            Some(before) if before.is_empty() || before.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.line_break('\n');
        for c in text.chars() {
            if self.text.check().is_err() {
                return;
            } else if is_break(c) {
                self.line_break(c);
            } else {
                self.pad_to(indent);
                self.put_char(c);
            }
        }
    }

    /// With no `fold_to`, the string stays on one line.
    fn quoted(&mut self, text: &str, fold_to: Option<usize>) {
        // Terraform escapes every character of a string that starts with a byte order mark.
        let escape_all = text.starts_with('\u{feff}');
        self.put("\"");
        for (at, c) in text.char_indices() {
            let inner_space =
                c == ' ' && at > 0 && at + 1 < text.len() && !text[..at].ends_with(' ');
            match fold_to {
                _ if self.text.check().is_err() => return,
                _ if escape_all || !is_printable(c) || is_break(c) || c == '"' || c == '\\' => {
                    self.put(&escape(c));
                }
                Some(indent) if inner_space && self.column > WIDTH => {
                    self.start_line(indent);
                    self.put(if text[at + 1..].starts_with(' ') { "\\" } else { "" });
                }
                _ => self.put_char(c),
            }
        }
        self.put("\"");
    }
}

fn escape(c: char) -> String {
    let code = u32::from(c);
    let letter = match c {
        '\0' => '0',
        '\x07'..='\r' => char::from(b"abtnvfr"[code as usize - 7]),
        '\x1b' => 'e',
        '"' | '\\' => c,
        '\u{85}' => 'N',
        '\u{a0}' => '_',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        ..='\u{ff}' => return format!("\\x{code:02X}"),
        ..='\u{ffff}' => return format!("\\u{code:04X}"),
        _ => return format!("\\U{code:08X}"),
    };
    format!("\\{letter}")
}
