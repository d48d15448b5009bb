//! Makes the parser read two things as Terraform's does, which follows an older libyaml.
//!
//! - In a flow collection, a colon before `,`, `]` or `}` is part of a plain scalar.
//! - In double quotes, `\'` is an escape and `\/` is not.
//!
//! A pad of two characters goes after each such colon or backslash, wherever it is, and is taken
//! out of the scalars again. It is `_`, which also completes an escape, and a marker that the text
//! does not use. After a colon that separates a key from no value, it is an empty plain scalar.

use std::borrow::Cow;

use foldhash::HashSet;

/// The private characters of the last plane.
const MARKERS: std::ops::RangeInclusive<char> = '\u{100000}'..='\u{10fffd}';
/// What `\_` stands for in double quotes.
const NO_BREAK_SPACE: char = '\u{a0}';

/// The marker in a text's pads, if it has any.
#[derive(Clone, Copy)]
pub(super) struct Padding(Option<char>);

impl Padding {
    /// `text` with its pads.
    pub(super) fn add(text: &str) -> (Cow<'_, str>, Self) {
        let places = text.as_bytes().windows(2).enumerate();
        let mut places = places.filter(|(_, pair)| needs_pad(pair)).peekable();
        let marker = if places.peek().is_some() { unused_marker(text) } else { None };
        let Some(marker) = marker else { return (text.into(), Self(None)) };
        let mut padded = String::with_capacity(text.len());
        let mut copied = 0;
        for (at, _) in places {
            padded += &text[copied..=at];
            padded.extend(['_', marker]);
            copied = at + 1;
        }
        ((padded + &text[copied..]).into(), Self(Some(marker)))
    }

    /// `scalar` without pads. `None` if it has the escape `\/`.
    pub(super) fn remove(self, scalar: String) -> Option<String> {
        let Some(marker) = self.0 else { return Some(scalar) };
        if scalar.contains(&String::from_iter([NO_BREAK_SPACE, marker, '/'])) {
            return None;
        }
        let mut plain = String::with_capacity(scalar.len());
        for c in scalar.chars() {
            if c == marker {
                plain.pop();
            } else {
                plain.push(c);
            }
        }
        Some(plain)
    }
}

fn needs_pad(pair: &[u8]) -> bool {
    matches!(pair, [b':', b',' | b']' | b'}'] | [b'\\', b'\'' | b'/'])
}

/// A character that `text` neither holds nor spells as an escape.
fn unused_marker(text: &str) -> Option<char> {
    let escaped = |rest: &str| char::from_u32(u32::from_str_radix(rest.get(..8)?, 16).ok()?);
    let characters = text.chars().chain(text.split("\\U").filter_map(escaped));
    let used: HashSet<char> = characters.filter(|c| MARKERS.contains(c)).collect();
    MARKERS.into_iter().find(|c| !used.contains(c))
}
