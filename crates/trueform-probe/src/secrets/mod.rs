//! Knowing the user's secrets again in any text, however a provider or an API has respelled them.

mod credentials;
pub(crate) mod traffic;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use serde_json::Value as Json;
use trueform_contract::Block;
use trueform_value::Value;

use crate::mark::RUN_WORD;
use crate::meaning::identity::is_identity_key;
use crate::meaning::is_document;
use crate::places::{Form, visit_leaves, visit_texts};
use crate::spelling::{Reading, encoded_parts};
use crate::term::Arguments;

pub(crate) const HIDDEN: &str = "(sensitive value)";
pub(crate) use credentials::is_credential_name;

/// This many letters in a row give a secret away, though the rest has been cut off or rewritten.
const PIECE_LENGTH: usize = 10;
/// A shorter secret turns up inside words by chance, so it counts only as a word of its own.
const MIN_PIECE_LENGTH: usize = 4;

/// The secrets that a run has met.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    /// Every run of [`PIECE_LENGTH`] letters of a secret, or all of a shorter one, by its length.
    pieces: BTreeMap<usize, HashSet<Vec<char>>>,
    short: BTreeSet<String>,
}

/// A letter that respelling leaves alone, and where the text has it.
type Letter = (char, Range<usize>);

impl Redactor {
    /// Learns the parts of `value` that are marked.
    pub(crate) fn learn_marked(&mut self, value: &Value) {
        if !value.marks().is_empty() {
            self.learn_value(value);
        } else if !value.deep_marks().is_empty() {
            value.children().for_each(|(_, child)| self.learn_marked(child));
        }
    }

    /// Learns all of `value`.
    pub(crate) fn learn_value(&mut self, value: &Value) {
        if let Some(text) = value.as_str() {
            self.learn(text);
        } else if let Some(number) = value.as_number() {
            self.learn(&number.to_string());
        }
        for (step, child) in value.children() {
            if let Some(key) = step.name() {
                self.learn_key(key);
            }
            self.learn_value(child);
        }
    }

    /// Learns the arguments that the schema calls sensitive, and those that look like credentials.
    pub(crate) fn learn_arguments(&mut self, schema: &Block, arguments: &Arguments) {
        visit_leaves(schema, arguments, &mut |place, leaf| match leaf.as_plain() {
            Some(value) if place.is_secret && place.form != Form::Key => self.learn_value(value),
            _ => {}
        });
        visit_texts(schema, arguments, &mut |place, text| {
            if place.form == Form::Value {
                self.learn_named(place.key.unwrap_or(place.member.name), text);
            }
        });
    }

    /// Learns the credentials in a `provider` block, of which many schemas mark only some.
    pub(crate) fn learn_settings(&mut self, schema: &Block, settings: &Arguments) {
        self.learn_arguments(schema, settings);
        visit_texts(schema, settings, &mut |place, text| {
            if credentials::is_login_setting(place) {
                for credential in credentials::in_value(text) {
                    self.learn(credential);
                }
            }
        });
    }

    /// Learns the credentials in the value of an argument, a key or an environment variable.
    pub(crate) fn learn_named(&mut self, name: &str, value: &str) {
        for credential in credentials::in_named_value(name, value) {
            self.learn(credential);
        }
    }

    pub(crate) fn learn(&mut self, secret: &str) {
        self.learn_text(secret);
        if let Ok(document) = serde_json::from_str(secret)
            && is_document(secret)
        {
            self.learn_document(&document);
        }
    }

    /// An API may give back any one member of a document.
    fn learn_document(&mut self, document: &Json) {
        match document {
            Json::Array(items) => items.iter().for_each(|item| self.learn_document(item)),
            Json::Object(members) => {
                // The object's name appears all over a report, and is hidden if it is itself secret.
                for (key, member) in members {
                    if !is_identity_key(key) {
                        self.learn_document(member);
                    }
                }
            }
            Json::String(text) if text.len() >= MIN_PIECE_LENGTH => self.learn(text),
            Json::Number(number) if number.to_string().len() >= MIN_PIECE_LENGTH => {
                self.learn_text(&number.to_string());
            }
            _ => {}
        }
    }

    /// A key such as `password` only says what its value is.
    fn learn_key(&mut self, key: &str) {
        if !key.chars().all(|c| c.is_ascii_lowercase() || c == '_') {
            self.learn_text(key);
        }
    }

    fn learn_text(&mut self, secret: &str) {
        for reading in Reading::all(secret) {
            let letters: Vec<char> =
                letters(&reading).into_iter().map(|(letter, _)| letter).collect();
            let length = letters.len().min(PIECE_LENGTH);
            if length >= MIN_PIECE_LENGTH {
                let pieces = letters.windows(length).map(<[char]>::to_vec);
                self.pieces.entry(length).or_default().extend(pieces);
            } else if !reading.text.trim().is_empty() {
                self.short.insert(reading.text.trim().to_ascii_lowercase());
            }
        }
    }

    /// Whether `text` gives any secret away.
    pub(crate) fn finds_any(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// `text` without the secrets. The word of a run stays, since objects are found by it.
    pub(crate) fn redact(&self, text: &str) -> String {
        let mut found = self.find(text);
        found.sort_by_key(|range| range.start);
        let mut merged: Vec<Range<usize>> = Vec::new();
        for range in found {
            match merged.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => merged.push(range),
            }
        }
        let mut redacted = String::new();
        let mut done = 0;
        for range in merged {
            redacted += &text[done..range.start];
            redacted += HIDDEN;
            done = range.end;
            redacted.extend(RUN_WORD.find(&text[range]).map(|word| word.as_str()));
        }
        redacted + &text[done..]
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.pieces.is_empty() && self.short.is_empty() {
            return Vec::new();
        }
        let mut found = Vec::new();
        for reading in Reading::all(text) {
            found.extend(self.find_pieces(&reading));
            found.extend(self.find_short(&reading));
            for (range, bytes) in encoded_parts(&reading.text) {
                if self.is_in_bytes(&bytes) {
                    found.push(reading.origin(range));
                }
            }
        }
        found
    }

    fn is_in_bytes(&self, bytes: &[u8]) -> bool {
        let is_text = str::from_utf8(bytes).is_ok();
        Reading::all(&String::from_utf8_lossy(bytes)).iter().any(|reading| {
            !self.find_pieces(reading).is_empty()
                || (is_text && !self.find_short(reading).is_empty())
        })
    }

    fn find_pieces(&self, reading: &Reading) -> Vec<Range<usize>> {
        let (letters, places): (Vec<char>, Vec<Range<usize>>) =
            letters(reading).into_iter().unzip();
        let mut found = Vec::new();
        for (&length, pieces) in &self.pieces {
            for (at, window) in letters.windows(length).enumerate() {
                if pieces.contains(window) {
                    found.push(places[at].start..places[at + length - 1].end);
                }
            }
        }
        found
    }

    fn find_short(&self, reading: &Reading) -> Vec<Range<usize>> {
        let text = reading.text.to_ascii_lowercase();
        let text =
            RUN_WORD.replace_all(&text, |word: &regex::Captures<'_>| " ".repeat(word[0].len()));
        let mut found = Vec::new();
        for (start, secret) in self.short.iter().flat_map(|secret| text.match_indices(secret)) {
            let end = start + secret.len();
            if !text[..start].ends_with(char::is_alphanumeric)
                && !text[end..].starts_with(char::is_alphanumeric)
            {
                found.push(reading.origin(start..end));
            }
        }
        found
    }
}

/// The text in lower case, without what quoting, wrapping or renaming adds and removes.
fn letters(reading: &Reading) -> Vec<Letter> {
    let mut words = RUN_WORD.find_iter(&reading.text).peekable();
    let mut letters = Vec::new();
    for (at, c) in reading.text.char_indices() {
        words.next_if(|word| word.end() <= at);
        let is_in_word = words.peek().is_some_and(|word| word.start() <= at);
        if is_in_word || c.is_whitespace() || c.is_control() || "\\\"'+".contains(c) {
            continue;
        }
        let origin = reading.origin(at..at + c.len_utf8());
        letters.extend(c.to_lowercase().map(|lower| (lower, origin.clone())));
    }
    letters
}
