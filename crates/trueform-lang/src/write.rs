//! Writing HCL that parses back to what was meant.
//!
//! Strings and keys follow the rules that `trueform-value` has for addresses and messages.

use std::fmt::Display;

use trueform_value::{Data, Quoted, Value, is_bare_key};

use crate::functions::reencode_json;
use crate::layout::lay_out;

/// The most bytes in a tuple that stays on one line.
const SHORT_TUPLE: usize = 60;
/// Well within the parser's limit on nesting, wherever a document is written.
const DOCUMENT_DEPTH: u32 = 64;

/// An expression for `value`, on one line.
///
/// A part that is marked or unknown becomes a placeholder that does not parse, so that no secret
/// is written and no other value takes its place.
pub fn value(value: &Value) -> String {
    match value.data() {
        _ if value.marks().placeholder().is_some() => value.to_string(),
        Data::Number(number) if number.is_infinite() => {
            let sign = if number.is_sign_negative() { "-" } else { "" };
            format!("({sign}1 / 0)")
        }
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            tuple(items.iter().map(self::value))
        }
        Data::Map(entries) | Data::Object(entries) => {
            let entries = entries.iter().enumerate();
            object(entries.map(|(position, (name, item))| (key(name, position), self::value(item))))
        }
        _ => value.to_string(),
    }
}

/// A tuple of these expressions, with a line for each unless they are few and short. Like
/// [`tall_object`], it is not indented: see [`tidy`].
pub fn tall_tuple(items: impl IntoIterator<Item = String>) -> String {
    let items = Vec::from_iter(items);
    let line = tuple(items.clone());
    if line.len() <= SHORT_TUPLE && !line.contains('\n') {
        return line;
    }
    format!("[\n{},\n]", items.join(",\n"))
}

/// An object with a line for each entry, which is a name and an expression.
pub fn tall_object<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let mut lines = String::new();
    for (position, (name, item)) in entries.into_iter().enumerate() {
        lines += &format!("{} = {item}\n", key(name, position));
    }
    if lines.is_empty() { "{}".into() } else { format!("{{\n{lines}}}") }
}

/// [`value`], over as many lines as it needs. `leaf` writes each part that has no parts.
pub fn tall_value(value: &Value, leaf: &impl Fn(&Value) -> String) -> String {
    match value.data() {
        _ if value.marks().placeholder().is_some() => value.to_string(),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            tall_tuple(items.iter().map(|item| tall_value(item, leaf)))
        }
        Data::Map(entries) | Data::Object(entries) => {
            tall_object(entries.iter().map(|(name, item)| (&**name, tall_value(item, leaf))))
        }
        _ => leaf(value),
    }
}

/// `text` with the indentation and alignment of `fmt`.
pub fn tidy(text: &str) -> String {
    lay_out(text)
}

/// A JSON object or array that was held in a string.
pub struct Document {
    value: Value,
    /// What [`Document::expression`] evaluates to. It means the same as the string, but may differ
    /// in its spaces, its escapes and the order of its keys.
    pub encoded: String,
}

impl Document {
    /// The document in `text`, if it holds one that is fit to be written as an expression.
    pub fn parse(text: &str) -> Option<Self> {
        if !text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        let (value, encoded) = reencode_json(text)?;
        if value.depth() > DOCUMENT_DEPTH { None } else { Some(Self { value, encoded }) }
    }

    /// A call of `jsonencode`.
    pub fn expression(&self) -> String {
        format!("jsonencode({})", tall_value(&self.value, &value))
    }
}

/// A quoted string for `text`.
pub fn string(text: &str) -> String {
    Quoted(text).to_string()
}

/// The key at `position` in an object, in quotes only if it needs them.
pub fn key(name: &str, position: usize) -> String {
    if is_bare_key(name, position) { name.into() } else { string(name) }
}

/// A tuple of these expressions, on one line.
pub fn tuple(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

/// An object on one line. Each entry is an expression under a [`key`] or a [`Template`].
pub fn object(entries: impl IntoIterator<Item = (String, String)>) -> String {
    let entries: Vec<_> =
        entries.into_iter().map(|(key, item)| format!("{key} = {item}")).collect();
    if entries.is_empty() { "{}".into() } else { format!("{{ {} }}", entries.join(", ")) }
}

/// What comes before a block's opening brace, such as `resource "a" "b"`.
pub fn block_header<'a>(kind: &str, labels: impl IntoIterator<Item = &'a str>) -> String {
    let mut header = kind.to_owned();
    for label in labels {
        header.push(' ');
        header += &string(label);
    }
    header
}

/// A quoted string that is put together from text and interpolations.
#[derive(Default)]
pub struct Template {
    /// Everything up to the end of the last interpolation, as it is written.
    written: String,
    /// The text since then, with no escapes yet.
    pending: String,
}

impl Template {
    /// Adds text that stands for itself.
    pub fn push_text(&mut self, text: &str) {
        self.pending += text;
    }

    /// Adds an interpolation of `expression`.
    pub fn push_expression(&mut self, expression: impl Display) {
        let pending = std::mem::take(&mut self.pending);
        let (text, dollars) = pending.split_at(pending.trim_end_matches('$').len());
        self.written += &escaped(text);
        // A `$` just before `${` would make an escape of it.
        if !dollars.is_empty() {
            self.written += &format!("${{\"{dollars}\"}}");
        }
        self.written += &format!("${{{expression}}}");
    }

    /// The whole string, with its quotes.
    pub fn finish(self) -> String {
        format!("\"{}{}\"", self.written, escaped(&self.pending))
    }
}

/// `text` as it stands between the quotes of a string.
pub fn escaped(text: &str) -> String {
    let quoted = string(text);
    quoted[1..quoted.len() - 1].into()
}
