//! The backends' settings, as tables. No test here needs a server but its own, on loopback.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod kubernetes;
mod requests;
mod settings;

use std::path::Path;
use std::sync::Arc;

use trueform_backend::{Backend, Settings};
use trueform_os::Environment;
use trueform_value::Diagnostic;

/// The backend for settings in JSON, in the folder `project`. `variables` are `NAME=VALUE`, with
/// spaces between, and are the whole environment.
fn open(kind: &str, json: &str, variables: &str) -> Result<Arc<dyn Backend>, Diagnostic> {
    let pairs = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let environment = Environment { variables, ..Environment::default() };
    let settings = Settings::from_json(kind, &serde_json::from_str(json).unwrap())?;
    settings.open(Path::new("project"), &environment)
}
