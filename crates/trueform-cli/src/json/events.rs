//! The stream that `plan -json` and `apply -json` print. Each function returns whole lines.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use trueform_engine::{Action, Change, Event, Operation, Plan, PlanMode, Reason, Tally, Verb};
use trueform_state::{InstanceAddress, Output, TERRAFORM_VERSION};
use trueform_value::{Diagnostic, Text};

use super::{merged, sparse, value};
use crate::render;

pub(super) fn line(kind: &str, message: &str, members: Json) -> String {
    let envelope = json!({
        "@level": "info",
        "@message": message,
        "@module": "terraform.ui",
        "@timestamp": format!("{:.6}", Timestamp::now()),
        "type": kind,
    });
    format!("{}\n", merged(envelope, members))
}

pub(crate) fn version() -> String {
    let ours = env!("CARGO_PKG_VERSION");
    let members = json!({ "terraform": TERRAFORM_VERSION, "trueform": ours, "ui": "1.3" });
    line("version", &format!("trueform {ours}"), members)
}

pub(crate) fn log(message: &str) -> String {
    line("log", message, json!({}))
}

pub(crate) fn diagnostic(diagnostic: &Diagnostic) -> String {
    let (level, label) =
        if diagnostic.is_error() { ("error", "Error") } else { ("warn", "Warning") };
    let members = json!({ "@level": level, "diagnostic": super::diagnostic(diagnostic) });
    line("diagnostic", &format!("{label}: {}", diagnostic.summary), members)
}

fn resource(instance: &InstanceAddress) -> Json {
    let InstanceAddress { module, resource, key } = instance;
    json!({
        "addr": instance.to_string(),
        "module": module.to_string(),
        "resource": format!("{resource}{key}"),
        "implied_provider": resource.type_name.split('_').next(),
        "resource_type": resource.type_name,
        "resource_name": resource.name,
        "resource_key": key,
    })
}

pub(crate) fn step(event: Event<'_>, message: &str) -> String {
    let provisioner = |stage: &str, instance, output: Option<&str>| {
        let hook = json!({ "resource": resource(instance), "provisioner": "local-exec", "output": output });
        line(&format!("provision_{stage}"), message, json!({ "hook": super::without_nulls(hook) }))
    };
    match event {
        Event::Started(operation) => hook("start", operation, None, message),
        Event::Finished(operation, took) => hook("complete", operation, Some(took), message),
        Event::Failed(operation, took) => hook("errored", operation, Some(took), message),
        Event::ProvisionerStarted(address) => provisioner("start", &address.instance, None),
        Event::ProvisionerOutput(address, text) => {
            provisioner("progress", &address.instance, Some(text))
        }
        Event::ProvisionerEnded { address, succeeded } => {
            provisioner(if succeeded { "complete" } else { "errored" }, &address.instance, None)
        }
        Event::Progress(..) | Event::Notice(_) => log(message),
    }
}

/// Says that an operation is still running.
pub(crate) fn reminder(operation: Operation<'_>, elapsed: Duration, message: &str) -> String {
    hook("progress", operation, Some(elapsed), message)
}

fn hook(stage: &str, operation: Operation<'_>, elapsed: Option<Duration>, message: &str) -> String {
    let (family, action) = match operation.verb {
        Verb::Refresh if matches!(stage, "start" | "complete") => ("refresh", None),
        Verb::Refresh | Verb::Import => return log(message),
        Verb::Open => ("ephemeral_op", Some("open")),
        Verb::Close => ("ephemeral_op", Some("close")),
        Verb::Read => ("apply", Some("read")),
        Verb::Create => ("apply", Some("create")),
        Verb::Update => ("apply", Some("update")),
        Verb::Delete => ("apply", Some("delete")),
    };
    let hook = sparse(json!({
        "resource": resource(&operation.address.instance),
        "action": action,
        "id_key": operation.id.map(|_| "id"),
        "id_value": operation.id,
        "elapsed_seconds": elapsed.map(|elapsed| elapsed.as_secs()),
    }));
    line(&format!("{family}_{stage}"), message, json!({ "hook": hook }))
}

pub(crate) fn plan(plan: &Plan) -> String {
    let mut lines: String =
        plan.drift.iter().map(|it| change("resource_drift", "Drift:", it)).collect();
    let changes = plan.changes.iter().filter(|change| change.is_noteworthy());
    lines.extend(changes.map(|it| change("planned_change", "Plan to", it)));
    lines += &summary("plan", plan.tally(), &render::summary(plan.tally()));
    if !plan.outputs.is_empty() {
        let outputs = plan.outputs.iter().map(|output| {
            (
                &*output.name,
                json!({ "sensitive": output.sensitive, "action": action(output.action) }),
            )
        });
        lines += &outputs_line(plan.outputs.len(), outputs.collect());
    }
    lines
}

fn change(kind: &str, verb: &str, change: &Change) -> String {
    let action = match change.action {
        Action::NoOp if change.previous_address.is_some() => "move",
        Action::NoOp if change.importing.is_some() => "import",
        other => action(other),
    };
    let members = sparse(json!({
        "resource": resource(&change.address.instance),
        "previous_resource": change.previous_address.as_ref().map(resource),
        "action": action,
        "reason": change.reason.map(reason),
        "importing": change.importing.as_ref().map(super::plan::importing),
    }));
    line(kind, &format!("{}: {verb} {action}", change.address), json!({ "change": members }))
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
fn reason(reason: Reason) -> Json {
    match reason {
        Reason::ReplaceBecauseTainted => json!("tainted"),
        Reason::ReplaceBecauseCannotUpdate => json!("cannot_update"),
        Reason::ReplaceByRequest => json!("requested"),
        Reason::ReplaceByTriggers => json!("replace_triggered_by"),
        other => json!(other),
    }
}

pub(crate) fn applied(mode: PlanMode, tally: Tally) -> String {
    let operation = if mode == PlanMode::Destroy { "destroy" } else { "apply" };
    summary(operation, tally, &render::applied(mode, tally))
}

fn summary(operation: &str, tally: Tally, message: &str) -> String {
    let Tally { import, add, change, destroy, forget } = tally;
    let changes = json!({
        "add": add, "change": change, "import": import, "remove": destroy, "forget": forget,
        "operation": operation,
    });
    line("change_summary", message, json!({ "changes": changes }))
}

pub(crate) fn outputs(outputs: &BTreeMap<Text, Output>) -> String {
    let entries = outputs.iter().map(|(name, output)| {
        let mut entry = value::output(output);
        if output.is_secret() {
            entry["value"] = Json::Null;
        }
        (&**name, super::without_nulls(entry))
    });
    outputs_line(outputs.len(), entries.collect())
}

fn outputs_line(count: usize, outputs: Json) -> String {
    line("outputs", &format!("Outputs: {count}"), json!({ "outputs": outputs }))
}
