//! Reading names as words, and texts by patterns.

use regex::Regex;

/// Whether any word of `name` is in `list`.
pub(crate) fn is_named(name: &str, list: &str) -> bool {
    words(name).iter().any(|word| has_word(list, word))
}

pub(crate) fn words(name: &str) -> Vec<String> {
    heck::AsSnakeCase(name).to_string().split('_').map(Into::into).collect()
}

/// Whether `word`, or its singular, is one of those in `list`.
pub(crate) fn has_word(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| matches!(word.strip_prefix(entry), Some("" | "s" | "es")))
}

#[expect(clippy::expect_used, reason = "each pattern is a constant that the tests compile")]
pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}
