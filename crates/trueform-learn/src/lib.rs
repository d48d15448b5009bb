//! Internal to trueform: makes a provider's declarations fit its server.
//!
//! A [`Learner`] builds the provider and probes its examples, round after round. The [`Notebook`]
//! takes each round's clues, chooses `declarations` for them, and edits those into the `source`. An
//! edit stays only if the next round shows that it has helped.

mod cargo;
mod declarations;
mod examples;
mod learner;
mod lesson;
mod notebook;
mod source;

pub use learner::{Event, Learner, Outcome, Settings};
pub use notebook::{Edit, Notebook, Scope, Step, Unexplained};
