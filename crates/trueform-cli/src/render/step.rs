//! The line for each step of the engine.

use trueform_engine::{Event, Operation, Verb};

use super::{duration, printable};

pub(crate) fn step(event: Event<'_>) -> String {
    let (address, text) = match event {
        Event::Notice(text) => return printable(text),
        Event::Started(operation) => {
            (operation.address, format!("{}...{}", activity(operation.verb), id(operation)))
        }
        Event::Finished(operation, took) => {
            let id = if operation.verb == Verb::Delete { String::new() } else { id(operation) };
            let text = format!("{} complete after {}{id}", noun(operation.verb), duration(took));
            (operation.address, text)
        }
        Event::Failed(operation, took) => {
            (operation.address, format!("{} failed after {}", noun(operation.verb), duration(took)))
        }
        Event::Progress(address, message) => (address, message.into()),
        Event::ProvisionerStarted(address) => (address, "Provisioning with 'local-exec'...".into()),
        Event::ProvisionerOutput(address, line) => (address, format!("(local-exec) {line}")),
        Event::ProvisionerEnded { address, succeeded } => {
            let result = if succeeded { "complete" } else { "failed" };
            (address, format!("Provisioning {result}"))
        }
    };
    printable(&format!("{address}: {text}"))
}

/// What an operation is called while it runs.
pub(crate) fn activity(verb: Verb) -> &'static str {
    match verb {
        Verb::Refresh => "Refreshing state",
        Verb::Import => "Importing",
        Verb::Read => "Reading",
        Verb::Open => "Opening",
        Verb::Close => "Closing",
        Verb::Create => "Creating",
        Verb::Update => "Modifying",
        Verb::Delete => "Destroying",
    }
}

/// What an operation is called once it has ended.
fn noun(verb: Verb) -> &'static str {
    match verb {
        Verb::Refresh => "Refresh",
        Verb::Import => "Import",
        Verb::Read => "Read",
        Verb::Open => "Opening",
        Verb::Close => "Closing",
        Verb::Create => "Creation",
        Verb::Update => "Modifications",
        Verb::Delete => "Destruction",
    }
}

fn id(operation: Operation<'_>) -> String {
    operation.id.map(|id| format!(" [id={id}]")).unwrap_or_default()
}
