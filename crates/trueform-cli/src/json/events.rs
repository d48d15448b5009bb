//! The stream that `plan -json` and `apply -json` print. Each function returns whole lines.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use trueform_engine::{Action, Change, Event, Operation, Plan, PlanMode, Reason, Tally, Verb};
use trueform_state::{InstanceAddress, ObjectAddress, Output, TERRAFORM_VERSION};
use trueform_value::{Diagnostic, Text};

use super::{merged, sparse, value, without_nulls};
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
    let level = if diagnostic.is_error() { "error" } else { "warn" };
    let label = if diagnostic.is_error() { "Error" } else { "Warning" };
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

/// How far an operation or a provisioner has come.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Start,
    Progress,
    Complete,
    Errored,
}

impl Stage {
    /// The type of an event in a family such as `apply`.
    fn event_type(self, family: &str) -> String {
        let suffix = match self {
            Self::Start => "start",
            Self::Progress => "progress",
            Self::Complete => "complete",
            Self::Errored => "errored",
        };
        format!("{family}_{suffix}")
    }
}

pub(crate) fn step(event: Event<'_>, message: &str) -> String {
    match event {
        Event::Started(operation) => hook(Stage::Start, operation, None, message),
        Event::Finished(operation, took) => hook(Stage::Complete, operation, Some(took), message),
        Event::Failed(operation, took) => hook(Stage::Errored, operation, Some(took), message),
        Event::ProvisionerStarted(address) => provisioner(Stage::Start, address, None, message),
        Event::ProvisionerOutput(address, text) => {
            provisioner(Stage::Progress, address, Some(text), message)
        }
        Event::ProvisionerEnded { address, succeeded } => {
            let stage = if succeeded { Stage::Complete } else { Stage::Errored };
            provisioner(stage, address, None, message)
        }
        Event::Progress(..) | Event::Notice(_) => log(message),
    }
}

/// Says that an operation is still running.
pub(crate) fn reminder(operation: Operation<'_>, elapsed: Duration, message: &str) -> String {
    hook(Stage::Progress, operation, Some(elapsed), message)
}

fn hook(
    stage: Stage,
    operation: Operation<'_>,
    elapsed: Option<Duration>,
    message: &str,
) -> String {
    let (family, action) = match operation.verb {
        Verb::Refresh if matches!(stage, Stage::Start | Stage::Complete) => ("refresh", None),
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
    line(&stage.event_type(family), message, json!({ "hook": hook }))
}

fn provisioner(
    stage: Stage,
    address: &ObjectAddress,
    output: Option<&str>,
    message: &str,
) -> String {
    let hook = without_nulls(json!({
        "resource": resource(&address.instance),
        "provisioner": "local-exec",
        "output": output,
    }));
    line(&stage.event_type("provision"), message, json!({ "hook": hook }))
}

pub(crate) fn plan(plan: &Plan) -> String {
    let mut lines = String::new();
    for drift in &plan.drift {
        lines += &change("resource_drift", "Drift:", drift);
    }
    for planned in plan.changes.iter().filter(|change| change.is_noteworthy()) {
        lines += &change("planned_change", "Plan to", planned);
    }
    lines += &summary("plan", plan.tally(), &render::summary(plan.tally()));
    if !plan.outputs.is_empty() {
        let outputs = plan.outputs.iter().map(|output| {
            let entry = json!({ "sensitive": output.sensitive, "action": action(output.action) });
            (&*output.name, entry)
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
        other => json!(other.name()),
    }
}

pub(crate) fn applied(mode: PlanMode, tally: Tally) -> String {
    let operation = if mode == PlanMode::Destroy { "destroy" } else { "apply" };
    summary(operation, tally, &render::applied(mode, tally))
}

fn summary(operation: &str, tally: Tally, message: &str) -> String {
    let Tally { import, add, change, destroy, forget } = tally;
    let changes = json!({
        "add": add,
        "change": change,
        "import": import,
        "remove": destroy,
        "forget": forget,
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
        (&**name, without_nulls(entry))
    });
    outputs_line(outputs.len(), entries.collect())
}

fn outputs_line(count: usize, outputs: Json) -> String {
    line("outputs", &format!("Outputs: {count}"), json!({ "outputs": outputs }))
}
