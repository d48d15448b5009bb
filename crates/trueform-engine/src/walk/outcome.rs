//! The result of one task of a walk.

use trueform_value::Diagnostics;

pub(crate) type Outcome<T = ()> = Result<T, Diagnostics>;

/// The failure of a task whose cause is reported elsewhere.
pub(crate) fn already_reported() -> Diagnostics {
    Diagnostics::new()
}

/// Every success, or else every failure.
pub(crate) fn gather<T>(outcomes: impl IntoIterator<Item = Outcome<T>>) -> Outcome<Vec<T>> {
    let mut successes = Vec::new();
    let mut failure: Option<Diagnostics> = None;
    for outcome in outcomes {
        match outcome {
            Ok(success) => successes.push(success),
            Err(errors) => failure.get_or_insert_default().extend(errors),
        }
    }
    failure.map_or(Ok(successes), Err)
}
