//! A limit on the work of suggesting names.

use std::cell::Cell;

/// How many faults a [`Speller`] makes a suggestion for.
const MAX_SUGGESTIONS: usize = 20;

/// Makes suggestions from lists that grow with the configuration. It stops after the first few,
/// since a fault on every line would otherwise compare each name with every other.
#[derive(Default)]
pub(crate) struct Speller {
    asked: Cell<usize>,
}

impl Speller {
    /// Like [`trueform_value::did_you_mean`], for the first few calls.
    pub(crate) fn did_you_mean(
        &self,
        name: &str,
        candidates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> String {
        if self.asked.get() >= MAX_SUGGESTIONS {
            return String::new();
        }
        self.asked.set(self.asked.get() + 1);
        trueform_value::did_you_mean(name, candidates)
    }
}
