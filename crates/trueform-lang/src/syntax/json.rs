//! Parses JSON, keeping spans, the order of keys and repeated keys.

use std::sync::{Arc, OnceLock};

use trueform_value::{Code, Diagnostic, Diagnostics, Number, Source, Span, Type, Value};

use super::ast::{Expr, Kind};
use super::parser::{Origin, Parsed, parse_template_text, too_deep, too_many, unreadable_number};
use crate::{error, limits};

/// A JSON string. Its place decides whether it is a name, plain text, a template or an expression.
pub(crate) struct JsonString {
    pub(crate) text: String,
    template: OnceLock<Result<Expr, Diagnostics>>,
}

impl JsonString {
    /// The string as a template, or `None` if it has no template sequence.
    pub(crate) fn template(&self, span: &Span) -> Option<&Result<Expr, Diagnostics>> {
        if !self.text.contains("${") && !self.text.contains("%{") {
            return None;
        }
        Some(self.template.get_or_init(|| parse_template_text(&self.text, Origin::Within(span))))
    }
}

/// Parses the text of `source` from byte `start` as one JSON value.
pub(crate) fn parse_json(source: &Arc<Source>, start: usize) -> Parsed<Expr> {
    let mut reader = Reader { source, at: start, values: 0 };
    let value = reader.value(0)?;
    match reader.peek() {
        None => Ok(value),
        Some(_) => Err(reader.expected("the end of the text")),
    }
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    at: usize,
    /// How many values and names have been read.
    values: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text()[self.at..]
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.rest().trim_start_matches([' ', '\t', '\r', '\n']);
        self.at = self.source.text().len() - rest.len();
        rest.bytes().next()
    }

    fn accept(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn here(&self) -> Span {
        let length = self.rest().chars().next().map_or(0, char::len_utf8);
        Span::new(self.source, self.at..self.at + length)
    }

    fn expected(&self, wanted: &str) -> Diagnostic {
        error(Code::Syntax, "Invalid JSON", format!("Expected {wanted} here."), &self.here())
    }

    fn value(&mut self, depth: usize) -> Parsed<Expr> {
        let first = self.peek();
        if depth >= limits::NESTING {
            return Err(too_deep(&self.here()));
        }
        self.values += 1;
        limits::check_count(self.values).map_err(|_| too_many(&self.here()))?;
        let start = self.at;
        let kind = limits::with_stack(|| match first {
            Some(b'{') => self.list(b'}', |reader| reader.property(depth)).map(Kind::JsonObject),
            Some(b'[') => self.list(b']', |reader| reader.value(depth + 1)).map(Kind::Tuple),
            Some(b'"') => {
                let string = JsonString { text: self.string()?, template: OnceLock::new() };
                Ok(Kind::JsonString(Box::new(string)))
            }
            _ => self.word().map(Kind::Literal),
        })?;
        Ok(Expr::new(kind, Span::new(self.source, start..self.at)))
    }

    fn list<T>(&mut self, closer: u8, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.accept(closer) {
            if !items.is_empty() && !self.accept(b',') {
                return Err(self.expected(&format!("`,` or `{}`", char::from(closer))));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn property(&mut self, depth: usize) -> Parsed<(Expr, Expr)> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a name in double quotes"));
        }
        let name = self.value(depth)?;
        if !self.accept(b':') {
            return Err(self.expected("`:`"));
        }
        Ok((name, self.value(depth + 1)?))
    }

    fn word(&mut self) -> Parsed<Value> {
        let rest = self.rest();
        let ends = |c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c);
        let word = &rest[..rest.find(ends).unwrap_or(rest.len())];
        let value = match word {
            "true" => Value::bool(true),
            "false" => Value::bool(false),
            "null" => Value::null(Type::Dynamic),
            _ if is_number(word) => match word.parse::<Number>() {
                Ok(number) => Value::number(number),
                Err(cause) => return Err(unreadable_number(cause, &self.here())),
            },
            _ => return Err(self.expected("a value")),
        };
        self.at += word.len();
        Ok(value)
    }

    fn string(&mut self) -> Parsed<String> {
        self.at += 1;
        let mut text = String::new();
        loop {
            let rest = self.rest();
            let plain = rest.find(|c| c < ' ' || c == '"' || c == '\\').unwrap_or(rest.len());
            text.push_str(&rest[..plain]);
            self.at += plain;
            let escaped = match rest.as_bytes()[plain..] {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(text);
                }
                [b'\\', b'u', ..] => {
                    let units: Vec<u16> = std::iter::from_fn(|| self.code_unit()).collect();
                    if units.is_empty() {
                        return Err(self.expected("four hexadecimal digits after `\\u`"));
                    }
                    text += &String::from_utf16_lossy(&units);
                    continue;
                }
                [b'\\', byte @ (b'"' | b'\\' | b'/'), ..] => char::from(byte),
                [b'\\', b'n', ..] => '\n',
                [b'\\', b'r', ..] => '\r',
                [b'\\', b't', ..] => '\t',
                [b'\\', b'b', ..] => '\u{8}',
                [b'\\', b'f', ..] => '\u{c}',
                [b'\\', ..] => return Err(self.expected("one of JSON's escape sequences")),
                _ => return Err(self.expected("the `\"` that ends the string")),
            };
            text.push(escaped);
            self.at += 2;
        }
    }

    fn code_unit(&mut self) -> Option<u16> {
        let digits = self.rest().strip_prefix("\\u")?.get(..4).filter(|d| !d.starts_with('+'))?;
        let unit = u16::from_str_radix(digits, 16).ok()?;
        self.at += 6;
        Some(unit)
    }
}

fn is_number(word: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && digits(fraction)
        && digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}
