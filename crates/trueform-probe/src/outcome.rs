//! The result of a step that may report several errors.

use trueform_value::Diagnostics;

/// A result, or the errors that explain why there is none.
pub(crate) type Outcome<T = ()> = Result<T, Diagnostics>;

/// `value`, unless there is an error among the diagnostics. Warnings are dropped.
pub(crate) fn conclude<T>(value: Option<T>, mut diagnostics: Diagnostics) -> Outcome<T> {
    diagnostics.retain(|diagnostic| diagnostic.is_error());
    match value {
        Some(value) if diagnostics.is_empty() => Ok(value),
        _ => Err(diagnostics),
    }
}
