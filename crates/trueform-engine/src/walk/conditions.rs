//! Evaluating validations, preconditions, postconditions and assertions.

use std::fmt::Display;

use trueform_config::Condition;
use trueform_lang::{Expr, Phase, used_values};
use trueform_state::CheckStatus;
use trueform_value::{Code, Diagnostic, Diagnostics, Severity, Type, Value, convert};

use super::{EvalContext, Outcome, WalkOptions};
use crate::program::NodeId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ConditionKind {
    Validation,
    /// A resource's.
    Precondition,
    OutputPrecondition,
    Postcondition,
    Assertion,
}

impl ConditionKind {
    fn summary(self) -> &'static str {
        match self {
            Self::Validation => "Invalid value for variable",
            Self::Precondition | Self::OutputPrecondition => "Precondition failed",
            Self::Postcondition => "Postcondition failed",
            Self::Assertion => "Check failed",
        }
    }

    /// How serious it is for such a condition to be false, if that is to be reported at all.
    fn severity_when_false(self, walk: WalkOptions) -> Option<Severity> {
        match self {
            // Terraform holds a literal argument to its variable's rules even before a plan.
            Self::Validation => Some(Severity::Error),
            Self::OutputPrecondition if walk.phase == Phase::Validate => Some(Severity::Error),
            // Before a plan, a block may be checked that turns out to have no instances.
            _ if walk.phase == Phase::Validate => None,
            Self::Assertion => Some(Severity::Warning),
            _ if walk.is_lenient => Some(Severity::Warning),
            _ => Some(Severity::Error),
        }
    }

    /// Whether such a condition stops the walk when it cannot be evaluated. That goes for a check
    /// too, because it has not failed: it is wrong, and would never guard anything.
    fn must_evaluate(self, walk: WalkOptions) -> bool {
        match self {
            _ if !walk.is_lenient || walk.phase == Phase::Validate => true,
            Self::Validation => true,
            Self::Assertion => walk.has_strict_checks,
            Self::Precondition | Self::OutputPrecondition | Self::Postcondition => false,
        }
    }

    /// Whether the message must be fit to show even if the condition holds, as in Terraform.
    fn checks_unused_message(self, walk: WalkOptions) -> bool {
        match self {
            Self::Validation => false,
            Self::Precondition | Self::Postcondition => walk.phase != Phase::Validate,
            Self::OutputPrecondition | Self::Assertion => true,
        }
    }
}

/// Evaluates `conditions` for the instance of `node` at `address`, and notes how each comes out.
pub(super) fn check(
    scope: EvalContext<'_>,
    node: NodeId,
    address: &dyn Display,
    kind: ConditionKind,
    conditions: &[Condition],
) -> Outcome {
    let evaluator = scope.evaluator;
    let mut diagnostics = Diagnostics::new();
    let mut failures = Vec::new();
    for Condition { condition, message } in conditions {
        let status = diagnostics.take(status_of(scope, condition));
        let message_value = evaluate_message(scope, kind, message, &mut diagnostics);
        let status = match status {
            Some(CheckStatus::Fail) => CheckStatus::Fail,
            Some(status) if message_value.is_some() || kind == ConditionKind::Validation => status,
            _ => CheckStatus::Error,
        };
        let mut failure = None;
        if status == CheckStatus::Fail {
            let text = message_text(message_value.as_ref());
            if let Some(severity) = kind.severity_when_false(evaluator.options) {
                let mut report =
                    Diagnostic::new(severity, Code::ConditionFailed, kind.summary(), &text);
                report.values = Some(used_values(condition, &scope));
                failures.push(report.at(condition.span()));
            }
            failure = Some(text);
        }
        let is_planning = evaluator.options.phase == Phase::Plan && !evaluator.options.is_lenient;
        if status == CheckStatus::Unknown && kind == ConditionKind::Assertion && is_planning {
            let summary = "Check is known only after apply";
            let detail = "The plan cannot tell whether it will hold.";
            failures.push(
                Diagnostic::warning(Code::UnknownValue, summary, detail).at(condition.span()),
            );
        }
        evaluator.checks.note(node, address.to_string(), status, failure);
    }

    if !kind.must_evaluate(evaluator.options) {
        for error in diagnostics.iter_mut() {
            error.severity = Severity::Warning;
        }
    }
    diagnostics.extend(failures);
    for diagnostic in diagnostics.iter_mut() {
        diagnostic.address = Some(address.to_string());
    }
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    evaluator.reporter.report(diagnostics);
    Ok(())
}

fn status_of(scope: EvalContext<'_>, condition: &Expr) -> Outcome<CheckStatus> {
    let converted = convert(&scope.evaluate(condition)?, &Type::Bool);
    let Some(value) = converted.ok().filter(|value| !value.is_null()) else {
        let detail = "It must be true or false.";
        let mut error = Diagnostic::error(Code::InvalidValue, "Invalid condition", detail);
        error.values = Some(used_values(condition, &scope));
        return Err(error.at(condition.span()).into());
    };
    Ok(match value.as_bool() {
        Some(true) => CheckStatus::Pass,
        Some(false) => CheckStatus::Fail,
        None => CheckStatus::Unknown,
    })
}

/// A message is evaluated whether or not its condition holds, as in Terraform.
fn evaluate_message(
    scope: EvalContext<'_>,
    kind: ConditionKind,
    message: &Expr,
    diagnostics: &mut Diagnostics,
) -> Option<Value> {
    let value = diagnostics.take(scope.evaluate(message))?;
    if !kind.checks_unused_message(scope.evaluator.options) {
        return Some(value);
    }
    if value.is_null() || convert(&value, &Type::String).is_err() {
        let detail = "It must be a string, and not null.";
        let error = Diagnostic::error(Code::InvalidValue, "Invalid error_message", detail);
        diagnostics.push(error.at(message.span()));
        return None;
    }
    if !value.is_unknown() && value.marks().restricts_use() {
        let summary = "The error_message holds a secret";
        let detail = "It will not be shown if the condition fails. Leave the secret out of it.";
        diagnostics
            .push(Diagnostic::warning(Code::SecretValue, summary, detail).at(message.span()));
    }
    Some(value)
}

fn message_text(message: Option<&Value>) -> String {
    let value = message.and_then(|value| convert(value, &Type::String).ok());
    if value.as_ref().is_some_and(|value| !value.marks().is_empty()) {
        return "Its error_message holds a secret, so it is not shown.".into();
    }
    match value.as_ref().and_then(|value| value.as_str()) {
        Some(text) => text.trim().into(),
        None => "Its error_message is not a known string.".into(),
    }
}
