//! Reading names as words, and texts by patterns.

use std::collections::BTreeSet;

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

/// Whether two texts are the same, or are long and differ only in a few words, such as a type's name.
pub(crate) fn are_of_one_template(one: &str, other: &str) -> bool {
    const LEAST_SHARED: usize = 15;
    const MOST_OWN: usize = 4;
    let [ones, others] = [one, other].map(|text| BTreeSet::from_iter(text.split_whitespace()));
    let shared = ones.intersection(&others).count();
    one == other || (shared >= LEAST_SHARED && ones.len().max(others.len()) - shared <= MOST_OWN)
}

#[expect(clippy::expect_used, reason = "each pattern is a constant that the tests compile")]
pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}
