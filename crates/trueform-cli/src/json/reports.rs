//! The small documents of `validate`, `output` and `version`.

use std::collections::BTreeMap;

use serde::Serialize;
use trueform_state::{Output, TERRAFORM_VERSION};
use trueform_value::{Diagnostic, Text};

use super::diagnostic::{JsonDiagnostic, diagnostic};
use super::value::OutputValue;

#[derive(Serialize)]
pub(crate) struct Validation<'a> {
    format_version: &'static str,
    pub(crate) valid: bool,
    error_count: usize,
    warning_count: usize,
    diagnostics: Vec<JsonDiagnostic<'a>>,
}

pub(crate) fn validation(diagnostics: &[Diagnostic]) -> Validation<'_> {
    let error_count = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    Validation {
        format_version: "1.0",
        valid: error_count == 0,
        error_count,
        warning_count: diagnostics.len() - error_count,
        diagnostics: diagnostics.iter().map(diagnostic).collect(),
    }
}

/// Every output, with its value even if that is sensitive.
pub(crate) fn outputs(outputs: &BTreeMap<Text, Output>) -> impl Serialize {
    let entries = outputs.iter().map(|(name, output)| (name, OutputValue::stored(output)));
    entries.collect::<BTreeMap<_, _>>()
}

#[derive(Serialize)]
pub(crate) struct Version {
    terraform_version: &'static str,
    trueform_version: &'static str,
    platform: String,
    /// The version of each provider in the lock file.
    provider_selections: BTreeMap<String, String>,
    terraform_outdated: bool,
}

pub(crate) fn version(platform: String, provider_selections: BTreeMap<String, String>) -> Version {
    Version {
        terraform_version: TERRAFORM_VERSION,
        trueform_version: env!("CARGO_PKG_VERSION"),
        platform,
        provider_selections,
        terraform_outdated: false,
    }
}
