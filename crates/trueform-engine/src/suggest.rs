//! "Did you mean ...?"

use std::cell::Cell;

/// No more candidates than this are compared with one name.
const MAX_CANDIDATES: usize = 2000;
/// A longer name gets no suggestion, since comparing two takes the product of their lengths.
const MAX_NAME_BYTES: usize = 200;
/// How many faults a [`Speller`] makes a suggestion for.
const MAX_SUGGESTIONS: usize = 20;

/// Makes suggestions from lists that grow with the configuration. It stops after the first few,
/// since a fault on every line would otherwise compare each name with every other.
#[derive(Default)]
pub(crate) struct Speller {
    asked: Cell<usize>,
}

impl Speller {
    /// Like [`did_you_mean`], for the first few calls.
    pub(crate) fn did_you_mean(
        &self,
        name: &str,
        candidates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> String {
        let earlier = self.asked.replace(self.asked.get() + 1);
        if earlier < MAX_SUGGESTIONS { did_you_mean(name, candidates) } else { String::new() }
    }
}

/// A sentence that offers the candidate closest to `name`, with a leading space; or nothing.
pub(crate) fn did_you_mean(
    name: &str,
    candidates: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    if name.len() > MAX_NAME_BYTES {
        return String::new();
    }
    let limit = (name.len() / 3).clamp(1, 3);
    (candidates.into_iter().take(MAX_CANDIDATES))
        .filter(|candidate| candidate.as_ref().len().abs_diff(name.len()) <= limit)
        .map(|candidate| (strsim::osa_distance(name, candidate.as_ref()), candidate))
        .filter(|(distance, _)| (1..=limit).contains(distance))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, closest)| format!(" Did you mean {:?}?", closest.as_ref()))
        .unwrap_or_default()
}
