//! The placeholder in every name, and the words that a run puts in its place.

use std::sync::LazyLock;

use regex::Regex;

use crate::words::pattern;

/// Stands in every string for a word that is new for each object, and that is as long as this.
pub(crate) const MARK: &str = "tfprobename";

/// How [`MARK`] and every word that stands for it begin.
pub(crate) const WORD_START: &str = "tfp";

/// Matches [`MARK`], and the word of any object of any run.
pub(crate) static RUN_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern("tfp[0-9a-z]{8}|TFP[0-9A-Z]{8}"));

/// Whether `text` holds [`MARK`], in any case.
pub(crate) fn has_mark(text: &str) -> bool {
    text.to_ascii_lowercase().contains(MARK)
}

/// `text` with `word` for [`MARK`], in either case.
pub(crate) fn fill(text: &str, word: &str) -> String {
    text.replace(MARK, word).replace(&MARK.to_uppercase(), &word.to_uppercase())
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

/// The start of the words of a new run. It does not follow the seed, so that no two runs share it.
pub(crate) fn new_stem() -> String {
    let random = std::iter::repeat_with(|| fastrand::digit(36)).take(5);
    WORD_START.chars().chain(random).collect()
}
