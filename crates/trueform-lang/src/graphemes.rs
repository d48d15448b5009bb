//! Characters as Terraform counts them: the grapheme clusters of Unicode 15.0.

use unicode_segmentation::UnicodeSegmentation;

/// The clusters of `text`. Later versions of Unicode join the consonants of an Indic conjunct,
/// so those are parted again.
pub(crate) fn graphemes(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.graphemes(true).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let first;
            (first, rest) = rest.split_at(conjunct_end(rest).unwrap_or(rest.len()));
            if first.is_empty() { None } else { Some(first) }
        })
    })
}

/// Where a letter follows a mark in `cluster`, which only the rule for conjuncts allows.
fn conjunct_end(cluster: &str) -> Option<usize> {
    let combines = |c: char| format!("a{c}").graphemes(true).count() == 1;
    for (before, (at, c)) in cluster.chars().zip(cluster.char_indices().skip(1)) {
        let is_uncased_letter = c.is_alphabetic() && !c.is_lowercase() && !c.is_uppercase();
        if is_uncased_letter && combines(before) && !combines(c) {
            return Some(at);
        }
    }
    None
}
