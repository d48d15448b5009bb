//! Reads YAML, resolving scalars as Terraform does.

use std::collections::HashMap;

use trueform_value::{Fields, Number, NumberError, Text, Type, Value, convert};

use super::events::{Event, Kind, Parser, Style};
use crate::functions::encoding::decode_base64;
use crate::functions::signature::Malformed;
use crate::functions::signature::{Call, Outcome, bad_argument};
use crate::functions::time::Timestamp;
use crate::limits::{self, Exceeded};

/// A collection whose end has not been read yet. A mapping's keys and values alternate.
struct Open {
    anchor: Option<String>,
    is_mapping: bool,
    parts: Vec<Value>,
    /// For each key, whether it is the `<<` that merges.
    merges: Vec<bool>,
}

impl Open {
    fn awaits_key(&self) -> bool {
        self.is_mapping && self.parts.len().is_multiple_of(2)
    }
}

pub(super) fn yamldecode(call: &mut Call) -> Outcome {
    let mut parser = Parser::new(call.text(0));
    let mut open: Vec<Open> = Vec::new();
    let mut anchors = HashMap::new();
    let mut document = None;
    let mut generated = 0;
    while let Some(event) = parser.next().map_err(|why| bad_argument(0, why))? {
        let Event { kind, anchor, tag, line } = event;
        let invalid = |why: Malformed| bad_argument(0, format!("on line {line}, {why}"));
        let is_key = open.last().is_some_and(Open::awaits_key);
        let is_merge = tag.is_none() && matches!(&kind, Kind::Scalar(text, _) if text == "<<");
        let (anchor, value) = match kind {
            Kind::Document if document.is_some() => {
                return Err(invalid(Malformed("a second document starts")));
            }
            Kind::Sequence | Kind::Mapping => {
                let is_mapping = kind == Kind::Mapping;
                let expected = if is_mapping { "map" } else { "seq" };
                if tag.is_some_and(|tag| standard(&tag) != Some(expected)) {
                    return Err(invalid(Malformed("the tag is not supported")));
                }
                if open.len() >= limits::VALUE_DEPTH as usize {
                    return Err(Exceeded::Depth.into());
                }
                open.push(Open { anchor, is_mapping, parts: Vec::new(), merges: Vec::new() });
                continue;
            }
            Kind::CollectionEnd => match open.pop() {
                Some(Open { anchor, is_mapping: true, parts, merges }) => {
                    generated += merged_entries(&parts);
                    limits::check_count(generated)?;
                    (anchor, mapping(&parts, &merges).map_err(invalid)?)
                }
                Some(Open { anchor, parts, .. }) => (anchor, Value::tuple(parts)),
                None => continue,
            },
            Kind::Scalar(value, Style::Plain)
                if tag.is_none() && decimal(&value) == Err(NumberError::OutOfRange) =>
            {
                return Err(Exceeded::NumberRange.into());
            }
            Kind::Scalar(value, style) => {
                // Terraform does not remember the anchor of a key.
                let anchor = if is_key { None } else { anchor };
                (anchor, scalar(&value, style, tag.as_deref()).map_err(invalid)?)
            }
            Kind::Alias if is_key => return Err(invalid(Malformed("an alias cannot be a key"))),
            Kind::Alias => {
                let is_open = open.iter().any(|collection| collection.anchor == anchor);
                let found = if is_open { None } else { anchor.and_then(|it| anchors.get(&it)) };
                let found = found.cloned();
                (
                    None,
                    found.ok_or_else(|| invalid(Malformed("an alias names no finished anchor")))?,
                )
            }
            Kind::Document | Kind::Other => continue,
        };
        // Aliases let a short text stand for a vast value.
        generated += 1;
        limits::check_count(generated)?;
        limits::check_built(&value)?;
        if let Some(name) = anchor {
            anchors.insert(name, value.clone());
        }
        match open.last_mut() {
            Some(parent) => {
                if parent.awaits_key() {
                    parent.merges.push(is_merge);
                }
                parent.parts.push(value);
            }
            None => document = Some(value),
        }
    }
    document.ok_or_else(|| bad_argument(0, "it holds no YAML document"))
}

/// How many entries the `<<` keys of a mapping copy into it.
fn merged_entries(parts: &[Value]) -> usize {
    let merges = parts.chunks_exact(2).filter(|pair| pair[0].as_str() == Some("<<"));
    merges.filter_map(|pair| pair[1].as_entries()).map(Fields::len).sum()
}

fn standard(tag: &str) -> Option<&str> {
    tag.strip_prefix("tag:yaml.org,2002:")
}

fn mapping(parts: &[Value], merges: &[bool]) -> Result<Value, Malformed> {
    let mut entries: Vec<(Text, Value)> = Vec::new();
    for (pair, is_merge) in parts.chunks_exact(2).zip(merges) {
        let key = convert(&pair[0], &Type::String).ok().and_then(|key| key.as_text().cloned());
        match key.ok_or(Malformed("a mapping has a key that is null or a collection"))? {
            _ if *is_merge => {
                entries.extend(
                    pair[1].as_entries().ok_or(Malformed("`<<` merges only one mapping"))?.clone(),
                );
            }
            key => entries.push((key, pair[1].clone())),
        }
    }
    Ok(Value::object(entries))
}

fn scalar(text: &str, style: Style, tag: Option<&str>) -> Result<Value, Malformed> {
    let quoted = style == Style::Quoted;
    let tag = tag.map(|tag| standard(tag).unwrap_or("unsupported"));
    match tag {
        Some("binary") if decode_base64(text).is_none() => {
            Err(Malformed("a binary value is not Base64"))
        }
        Some("str" | "binary") => Ok(Value::string(text)),
        None if quoted => Ok(Value::string(text)),
        // Terraform resolves a block scalar like a plain one, and then makes it a string again.
        None if style == Style::Block => {
            let resolved = resolve(text)?.and_then(|value| convert(&value, &Type::String).ok());
            Ok(resolved.unwrap_or_else(|| Value::string(text)))
        }
        Some("null" | "bool" | "int" | "float" | "timestamp") if quoted => Ok(Value::string(text)),
        None => Ok(resolve(text)?.unwrap_or_else(|| Value::string(text))),
        Some("null") => Ok(resolve(text)?.unwrap_or(Value::null(Type::Dynamic))),
        Some("bool" | "int" | "float" | "timestamp") => {
            resolve(text)?.ok_or(Malformed("a value does not fit its tag"))
        }
        Some(_) => Err(Malformed("the tag is not supported")),
    }
}

/// What a plain scalar stands for, unless that is its own text.
fn resolve(text: &str) -> Result<Option<Value>, Malformed> {
    let integer = |digits: &str, radix| {
        if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
            return Ok(None);
        }
        match u64::from_str_radix(digits, radix) {
            Ok(integer) => Ok(Some(Value::number(integer))),
            Err(_) => Err(Malformed("an integer is over 64 bits")),
        }
    };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    Ok(Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::null(Type::Dynamic),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => return Err(Malformed("NaN is not a number")),
        _ if matches!(unsigned, ".inf" | ".Inf" | ".INF") => {
            let infinity = if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY };
            return Ok(Number::from_f64(infinity).map(Value::number));
        }
        _ if text.starts_with("0x") => return integer(&text[2..], 16),
        _ if text.starts_with("0o") => return integer(&text[2..], 8),
        _ if let Ok(number) = decimal(text) => Value::number(number),
        _ => return Ok(timestamp(text).map(|time| Value::string(time.to_string()))),
    }))
}

fn decimal(text: &str) -> Result<Number, NumberError> {
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    if is_decimal { text.parse() } else { Err(NumberError::Syntax) }
}

/// A date, alone or with a time. After `T` the time has a zone, and after a space it has none.
fn timestamp(text: &str) -> Option<Timestamp> {
    let padded = |fields: &str, separator: &str| {
        let fields: Vec<_> = fields.split(separator).map(|field| format!("{field:0>2}")).collect();
        fields.join(separator)
    };
    if !text.get(..4)?.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (date, time) = match (text.split_once(['T', 't']), text.split_once(' ')) {
        (Some((date, time)), _) => (date, time.to_owned()),
        (_, Some((date, time))) => (date, format!("{}Z", time.trim_start())),
        _ => (text, "0:0:0Z".to_owned()),
    };
    let (clock, rest) = time.split_at(time.find(['.', ',', 'Z', '+', '-'])?);
    Timestamp::parse(&format!(
        "{}T{}{}",
        padded(date, "-"),
        padded(clock, ":"),
        rest.replace(',', ".")
    ))
}
