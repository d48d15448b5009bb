//! Why a step went wrong, and how that fails a test.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;

use trueform_state::{FormatError, ObjectAddress, StoreError};
use trueform_value::Diagnostics;

/// Why a step went wrong. It is displayed as the text that a user would see.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StepError {
    #[error(transparent)]
    Engine(#[from] Diagnostics),
    #[error("{stderr}")]
    Cli { stderr: String },
    #[error("cannot run {}: {cause}", cli.display())]
    CannotRun { cli: PathBuf, cause: io::Error },
    #[error("the state still holds {0}")]
    NotDestroyed(Box<ObjectAddress>),
    #[error("it has no value")]
    NoValue,
    #[error(transparent)]
    StateFile(#[from] FormatError),
    #[error(transparent)]
    StateCopy(#[from] StoreError),
    #[error(transparent)]
    PlanJson(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The success of `result`. A failure fails the test, with a message that begins with `step`.
#[track_caller]
pub(crate) fn must<T>(step: &str, result: Result<T, impl Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => fail(format!("{step} failed: {error}")),
    }
}

/// Fails the test unless `result` is an error that contains `text`, spacing aside.
#[track_caller]
pub(crate) fn must_fail<T>(step: &str, result: Result<T, StepError>, text: &str) {
    let Err(error) = result else {
        fail(format!("{step} succeeded, but should have failed with {text:?}"));
    };
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    if !squeeze(&error.to_string()).contains(&squeeze(text)) {
        fail(format!("{step} failed, but its error lacks {text:?}:\n{error}"));
    }
}

#[track_caller]
#[expect(clippy::panic, reason = "that is how a test fails")]
pub(crate) fn fail(message: impl Display) -> ! {
    panic!("{message}")
}
