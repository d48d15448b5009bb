//! What reads have shown of one object, reduced to what may tell it from another.

use std::collections::BTreeSet;

use trueform_value::Value;

use super::names::repeats;
use crate::leaves::{self, Texts, words};
use crate::record::id_of;

pub(super) struct Observation {
    /// Its values, but for each place at which one repeats the id.
    traits: Texts,
    /// Every place at which it has a value.
    places: BTreeSet<String>,
    /// The traits that are known to come from the API.
    evidence: Texts,
}

impl Observation {
    /// `asked_id` is the id that the read was given, which the API may have respelled.
    pub(super) fn new(object: &Value, asked_id: Option<&str>) -> Self {
        let ids: Vec<String> = id_of(object).into_iter().chain(asked_id).map(words).collect();
        let repeats_id = |text: &String| ids.iter().any(|id| repeats(text, id));
        let mut traits = leaves::texts(object, |_, leaf| Some(words(leaf.text)));
        let places = traits.keys().cloned().collect();
        traits.retain(|_, texts| !texts.iter().any(repeats_id));
        for texts in traits.values_mut() {
            for text in texts.iter_mut() {
                text.retain(|letter| letter != ' ');
            }
            texts.sort_unstable();
        }
        Self { traits, places, evidence: Texts::new() }
    }

    pub(super) fn evidence(&self) -> &Texts {
        &self.evidence
    }

    /// Drops what another read of the same object disagrees with, such as a clock or a server's name.
    pub(super) fn keep_steady(&mut self, again: Observation) {
        self.traits.retain(|place, texts| again.traits.get(place) == Some(texts));
        self.places.extend(again.places);
    }

    /// The traits that came back in the `blanked` attributes of a read.
    pub(super) fn restored_in(&self, read: &Observation, blanked: &[&str]) -> Texts {
        self.traits_where(|place, texts| {
            blanked.contains(&leaves::attribute_of(place)) && read.traits.get(place) == Some(texts)
        })
    }

    /// The traits that gave way in a read of this object's record under another id.
    pub(super) fn displaced_in(&self, read: &Observation) -> Texts {
        self.traits_where(|place, texts| match read.traits.get(place) {
            Some(others) => others != texts,
            None => !read.places.contains(place),
        })
    }

    pub(super) fn all_traits(&self) -> Texts {
        self.traits.clone()
    }

    fn traits_where(&self, is_wanted: impl Fn(&str, &Vec<String>) -> bool) -> Texts {
        let mut traits = self.all_traits();
        traits.retain(|place, texts| is_wanted(place, texts));
        traits
    }

    /// Adds `evidence`, and says whether any of it is new.
    pub(super) fn add_evidence(&mut self, evidence: Texts) -> bool {
        let before = self.evidence.len();
        self.evidence.extend(evidence);
        self.evidence.len() > before
    }

    /// Whether the evidence shows two objects: they have other values at one place, or in one
    /// attribute each has a field that the other lacks. A mere subset may be another view.
    pub(super) fn differs_from(&self, other: &Observation) -> bool {
        leaves::differ(&self.evidence, &other.evidence)
            || !self.attributes_beyond(other).is_disjoint(&other.attributes_beyond(self))
    }

    /// The attributes in which it has evidence at a place where `other` has no value.
    fn attributes_beyond(&self, other: &Observation) -> BTreeSet<&str> {
        let lacked = self.evidence.keys().filter(|place| !other.places.contains(*place));
        lacked.map(|place| leaves::attribute_of(place)).collect()
    }
}
