//! The events for what a plan would do, and for what an apply has done.

use std::collections::BTreeMap;

use serde::Serialize;
use trueform_engine::{Action, Change, Plan, PlanMode, Reason, Tally};
use trueform_state::Output;
use trueform_value::Text;

use super::envelope::line;
use super::resource::Resource;
use crate::json::change::{Importing, generated_config};
use crate::json::deferred::{self, Deferred};
use crate::json::value::OutputValue;
use crate::render;

#[derive(Serialize)]
struct ChangeEvent<'a> {
    change: ResourceChange<'a>,
}

#[derive(Serialize)]
struct ResourceChange<'a> {
    resource: Resource<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_resource: Option<Resource<'a>>,
    action: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importing: Option<Importing<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    generated_config: Option<&'a str>,
}

#[derive(Serialize)]
struct DeferredEvent<'a> {
    resource: Resource<'a>,
    reason: &'static str,
}

#[derive(Serialize)]
struct SummaryEvent {
    changes: Summary,
}

#[derive(Serialize)]
struct Summary {
    add: usize,
    change: usize,
    import: usize,
    remove: usize,
    /// Always zero, since a configuration with actions is refused.
    action_invocation: usize,
    operation: &'static str,
}

#[derive(Serialize)]
struct OutputsEvent<'a, T> {
    outputs: BTreeMap<&'a Text, T>,
}

#[derive(Serialize)]
struct PlannedOutput {
    sensitive: bool,
    action: &'static str,
}

/// A plan that has just been made.
pub(crate) fn plan(plan: &Plan) -> String {
    let mut lines = String::new();
    for drift in &plan.drift {
        let change = resource_change(drift);
        let message = format!("{}: Drift detected ({})", drift.address.instance, change.action);
        lines += &line("resource_drift", &message, ChangeEvent { change });
    }
    let is_told = |change: &&Change| change.action != Action::NoOp || change.is_noteworthy();
    lines.extend(plan.changes.iter().filter(is_told).map(planned_change));
    lines.extend(deferred::list(plan).iter().map(deferred_change));
    let tally = counted(plan.tally());
    lines += &summary("plan", tally, &render::summary(tally));
    if !plan.outputs.is_empty() {
        let outputs = plan.outputs.iter().map(|output| {
            let action = action(output.action);
            (&output.name, PlannedOutput { sensitive: output.sensitive, action })
        });
        lines += &outputs_line(outputs.collect());
    }
    lines
}

/// A saved plan that is about to be applied. Only its actions are told again.
pub(crate) fn saved_plan(plan: &Plan) -> String {
    plan.changes.iter().filter(|change| change.action != Action::NoOp).map(planned_change).collect()
}

fn planned_change(planned: &Change) -> String {
    let change = resource_change(planned);
    let message = format!("{}: Plan to {}", planned.address.instance, change.action);
    line("planned_change", &message, ChangeEvent { change })
}

fn deferred_change(deferred: &Deferred<'_>) -> String {
    let resource = Resource::new(&deferred.address.instance);
    let message =
        format!("{}: Waiting, since {}", deferred.address, render::why_waiting(deferred.waiting));
    line("deferred_change", &message, DeferredEvent { resource, reason: deferred.reason() })
}

fn resource_change(change: &Change) -> ResourceChange<'_> {
    ResourceChange {
        resource: Resource::new(&change.address.instance),
        previous_resource: change.previous_address.as_ref().map(Resource::new),
        action: match change.action {
            Action::NoOp if change.previous_address.is_some() => "move",
            Action::NoOp if change.importing.is_some() => "import",
            other => action(other),
        },
        reason: change.reason.map(reason),
        importing: Importing::without_identity(change),
        generated_config: generated_config(change),
    }
}

fn action(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
    }
}

/// The reasons for a replacement have other names here than in a JSON plan.
fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::ReplaceBecauseTainted => "tainted",
        Reason::ReplaceBecauseCannotUpdate => "cannot_update",
        Reason::ReplaceByRequest => "requested",
        Reason::ReplaceByTriggers => "replace_triggered_by",
        other => other.name(),
    }
}

/// Which events end an apply. That goes by the command, and not by what the plan aims at.
#[derive(Clone, Copy, Default)]
pub(crate) enum Ending {
    /// The summary of an apply, and the outputs.
    #[default]
    Apply,
    /// Only the summary of a destroy.
    Destroy,
    /// Only the outputs.
    Refresh,
}

pub(crate) fn applied(ending: Ending, tally: Tally, outputs: &BTreeMap<Text, Output>) -> String {
    let tally = counted(tally);
    let summary = |operation, mode| summary(operation, tally, &render::applied(mode, tally));
    match ending {
        Ending::Apply => summary("apply", PlanMode::Normal) + &stored_outputs(outputs),
        Ending::Destroy => summary("destroy", PlanMode::Destroy),
        Ending::Refresh => stored_outputs(outputs),
    }
}

/// A summary does not count the objects that are forgotten.
fn counted(tally: Tally) -> Tally {
    Tally { forget: 0, ..tally }
}

fn summary(operation: &'static str, tally: Tally, message: &str) -> String {
    let Tally { import, add, change, destroy: remove, .. } = tally;
    let changes = Summary { add, change, import, remove, action_invocation: 0, operation };
    line("change_summary", message, SummaryEvent { changes })
}

fn stored_outputs(outputs: &BTreeMap<Text, Output>) -> String {
    let entries = outputs.iter().map(|(name, output)| {
        let mut entry = OutputValue::stored(output);
        if output.is_secret() {
            entry.value = None;
        }
        (name, entry)
    });
    outputs_line(entries.collect())
}

fn outputs_line(outputs: BTreeMap<&Text, impl Serialize>) -> String {
    line("outputs", &format!("Outputs: {}", outputs.len()), OutputsEvent { outputs })
}
