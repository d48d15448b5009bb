//! Internal to trueform: makes a provider's declarations fit its server.
//!
//! A [`Learner`] builds the provider and probes its examples, round after round. The [`Notebook`]
//! takes each round's clues, chooses `declarations` for them, and edits those into the `source`. An
//! edit is taken out again if a later round shows that it has not helped.

mod cargo;
mod declarations;
mod examples;
mod learner;
mod lesson;
mod notebook;
mod safeguards;
mod source;

pub use learner::{Event, Learner, Outcome, Settings};
pub use lesson::Scope;
pub use notebook::{Edit, Notebook, Step, Unexplained};
