//! What the probe has found: naming a cause, confirming it, and writing it down.

mod conceal;
mod confirm;
mod diagnose;
mod file_calls;
mod kind;
mod out;
mod reproduce;
mod secrets_file;
mod waivers;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub(crate) use confirm::confirm;
pub(crate) use diagnose::{
    Mismatch, changed_members, contrasted, generalise, is_collision, is_own_bug, mismatches,
    shortened, shown, wording,
};
pub use kind::{Advice, Kind, Severity};
pub(crate) use out::{check_apart, write_all};
pub use waivers::Waivers;

use crate::examples::Example;
use crate::lab::Script;
use crate::term::Member;

/// What a summary has for the word that made a name unique, so that every run says the same.
const SHOWN_MARK: &str = "xyz";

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

/// A symptom that has been seen once.
#[derive(Clone)]
pub(crate) struct Suspect {
    pub(crate) kind: Kind,
    pub(crate) severity: Severity,
    /// The path of the attribute that is at fault, if one is.
    pub(crate) attribute: Option<String>,
    /// Suspects of one type with the same cause are one finding.
    pub(crate) cause: String,
    pub(crate) summary: String,
    pub(crate) script: Script,
}

impl Suspect {
    /// Of those with one cause, the least is shown. If no update takes, zero is nothing special.
    fn standing(&self) -> (bool, Severity) {
        (self.kind == Kind::ZeroNotSent, self.severity)
    }
}

/// A finding, and how to show it.
pub(crate) struct Case {
    pub(crate) example: Example,
    pub(crate) first: Suspect,
    pub(crate) attributes: BTreeSet<String>,
    pub(crate) also_in: BTreeSet<String>,
}

/// The confirmed findings of a run.
#[derive(Default)]
pub(crate) struct Cases(Vec<Case>);

impl Cases {
    /// Whether the suspect would add nothing: its cause is known, for its attribute, at its worst.
    pub(crate) fn cover(&self, example: &Example, suspect: &Suspect) -> bool {
        self.0.iter().any(|case| {
            case.shares_cause(example, suspect)
                && case.first.standing() <= suspect.standing()
                && suspect.attribute.as_ref().is_none_or(|path| case.attributes.contains(path))
        })
    }

    /// Whether the suspect would be the one that its finding shows.
    pub(crate) fn would_lead(&self, example: &Example, suspect: &Suspect) -> bool {
        let is_ahead = |case: &Case| {
            case.shares_cause(example, suspect) && case.first.standing() <= suspect.standing()
        };
        !self.0.iter().any(is_ahead)
    }

    pub(crate) fn add(&mut self, example: &Example, suspect: Suspect) {
        let Some(case) = self.0.iter_mut().find(|case| case.shares_cause(example, &suspect)) else {
            let attributes = suspect.attribute.iter().cloned().collect();
            let also_in = BTreeSet::new();
            return self.0.push(Case {
                example: example.clone(),
                first: suspect,
                attributes,
                also_in,
            });
        };
        case.attributes.extend(suspect.attribute.clone());
        if suspect.standing() < case.first.standing() {
            case.example = example.clone();
            case.first = suspect;
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Worst first, with those of different types that have one cause merged.
    pub(crate) fn ranked(mut self) -> Vec<Case> {
        self.0.sort_by_cached_key(|Case { example, first, .. }| {
            (first.severity, example.name.clone(), first.kind, first.cause.clone())
        });
        let mut merged: Vec<Case> = Vec::new();
        for case in self.0 {
            match merged.iter_mut().find(|known| known.shares_code(&case)) {
                Some(known) => drop(known.also_in.insert(case.example.name.type_name.to_string())),
                None => merged.push(case),
            }
        }
        merged
    }
}

impl Case {
    fn shares_cause(&self, example: &Example, suspect: &Suspect) -> bool {
        self.example.name.type_name == example.name.type_name && self.first.cause == suspect.cause
    }

    /// Two types whose attributes have the same name, the same description and the same fault
    /// almost surely share the code that has it.
    fn shares_code(&self, other: &Case) -> bool {
        let description = |case: &Case, path: &str| {
            let member = Member::find(&case.example.schema.block, path.split('.').next()?)?;
            Some(member.description().to_owned()).filter(|description| !description.is_empty())
        };
        let is_alike = |path: &String| {
            self.attributes.contains(path)
                && description(self, path)
                    .is_some_and(|text| Some(text) == description(other, path))
        };
        self.example.source == other.example.source
            && (self.first.kind, &self.first.cause) == (other.first.kind, &other.first.cause)
            && !other.attributes.is_empty()
            && other.attributes.iter().all(is_alike)
    }

    pub(crate) fn finding(&self, reproduction: Option<PathBuf>) -> Finding {
        Finding {
            resource_type: self.example.name.type_name.to_string(),
            also_in: self.also_in.iter().cloned().collect(),
            attributes: self.attributes.iter().cloned().collect(),
            kind: self.first.kind,
            severity: self.first.severity,
            summary: crate::hcl::fill(&self.first.summary, SHOWN_MARK),
            reproduction,
        }
    }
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
        lines.extend((!self.also_in.is_empty()).then(|| ("Also in", self.also_in.join(", "))));
        lines.push(("Why it matters", harm.into()));
        lines.push(("Fix in Go", in_go.into()));
        lines.push(("Fix in trueform", in_trueform.into()));
        lines
    }
}
