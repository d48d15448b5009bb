//! Telling real differences from values that differ on every run, by a second plan of each tool.

use std::collections::BTreeSet;

use trueform_value::Redaction;

use super::difference::{Difference, Kind, Mismatch, Place, mismatches};
use super::outline::{Entry, Outline};

/// A plan by each tool. The other tool's was made first.
pub(super) struct Round {
    pub(super) ours: Outline,
    pub(super) theirs: Outline,
}

impl Round {
    pub(super) fn agrees(&self) -> bool {
        mismatches(&self.ours, &self.theirs).is_empty()
    }

    pub(super) fn add_secrets(&self, secrets: &mut Redaction) {
        self.ours.add_secrets(secrets);
        self.theirs.add_secrets(secrets);
    }
}

/// The differences of the first round: those that are real, and those that vary.
pub(super) fn sort_out(
    first: &Round,
    second: &Round,
    secrets: &Redaction,
) -> (Vec<Difference>, Vec<Difference>) {
    let evidence = Evidence {
        ours: Places::between(&first.ours, &second.ours),
        theirs: Places::between(&first.theirs, &second.theirs),
        second_round: Places::between(&second.ours, &second.theirs),
    };
    let (mut real, mut varying) = (Vec::new(), Vec::new());
    for mismatch in mismatches(&first.ours, &first.theirs) {
        let entry = first.ours.entries.get(&mismatch.place.address);
        let list = if evidence.explains(&mismatch, entry) { &mut varying } else { &mut real };
        list.push(mismatch.to_difference(entry, secrets));
    }
    // The differences inside one secret all read the same.
    real.dedup();
    varying.dedup();
    (real, varying)
}

struct Evidence {
    /// Where trueform's two plans differ.
    ours: Places,
    /// Where the other tool's two plans differ.
    theirs: Places,
    /// Where the two tools' second plans differ.
    second_round: Places,
}

impl Evidence {
    /// Whether the tools' own variation accounts for a difference. It does not if only trueform
    /// varies, or if only the other tool does and the two still disagree.
    fn explains(&self, mismatch: &Mismatch<'_>, entry: Option<&Entry>) -> bool {
        let place = &mismatch.place;
        let both = |test: &dyn Fn(&Places) -> bool| test(&self.ours) && test(&self.theirs);

        // The order of a set's elements follows from their values, so all of them may move.
        if let Some(depth) = entry.and_then(|entry| entry.set_depth(place.aspect, &place.path))
            && depth < place.path.len()
            && both(&|places| places.has_inside(&place.cut_to(depth)))
        {
            return true;
        }
        // A slow clock ticked between the first two plans, and the three later ones agree.
        if self.theirs.covers(place) && !self.ours.covers(place) {
            let agrees_now = !self.second_round.covers(place);
            if agrees_now && !self.second_round.has_inside(place) {
                return true;
            }
        }
        match mismatch.kind {
            Kind::Content => both(&|places| places.covers(place)),
            // A key that varies is another one in each of the four plans.
            Kind::Presence => {
                (self.ours.covers(place) || self.theirs.covers(place))
                    && both(&|places| places.parents_of_missing.contains(&parent(place)))
            }
            Kind::Shape | Kind::Marking => false,
        }
    }
}

/// The places at which two outlines differ.
#[derive(Default)]
struct Places {
    all: BTreeSet<Place>,
    /// The [`parent`] of each that only one of the two has.
    parents_of_missing: BTreeSet<Option<Place>>,
}

impl Places {
    fn between(first: &Outline, second: &Outline) -> Self {
        let mut places = Self::default();
        for Mismatch { place, kind, .. } in mismatches(first, second) {
            if kind == Kind::Presence {
                places.parents_of_missing.insert(parent(&place));
            }
            places.all.insert(place);
        }
        places
    }

    /// Whether `place` is one of them, or lies inside one.
    fn covers(&self, place: &Place) -> bool {
        (0..=place.path.len()).any(|depth| self.all.contains(&place.cut_to(depth)))
    }

    /// Whether one of them is `place`, or lies inside it.
    fn has_inside(&self, place: &Place) -> bool {
        let next = self.all.range(place..).next();
        next.is_some_and(|next| next.cut_to(place.path.len()) == *place)
    }
}

/// The value that holds `place`, or `None` for the plan itself.
fn parent(place: &Place) -> Option<Place> {
    place.path.len().checked_sub(1).map(|depth| place.cut_to(depth))
}
