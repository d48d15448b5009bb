//! A schema's constraints and default, as the SDK's rules.

use regex::{Regex, RegexBuilder};
use serde_json::Value as Json;

use super::model::Declaration;
use crate::openapi::document::{Kind, Schema};

const MAX_CHOICES: usize = 300;
const MAX_TEXT: usize = 1000;
/// Compiling a pattern costs about as much as this many of the document's steps.
pub(super) const PATTERN_COST: usize = 300;

/// The rules for one plain value.
#[derive(Default)]
pub(super) struct Rules {
    choices: Vec<Json>,
    range: Bounds,
    length: Bounds,
    pattern: Option<(String, Regex)>,
    /// The keywords that none of these stands for.
    pub(super) unchecked: Vec<&'static str>,
}

/// The least and the most, each inclusive.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds(Option<i64>, Option<i64>);

impl Rules {
    /// For a value of the Rust type `ty`.
    pub(super) fn of(schema: &Schema, ty: &str) -> Self {
        let mut rules = Self::default();
        let mut checked = Vec::new();
        if ty == "String" {
            rules.length = Bounds::counted(schema, "minLength", "maxLength");
            rules.pattern = schema.get("pattern").as_str().and_then(pattern);
            checked.extend(["minLength", "maxLength"]);
            checked.extend(rules.pattern.as_ref().map(|_| "pattern"));
        }
        if ty == "i64" {
            let least = whole_bound(schema, "minimum", "exclusiveMinimum", 1);
            rules.range = Bounds(least, whole_bound(schema, "maximum", "exclusiveMaximum", -1));
            checked.extend(rules.range.0.iter().flat_map(|_| ["minimum", "exclusiveMinimum"]));
            checked.extend(rules.range.1.iter().flat_map(|_| ["maximum", "exclusiveMaximum"]));
        }
        let choices = &schema.choices;
        if choices.len() <= MAX_CHOICES && choices.iter().all(|choice| is_of(choice, ty)) {
            for choice in choices {
                if !rules.choices.contains(choice) {
                    rules.choices.push((*choice).clone());
                }
            }
        } else {
            rules.unchecked.push("enum");
        }
        let all = ["minLength", "maxLength", "pattern", "minimum", "exclusiveMinimum", "maximum"];
        let all = all.into_iter().chain(["exclusiveMaximum", "multipleOf", "not"]);
        let is_given =
            |keyword: &&str| !matches!(schema.get(keyword), Json::Null | Json::Bool(false));
        rules.unchecked.extend(all.filter(is_given).filter(|keyword| !checked.contains(keyword)));
        rules
    }

    pub(super) fn declarations(&self) -> impl Iterator<Item = Declaration> {
        let choices =
            Some(self.choices.clone()).filter(|it| !it.is_empty()).map(Declaration::OneOf);
        let pattern =
            self.pattern.as_ref().map(|(text, _)| Declaration::Literal("pattern", (**text).into()));
        [choices, self.range.declare("range"), self.length.declare("length"), pattern]
            .into_iter()
            .flatten()
    }

    /// Whether `value` is a `ty` that keeps these rules.
    pub(super) fn allow(&self, value: &Json, ty: &str) -> bool {
        let text_fits = |text: &str| {
            self.length.contain(text.chars().count().try_into().unwrap_or(i64::MAX))
                && self.pattern.as_ref().is_none_or(|(_, regex)| regex.is_match(text))
        };
        is_of(value, ty)
            && (self.choices.is_empty() || self.choices.contains(value))
            && value.as_i64().is_none_or(|number| self.range.contain(number))
            && value.as_str().is_none_or(text_fits)
    }

    /// A value for an example. The document's own is the last resort, as it may name a real host.
    pub(super) fn sample(&self, schema: &Schema, ty: &str) -> Option<Json> {
        let plain = ["example".into(), 1.into(), self.range.0.into(), self.range.1.into()];
        let given =
            self.choices.iter().chain(&plain).chain([schema.get("default"), schema.get("example")]);
        given.into_iter().find(|value| self.allow(value, ty)).cloned()
    }
}

impl Bounds {
    pub(super) fn counted(schema: &Schema, least: &str, most: &str) -> Self {
        let count = |keyword| schema.get(keyword).as_u64().and_then(|it| u32::try_from(it).ok());
        Self(count(least).filter(|it| *it > 0).map(i64::from), count(most).map(i64::from))
    }

    pub(super) fn declare(self, option: &'static str) -> Option<Declaration> {
        let range = match self {
            Self(None, None) => return None,
            Self(Some(least), None) => format!("{least}.."),
            Self(None, Some(most)) => format!("..={most}"),
            Self(Some(least), Some(most)) => format!("{least}..={most}"),
        };
        Some(Declaration::Expression(option, range))
    }

    fn contain(self, number: i64) -> bool {
        self.0.is_none_or(|least| least <= number) && self.1.is_none_or(|most| number <= most)
    }
}

/// OpenAPI 3.0 marks a bound as exclusive, and 3.1 gives an exclusive one in its place.
fn whole_bound(schema: &Schema, inclusive: &str, exclusive: &str, inwards: i64) -> Option<i64> {
    match (schema.get(exclusive), schema.get(inclusive)) {
        (Json::Bool(true), bound) | (bound @ Json::Number(_), _) => {
            bound.as_i64()?.checked_add(inwards)
        }
        (_, bound) => bound.as_i64(),
    }
}

/// A schema's pattern may match any part of a string, and the SDK's must match all of it.
fn pattern(text: &str) -> Option<(String, Regex)> {
    let compile = |text: &str| RegexBuilder::new(text).size_limit(1 << 20).build().ok();
    if text.len() > MAX_TEXT {
        return None;
    }
    compile(text)?;
    let anchored = text.strip_prefix('^').and_then(|rest| rest.strip_suffix('$'));
    let whole = match anchored {
        Some(inner) if !inner.contains('|') && !inner.ends_with('\\') => inner.to_owned(),
        _ => format!("(?s:.*)(?:{text})(?s:.*)"),
    };
    let regex = compile(&format!("^(?:{whole})$"))?;
    Some((whole, regex))
}

fn is_of(value: &Json, ty: &str) -> bool {
    match value {
        Json::String(text) => ty == "String" && text.len() <= MAX_TEXT,
        // Rust takes a larger literal for an `i32` in some places, and refuses it.
        Json::Number(number) => {
            ty == "i64" && number.as_i64().is_some_and(|it| i32::try_from(it).is_ok())
        }
        Json::Bool(_) => ty == "bool",
        _ => false,
    }
}

/// The Rust type of a plain input, or of an output if `is_input` is false.
///
/// An output is given no format, since a reply that broke it would make the object unreadable.
pub(super) fn plain_type(schema: &Schema, is_input: bool) -> Option<&'static str> {
    let format = schema.get("format").as_str().unwrap_or_default();
    let has_rules = !schema.choices.is_empty()
        || ["pattern", "minLength", "maxLength"].iter().any(|it| !schema.get(it).is_null());
    Some(match (schema.kind, format) {
        (Kind::Bool, _) => "bool",
        (Kind::Integer, "uint64") => "u64",
        (Kind::Integer, _) => "i64",
        (Kind::Number, _) => "f64",
        (Kind::String, _) if !is_input => "String",
        (Kind::String, "date-time") => "SystemTime",
        (Kind::String, _) if has_rules => "String",
        (Kind::String, "byte") => "Base64",
        (Kind::String, "email") => "Email",
        (Kind::String, "hostname") => "Hostname",
        (Kind::String, "ipv4") => "Ipv4Addr",
        (Kind::String, "ipv6") => "Ipv6Addr",
        (Kind::String, "uri") => "Url",
        (Kind::String, "uuid") => "Uuid",
        (Kind::String, _) => "String",
        _ => return None,
    })
}
