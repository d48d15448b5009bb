//! A schema's constraints and default, as the SDK's rules.

use std::collections::HashSet;

use regex::{Regex, RegexBuilder};
use serde_json::Value as Json;

use super::model::Declaration;
use crate::openapi::document::{Document, Schema};

const CONSTRAINTS: [&str; 8] = [
    "minLength",
    "maxLength",
    "pattern",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
];
const MAX_CHOICES: usize = 300;
const MAX_TEXT: usize = 1000;
/// The sizes that a compiled pattern is tried within, each with its cost in the document's steps.
const PATTERN_SIZES: [(usize, usize); 2] = [(1 << 15, 200), (1 << 21, 10_000)];
/// The cost of looking up and combining a class such as `\pL`, which no size limits.
const UNICODE_CLASS_COST: usize = 1000;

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
    pub(super) fn of(document: &Document, schema: &Schema, ty: &str) -> Self {
        let mut rules = Self::default();
        let mut checked = Vec::new();
        if ty == "String" {
            rules.length = Bounds::counted(schema, "minLength", "maxLength");
            rules.pattern = pattern(document, schema);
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
            let mut seen = HashSet::new();
            rules.choices =
                choices.iter().copied().filter(|it| seen.insert(*it)).cloned().collect();
        } else {
            rules.unchecked.push("enum");
        }
        let given = CONSTRAINTS.into_iter().filter(|keyword| schema.has(keyword));
        rules.unchecked.extend(given.filter(|keyword| !checked.contains(keyword)));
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
        let length = 7.max(self.length.0.unwrap_or(0)).min(self.length.1.unwrap_or(i64::MAX));
        let word =
            "example".chars().cycle().take(usize::try_from(length).unwrap_or(0).min(MAX_TEXT));
        let plain =
            [word.collect::<String>().into(), 1.into(), self.range.0.into(), self.range.1.into()];
        let given =
            self.choices.iter().chain(&plain).chain([schema.get("default"), schema.get("example")]);
        given.into_iter().find(|value| self.allow(value, ty)).cloned()
    }
}

impl Bounds {
    pub(super) fn counted(schema: &Schema, least: &str, most: &str) -> Self {
        let count = |keyword| whole(schema.get(keyword)).and_then(|it| u32::try_from(it).ok());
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
        (Json::Bool(true), bound) | (bound @ Json::Number(_), Json::Null) => {
            whole(bound)?.checked_add(inwards)
        }
        (open @ Json::Number(_), closed) => {
            let (open, closed) = (whole(open)?.checked_add(inwards)?, whole(closed)?);
            Some(if inwards > 0 { open.max(closed) } else { open.min(closed) })
        }
        (_, bound) => whole(bound),
    }
}

/// Some generators write every number with a point.
fn whole(number: &Json) -> Option<i64> {
    number.as_number()?.to_string().trim_end_matches(".0").parse().ok()
}

/// A schema's pattern may match any part of a string, and the SDK's must match all of it.
fn pattern(document: &Document, schema: &Schema) -> Option<(String, Regex)> {
    let text =
        schema.get("pattern").as_str().filter(|it| it.len() <= MAX_TEXT && !has_flags(it))?;
    let text = with_ascii_classes(text);
    let classes = text.matches(r"\p").count() + text.matches(r"\P").count();
    document.spend(4 * text.len() + UNICODE_CLASS_COST * classes).ok()?;
    regex_syntax::parse(&text).ok()?;
    let anchored = text.strip_prefix('^').and_then(|rest| rest.strip_suffix('$'));
    let whole = match anchored {
        Some(inner) if !inner.contains('|') && regex_syntax::parse(inner).is_ok() => {
            inner.to_owned()
        }
        _ => format!("(?s:.*)(?:{text})(?s:.*)"),
    };
    let regex = PATTERN_SIZES.into_iter().find_map(|(size, cost)| {
        document.spend(cost).ok()?;
        let regex = RegexBuilder::new(&format!("^(?:{whole})$")).size_limit(size).build().ok()?;
        // At worst, each byte of a text is tried against the whole pattern.
        document.spend(tried_bytes(schema).saturating_mul(size >> 12)).ok()?;
        Some(regex)
    })?;
    Some((whole, regex))
}

/// Flags such as `(?i)` are no part of a schema's dialect, and folding the case of one large class
/// takes as long as a whole document should.
fn has_flags(pattern: &str) -> bool {
    let is_flag = |c: char| c.is_ascii_lowercase() || "RU-".contains(c);
    pattern.split("(?").skip(1).any(|group| group.starts_with(is_flag))
}

/// How much of the document's text may be matched with the pattern of `schema`.
fn tried_bytes(schema: &Schema) -> usize {
    let given =
        schema.choices.iter().copied().chain([schema.get("default"), schema.get("example")]);
    let sample = whole(schema.get("minLength")).and_then(|it| usize::try_from(it).ok());
    let lengths = given.filter_map(Json::as_str).map(str::len).chain(sample);
    lengths.map(|length| length.min(MAX_TEXT)).sum()
}

/// In a schema `\d` and `\w` are for ASCII alone, and in Rust for every script.
fn with_ascii_classes(pattern: &str) -> String {
    let piece = |piece: &str| {
        let digits = piece.replace(r"\d", "[0-9]").replace(r"\D", "[^0-9]");
        digits.replace(r"\w", "[0-9A-Za-z_]").replace(r"\W", "[^0-9A-Za-z_]")
    };
    pattern.split(r"\\").map(piece).collect::<Vec<_>>().join(r"\\")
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
