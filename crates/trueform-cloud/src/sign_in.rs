//! What signing in to every cloud has in common.

use std::error::Error;
use std::path::{Path, PathBuf};

use trueform_os::Environment;

/// Why there are no credentials. It has no full stop, and holds no secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SignInError(pub(crate) String);

impl From<SignInError> for trueform_http::Error {
    fn from(error: SignInError) -> Self {
        Self::NotMade(error.into())
    }
}

/// A library's error with its causes, since the first alone seldom says what happened.
pub(crate) fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{}: {cause}", text.trim_end_matches('.'));
        }
    }
    text.trim_end().trim_end_matches('.').into()
}

/// The file that a user means by `path`, which starts from `folder`, or with `~` from their home.
pub fn user_path(path: &str, folder: &Path, environment: &Environment) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), trueform_os::user::home(environment)) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}
