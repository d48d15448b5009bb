//! `regex`, `regexall` and `replace`.

use std::sync::Arc;

use ::regex::Captures;
use trueform_value::{Type, Value};

use super::re2::{Pattern, compile};
use super::signature::{Call, Outcome, STRING, bad_argument};
use super::string::replace_all;
use super::{Library, string};
use crate::bounded_text::BoundedText;
use crate::limits::{check_count, check_size};

pub(super) fn declare(library: &mut Library) {
    let list_type = |arguments: &[Value]| match_type(arguments).map(Type::list);
    library.computed("regex", &[STRING, STRING], match_type, |call| {
        let pattern = pattern(call.text(0), 0)?;
        let found = pattern.regex.captures(call.text(1));
        let found = found.ok_or("the pattern matches no part of the string")?;
        check_size(captured_bytes(&found))?;
        Ok(match_value(&pattern, &found))
    });
    library.computed("regexall", &[STRING, STRING], list_type, regexall);
    library.fixed("replace", &[STRING, STRING, STRING], Type::String, replace);
}

fn regexall(call: &mut Call) -> Outcome {
    let pattern = pattern(call.text(0), 0)?;
    let mut all = Vec::new();
    let mut count = 0;
    let mut bytes = 0;
    for found in pattern.regex.captures_iter(call.text(1)) {
        count += found.len();
        bytes += captured_bytes(&found);
        check_count(count)?;
        check_size(bytes)?;
        all.push(match_value(&pattern, &found));
    }
    Ok(Value::list(call.element_type(), all))
}

/// Groups may nest, so a match can hold the same text many times.
fn captured_bytes(found: &Captures) -> usize {
    found.iter().skip(1).flatten().map(|group| group.len()).sum()
}

fn pattern(text: &str, at: usize) -> Outcome<Arc<Pattern>> {
    compile(text).map_err(|why| bad_argument(at, format!("as a regular expression, {why}")))
}

fn match_type(arguments: &[Value]) -> Outcome<Type> {
    let Some(text) = arguments[0].as_str() else { return Ok(Type::Dynamic) };
    let groups = &pattern(text, 0)?.groups;
    match groups.iter().flatten().count() {
        0 if groups.is_empty() => Ok(Type::String),
        0 => Ok(Type::tuple(groups.iter().map(|_| Type::String))),
        named if named < groups.len() => Err(bad_argument(0, "name all of its groups, or none")),
        _ => Ok(Type::object(groups.iter().flatten().map(|name| (name.as_str(), Type::String)))),
    }
}

fn match_value(pattern: &Pattern, found: &Captures) -> Value {
    let text = |group: Option<::regex::Match>| {
        group.map_or(Value::null(Type::String), |group| Value::string(group.as_str()))
    };
    let groups = found.iter().skip(1).map(text);
    match pattern.groups.first() {
        None => text(found.get(0)),
        Some(None) => Value::tuple(groups),
        Some(Some(_)) => {
            Value::object(pattern.groups.iter().flatten().map(String::as_str).zip(groups))
        }
    }
}

fn replace(call: &mut Call) -> Outcome {
    let text = call.text(0);
    let wanted = call.text(1);
    let replacement = call.text(2);
    let Some(inside) = wanted.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        return replace_all(text, wanted, replacement);
    };
    let pattern = pattern(inside, 1)?;
    let mut result = BoundedText::default();
    let mut copied = 0;
    for found in pattern.regex.captures_iter(text) {
        let whole = found.get_match();
        result.push_str(&text[copied..whole.start()]);
        expand(replacement, &pattern, &found, &mut result);
        result.check()?;
        copied = whole.end();
    }
    result.push_str(&text[copied..]);
    string(result.finish()?)
}

/// Appends `template` with each `$NAME` and `${NAME}` filled in. An unknown name is empty.
fn expand(mut template: &str, pattern: &Pattern, found: &Captures, out: &mut BoundedText) {
    while let Some((before, after)) = template.split_once('$') {
        out.push_str(before);
        let start = after.strip_prefix('{').unwrap_or(after);
        let rest = start.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let name = &start[..start.len() - rest.len()];
        let rest = if after.starts_with('{') { rest.strip_prefix('}') } else { Some(rest) };
        let rest = match rest {
            Some(rest) if !name.is_empty() => rest,
            _ => {
                out.push('$');
                template = after.strip_prefix('$').unwrap_or(after);
                continue;
            }
        };
        let named = pattern
            .groups
            .iter()
            .zip(1..)
            .filter(|(group_name, _)| group_name.as_deref() == Some(name));
        let has_leading_zero = name != "0" && name.starts_with('0');
        let number = if has_leading_zero { None } else { name.parse().ok() };
        let group = number.into_iter().chain(named.map(|(_, at)| at)).find_map(|at| found.get(at));
        out.push_str(group.map_or("", |group| group.as_str()));
        template = rest;
    }
    out.push_str(template);
}
