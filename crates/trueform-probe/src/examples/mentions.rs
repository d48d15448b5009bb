//! Finding names in a text, as whole words, in any case and under any escapes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::spelling::{Reading, encoded_parts};
use crate::words::{pattern, words};

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{Alphabetic}\p{N}\p{M}]+"));

/// The names to look for.
#[derive(Default)]
pub(crate) struct Names {
    /// In lower case.
    all: BTreeSet<String>,
    /// The runs of words that spell each name, by their first word.
    spellings: BTreeMap<String, Vec<(Vec<String>, String)>>,
}

/// A place where a text has one of the names.
pub(crate) struct Mention<'a> {
    /// In lower case.
    pub(crate) name: &'a str,
    pub(crate) range: Range<usize>,
    /// It differs from the name in case at most, and not in its escapes or separators.
    pub(crate) is_literal: bool,
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut set = Self::default();
        for name in names {
            let name = name.as_ref();
            let lower = name.to_lowercase();
            if name.is_empty() || !set.all.insert(lower.clone()) {
                continue;
            }
            let parts: Vec<String> =
                WORD.find_iter(&lower).map(|word| word.as_str().into()).collect();
            for spelling in BTreeSet::from([vec![parts.concat()], words(name), parts]) {
                let first = spelling.first().cloned().unwrap_or_default();
                set.spellings.entry(first).or_default().push((spelling, lower.clone()));
            }
        }
        set
    }
}

impl Names {
    /// The mentions, in order. Of those that overlap, the first and longest stands.
    pub(crate) fn find(&self, text: &str) -> Vec<Mention<'_>> {
        if let Some(name) = self.all.get(&text.to_lowercase()) {
            return vec![Mention { name, range: 0..text.len(), is_literal: true }];
        }
        let readings = Reading::all(text);
        let mut found: Vec<_> =
            readings.iter().flat_map(|reading| self.find_in(text, reading)).collect();
        found.sort_by_key(|mention| {
            (mention.range.start, Reverse(mention.range.end), !mention.is_literal)
        });
        found.dedup_by(|next, kept| next.range.start < kept.range.end);
        found
    }

    /// A name that `text` holds in base64 or in hexadecimal.
    pub(crate) fn find_encoded(&self, text: &str) -> Option<&str> {
        let is_garbage = |c: char| c.is_control() && !c.is_whitespace();
        let parts = encoded_parts(text).into_iter();
        let texts = parts.filter_map(|(_, bytes)| String::from_utf8(bytes).ok());
        texts
            .filter(|text| !text.contains(is_garbage))
            .find_map(|text| Some(self.find(&text).first()?.name))
    }

    fn find_in(&self, text: &str, reading: &Reading) -> Vec<Mention<'_>> {
        let places: Vec<_> = WORD.find_iter(&reading.text).collect();
        let words: Vec<_> = places.iter().map(|place| place.as_str().to_lowercase()).collect();
        let mut found = Vec::new();
        for (at, word) in words.iter().enumerate() {
            for (spelling, name) in self.spellings.get(word).into_iter().flatten() {
                if !words[at..].starts_with(spelling) {
                    continue;
                }
                let range = places[at].start()..places[at + spelling.len() - 1].end();
                if !is_part_of_number(&reading.text, &range) {
                    found.push(Mention::new(name, text, reading.origin(range)));
                }
            }
        }
        found
    }
}

impl<'a> Mention<'a> {
    /// `words` is where `text` has the name's words. Punctuation around them may be the name's too.
    fn new(name: &'a str, text: &str, words: Range<usize>) -> Self {
        let before = WORD.find(name).map_or(0, |word| word.start());
        let after = WORD.find_iter(name).last().map_or(0, |word| name.len() - word.end());
        let whole = words.start.saturating_sub(before)..words.end + after;
        let is_literal =
            text.get(whole.clone()).is_some_and(|written| written.to_lowercase() == name);
        Self { name, range: if is_literal { whole } else { words }, is_literal }
    }
}

/// Whether these are digits of a version, an address, a date or a time, as the 7 of `10.0.0.7` is.
fn is_part_of_number(text: &str, range: &Range<usize>) -> bool {
    const JOINS: [char; 3] = ['.', ':', '-'];
    let is_digit = |c: char| c.is_ascii_digit();
    let before = &text[..range.start];
    let after = &text[range.end..];
    text[range.clone()].chars().all(is_digit)
        && (before.strip_suffix(JOINS).is_some_and(|rest| rest.ends_with(is_digit))
            || after.strip_prefix(JOINS).is_some_and(|rest| rest.starts_with(is_digit)))
}

/// `text` with what `new` gives in place of each mention.
pub(crate) fn replace_mentions(
    text: &str,
    mentions: Vec<Mention<'_>>,
    mut new: impl FnMut(&Mention<'_>) -> Option<String>,
) -> Option<String> {
    let mut edited = String::new();
    let mut done = 0;
    for mention in mentions {
        if let Some(new) = new(&mention) {
            edited += &text[done..mention.range.start];
            edited += &new;
            done = mention.range.end;
        }
    }
    if done == 0 { None } else { Some(edited + &text[done..]) }
}
