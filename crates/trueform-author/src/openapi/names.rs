//! Names that Terraform and Rust accept, from any text.

use std::collections::{HashMap, HashSet};

use heck::ToSnakeCase;

const MAX_LENGTH: usize = 60;

/// `text` as lower-case words with underscores. It is `fallback` if `text` has no ASCII letter or
/// digit, and begins with that in place of a digit.
pub(super) fn snake(text: &str, fallback: &str) -> String {
    let ascii = text.chars().take(4 * MAX_LENGTH).map(|c| if c.is_ascii() { c } else { '_' });
    let mut name = ascii.collect::<String>().to_snake_case();
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        name = format!("{fallback}_{name}");
    }
    name.truncate(MAX_LENGTH);
    name.trim_end_matches('_').to_owned()
}

pub(super) fn is_type_name(text: &str) -> bool {
    !text.is_empty() && snake(text, "") == text && !text.starts_with('_')
}

/// What is the same in `userName`, `user_name` and `username`.
pub(super) fn folded(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The singular of a regular English plural.
pub(super) fn singular(word: &str) -> String {
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    if word.len() < 3
        || ends_with(&["ss", "us", "sis", "alias", "series", "dns", "tls", "cors", "sys"])
    {
        return word.to_owned();
    }
    if let Some(stem) = word.strip_suffix("ies").filter(|stem| stem.len() > 1) {
        return format!("{stem}y");
    }
    let has_es = ends_with(&["sses", "shes", "xes", "tches", "nches", "aliases", "statuses"]);
    word.strip_suffix(if has_es { "es" } else { "s" }).unwrap_or(word).to_owned()
}

/// Names that must differ from each other.
#[derive(Default)]
pub(super) struct Scope {
    taken: HashSet<String>,
    /// The last number that was added to each name.
    numbers: HashMap<String, usize>,
}

impl Scope {
    /// Takes `name`, with a number after `separator` if it is already taken.
    pub(super) fn claim(&mut self, name: &str, separator: &str) -> String {
        let mut free = name.to_owned();
        while !self.taken.insert(free.clone()) {
            let number = self.numbers.entry(name.to_owned()).or_insert(1);
            *number += 1;
            free = format!("{name}{separator}{number}");
        }
        free
    }
}
