//! Judging conditions, and keeping their results.

use std::collections::BTreeMap;
use std::fmt::Display;

use trueform_lang::Phase;
use trueform_state::{CheckKind, CheckResult, CheckStatus, CheckedObject};
use trueform_value::{Code, Diagnostic, Diagnostics, Severity, Type, convert};

use super::{Outcome, Place, Run, Site};
use crate::config::Condition;
use crate::program::{Program, Task};

/// The results so far, for each node that has conditions.
pub(crate) struct Checks(BTreeMap<usize, Block>);

struct Block {
    kind: CheckKind,
    name: String,
    conditions: usize,
    /// Absent until the block's instances are known.
    objects: Option<BTreeMap<String, Verdicts>>,
}

#[derive(Default)]
struct Verdicts {
    statuses: Vec<CheckStatus>,
    failures: Vec<String>,
}

impl Checks {
    pub(super) fn new(program: &Program<'_>) -> Self {
        let blocks = program.nodes.iter().enumerate().filter_map(|(node, found)| {
            let (kind, conditions) = match &found.task {
                Task::Variable(variable) => (CheckKind::Var, variable.validations.len()),
                Task::Output(output) => (CheckKind::Output, output.preconditions.len()),
                Task::Check(check) => (CheckKind::Check, check.assertions.len()),
                Task::Resource(resource) => {
                    let own = &resource.config.lifecycle;
                    (CheckKind::Resource, own.preconditions.len() + own.postconditions.len())
                }
                _ => return None,
            };
            let block = || Block { kind, name: program.describe(node), conditions, objects: None };
            (conditions > 0).then(|| (node, block()))
        });
        Self(blocks.collect())
    }

    /// Notes that the instances of `node` are known, even if there are none.
    pub(crate) fn begin(&mut self, node: usize) {
        if let Some(block) = self.0.get_mut(&node) {
            block.objects.get_or_insert_default();
        }
    }

    fn note(&mut self, node: usize, address: String, status: CheckStatus, failure: Option<String>) {
        if let Some(block) = self.0.get_mut(&node) {
            let verdicts = block.objects.get_or_insert_default().entry(address).or_default();
            verdicts.statuses.push(status);
            verdicts.failures.extend(failure);
        }
    }

    pub(crate) fn results(&self) -> Vec<CheckResult> {
        let results = self.0.values().map(|block| {
            let objects = block.objects.as_ref().map(|objects| {
                let objects = objects.iter().map(|(address, Verdicts { statuses, failures })| {
                    let unjudged =
                        (statuses.len() < block.conditions).then_some(CheckStatus::Unknown);
                    let status = statuses.iter().copied().chain(unjudged).max();
                    let (address, failures) = (address.clone(), failures.clone());
                    CheckedObject { address, status: status.unwrap_or(CheckStatus::Pass), failures }
                });
                objects.collect::<Vec<_>>()
            });
            let status = objects.as_ref().map_or(CheckStatus::Unknown, |objects| {
                objects.iter().map(|object| object.status).max().unwrap_or(CheckStatus::Pass)
            });
            CheckResult { kind: block.kind, block: block.name.clone(), status, objects }
        });
        let mut results: Vec<_> = results.collect();
        results.sort_by(|a, b| a.block.cmp(&b.block));
        results
    }
}

impl Run<'_> {
    /// A walk that makes nothing new is not stopped by a resource's or output's condition.
    pub(crate) fn condition_severity(&self) -> Severity {
        if self.is_lenient && self.phase != Phase::Validate {
            Severity::Warning
        } else {
            Severity::Error
        }
    }
}

impl Site<'_> {
    /// A check's own data source fails its check with a warning, and does not stop the run.
    pub(crate) fn tolerate_in_check<T>(&self, outcome: Outcome<T>) -> Outcome<Option<T>> {
        let (program, check) = (self.run.program, self.run.program.check_of(self.node));
        let (mut errors, check) = match (outcome, check) {
            (Err(errors), Some(check)) => (self.locate_all(errors), check),
            (outcome, _) => return outcome.map(Some),
        };
        if let Task::Check(block) = &program.nodes[check].task {
            let address = format!("{}check.{}", self.address.instance.module.prefix(), block.name);
            let failure = errors.first().map(|error| error.summary.clone());
            self.run.checks.borrow_mut().note(check, address, CheckStatus::Fail, failure);
        }
        errors.iter_mut().for_each(|error| error.severity = Severity::Warning);
        self.run.report(errors);
        Ok(None)
    }
}

impl Place<'_> {
    /// Judges `conditions` for the instance at `address`. A failure has `severity`.
    pub(crate) fn judge(
        &self,
        node: usize,
        address: &dyn Display,
        conditions: &[Condition],
        summary: &str,
        severity: Severity,
    ) -> Outcome {
        let (mut said, mut failures) = (Diagnostics::new(), Diagnostics::new());
        for rule in conditions {
            let (status, failure) = match said.take(self.holds(rule)) {
                Some(Some(true)) => (CheckStatus::Pass, None),
                Some(Some(false)) => (CheckStatus::Fail, Some(self.message(rule, &mut said))),
                Some(None) => (CheckStatus::Unknown, None),
                None => (CheckStatus::Error, None),
            };
            // Before a plan, a block may be judged that turns out to have no instances.
            // Terraform holds a literal argument to its variable's rules all the same.
            let counts = self.run.phase != Phase::Validate || self.judged.is_some();
            if let Some(message) = failure.as_ref().filter(|_| counts) {
                let mut failure = Diagnostic::error(Code::ConditionFailed, summary, message)
                    .at(rule.condition.span());
                failure.severity = severity;
                failures.push(failure);
            }
            self.run.checks.borrow_mut().note(node, address.to_string(), status, failure);
        }
        // A check that cannot be evaluated has not failed: it is wrong, and would never guard.
        let is_check = matches!(self.run.program.nodes[node].task, Task::Check(_));
        let is_strict = is_check && self.run.has_strict_checks;
        if !is_strict && self.run.condition_severity() == Severity::Warning {
            said.iter_mut().for_each(|error| error.severity = severity);
        }
        said.extend(failures);
        said.iter_mut().for_each(|diagnostic| diagnostic.address = Some(address.to_string()));
        if said.has_errors() {
            return Err(said);
        }
        self.run.report(said);
        Ok(())
    }

    /// `None` if that cannot be told yet.
    fn holds(&self, Condition { condition, .. }: &Condition) -> Outcome<Option<bool>> {
        match convert(&self.evaluate(condition)?, &Type::Bool) {
            Ok(value) if !value.is_null() => Ok(value.as_bool()),
            _ => {
                let error = Diagnostic::error(
                    Code::InvalidValue,
                    "Invalid condition",
                    "It must be true or false.",
                );
                Err(error.at(condition.span()).into())
            }
        }
    }

    fn message(&self, Condition { message, .. }: &Condition, said: &mut Diagnostics) -> String {
        let text = said.take(self.evaluate(message)).and_then(|v| convert(&v, &Type::String).ok());
        match text.as_ref().map(|text| (text.marks().is_empty(), text.as_str())) {
            Some((true, Some(text))) => text.trim().into(),
            Some((false, _)) => "Its error_message holds a secret, so it is not shown.".into(),
            _ => "Its error_message is not a known string.".into(),
        }
    }
}
