//! Guessing what an attribute means, and so what may be done to it.

pub(crate) mod identity;

use std::sync::LazyLock;

use regex::Regex;

use crate::term::Member;
use crate::words::{has_word, is_named, pattern, words};

/// What the strings of an attribute stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// A host, URL, path or command, or anything else that leads out of the object.
    Outward,
    /// The name or id of another object.
    Reference,
    /// A region or the like, which may be respelled but not changed.
    Place,
    Json,
    Time,
    Duration,
    Base64,
    Text,
}

const OUTWARD: &str = "host hostname url uri endpoint address addr ip ipv4 ipv6 cidr dns domain fqdn \
    email mail phone port path file filename dir directory folder source src destination dest \
    command cmd script exec shell program args entrypoint code query sql body expression statement \
    method webhook callback link conninfo dsn proxy image repository repo recipient target \
    selector filter pattern glob regex search";
const REFERENCE: &str = "id arn ref reference name owner parent role user group member principal \
    account project tenant organization org namespace database db schema table column object \
    bucket template server cluster network subnet vpc plugin provider topic queue team service";
const PLACES: &str = "region zone location datacenter az";
const PROSE: &str = "description comment note label title text message summary tag prefix suffix";
const GUARDED: &str = "protect protected protection prevent lock locked retain retention keep skip \
    force cascade purge immutable delete deletion destroy drop orphan abandon hold backup snapshot \
    admin administrator superuser privilege privileged permission grant public bypass sudo root \
    elevated access acl scope replication definer impersonate assume login all global";

static SAYS_GUARDED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)protect|\bretain|retention|privileg|permission|permitted to|ability to|superuser",
        r"|\badmin|\ballows? (\w+ ){0,3}(roles?|users?) to|(cannot|can't|not) be (deleted|destroyed)|prevents? \w* ?(delet|destr)|publicly"
    ))
});
static SAYS_OUTWARD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\b(ur[il]s?|host(name)?s?|endpoints?|paths?|file ?names?|director(y|ies)|commands?",
        r"|scripts?|shell|e-?mail|(ip|network) address(es)?|connection string|expression|sql)\b"
    ))
});
static SAYS_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b((names?|ids?|identifiers?|arns?) of|existing|refers to|reference to)\b")
});
static LOOKS_OUTWARD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)://|^[.~]*/|^[a-z]:\\|^\S+/\S+$|^\S+@\S+$|^localhost|^[\w-]+(\.[\w-]+)*\.[a-z]{2,}\.?(:\d+)?$|^\d+(\.\d+){3}|::",
    )
});
static LOOKS_LIKE_ID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^arn:|^[0-9a-f]{8}-[0-9a-f]{4}-|^[a-z]+-[0-9a-f]{8,}$"));
static LOOKS_LIKE_TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\d{4}-\d\d-\d\d([T ]\d|$)"));
static LOOKS_LIKE_DURATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(\d+(\.\d+)?(ms|s|m|h))+$"));
static SAYS_CHOICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\bone of:|must be one of \x22|(valid|allowed|accepted|possible|supported) values( are)?:? `",
    )
});
static SAYS_TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)rfc ?3339|iso ?8601|timestamp|date and time"));

impl Meaning {
    /// From the attribute's name and description, and one of the example's values for it.
    pub(crate) fn guess(member: Member<'_>, example: Option<&str>) -> Self {
        let name = words(member.name);
        let description = member.description();
        let named = |list| name.iter().any(|word| has_word(list, word));
        let ends = |list| name.last().is_some_and(|word| has_word(list, word));
        let looks = |shape: &Regex| example.is_some_and(|text| shape.is_match(text));
        let says = |word| description.to_lowercase().contains(word);
        if example.is_some_and(is_document) {
            Self::Json
        } else if looks(&LOOKS_LIKE_TIME) {
            Self::Time
        } else if member.name.ends_with("search_path") && !looks(&LOOKS_OUTWARD) {
            // It lists the places in which names are looked up, by their own names.
            Self::Reference
        } else if named(OUTWARD) || looks(&LOOKS_OUTWARD) || looks_like_pem(example, &name) {
            Self::Outward
        } else if looks(&LOOKS_LIKE_DURATION) || (example.is_none() && named("duration interval")) {
            Self::Duration
        } else if example.is_none() && (SAYS_TIME.is_match(description) || named("at until date")) {
            Self::Time
        } else if ends(PROSE)
            || (SAYS_CHOICE.is_match(description) && !ends(REFERENCE) && !named(PLACES))
        {
            Self::Text
        } else if SAYS_OUTWARD.is_match(description) {
            Self::Outward
        } else if example.is_none() && (says("json") || named("json document")) {
            Self::Json
        } else if named(PLACES) {
            Self::Place
        } else if ends(REFERENCE) || looks(&LOOKS_LIKE_ID) || SAYS_REFERENCE.is_match(description) {
            Self::Reference
        } else if named("base64") {
            Self::Base64
        } else {
            Self::Text
        }
    }
}

/// Keys and certificates cannot be made up, and say whom an object trusts.
fn looks_like_pem(example: Option<&str>, name: &[String]) -> bool {
    example.is_some_and(|text| text.starts_with("-----")) || name.iter().any(|word| word == "pem")
}

pub(crate) fn is_document(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
        && serde_json::from_str::<serde_json::Value>(text).is_ok()
}

/// Whether an attribute or key of this name holds text for people.
pub(crate) fn is_prose(name: &str) -> bool {
    words(name).last().is_some_and(|word| has_word(PROSE, word))
}

pub(crate) fn is_id(text: &str) -> bool {
    LOOKS_LIKE_ID.is_match(text)
}

pub(crate) fn is_time(text: &str) -> bool {
    LOOKS_LIKE_TIME.is_match(text)
}

/// Whether a string in a document or a map must stay as it is.
pub(crate) fn leads_away(key: &str, text: &str) -> bool {
    let is_risky =
        |word: &String| [OUTWARD, REFERENCE, GUARDED].iter().any(|list| has_word(list, word));
    words(key).iter().any(is_risky) || LOOKS_OUTWARD.is_match(text) || LOOKS_LIKE_ID.is_match(text)
}

/// Whether the attribute suggests protection, retention or privilege, or stops reads.
pub(crate) fn is_guarded(member: Member<'_>) -> bool {
    is_named(member.name, GUARDED)
        || (member.nested().is_some() && is_named(member.name, "policy"))
        || SAYS_GUARDED.is_match(member.description())
        || stops_reads(member.name)
}

/// Whether the attribute tells the provider not to look at the object. The probe could then not
/// tell a fault from what it had asked for, nor see whether a delete took effect.
fn stops_reads(name: &str) -> bool {
    is_named(name, "disable skip ignore") && is_named(name, "read refresh change")
}
