//! Strings, numbers and bools worth trying.

use serde_json::Value as Json;
use trueform_value::{Number, Value};

use super::VariationKind::{self, Odd, Other, Respelled, Zero};
use super::{respellings, suggestions};
use crate::mark::{MARK, has_mark};
use crate::meaning::identity::{LOCATION, is_file};
use crate::meaning::{self, Meaning};
use crate::policy::Policy;
use crate::term::{Member, Term};
use crate::words::is_named;

/// A value worth trying.
pub(super) struct Sample {
    pub(super) term: Term,
    /// How it relates to the example's.
    pub(super) kind: VariationKind,
    /// How soon to try it: 1 is first.
    pub(super) rank: u8,
}

impl Sample {
    pub(super) fn new(term: Term, kind: VariationKind, rank: u8) -> Self {
        Self { term, kind, rank }
    }
}

/// Without `-aggressive`, no number passes this or twice the example's.
const MODEST: i64 = 16;
const MAX_CHOICES: usize = 4;
const MAX_CHOICES_IF_AGGRESSIVE: usize = 12;
const DOCUMENT: &str = r#"{"alpha":{"items":[2,1],"on":true},"beta":"two"}"#;

fn texts<const N: usize>(all: [(impl AsRef<str>, VariationKind, u8); N]) -> Vec<Sample> {
    all.map(|(text, kind, rank)| Sample::new(Term::text(text), kind, rank)).into()
}

pub(super) fn flags(example: Option<bool>) -> Vec<Sample> {
    let flag =
        |value| Sample::new(Term::Plain(Value::bool(value)), if value { Other } else { Zero }, 1);
    [true, false].into_iter().filter(|value| Some(*value) != example).map(flag).collect()
}

pub(super) fn numbers(example: Option<&Number>, policy: &Policy) -> Vec<Sample> {
    let whole =
        example.and_then(|number| number.floor().to_i64()).filter(|whole| *whole > 0).unwrap_or(1);
    let mut all = vec![
        (whole.saturating_add(1).to_string(), Other, 1),
        ("0".into(), Zero, 2),
        ("-1".into(), Odd, 2),
        (format!("{whole}.1"), Odd, 3),
        ("0.12345678901234567890123".into(), Odd, 3),
        ("1".into(), Other, 3),
    ];
    if policy.aggressive {
        all.extend(["1000", "2147483648", "9007199254740993"].map(|large| (large.into(), Odd, 4)));
    }
    let parsed = |(text, kind, rank): (String, _, _)| {
        Some(Sample::new(Term::Plain(Value::number(text.parse::<Number>().ok()?)), kind, rank))
    };
    all.into_iter().filter_map(parsed).collect()
}

/// The ends of a range that a validation error gives.
pub(super) fn limits(error: &str, example: Option<&Number>, policy: &Policy) -> Vec<Sample> {
    let most = example.and_then(Number::to_i64).unwrap_or(0).saturating_mul(2).max(MODEST);
    let ends = suggestions::bounds(error);
    // The lower end is the least that can be asked for, however large.
    let says_least =
        ["least", "between", "minimum", "one of"].iter().any(|phrase| error.contains(phrase));
    let least = if says_least { ends.iter().min().copied() } else { None };
    let allowed =
        ends.into_iter().filter(|&end| policy.aggressive || end <= most || Some(end) == least);
    allowed.map(|end| Sample::new(Term::Plain(Value::number(end)), Other, 2)).collect()
}

/// The first few of the values that `text`, a description or an error, lists.
pub(super) fn choices(member: Member<'_>, text: &str, policy: &Policy) -> Vec<Sample> {
    let most = if policy.aggressive { MAX_CHOICES_IF_AGGRESSIVE } else { MAX_CHOICES };
    let listed = all_choices(member, text, policy).into_iter().take(most);
    let ranks = [1, 2, 3, 3].into_iter().chain(std::iter::repeat(4));
    listed.zip(ranks).map(|(choice, rank)| Sample::new(choice, Other, rank)).collect()
}

/// Each value that `text` lists, of those that may be tried.
pub(super) fn all_choices(member: Member<'_>, text: &str, policy: &Policy) -> Vec<Term> {
    let is_size = is_named(member.name, "size class tier sku plan flavor machine instance");
    let most = if is_size && !policy.aggressive { 2 } else { usize::MAX };
    let listed = suggestions::choices(text).into_iter();
    listed.filter(|choice| is_modest(choice, policy)).take(most).map(Term::text).collect()
}

fn is_modest(choice: &str, policy: &Policy) -> bool {
    policy.aggressive || !meaning::leads_away(choice, choice)
}

pub(super) fn strings(member: Member<'_>, example: Option<&str>, policy: &Policy) -> Vec<Sample> {
    let mut all = match Meaning::guess(member, example) {
        Meaning::Outward => {
            return Vec::from_iter(example.and_then(|text| respellings::of_address(member, text)));
        }
        Meaning::Place => return example.map(respellings::cases).unwrap_or_default(),
        Meaning::Reference => return references(member, example),
        Meaning::Json => documents(example),
        Meaning::Time => times(member, example, policy),
        Meaning::Duration => durations(example, policy),
        Meaning::Base64 => {
            texts([("cHJvYmU=", Other, 1), ("AP8+/w==", Odd, 3), ("cHJv\nYmU=", Odd, 3)])
        }
        Meaning::Text => ordinary(member, example, policy),
    };
    all.push(Sample::new(Term::text(""), Zero, 2));
    all
}

fn ordinary(member: Member<'_>, example: Option<&str>, policy: &Policy) -> Vec<Sample> {
    let mut all = choices(member, member.description(), policy);
    let is_free_text = all.len() < 2;
    let mut keywords = suggestions::keywords(member.description());
    keywords.retain(|keyword| is_modest(keyword, policy));
    all.extend(keywords.iter().map(|keyword| Sample::new(Term::text(keyword), Odd, 2)));
    if is_free_text && is_named(member.name, "locale lc collate collation ctype") {
        all.extend(locales());
    }
    let known = example.or(all.first().and_then(|sample| sample.term.as_str()));
    let spellings = known.map(respellings::of_text).unwrap_or_default();
    if is_free_text {
        all.extend(prose(policy));
    }
    all.extend(spellings);
    all
}

/// Whether the attribute refers to objects by name. A name with the mark in it is then of nothing
/// that existed before.
pub(super) fn takes_made_up_names(member: Member<'_>, example: Option<&str>) -> bool {
    Meaning::guess(member, example) == Meaning::Reference
        && !is_named(member.name, "id arn")
        && !example.is_some_and(meaning::is_id)
}

fn references(member: Member<'_>, example: Option<&str>) -> Vec<Sample> {
    let mut all = example.map(|text| respellings::of_name(member, text)).unwrap_or_default();
    if !takes_made_up_names(member, example) {
        return all;
    }
    if example.is_some() {
        all.extend(texts([(MARK, Odd, 4)]));
        return all;
    }
    all.extend(texts([(MARK.into(), Other, 2), (format!("{MARK}-B"), Odd, 3)]));
    // These are other ways to leave it unset, as the example does.
    all.extend(texts([("", Odd, 3)]));
    let keywords = suggestions::keywords(member.description()).into_iter();
    let defaults = keywords.filter(|keyword| keyword.eq_ignore_ascii_case("default"));
    all.extend(defaults.map(|keyword| Sample::new(Term::text(keyword), Odd, 3)));
    all
}

/// Elements that an API cuts in two, or fails to quote. Each piece has the mark, so none is the
/// name of anything.
pub(super) fn awkward_elements() -> Vec<Sample> {
    let split_by = |(separator, rank)| {
        Sample::new(Term::text(format!("a{MARK}{separator}b{MARK}")), Odd, rank)
    };
    [(",", 2), ("\"", 2), (", ", 3), (" ", 3), ("'", 3), (";", 4), ("\\", 4)].map(split_by).into()
}

fn durations(example: Option<&str>, policy: &Policy) -> Vec<Sample> {
    let mut all = texts([("1s", Other, 1), ("0s", Odd, 2), ("1000ms", Odd, 2), ("0.05s", Odd, 3)]);
    all.extend(example.and_then(respellings::in_smaller_unit));
    if policy.aggressive {
        all.extend(texts([("90m", Odd, 4), ("36h", Odd, 5)]));
    }
    all
}

/// As the C library names them, and as the web does.
fn locales() -> Vec<Sample> {
    texts([
        ("C", Other, 1),
        ("C.UTF-8", Other, 2),
        ("en-US", Other, 2),
        ("de-DE", Other, 3),
        ("en_US.UTF-8", Odd, 3),
    ])
}

fn prose(policy: &Policy) -> Vec<Sample> {
    let mut all = texts([
        (MARK.into(), Other, 1),
        (format!("Mixed {MARK} Case"), Odd, 2),
        (format!(" {MARK}  padded \n"), Odd, 2),
        (format!("{MARK} it's \"é\", ü\\n=ü"), Odd, 3),
        (format!("{MARK}\r\nsecond line"), Odd, 2),
        (format!("{MARK}{}", "x".repeat(70)), Odd, 4),
    ]);
    if policy.aggressive {
        all.extend(texts([(format!("{MARK}{}", "x".repeat(5000)), Odd, 5)]));
    }
    all
}

/// Other names that keep the mark. What is added comes after it, where no cut can remove it.
/// One that `is_sole` is repeated nowhere, so its case can change too.
pub(super) fn names(attribute: &str, name: &str, is_sole: bool) -> Vec<Sample> {
    let Some(at) = name.to_ascii_lowercase().rfind(MARK) else { return Vec::new() };
    let (stem, rest) = name.split_at(at + MARK.len());
    let longer = |more: &str| format!("{stem}{more}{rest}");
    let mut all = texts([
        (longer("b"), Other, 1),
        (longer("Xy"), Odd, 2),
        (longer(" b"), Odd, 3),
        (longer(".b"), Odd, 3),
        (longer("é"), Odd, 3),
        (longer(&"x".repeat(70)), Odd, 3),
    ]);
    let is_path = name.contains(['/', '.']) || is_file(attribute);
    if !is_path {
        all.extend(texts([
            (format!("{name} "), Odd, 2),
            (longer("'b"), Odd, 3),
            (longer("-b_c"), Odd, 4),
            (longer("\"b"), Odd, 4),
        ]));
        if attribute == LOCATION {
            all.extend(texts([(format!("{name}/"), Odd, 2)]));
        }
        if is_sole {
            all.extend(respellings::cases(name));
        }
    }
    all
}

fn times(member: Member<'_>, example: Option<&str>, policy: &Policy) -> Vec<Sample> {
    let mut all = texts([
        ("2036-02-03T04:05:06Z", Other, 1),
        ("2036-02-03T04:05:06+02:00", Odd, 2),
        ("2036-02-03T04:05:06.789Z", Odd, 2),
        ("2036-02-03T04:05:06+00:00", Odd, 3),
        ("2036-02-03", Odd, 4),
    ]);
    // A time that the example gives may be a deadline, so the others stay on its day.
    if let Some(day) = example.and_then(|text| text.get(..10)) {
        for Sample { term, .. } in &mut all {
            *term = Term::text(term.as_str().unwrap_or_default().replace("2036-02-03", day));
        }
    }
    // What was to begin in the past may begin at once.
    if policy.aggressive
        || !is_named(member.name, "start begin run schedule scheduled send execute")
    {
        all.extend(texts([("2001-02-03T04:05:06Z", Odd, 2), ("1970-01-01T00:00:00Z", Odd, 3)]));
    }
    all
}

/// The same document in other layouts, and documents that differ in members that lead nowhere.
pub(super) fn documents(example: Option<&str>) -> Vec<Sample> {
    let Ok(document) = serde_json::from_str::<Json>(example.unwrap_or(DOCUMENT)) else {
        return Vec::new();
    };
    let mut all =
        texts([(document.to_string(), Other, 1), (format!("{document:#}\n"), Respelled, 1)]);
    let Json::Object(members) = &document else { return all };
    let reversed =
        members.iter().rev().map(|(key, member)| format!("{}:{member}", Json::from(&**key)));
    let reversed = format!("{{{}}}", reversed.collect::<Vec<_>>().join(","));
    all.extend(texts([(reversed, Respelled, 2)]));
    let mut edit = |key: &str, value: Option<Json>, kind, rank| {
        let mut edited = members.clone();
        match value {
            Some(value) => edited.insert(key.into(), value),
            None => edited.remove(key),
        };
        all.extend(texts([(Json::Object(edited).to_string(), kind, rank)]));
    };
    let is_free = |(key, member): &(&String, &Json)| {
        member.as_str().is_some_and(|text| !has_mark(text) && !meaning::leads_away(key, text))
    };
    if let Some((key, _)) = members.iter().find(is_free) {
        // The API may know objects by this member, so the value is that of no other.
        edit(key, Some(MARK.into()), Other, 1);
        edit(key, None, Odd, 3);
    }
    // No 64-bit float holds the first, and Go prints the second with an exponent once it is one.
    edit("extra", Some(9_007_199_254_740_993_u64.into()), Odd, 2);
    edit("extra", Some(12_345_678.into()), Odd, 3);
    let extras =
        [r#""text""#, "null", "[]", r#"{"b":[{"c":1.0}]}"#, r#""<é&>""#, "0.10000000000000000001"];
    for (at, extra) in extras.iter().enumerate() {
        edit("extra", serde_json::from_str(extra).ok(), if at == 0 { Other } else { Odd }, 3);
    }
    all
}
