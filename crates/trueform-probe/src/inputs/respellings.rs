//! Other ways to write a value that mean the same, and so reach nothing new.

use std::sync::LazyLock;

use regex::Regex;

use super::VariationKind::{Odd, Respelled};
use super::samples::Sample;
use crate::hcl::Pins;
use crate::mark::{MARK, RUN_WORD};
use crate::meaning::Meaning;
use crate::references::{Spelling, is_own_name, is_uuid};
use crate::term::{Member, Term};
use crate::words::{has_word, is_named, pattern, words};

/// Each row is one thing, under the names that standards and common use give it.
const SYNONYMS: [&[&str]; 17] = [
    &["integer", "int", "int4"],
    &["bigint", "int8"],
    &["smallint", "int2"],
    &["boolean", "bool"],
    &["numeric", "decimal"],
    &["double precision", "float8"],
    &["character varying", "varchar"],
    &["timestamp with time zone", "timestamptz"],
    &["UTF8", "UTF-8"],
    &["LATIN1", "ISO-8859-1"],
    &["C", "POSIX"],
    &["UTC", "Etc/UTC"],
    &["true", "on", "1"],
    &["false", "off", "0"],
    &["tcp", "6"],
    &["udp", "17"],
    &["yaml", "yml"],
];

/// Each unit, with the next smaller one and how many of those it has.
const UNITS: [(&str, &str, u64); 9] = [
    ("Ti", "Gi", 1024),
    ("Gi", "Mi", 1024),
    ("Mi", "Ki", 1024),
    ("G", "M", 1000),
    ("GB", "MB", 1024),
    ("MB", "kB", 1024),
    ("d", "h", 24),
    ("h", "m", 60),
    ("m", "s", 60),
];

fn respelled(text: impl AsRef<str>, rank: u8) -> Sample {
    Sample::new(Term::text(text), Respelled, rank)
}

pub(super) fn cases(text: &str) -> Vec<Sample> {
    vec![respelled(text.to_uppercase(), 2), respelled(text.to_lowercase(), 2)]
}

/// Ordinary text in other cases, with padding, and under its other names.
pub(super) fn of_text(text: &str) -> Vec<Sample> {
    if text.is_empty() {
        return Vec::new();
    }
    let mut all = cases(text);
    let is_it = |name: &&str| name.eq_ignore_ascii_case(text);
    // A bare number is more often a count than the name of anything.
    let row = SYNONYMS.iter().find(|row| row.iter().any(is_it) && text.parse::<u8>().is_err());
    let synonyms = row.into_iter().flat_map(|row| row.iter()).filter(|name| !is_it(name));
    all.extend(synonyms.map(|name| respelled(name, 2)));
    all.extend(in_smaller_unit(text));
    all.extend(colour(text));
    all.push(respelled(format!(" {text} "), 4));
    all
}

/// The same size or duration, as `1024Mi` is `1Gi`.
pub(super) fn in_smaller_unit(text: &str) -> Option<Sample> {
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (_, smaller, factor) = UNITS.iter().find(|(known, ..)| *known == unit)?;
    Some(respelled(format!("{}{smaller}", count.parse::<u64>().ok()?.checked_mul(*factor)?), 2))
}

/// A colour with its `#` taken away, or with one put before it.
fn colour(text: &str) -> Option<Sample> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(#[[:xdigit:]]{3}|#?[[:xdigit:]]{6})$"));
    if !COLOUR.is_match(text) {
        return None;
    }
    Some(respelled(text.strip_prefix('#').map_or(format!("#{text}"), Into::into), 2))
}

/// A host, URL or mailbox with its host in upper case, which is the same host to DNS.
pub(super) fn of_address(member: Member<'_>, text: &str) -> Option<Sample> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?<lead>https?://|[\w.+-]+@)?(?<host>[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?:/\S*)?$")
    });
    let found = ADDRESS.captures(text)?;
    let host = found.name("host")?;
    let ends = |list| words(member.name).last().is_some_and(|word| has_word(list, word));
    let is_host = match found.name("lead") {
        Some(lead) => lead.as_str().ends_with("://") || ends("email mail"),
        // A file's name, or a relative path, looks the same.
        None => ends("host hostname domain fqdn") && !text.contains('/'),
    };
    if !is_host {
        return None;
    }
    let mut upper = text.to_owned();
    upper.replace_range(host.range(), &host.as_str().to_ascii_uppercase());
    Some(respelled(upper, 3))
}

/// A name that is written out, in other cases. An id has none, since its case may be all that tells
/// it from another, unless it is a UUID.
pub(super) fn of_name(member: Member<'_>, text: &str) -> Vec<Sample> {
    if is_foreign_name(member, text) { cases(text) } else { Vec::new() }
}

fn is_foreign_name(member: Member<'_>, text: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z][A-Za-z_ -]*\d{0,3}$"));
    let is_name = NAME.is_match(text) && !is_named(member.name, "id arn");
    let refers = matches!(Meaning::guess(member, Some(text)), Meaning::Reference | Meaning::Place);
    refers && (is_name || is_uuid(text))
}

/// Other expressions for what `expression` refers to, of those that `pins` has a value for, and a
/// made-up name.
pub(super) fn of_reference(member: Member<'_>, expression: &str, pins: &Pins) -> Vec<Sample> {
    let value_of = |expression: &str| pins.get(expression)?.as_str();
    let Some(text) = value_of(expression) else { return Vec::new() };
    let mut seen = vec![text];
    let mut all = Vec::new();
    for spelling in Spelling::all() {
        let other = spelling.expression(expression);
        let Some(new) = value_of(&other).filter(|new| !seen.contains(new)) else { continue };
        let is_own = is_own_name(text);
        let (is_safe, rank) = match spelling {
            Spelling::Upper | Spelling::Lower => (is_own || is_foreign_name(member, text), 1),
            Spelling::Padded | Spelling::TrailingSlash => (is_own, 4),
            // The last step of a path or a URL would be another file, or another host.
            Spelling::Unqualified => {
                let is_outward = Meaning::guess(member, None) == Meaning::Outward;
                (is_own_name(new) && !is_outward && !text.contains("://"), 2)
            }
            // Where a name is expected, the id `7` could be the name of another object.
            Spelling::Alias(_) => {
                let refers = Meaning::guess(member, None) == Meaning::Reference;
                (refers && (RUN_WORD.is_match(new) || is_uuid(new)), 2)
            }
        };
        if is_safe {
            seen.push(new);
            all.push(Sample::new(Term::Reference(other), Respelled, rank));
        }
    }
    // Nothing has this name. An update to it shows whether the reference can change at all.
    if is_own_name(text) && Meaning::guess(member, None) == Meaning::Reference {
        all.push(Sample::new(Term::text(format!("no{MARK}")), Odd, 4));
    }
    all
}
