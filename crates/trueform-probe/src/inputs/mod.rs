//! Other values for an example's arguments, within what is safe to try.

mod meaning;
mod samples;
mod vary;

pub(crate) use meaning::{
    Meaning, has_word, is_document, is_guarded, is_named, is_prose, is_time, leads_away, pattern,
    words,
};
pub(crate) use vary::{Flavour, Variation, Varier};

/// What the user allows.
#[derive(Default)]
pub(crate) struct Policy {
    pub(crate) aggressive: bool,
    /// Each is `TYPE.ATTRIBUTE`, perhaps with more steps into nested blocks.
    pub(crate) held: Vec<String>,
}

impl Policy {
    pub(crate) fn is_held(&self, type_name: &str, path: &str) -> bool {
        self.held.contains(&format!("{type_name}.{path}"))
    }

    /// Whether anything inside the attribute at `path` is held.
    pub(crate) fn holds_within(&self, type_name: &str, path: &str) -> bool {
        self.held.iter().any(|held| held.starts_with(&format!("{type_name}.{path}.")))
    }
}
