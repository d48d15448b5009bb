//! What the probe has found: naming a cause, confirming it, and writing it down.

mod behaviour;
mod conceal;
mod confirm;
mod diagnose;
mod disturbed;
mod errors;
mod excerpt;
mod file_calls;
mod out;
mod page;
mod reproduce;
mod secrets_file;
mod shell;

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::examples::Example;
use crate::mark::fill;
use crate::report::{Behaviour, Clue, Finding, Kind, Severity};
use crate::term::Member;
use crate::trials::Script;
use crate::words::are_of_one_template;

pub(crate) use behaviour::Circumstances;
pub(crate) use confirm::Confirmer;
pub(crate) use diagnose::{Mismatch, mismatches};
pub(crate) use errors::{error_pattern, is_collision, is_own_bug};
pub(crate) use excerpt::{contrasted, shortened, shown};
pub(crate) use out::{check_apart, write_all};
pub(crate) use page::write_page;

/// What a summary has for the word that made a name unique, so that every run says the same.
const SHOWN_MARK: &str = "xyz";

/// A symptom that has been seen once.
#[derive(Clone)]
pub(crate) struct Symptom {
    pub(crate) kind: Kind,
    pub(crate) severity: Severity,
    /// The path of the attribute that is at fault, if one is.
    pub(crate) attribute: Option<String>,
    /// Symptoms of one type with the same cause are one finding.
    pub(crate) cause: String,
    pub(crate) summary: String,
    pub(crate) script: Script,
    /// What it shows that the API does with the attribute.
    pub(crate) behaviour: Option<Behaviour>,
}

impl Symptom {
    fn clue(&self, example: &Example) -> Option<Clue> {
        Some(Clue {
            resource_type: example.name.type_name.to_string(),
            attribute: self.attribute.clone()?,
            behaviour: self.behaviour.clone()?,
            evidence: fill(&self.summary, SHOWN_MARK),
        })
    }

    /// Of those with one cause, the lowest is shown. A zero that is not sent comes last, because it
    /// says less than an update that is ignored for any value.
    fn standing(&self) -> (bool, Severity) {
        (self.kind == Kind::ZeroNotSent, self.severity)
    }
}

/// A finding, and how to show it.
pub(crate) struct Fault {
    pub(crate) example: Example,
    pub(crate) first: Symptom,
    pub(crate) attributes: BTreeSet<String>,
    pub(crate) also_in: BTreeSet<String>,
    clues: Vec<Clue>,
}

/// The confirmed findings of a run.
#[derive(Default)]
pub(crate) struct Faults(Vec<Fault>);

impl Faults {
    /// Whether the symptom would add nothing: its cause is known, for its attribute, at its worst.
    pub(crate) fn cover(&self, example: &Example, symptom: &Symptom) -> bool {
        self.0.iter().any(|fault| {
            fault.shares_cause(example, symptom)
                && fault.first.standing() <= symptom.standing()
                && symptom.attribute.as_ref().is_none_or(|path| fault.attributes.contains(path))
                && symptom.clue(example).is_none_or(|clue| fault.has_clue(&clue))
        })
    }

    /// Whether the symptom would be the one that its finding shows.
    pub(crate) fn would_lead(&self, example: &Example, symptom: &Symptom) -> bool {
        let is_ahead = |fault: &Fault| {
            fault.shares_cause(example, symptom) && fault.first.standing() <= symptom.standing()
        };
        !self.0.iter().any(is_ahead)
    }

    pub(crate) fn add(&mut self, example: &Example, symptom: Symptom) {
        let Some(fault) = self.0.iter_mut().find(|fault| fault.shares_cause(example, &symptom))
        else {
            let attributes = symptom.attribute.iter().cloned().collect();
            let also_in = BTreeSet::new();
            return self.0.push(Fault {
                example: example.clone(),
                clues: symptom.clue(example).into_iter().collect(),
                first: symptom,
                attributes,
                also_in,
            });
        };
        fault.attributes.extend(symptom.attribute.clone());
        fault.clues.extend(symptom.clue(example));
        if symptom.standing() < fault.first.standing() {
            fault.example = example.clone();
            fault.first = symptom;
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Worst first, with those of different types that have one cause merged.
    pub(crate) fn ranked(mut self) -> Vec<Fault> {
        self.0.sort_by_cached_key(|Fault { example, first, .. }| {
            (first.severity, example.name.clone(), first.kind, first.cause.clone())
        });
        let mut merged: Vec<Fault> = Vec::new();
        for fault in self.0 {
            match merged.iter_mut().find(|known| known.shares_code(&fault)) {
                Some(known) => {
                    known.also_in.insert(fault.example.name.type_name.to_string());
                    known.clues.extend(fault.clues);
                }
                None => merged.push(fault),
            }
        }
        merged
    }
}

impl Fault {
    fn has_clue(&self, clue: &Clue) -> bool {
        let is_like = |known: &Clue| {
            known.attribute == clue.attribute && known.behaviour.is_like(&clue.behaviour)
        };
        self.clues.iter().any(is_like)
    }

    fn shares_cause(&self, example: &Example, symptom: &Symptom) -> bool {
        self.example.name.type_name == example.name.type_name && self.first.cause == symptom.cause
    }

    /// Two types whose attributes have the same name, the same description and the same fault
    /// almost surely share the code that has it.
    fn shares_code(&self, other: &Fault) -> bool {
        let description = |fault: &Fault, path: &str| {
            let member = Member::at(&fault.example.schema.block, path)?;
            Some(member.description().to_owned()).filter(|description| !description.is_empty())
        };
        let is_alike = |path: &String| {
            let descriptions = description(self, path).zip(description(other, path));
            self.attributes.contains(path)
                && descriptions.is_some_and(|(ours, theirs)| are_of_one_template(&ours, &theirs))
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
            summary: fill(&self.first.summary, SHOWN_MARK),
            clues: self.clues.clone(),
            reproduction,
        }
    }
}
