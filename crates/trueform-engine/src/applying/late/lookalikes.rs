//! Finding, among many objects, one that may be the same as another.

use foldhash::HashMap;

use super::observation::Observation;
use super::readings::ReadTarget;

/// An object that a fresh read has found.
pub(super) struct ObservedObject<'a> {
    pub(super) target: ReadTarget<'a>,
    pub(super) observation: Observation,
}

/// For each of `objects`, one of `others` that the evidence does not tell from it.
pub(super) fn lookalikes<'o, 'a>(
    objects: &[ObservedObject<'a>],
    others: &'o [ObservedObject<'a>],
) -> Vec<Option<&'o ObservedObject<'a>>> {
    let index = EvidenceIndex::new(others);
    objects.iter().map(|object| index.find_alike(&object.observation)).collect()
}

/// Which objects have which texts at one place.
type ByTexts<'o, 'a> = HashMap<&'o [String], Vec<&'o ObservedObject<'a>>>;

/// Many objects, arranged so that comparing one with all of them is quick.
struct EvidenceIndex<'o, 'a> {
    all: &'o [ObservedObject<'a>],
    /// It has the places at which all of them have evidence.
    by_place: HashMap<&'o str, ByTexts<'o, 'a>>,
}

impl<'o, 'a> EvidenceIndex<'o, 'a> {
    fn new(all: &'o [ObservedObject<'a>]) -> Self {
        let mut by_place: HashMap<&str, ByTexts<'o, 'a>> = HashMap::default();
        for object in all {
            for (place, texts) in object.observation.evidence() {
                by_place.entry(place).or_default().entry(texts).or_default().push(object);
            }
        }
        by_place.retain(|_, by_texts| by_texts.values().map(Vec::len).sum::<usize>() == all.len());
        Self { all, by_place }
    }

    fn find_alike(&self, observation: &Observation) -> Option<&'o ObservedObject<'a>> {
        let matches = observation.evidence().iter().filter_map(|(place, texts)| {
            let by_texts = self.by_place.get(place.as_str())?;
            Some(by_texts.get(texts.as_slice()).map_or(&[][..], Vec::as_slice))
        });
        let is_alike = |other: &&ObservedObject<'_>| !observation.differs_from(&other.observation);
        match matches.min_by_key(|matching| matching.len()) {
            Some(fewest) => fewest.iter().copied().find(is_alike),
            None => self.all.iter().find(is_alike),
        }
    }
}
