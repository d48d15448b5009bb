//! Turning the diagnostics of a command that goes on after a fault into a result.

use trueform_value::Diagnostics;

/// `value`, unless there is an error among the diagnostics. Warnings are dropped.
pub(crate) fn conclude<T>(
    value: Option<T>,
    mut diagnostics: Diagnostics,
) -> Result<T, Diagnostics> {
    diagnostics.retain(|diagnostic| diagnostic.is_error());
    match value {
        Some(value) if diagnostics.is_empty() => Ok(value),
        _ => Err(diagnostics),
    }
}
