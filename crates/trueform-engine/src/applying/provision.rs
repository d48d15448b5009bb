//! The `local-exec` provisioner.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use trueform_os::shell;
use trueform_state::ObjectAddress;
use trueform_value::{Code, Diagnostic, Marks, Severity, Value};

use super::Applier;
use crate::context::Context;
use crate::event::Event;
use crate::program::ProvisionerNode;
use crate::walk::{EvalContext, Outcome};

/// An error quotes this many of a command's last lines.
const LINES_QUOTED: usize = 20;
/// A command may leave a daemon that holds its output open, so that is read only this much longer.
const OUTPUT_GRACE: Duration = Duration::from_millis(200);

/// Runs one provisioner of the object at `address`.
pub(super) async fn provision(
    applier: &Applier<'_>,
    address: &ObjectAddress,
    provisioner: &ProvisionerNode<'_>,
    scope: EvalContext<'_>,
) -> Outcome {
    let context = applier.walk.context;
    let settings = provisioner.template.evaluate(&scope)?;
    // The command may read the state, as an inventory script does.
    applier.journal.recorder.publish().await;
    context.host.event(Event::ProvisionerStarted(address));
    let outcome = local_exec(context, address, &settings).await;
    context.host.event(Event::ProvisionerEnded { address, succeeded: outcome.is_ok() });

    let Err(error) = outcome else { return Ok(()) };
    let mut error = error.at(&provisioner.config.span).about(address);
    if !provisioner.config.may_fail || context.interrupt.is_triggered() {
        return Err(error.into());
    }
    error.severity = Severity::Warning;
    applier.walk.reporter.report(error);
    Ok(())
}

async fn local_exec(
    context: &Context<'_>,
    address: &ObjectAddress,
    settings: &Value,
) -> Result<(), Diagnostic> {
    let failed = |detail: &str| Diagnostic::error(Code::Provisioner, "Provisioner failed", detail);
    let words = command_line(settings).ok_or_else(|| failed("Its command is empty or unknown."))?;
    let stand_in = stand_in(settings.deep_marks());
    let show = |line: &str| {
        context.host.event(Event::ProvisionerOutput(address, stand_in.unwrap_or(line)));
    };
    // These lines are Terraform's, since they are part of the stream of events.
    if settings.get("quiet").and_then(Value::as_bool) == Some(true) {
        show("local-exec: Executing: Suppressed by quiet=true");
    } else {
        let quoted: Vec<_> = words.iter().map(|word| format!("{word:?}")).collect();
        show(&format!("Executing: [{}]", quoted.join(" ")));
    }

    let mut last_lines = VecDeque::new();
    let on_line = |line: &str| {
        show(line);
        if stand_in.is_some() {
            return;
        }
        if last_lines.len() == LINES_QUOTED {
            last_lines.pop_front();
        }
        last_lines.push_back(format!("\n  {line}"));
    };
    let status = tokio::select! {
        status = run(command(context, &words, settings), on_line) => status,
        () = context.interrupt.triggered() => return Err(failed("It was interrupted.")),
    };
    let status = status.map_err(|error| failed(&format!("It could not be run: {error}.")))?;
    if status.success() {
        return Ok(());
    }
    let mut detail = format!("The command ended with {status}.");
    if !last_lines.is_empty() {
        detail += " Its last output was:";
        detail.extend(last_lines);
    }
    Err(failed(&detail))
}

/// What is shown in place of each line, if the provisioner's settings have any of these `marks`.
fn stand_in(marks: Marks) -> Option<&'static str> {
    if marks.is_empty() {
        return None;
    }
    Some(match (marks.is_sensitive(), marks.is_ephemeral()) {
        (true, true) => "(output suppressed due to sensitive, ephemeral value in config)",
        (false, true) => "(output suppressed due to ephemeral value in config)",
        (_, false) => "(output suppressed due to sensitive value in config)",
    })
}

/// The interpreter and its arguments, of which the last is the script. It is never empty.
fn command_line(settings: &Value) -> Option<Vec<&str>> {
    let script = settings.get("command")?.as_str()?;
    if script.is_empty() || !settings.is_wholly_known() {
        return None;
    }
    let interpreter = settings.get("interpreter").and_then(Value::as_elements).unwrap_or_default();
    let mut words: Vec<&str> = interpreter.iter().filter_map(Value::as_str).collect();
    if words.is_empty() {
        words = shell::DEFAULT.to_vec();
    }
    words.push(script);
    Some(words)
}

fn command(context: &Context<'_>, words: &[&str], settings: &Value) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stdin(Stdio::null()).kill_on_drop(true);
    let folder = settings.get("working_dir").and_then(Value::as_str).unwrap_or(".");
    command.current_dir(context.base_dir.join(folder));
    if let Some(variables) = settings.get("environment").and_then(Value::as_entries) {
        command.envs(variables.iter().filter_map(|(name, value)| Some((&**name, value.as_str()?))));
    }
    command
}

/// Runs `command`, passing each line of its output and errors to `on_line`.
async fn run(command: Command, mut on_line: impl FnMut(&str)) -> io::Result<ExitStatus> {
    let (mut child, output) = shell::spawn_merged(command)?;
    let mut lines = BufReader::new(output).split(b'\n');
    let mut listen = std::pin::pin!(async {
        while let Ok(Some(line)) = lines.next_segment().await {
            on_line(String::from_utf8_lossy(&line).trim_end_matches('\r'));
        }
    });
    tokio::select! {
        () = &mut listen => child.wait().await,
        status = child.wait() => {
            let _ = tokio::time::timeout(OUTPUT_GRACE, listen).await;
            status
        }
    }
}
