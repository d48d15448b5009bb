//! A fault, as it is reported.

use std::path::PathBuf;

use super::{Advice, Kind, Severity};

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
    /// The folder that reproduces it, if one was written.
    pub reproduction: Option<PathBuf>,
}

impl Finding {
    /// Its type and attributes, its kind and its severity, on one line.
    pub fn heading(&self) -> String {
        let severity = self.severity.name();
        let kind = self.kind.name();
        let attributes = if self.attributes.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.attributes.join(", "))
        };
        format!("[{severity}] {}{attributes}: {kind}", self.resource_type)
    }

    /// What happened, why it matters and what to do, each after its label.
    pub fn explanation(&self) -> Vec<(&'static str, String)> {
        let Advice { harm, in_go, in_trueform } = self.kind.advice();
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
