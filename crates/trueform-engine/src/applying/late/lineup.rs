//! Finding, among many objects, one that may be the same as another.

use foldhash::HashMap;

use super::portrait::Portrait;

/// Many portraits, arranged so that comparing one with all of them is quick.
pub(super) struct Lineup<'a> {
    all: Vec<&'a Portrait>,
    /// For each place at which all of them have evidence, which have which texts there.
    common: HashMap<&'a str, HashMap<&'a [String], Vec<usize>>>,
}

impl<'a> Lineup<'a> {
    pub(super) fn new(all: Vec<&'a Portrait>) -> Self {
        let mut common: HashMap<&str, HashMap<&[String], Vec<usize>>> = HashMap::default();
        for (at, portrait) in all.iter().enumerate() {
            for (place, texts) in portrait.evidence() {
                common.entry(place).or_default().entry(texts).or_default().push(at);
            }
        }
        common.retain(|_, by_texts| by_texts.values().map(Vec::len).sum::<usize>() == all.len());
        Self { all, common }
    }

    /// The place of one that does not differ from `portrait`.
    pub(super) fn find_alike(&self, portrait: &Portrait) -> Option<usize> {
        let matches = portrait.evidence().iter().filter_map(|(place, texts)| {
            let by_texts = self.common.get(place.as_str())?;
            Some(by_texts.get(texts.as_slice()).map_or(&[][..], Vec::as_slice))
        });
        let is_alike = |at: &usize| !portrait.differs_from(self.all[*at]);
        match matches.min_by_key(|matching| matching.len()) {
            Some(fewest) => fewest.iter().copied().find(is_alike),
            None => (0..self.all.len()).find(is_alike),
        }
    }
}
