//! From a symptom to the kind of fault that usually causes it.

use std::sync::LazyLock;

use regex::Regex;
use trueform_contract::{Block, Presence};
use trueform_engine::{Action, Change};
use trueform_value::{Data, Marks, Text, Value};

use super::Kind;
use crate::inputs::{is_document, is_time, pattern};
use crate::lab::{Breach, Failure, Wording};
use crate::redactor::HIDDEN;
use crate::term::{MARK, Member, WORD_START, is_zero};

/// Values are cut to this many characters in a summary.
const SHOWN: usize = 60;

/// One place where an object is not as it should be.
pub(crate) struct Mismatch {
    pub(crate) member: Text,
    pub(crate) path: String,
    pub(crate) wanted: Value,
    pub(crate) got: Value,
    /// What was there before the write, if it was an update.
    pub(crate) before: Option<Value>,
    pub(crate) presence: Presence,
    is_secret: bool,
}

/// Where `got` departs from what is known of `wanted`. All are objects of `schema`.
pub(crate) fn mismatches(
    schema: &Block,
    wanted: &Value,
    got: &Value,
    before: &Value,
) -> Vec<Mismatch> {
    let mut found = Vec::new();
    for (name, wanted) in wanted.as_entries().into_iter().flat_map(|entries| entries.iter()) {
        let (Some(member), Some(got)) = (Member::find(schema, name), got.get(name)) else {
            continue;
        };
        if agrees(wanted, got) {
            continue;
        }
        let old = before.get(name);
        let is_secret = member.is_secret() || !(wanted.marks() | got.marks()).is_empty();
        let inner = member.nested().filter(|_| !is_secret && !is_reordered(wanted, got));
        let inner = inner.map(|(nesting, block)| match nesting.is_single() {
            true => mismatches(block, wanted, got, old.unwrap_or(&block.null())),
            false if wanted.children().count() != got.children().count() => Vec::new(),
            false => {
                let mut olds =
                    old.into_iter().flat_map(|old| old.children()).map(|(_, item)| item.clone());
                let pairs = wanted.children().zip(got.children());
                let within = pairs.map(|((_, wanted), (_, got))| {
                    mismatches(block, wanted, got, &olds.next().unwrap_or(block.null()))
                });
                within.flatten().collect()
            }
        });
        if let Some(inner) = inner.filter(|inner| !inner.is_empty()) {
            let under = |mismatch: Mismatch| Mismatch {
                member: name.clone(),
                path: format!("{name}.{}", mismatch.path),
                ..mismatch
            };
            found.extend(inner.into_iter().map(under));
            continue;
        }
        let hide = |value: &Value| match member.nested() {
            _ if value.is_null() => value.unmarked(),
            _ if is_secret => value.clone().with_marks(Marks::SENSITIVE),
            Some((_, block)) if block.has_attribute(&|attribute| attribute.sensitive) => {
                value.clone().with_marks(Marks::SENSITIVE)
            }
            _ => value.clone(),
        };
        found.push(Mismatch {
            member: name.clone(),
            path: name.to_string(),
            wanted: hide(wanted),
            got: hide(got),
            before: old.map(hide),
            presence: member.presence(),
            is_secret,
        });
    }
    found
}

/// Whether `got` is `wanted` with its unknowns filled in.
fn agrees(wanted: &Value, got: &Value) -> bool {
    if wanted.is_wholly_known() {
        return wanted.unmarked() == got.unmarked();
    }
    let pairs = || wanted.children().zip(got.children());
    match wanted.data() {
        Data::Unknown(_) => true,
        Data::Set(items) => {
            items.iter().all(|item| got.children().any(|(_, got)| agrees(item, got)))
        }
        _ => {
            wanted.children().count() == got.children().count()
                && pairs().all(|((_, wanted), (_, got))| agrees(wanted, got))
        }
    }
}

fn is_reordered(wanted: &Value, got: &Value) -> bool {
    let (Data::List(wanted), Some(got)) = (wanted.data(), got.as_elements()) else { return false };
    let mut unmatched: Vec<_> = got.iter().collect();
    let mut claim =
        |item| unmatched.iter().position(|got| agrees(item, got)).map(|at| unmatched.remove(at));
    wanted.len() > 1 && wanted.len() == got.len() && wanted.iter().all(|item| claim(item).is_some())
}

impl Mismatch {
    /// Whether it is only Go's zero value for null, or the other way round.
    pub(crate) fn is_trivial(&self) -> bool {
        is_zero(&self.wanted) && is_zero(&self.got)
    }

    pub(crate) fn kind(&self) -> Kind {
        let wanted = self.wanted.unmarked();
        let got = self.got.unmarked();
        let before = self.before.as_ref().map(Value::unmarked);
        let is_output = self.presence == Presence::Computed;
        if is_output && wanted.is_null() {
            Kind::PlannedNull
        } else if is_output || (self.path == "id" && self.presence.is_computed()) {
            Kind::PlannedStale
        } else if self.is_trivial() {
            Kind::NullOrEmpty
        } else if let Some(kind) = rewriting(&wanted, &got) {
            kind
        } else if before.as_ref() == Some(&got) && !got.is_null() {
            if is_zero(&wanted) { Kind::ZeroNotSent } else { Kind::UpdateIgnored }
        } else if self.is_secret && !is_zero(&wanted) {
            Kind::SecretLost
        } else if is_zero(&wanted)
            || wanted.as_number().is_some_and(|number| number.is_sign_negative())
        {
            Kind::ServerDefault
        } else {
            Kind::NeverSettles
        }
    }
}

/// Two values, without so much of a common start as would hide where they differ.
pub(crate) fn contrasted(wanted: &str, got: &str) -> (String, String) {
    let common = wanted.chars().zip(got.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if common > SHOWN * 3 / 4 { common - SHOWN / 3 } else { 0 };
    let at = wanted.char_indices().nth(skipped).map_or(0, |(start, _)| before_word(wanted, start));
    let rest = |text: &str| format!("{}{}", if at > 0 { "…" } else { "" }, shown(&text[at..]));
    (rest(wanted), rest(got))
}

/// How the server has rewritten a value, if what came back is recognisably what was sent.
fn rewriting(wanted: &Value, got: &Value) -> Option<Kind> {
    if is_reordered(wanted, got) {
        return Some(Kind::Reordered);
    }
    if let (Some(wanted), Some(got)) = (wanted.as_number(), got.as_number()) {
        let is_near = (wanted.to_f64() - got.to_f64()).abs() < 1.0;
        return (is_near && (!wanted.is_integer() || wanted.to_f64().abs() > 1e15))
            .then_some(Kind::Rewritten);
    }
    let (Some(wanted), Some(got)) = (wanted.as_str(), got.as_str()) else {
        let is_alike = wanted.children().count() == got.children().count();
        let mut pairs = wanted.children().zip(got.children()).filter(|_| is_alike);
        return pairs.find(|(a, b)| a != b).and_then(|((at, wanted), (other, got))| {
            match at.name().zip(other.name()) {
                Some((key, other)) if key != other => {
                    rewriting(&Value::string(key), &Value::string(other))
                }
                _ if is_zero(wanted) && is_zero(got) => Some(Kind::NullOrEmpty),
                _ => rewriting(wanted, got),
            }
        });
    };
    let letters =
        |text: &str| text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let sent = letters(wanted);
    let back = letters(got);
    let parsed = |text| serde_json::from_str::<serde_json::Value>(text).ok();
    let is_duration = |text: &str| text.parse::<jiff::SignedDuration>().ok();
    if is_document(wanted) && is_document(got) {
        (parsed(wanted) == parsed(got)).then_some(Kind::Reformatted)
    } else if (is_time(wanted) && is_time(got))
        || is_duration(wanted).is_some_and(|duration| Some(duration) == is_duration(got))
    {
        Some(Kind::Rewritten)
    } else {
        let is_cut = back.len() > 2 * MARK.len() && sent.starts_with(&back);
        (!got.is_empty() && (sent == back || is_cut)).then_some(Kind::Spelling)
    }
}

pub(crate) fn shown(value: &str) -> String {
    shortened(value, SHOWN)
}

/// About the first `most` characters of `text`.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((at, _)) => format!("{}…", &text[..before_word(text, at)]),
        None => text.into(),
    }
}

/// `at`, or the start of the name's word that it is in. Words are replaced later, so none may be
/// cut in two.
fn before_word(text: &str, at: usize) -> usize {
    let start = text[..at].to_ascii_lowercase().rfind(WORD_START);
    start.filter(|start| at - start < MARK.len()).unwrap_or(at)
}

/// The attributes that a plan changes, the most telling first. It has none if it creates.
pub(crate) fn changed_members(change: &Change) -> Vec<Text> {
    if change.action.replaces() {
        let first = |path: &trueform_value::Path| Some(path.steps().first()?.name()?.into());
        let mut members: Vec<Text> = change.replace_paths.iter().filter_map(first).collect();
        members.dedup();
        return members;
    }
    let after = change.after.as_entries().filter(|_| change.action == Action::Update);
    let differs = |(name, new): &(&Text, &Value)| {
        change.before.get(name).map(Value::unmarked) != Some(new.unmarked())
    };
    let changed: Vec<_> =
        after.into_iter().flat_map(|entries| entries.iter()).filter(differs).collect();
    let is_decided = |(name, new): &&(&Text, &Value)| {
        change.before.get(name).is_some_and(|old| !agrees(new, old))
    };
    let decided: Vec<_> = changed.iter().filter(is_decided).map(|(name, _)| name.clone()).collect();
    if decided.is_empty() {
        changed.iter().map(|(name, _)| name.clone()).collect()
    } else {
        decided
    }
}

/// `text` with [`MARK`] for every word of the run that begins with `stem`.
pub(crate) fn generalise(text: &str, stem: &str) -> String {
    let replace = |text: &str, stem: &str, mark: &str| {
        let mut parts = text.split(stem);
        let first = parts.next().unwrap_or_default().to_owned();
        let rest = parts.map(|part| part.get(mark.len() - stem.len()..).unwrap_or_default());
        rest.fold(first, |all, part| all + mark + part)
    };
    replace(&replace(text, stem, MARK), &stem.to_uppercase(), &MARK.to_uppercase())
}

/// Whether an error reads as the provider's own mistake rather than as a refusal.
pub(crate) fn is_own_bug(error: &str) -> bool {
    static BUG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)syntax error|value conversion error|always an? (error|issue|bug) in the provider",
            r"|nil pointer|does not exist|not found|unterminated|cannot parse|error parsing"
        ))
    });
    BUG.is_match(error)
}

/// Whether an error says that a name is taken.
pub(crate) fn is_collision(error: &str) -> bool {
    static TAKEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)already ?(exist|been taken|taken|in use)|duplicate"));
    TAKEN.is_match(error)
}

/// How to know the same error again, and what stands for it when causes are compared.
pub(crate) fn wording(failure: &Failure) -> (Wording, String) {
    /// Whatever may differ between runs: quoted text, and words with digits or slashes in them.
    static PARTICULAR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""[^"]*"|'[^' ]*'|\S*[\d/\\]\S*|\n"#));
    static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w-]+\.(go|rs):\d+"));
    let text = failure.text();
    if let Some(breach) = failure.breach() {
        let frames = FRAME.find_iter(&text).map(|frame| frame.as_str());
        let frames = frames.filter(|_| breach == Breach::Crash).take(2);
        return (Wording::Breach(breach), format!("{breach:?} {}", frames.collect::<String>()));
    }
    let parts = failure
        .said
        .iter()
        .take(1)
        .flat_map(|diagnostic| [&diagnostic.summary, &diagnostic.detail]);
    // The real error has a secret there, so no word that touches one can be looked for.
    let parts: Vec<_> = parts.map(|part| part.replace(HIDDEN, "0")).collect();
    let steady: Vec<String> = (parts.iter().flat_map(|part| PARTICULAR.split(part)))
        .map(|piece| piece.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    let longest = steady.iter().max_by_key(|piece| piece.len()).cloned().unwrap_or_default();
    (Wording::Phrase(longest.chars().take(120).collect()), steady.concat())
}
