//! `jsonencode` and `jsondecode`.

use std::collections::BTreeMap;

use trueform_value::{Data, Refinements, Source, Type, Value};

use super::signature::{ANY, Call, Outcome, STRING, bad_argument};
use super::{Library, string};
use crate::Expr;
use crate::bounded_text::BoundedText;
use crate::limits::Exceeded;
use crate::syntax::ast::Kind;
use crate::syntax::json::parse_json;

use crate::unknown::range;

pub(super) fn declare(library: &mut Library) {
    library.fixed("jsonencode", &[ANY.null().unknown()], Type::String, jsonencode);
    library.computed("jsondecode", &[STRING], jsondecode_type, jsondecode).may_be_null();
}

fn jsonencode(call: &mut Call) -> Outcome {
    let value = &call.values[0];
    if value.is_wholly_known() {
        return string(encode(value)?);
    }
    let first = match value.ty() {
        _ if !range(value).not_null => None,
        Type::String => Some("\""),
        Type::Map(_) | Type::Object(_) => Some("{"),
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => Some("["),
        _ => None,
    };
    let prefix = first.map(Into::into);
    Ok(Value::refined(Type::String, Refinements { prefix, ..Refinements::not_null() }))
}

/// A wholly known value as JSON, byte for byte as Terraform writes it.
pub(super) fn encode(value: &Value) -> Outcome<String> {
    let mut json = BoundedText::default();
    write(value, &mut json)?;
    Ok(json.finish()?)
}

fn write(value: &Value, json: &mut BoundedText) -> Outcome<()> {
    json.check()?;
    match value.data() {
        Data::Null(_) | Data::Unknown(_) => json.push_str("null"),
        Data::Bool(flag) => json.push_str(if *flag { "true" } else { "false" }),
        Data::Number(number) if number.is_infinite() => return Err("JSON has no infinity".into()),
        Data::Number(number) => json.push_str(&number.to_string()),
        Data::String(text) => write_string(text, json)?,
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            json.push('[');
            for (at, item) in items.iter().enumerate() {
                json.push_str(if at == 0 { "" } else { "," });
                write(item, json)?;
            }
            json.push(']');
        }
        Data::Map(entries) | Data::Object(entries) => {
            json.push('{');
            for (at, (key, item)) in entries.iter().enumerate() {
                json.push_str(if at == 0 { "" } else { "," });
                write_string(key, json)?;
                json.push(':');
                write(item, json)?;
            }
            json.push('}');
        }
    }
    Ok(())
}

fn write_string(text: &str, json: &mut BoundedText) -> Outcome<()> {
    json.push('"');
    for c in text.chars() {
        match c {
            '"' => json.push_str("\\\""),
            '\\' => json.push_str("\\\\"),
            '\n' => json.push_str("\\n"),
            '\r' => json.push_str("\\r"),
            '\t' => json.push_str("\\t"),
            '\u{8}' => json.push_str("\\b"),
            '\u{c}' => json.push_str("\\f"),
            ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                json.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ => json.push(c),
        }
        json.check()?;
    }
    json.push('"');
    Ok(())
}

/// The first character of an unknown text may tell the type.
fn jsondecode_type(arguments: &[Value]) -> Outcome<Type> {
    let prefix = arguments[0].refinements().and_then(|known| known.prefix.as_deref());
    match prefix.unwrap_or_default().trim_start().chars().next() {
        None | Some('{' | '[' | 'n') => Ok(Type::Dynamic),
        Some('"') => Ok(Type::String),
        Some('t' | 'f') => Ok(Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(Type::Number),
        Some(_) => Err(bad_argument(0, "JSON cannot start as this text does")),
    }
}

fn jsondecode(call: &mut Call) -> Outcome {
    let source = Source::new("", call.text(0));
    let tree = parse_json(&source, 0).map_err(|error| {
        if let Some(limit) = Exceeded::behind(&error) {
            return limit.into();
        }
        let place = error.span.as_ref().map(|span| span.start());
        let place = place.map(|start| format!(" at line {}, column {}", start.line, start.column));
        let why = error.detail.trim_end_matches(" here.").replacen("Expected", "expected", 1);
        bad_argument(0, format!("it is not JSON: {why}{}", place.unwrap_or_default()))
    })?;
    decoded(&tree)
}

/// What `jsondecode` makes of `text`, and what `jsonencode` makes of that.
pub(crate) fn reencode_json(text: &str) -> Option<(Value, String)> {
    let value = decoded(&parse_json(&Source::new("", text), 0).ok()?).ok()?;
    let encoded = encode(&value).ok()?;
    Some((value, encoded))
}

fn decoded(tree: &Expr) -> Outcome {
    match tree.kind() {
        Kind::Literal(value) => Ok(value.clone()),
        Kind::JsonString(json) => string(json.text.as_str()),
        Kind::Tuple(items) => {
            Ok(Value::tuple(items.iter().map(decoded).collect::<Outcome<Vec<_>>>()?))
        }
        _ => {
            let mut attributes = BTreeMap::new();
            for (key, item) in tree.as_map().unwrap_or_default() {
                let key = decoded(&key)?.as_text().cloned().unwrap_or_default();
                let item = decoded(&item)?;
                if attributes.insert(key, item.clone()).is_some_and(|old| old.ty() != item.ty()) {
                    return Err(bad_argument(
                        0,
                        "a key is repeated with values of different types",
                    ));
                }
            }
            Ok(Value::object(attributes))
        }
    }
}
