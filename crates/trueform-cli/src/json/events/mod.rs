//! The stream that `plan -json` and `apply -json` print. Each function returns whole lines.

mod changes;
mod envelope;
mod hooks;
mod resource;

use serde::Serialize;
use trueform_state::TERRAFORM_VERSION;
use trueform_value::Diagnostic;

pub(crate) use changes::{Ending, applied, plan, saved_plan};
pub(crate) use envelope::log;
pub(super) use envelope::{Level, line, line_at};
pub(crate) use hooks::{reminder, step};

use super::diagnostic::JsonDiagnostic;

#[derive(Serialize)]
struct VersionEvent {
    terraform: &'static str,
    trueform: &'static str,
    ui: &'static str,
}

pub(crate) fn version() -> String {
    let trueform = env!("CARGO_PKG_VERSION");
    let event = VersionEvent { terraform: TERRAFORM_VERSION, trueform, ui: "1.3" };
    line("version", &format!("trueform {trueform}"), event)
}

#[derive(Serialize)]
struct DiagnosticEvent<'a> {
    diagnostic: JsonDiagnostic<'a>,
}

pub(crate) fn diagnostic(diagnostic: &Diagnostic) -> String {
    let (level, label) =
        if diagnostic.is_error() { (Level::Error, "Error") } else { (Level::Warn, "Warning") };
    let event = DiagnosticEvent { diagnostic: super::diagnostic::diagnostic(diagnostic) };
    line_at(level, "diagnostic", &format!("{label}: {}", diagnostic.summary), event)
}
