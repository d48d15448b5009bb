//! Cutting values and errors short for a summary.

use crate::mark::{MARK, WORD_START};

/// Values are cut to this many characters in a summary.
const SHOWN: usize = 60;

/// Two values, without so much of a common start as would hide where they differ.
pub(crate) fn contrasted(wanted: &str, got: &str) -> (String, String) {
    let common = wanted.chars().zip(got.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if common > SHOWN * 3 / 4 { common - SHOWN / 3 } else { 0 };
    let at = wanted.char_indices().nth(skipped).map_or(0, |(start, _)| before_word(wanted, start));
    let rest = |text: &str| format!("{}{}", if at > 0 { "…" } else { "" }, shown(&text[at..]));
    (rest(wanted), rest(got))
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
