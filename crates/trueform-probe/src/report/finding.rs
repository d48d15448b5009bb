//! A fault, as it is reported.

use std::path::PathBuf;

use super::{Advice, Clue, Kind, Severity};

/// One fault, with everything that has the same cause.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The type that it was found in.
    pub resource_type: String,
    /// Other types that show the same fault in the same attribute.
    pub also_in: Vec<String>,
    /// The paths of the attributes concerned, such as `rule.port`.
    pub attributes: Vec<String>,
    /// Its kind.
    pub kind: Kind,
    /// Its harm.
    pub severity: Severity,
    /// What happened.
    pub summary: String,
    /// What it shows of the API. The one with the same words as `summary` is its cause.
    pub clues: Vec<Clue>,
    /// The folder that reproduces it, if one was written.
    pub reproduction: Option<PathBuf>,
}

impl Finding {
    /// Its type and attributes, its kind and its severity, on one line.
    pub fn heading(&self) -> String {
        format!("[{}] {}", self.severity.name(), self.title())
    }

    /// Its type and attributes, and its kind.
    pub(crate) fn title(&self) -> String {
        let attributes = if self.attributes.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.attributes.join(", "))
        };
        format!("{}{attributes}: {}", self.resource_type, self.kind.name())
    }

    /// Why it matters, and what to do.
    pub fn advice(&self) -> Advice {
        let mut advice = self.kind.advice();
        if let Some(cause) = self.clues.iter().find(|clue| clue.evidence == self.summary) {
            advice.in_trueform = cause.behaviour.advice();
        }
        advice
    }

    /// What happened, why it matters and what to do, each after its label.
    pub fn explanation(&self) -> Vec<(&'static str, String)> {
        let Advice { harm, in_go, in_trueform } = self.advice();
        let mut lines = vec![("What happened", self.summary.clone())];
        if !self.also_in.is_empty() {
            lines.push(("Also in", self.also_in.join(", ")));
        }
        lines.push(("Why it matters", harm.into()));
        lines.push(("Fix in Go", in_go.into()));
        lines.push(("Fix in trueform", in_trueform.into()));
        lines
    }
}
