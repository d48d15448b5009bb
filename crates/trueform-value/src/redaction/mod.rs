//! Keeping secrets out of text that a provider, an API or an author wrote.

mod spellings;
mod unescape;

use std::collections::BTreeSet;
use std::ops::Range;

use self::spellings::spellings;
use self::unescape::{ESCAPES, Unescaped};
use crate::Value;

/// What stands in place of a secret.
pub const MASK: &str = "(sensitive value)";

/// A secret of fewer bytes is masked only where it stands alone. Masking it inside ordinary words
/// would garble them, and so give it away.
const DISTINCTIVE: usize = 4;

/// Enough layers of escapes for a URL in a JSON body that is itself quoted.
const DEEPEST: usize = 3;

/// Some secrets, in each of the spellings that would give them away.
#[derive(Default)]
pub struct Redaction(BTreeSet<String>);

impl Redaction {
    /// With no secrets.
    pub const fn new() -> Self {
        Self(BTreeSet::new())
    }

    /// Adds one secret.
    pub fn add(&mut self, secret: &str) {
        if !secret.trim().is_empty() {
            self.0.extend(spellings(secret));
        }
    }

    /// Adds each string and number in the marked parts of `value`.
    pub fn add_marked(&mut self, value: &Value) {
        if !value.marks().is_empty() {
            self.add_all(value);
        } else if !value.deep_marks().is_empty() {
            value.children().for_each(|(_, child)| self.add_marked(child));
        }
    }

    fn add_all(&mut self, value: &Value) {
        if let Some(text) = value.as_str() {
            self.add(text);
        } else if let Some(number) = value.as_number() {
            self.add(&number.to_string());
        }
        value.children().for_each(|(_, child)| self.add_all(child));
    }

    /// `text` without any secret, whether that is written plainly or with escapes.
    pub fn mask(&self, text: &str) -> String {
        let mut found = self.find(text, DEEPEST);
        found.sort_unstable_by_key(|range| range.start);
        let mut masked = String::new();
        let mut done = 0;
        for Range { start, end } in found {
            if start >= done {
                masked.extend([&text[done..start], MASK]);
            }
            done = done.max(end);
        }
        masked + &text[done..]
    }

    /// Where the secrets are in `text`, under up to `layers` layers of escapes.
    fn find(&self, text: &str, layers: usize) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for secret in &self.0 {
            let ranges = text.match_indices(secret).map(|(start, _)| start..start + secret.len());
            found.extend(ranges.filter(|range| range.len() >= DISTINCTIVE || is_word(text, range)));
        }
        if layers == 0 || self.0.is_empty() {
            return found;
        }
        for unescaped in ESCAPES.into_iter().filter_map(|escape| Unescaped::new(text, escape)) {
            let within = self.find(&unescaped.text, layers - 1);
            found.extend(within.into_iter().map(|range| unescaped.origin(range)));
        }
        found
    }
}

fn is_word(text: &str, range: &Range<usize>) -> bool {
    !text[..range.start].ends_with(char::is_alphanumeric)
        && !text[range.end..].starts_with(char::is_alphanumeric)
}
