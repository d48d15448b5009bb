//! An argument whose change would only repeat one that its object did not take.

use trueform_value::Path;

/// One such argument of a change.
#[derive(Clone, Debug)]
pub struct Repeat {
    /// The argument. The path holds only names from the schema.
    pub path: Path,
    /// What the plan does about it.
    pub handling: Handling,
}

/// What a plan does about a [`Repeat`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// It would replace the object, so it is left as it is.
    HeldBack,
    /// It is updated all the same.
    Planned,
    /// Its update is left out, as [`PlanOptions::skip_repeats`](super::PlanOptions) asks.
    Skipped,
}

impl Handling {
    /// Its name in a JSON plan.
    pub fn name(self) -> &'static str {
        match self {
            Handling::HeldBack => "held_back",
            Handling::Planned => "planned",
            Handling::Skipped => "skipped",
        }
    }
}
