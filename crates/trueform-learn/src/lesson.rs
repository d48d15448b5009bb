//! One declaration that has been made for a clue, and whether a later round bears it out.

use std::collections::BTreeSet;

use trueform_probe::{Behaviour, Clue, Coverage, Report};

use crate::declarations::{Declaration, Proof, Seen};
use crate::source::{Change, Index, Place};

pub(crate) struct Lesson {
    pub(crate) clue: Clue,
    pub(crate) place: Place,
    pub(crate) declaration: Declaration,
    pub(crate) standing: Standing,
    /// The earlier lesson that this one cannot stay without.
    pub(crate) prerequisite: Option<LessonId>,
    /// The fields that have `always_send` for its sake, as the source last was with it.
    pub(crate) safeguards: Vec<Place>,
}

/// A lesson's position in the notebook.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct LessonId(pub(crate) usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    OnTrial,
    /// The example works with it, but no round has run all the experiments that could show its fault.
    Unconfirmed,
    Kept,
    /// It is out of the source, for this reason.
    Withdrawn(&'static str),
}

/// How much of a type the next round tries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Every experiment.
    Whole,
    /// The example as it is, and other values for these arguments.
    Arguments(BTreeSet<String>),
}

/// What one round has shown of one type, apart from its findings.
pub(crate) struct Round {
    /// An example got as far as its variations.
    pub(crate) works: bool,
    /// No experiment was left for lack of time.
    pub(crate) is_complete: bool,
    pub(crate) seen: Seen,
    pub(crate) scope: Scope,
}

impl Round {
    pub(crate) fn of(report: &Report, scope: Scope) -> Self {
        let all = || report.coverage.iter();
        let works =
            |it: &Coverage| it.failure.is_none() && it.skipped.is_none() && it.experiments > 0;
        Self {
            works: all().any(works),
            is_complete: all().all(|coverage| coverage.untried == 0),
            seen: Seen {
                read_back: all().flat_map(|coverage| coverage.read_back.clone()).collect(),
                updated: all().flat_map(|coverage| coverage.updated.clone()).collect(),
            },
            scope,
        }
    }

    /// Whether it has run every experiment that could show `clue`.
    fn has_looked_for(&self, clue: &Clue) -> bool {
        let is_in_scope = match (&self.scope, &clue.behaviour) {
            (Scope::Whole, _) => true,
            // A change to any other argument may show these.
            (_, Behaviour::ResetsUnsent | Behaviour::Keeps) => false,
            (Scope::Arguments(varied), Behaviour::ChangesWith(input)) => varied.contains(input),
            (Scope::Arguments(varied), _) => {
                clue.attribute.split('.').next().is_some_and(|argument| varied.contains(argument))
            }
        };
        self.works && self.is_complete && is_in_scope
    }
}

impl Lesson {
    pub(crate) fn is_in_force(&self) -> bool {
        !matches!(self.standing, Standing::Withdrawn(_))
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = (Place, &Change)> {
        self.declaration.changes.iter().map(|change| (self.place, change))
    }

    /// Its declaration and its safeguards, as a sentence would name them.
    pub(crate) fn describe(&self, index: &Index) -> String {
        let mut text = self.declaration.to_string();
        for place in &self.safeguards {
            text += " and `always_send`";
            if !place.is_same_field(self.place) {
                text += &format!(" on `{}`", index.field(*place).ident);
            }
        }
        text
    }

    /// Whether its prerequisite among `lessons` has been withdrawn.
    pub(crate) fn is_stranded(&self, lessons: &[Self]) -> bool {
        self.prerequisite.is_some_and(|LessonId(at)| !lessons[at].is_in_force())
    }

    /// Whether `clue` is what this was to explain.
    pub(crate) fn answers(&self, clue: &Clue) -> bool {
        use Behaviour::{ChangesWith, IgnoresUpdate, Keeps, RefusesUpdate, TakesForDefault};
        is_about_same(&self.clue, clue)
            && match (&self.clue.behaviour, &clue.behaviour) {
                (TakesForDefault { sentinel, .. }, TakesForDefault { sentinel: other, .. }) => {
                    sentinel == other
                }
                (ChangesWith(input), ChangesWith(other)) => input == other,
                (IgnoresUpdate, RefusesUpdate) | (RefusesUpdate, IgnoresUpdate) => true,
                (Keeps, ChangesWith(_)) => true,
                (ours, theirs) => ours.is_like(theirs),
            }
    }

    /// Its standing after a round with these `clues`. The example `is_newly_refused` if the API
    /// took it in an earlier round, and not in this one.
    pub(crate) fn judged(&self, clues: &[Clue], round: &Round, is_newly_refused: bool) -> Standing {
        if clues.iter().any(|clue| self.answers(clue)) {
            return Standing::Withdrawn("the fault stayed");
        }
        if self.standing == Standing::Kept {
            return Standing::Kept;
        }
        let proof = self.declaration.proof;
        if is_newly_refused && self.standing == Standing::OnTrial && proof != Proof::Works {
            return Standing::Withdrawn("the example then failed");
        }
        let has_looked = round.has_looked_for(&self.clue);
        let is_proved = match proof {
            Proof::Works | Proof::StillWorks => has_looked,
            Proof::ReadBack => round.seen.read_back.contains(&self.clue.attribute),
            Proof::Updated => round.seen.has_updated(&self.clue.attribute),
        };
        if is_proved {
            Standing::Kept
        } else if has_looked {
            Standing::Withdrawn("the value still did not reach the object")
        } else if round.works && matches!(proof, Proof::Works | Proof::StillWorks) {
            Standing::Unconfirmed
        } else {
            self.standing
        }
    }
}

pub(crate) fn is_about_same(one: &Clue, other: &Clue) -> bool {
    one.resource_type == other.resource_type && one.attribute == other.attribute
}
