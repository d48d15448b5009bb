//! The events for operations and provisioners, as they run.

use std::time::Duration;

use serde::Serialize;
use trueform_engine::{Event, Operation, Verb};
use trueform_state::ObjectAddress;

use super::envelope::{line, log};
use super::resource::Resource;
use crate::render;

#[derive(Serialize)]
struct HookEvent<T> {
    hook: T,
}

#[derive(Serialize)]
struct OperationHook<'a> {
    resource: Resource<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_value: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elapsed_seconds: Option<u64>,
}

#[derive(Serialize)]
struct ProvisionerHook<'a> {
    resource: Resource<'a>,
    provisioner: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a str>,
}

/// How far an operation has come, and how long that took.
#[derive(Clone, Copy)]
enum Stage {
    Start,
    Progress(Duration),
    Complete(Duration),
    Errored(Duration),
}

/// The line for one step of the engine, which is empty if Terraform has no event for it.
pub(crate) fn step(event: Event<'_>) -> String {
    match event {
        Event::Started(operation) => operation_line(operation, Stage::Start),
        Event::Finished(operation, took) => operation_line(operation, Stage::Complete(took)),
        Event::Failed(operation, took) => operation_line(operation, Stage::Errored(took)),
        Event::ProvisionerStarted(address) => {
            provisioner_line("start", address, "Provisioning with 'local-exec'...", None)
        }
        Event::ProvisionerOutput(address, text) => match text.trim_end() {
            "" => String::new(),
            text => {
                provisioner_line("progress", address, &format!("(local-exec): {text}"), Some(text))
            }
        },
        Event::ProvisionerEnded { address, succeeded } => {
            let stage = if succeeded { "complete" } else { "errored" };
            provisioner_line(stage, address, &format!("(local-exec) Provisioning {stage}"), None)
        }
        Event::Progress(..) | Event::Notice(_) => log(&render::step(event)),
    }
}

/// Says that an operation is still running.
pub(crate) fn reminder(operation: Operation<'_>, elapsed: Duration) -> String {
    operation_line(operation, Stage::Progress(elapsed))
}

fn operation_line(operation: Operation<'_>, stage: Stage) -> String {
    let (family, action, activity, noun) = match (operation.verb, stage) {
        (Verb::Refresh, _) => return refresh_line(operation, stage),
        // A read that fails has only its diagnostic.
        (Verb::Import, _) | (Verb::Read, Stage::Errored(_)) => return String::new(),
        (Verb::Read, _) => ("apply", "read", "Refreshing", "Refresh"),
        (Verb::Create, _) => ("apply", "create", "Creating", "Creation"),
        (Verb::Update, _) => ("apply", "update", "Modifying", "Modifications"),
        (Verb::Delete, _) => ("apply", "delete", "Destroying", "Destruction"),
        (Verb::Open, _) => ("ephemeral_op", "open", "Opening", "Opening"),
        (Verb::Close, _) => ("ephemeral_op", "close", "Closing", "Closing"),
    };
    let (stage_name, elapsed, text) = match stage {
        Stage::Start => ("start", None, format!("{activity}...")),
        Stage::Progress(time) => {
            let activity = activity.to_lowercase();
            ("progress", Some(time), format!("Still {activity}... [{} elapsed]", duration(time)))
        }
        Stage::Complete(time) => {
            ("complete", Some(time), format!("{noun} complete after {}", duration(time)))
        }
        Stage::Errored(time) => {
            ("errored", Some(time), format!("{noun} errored after {}", duration(time)))
        }
    };
    let id = match (stage, operation.verb) {
        (Stage::Errored(_), _) | (Stage::Complete(_), Verb::Delete) => None,
        _ => operation.id,
    };
    let hook = OperationHook {
        action: Some(action),
        elapsed_seconds: elapsed.map(|elapsed| elapsed.as_secs()),
        ..OperationHook::new(Operation { id, ..operation })
    };
    hook.line(&format!("{family}_{stage_name}"), operation.address, &text)
}

fn refresh_line(operation: Operation<'_>, stage: Stage) -> String {
    let (kind, text) = match stage {
        Stage::Start => ("refresh_start", "Refreshing state..."),
        Stage::Complete(_) => ("refresh_complete", "Refresh complete"),
        Stage::Progress(_) | Stage::Errored(_) => return String::new(),
    };
    OperationHook::new(operation).line(kind, operation.address, text)
}

impl<'a> OperationHook<'a> {
    fn new(operation: Operation<'a>) -> Self {
        Self {
            resource: Resource::new(&operation.address.instance),
            action: None,
            id_key: operation.id.map(|_| "id"),
            id_value: operation.id,
            elapsed_seconds: None,
        }
    }

    fn line(self, kind: &str, address: &ObjectAddress, text: &str) -> String {
        let mut message = format!("{}: {text}", address.instance);
        if let (Some(key), Some(value)) = (self.id_key, self.id_value) {
            message += &format!(" [{key}={value}]");
        }
        line(kind, &message, HookEvent { hook: self })
    }
}

fn provisioner_line(
    stage: &str,
    address: &ObjectAddress,
    text: &str,
    output: Option<&str>,
) -> String {
    let instance = &address.instance;
    let resource = Resource::new(instance);
    let hook = ProvisionerHook { resource, provisioner: "local-exec", output };
    line(&format!("provision_{stage}"), &format!("{instance}: {text}"), HookEvent { hook })
}

/// Whole seconds, in Go's form: `5s`, `1m5s`, `1h0m5s`.
fn duration(time: Duration) -> String {
    let seconds = time.as_secs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    }
}
