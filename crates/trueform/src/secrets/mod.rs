//! Keeping secrets out of text that an API or an author wrote.

mod spellings;
mod unescape;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::spellings::spellings;
use self::unescape::{ESCAPES, Unescaped};
use crate::Value;
use crate::schema::{Kind, Schema, Shape};

pub(crate) const MASK: &str = "(sensitive value)";

/// A secret of fewer bytes is masked only where it stands alone. Masking it inside ordinary words
/// would garble them, and so give it away.
const DISTINCTIVE: usize = 4;

/// Enough layers of escapes for a URL in a JSON body that is printed with `{:?}`.
const DEEPEST: usize = 3;

/// The [`spellings()`] of the values seen in sensitive fields.
#[derive(Default)]
pub(crate) struct Secrets(Mutex<BTreeSet<String>>);

impl Secrets {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(BTreeSet::new()))
    }

    pub(crate) fn learn(&self, schema: &Schema, object: &Value) {
        for field in schema.fields.iter().filter(|field| field.shape.holds_secret()) {
            self.learn_from(&field.shape, object.get(&field.name));
        }
    }

    fn learn_from(&self, shape: &Shape, value: &Value) {
        match &shape.kind {
            _ if shape.sensitive => self.learn_all(value),
            Kind::Object(schema) => self.learn(schema, value),
            Kind::List(element, _) | Kind::Map(element) => {
                value.children().for_each(|item| self.learn_from(element, item));
            }
            _ => {}
        }
    }

    fn learn_all(&self, value: &Value) {
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return value.children().for_each(|item| self.learn_all(item)),
        };
        if !text.trim().is_empty() {
            lock(&self.0).extend(spellings(&text));
        }
    }

    /// `text` without any secret, whether that is written plainly or with escapes.
    pub(crate) fn mask(&self, text: &str) -> String {
        let mut found = find(&lock(&self.0), text, DEEPEST);
        found.sort_unstable_by_key(|range| range.start);
        let (mut masked, mut done) = (String::new(), 0);
        for Range { start, end } in found {
            if start >= done {
                masked.extend([&text[done..start], MASK]);
            }
            done = done.max(end);
        }
        masked + &text[done..]
    }
}

/// Where `secrets` are in `text`, under up to `layers` layers of escapes.
fn find(secrets: &BTreeSet<String>, text: &str, layers: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for secret in secrets {
        let ranges = text.match_indices(secret).map(|(start, _)| start..start + secret.len());
        found.extend(ranges.filter(|range| range.len() >= DISTINCTIVE || is_word(text, range)));
    }
    if layers == 0 || secrets.is_empty() {
        return found;
    }
    for unescaped in ESCAPES.into_iter().filter_map(|escape| Unescaped::new(text, escape)) {
        let within = find(secrets, &unescaped.text, layers - 1);
        found.extend(within.into_iter().map(|range| unescaped.origin(range)));
    }
    found
}

fn is_word(text: &str, range: &Range<usize>) -> bool {
    !text[..range.start].ends_with(char::is_alphanumeric)
        && !text[range.end..].starts_with(char::is_alphanumeric)
}

/// Locks data that no panic can leave half written.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
