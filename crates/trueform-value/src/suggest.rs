//! "Did you mean ...?"

/// No more candidates than this are compared with one name.
const MAX_CANDIDATES: usize = 2000;
/// A longer name gets no suggestion, since comparing two takes the product of their lengths.
const MAX_NAME_BYTES: usize = 200;

/// The candidate that `name` is most likely a misspelling of. Of several that are as close, it is
/// the first in alphabetical order.
pub fn closest<T: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    if name.len() > MAX_NAME_BYTES {
        return None;
    }
    let max_edits = (name.len() / 3).clamp(1, 3);
    let near = candidates
        .into_iter()
        .take(MAX_CANDIDATES)
        .filter(|candidate| candidate.as_ref().len().abs_diff(name.len()) <= max_edits)
        .map(|candidate| (strsim::osa_distance(name, candidate.as_ref()), candidate))
        .filter(|(edits, _)| (1..=max_edits).contains(edits));
    let best = near.min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())));
    best.map(|(_, candidate)| candidate)
}

/// A sentence that offers the [`closest`] candidate, with a leading space; or nothing.
pub fn did_you_mean(name: &str, candidates: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    match closest(name, candidates) {
        Some(candidate) => format!(" Did you mean {:?}?", candidate.as_ref()),
        None => String::new(),
    }
}
