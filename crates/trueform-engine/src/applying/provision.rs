//! The `local-exec` provisioner.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use trueform_os::shell;
use trueform_value::{Code, Diagnostic, Severity, Value};

use super::Applier;
use crate::Event;
use crate::config::Provisioner;
use crate::program::Template;
use crate::run::{Outcome, Place, Subject};

/// An error quotes this many of a command's last lines.
const LINES_QUOTED: usize = 20;
/// A command may leave a daemon that holds its output open, so that is read only this much longer.
const OUTPUT_GRACE: Duration = Duration::from_millis(200);

impl Applier<'_> {
    /// Runs those of `all` that are for this moment, in order.
    pub(super) async fn provision(
        &self,
        subject: &Subject<'_>,
        all: &[(&Provisioner, Template)],
        on_destroy: bool,
        scope: Place<'_>,
    ) -> Outcome {
        let (host, address) = (&self.run.engine.host, &subject.address);
        for (provisioner, template) in all.iter().filter(|(p, _)| p.on_destroy == on_destroy) {
            let settings = template.evaluate(&scope)?;
            // The command may read the state, as an inventory script does.
            self.recorder.publish().await;
            host.event(Event::ProvisionerStarted(address));
            let outcome = self.local_exec(subject, &settings).await;
            host.event(Event::ProvisionerEnded { address, succeeded: outcome.is_ok() });
            let Err(detail) = outcome else { continue };
            let mut error = Diagnostic::error(Code::Provisioner, "Provisioner failed", detail)
                .at(&provisioner.span)
                .about(address);
            if !provisioner.may_fail || self.run.engine.interrupt.is_triggered() {
                return Err(error.into());
            }
            error.severity = Severity::Warning;
            self.run.report(error);
        }
        Ok(())
    }

    async fn local_exec(&self, subject: &Subject<'_>, settings: &Value) -> Result<(), String> {
        let say = |line: &str| {
            self.run.engine.host.event(Event::ProvisionerOutput(&subject.address, line))
        };
        let text = |name| settings.get(name).and_then(Value::as_str);
        let script = text("command").filter(|_| settings.is_wholly_known());
        let script =
            script.filter(|script| !script.is_empty()).ok_or("Its command is empty or unknown.")?;
        let interpreter =
            settings.get("interpreter").and_then(Value::as_elements).unwrap_or_default();
        let mut words: Vec<&str> = interpreter.iter().filter_map(Value::as_str).collect();
        if words.is_empty() {
            words = shell::DEFAULT.to_vec();
        }
        words.push(script);

        let mut command = Command::new(words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).kill_on_drop(true);
        command.current_dir(self.run.engine.base_dir.join(text("working_dir").unwrap_or(".")));
        let environment = settings.get("environment").and_then(Value::as_entries).into_iter();
        command.envs(
            environment.flat_map(|all| all.iter()).filter_map(|(k, v)| Some((&**k, v.as_str()?))),
        );

        let is_secret = !settings.deep_marks().is_empty();
        if is_secret {
            say("(the command and its output are hidden, because it is given a secret)");
        } else if settings.get("quiet").and_then(Value::as_bool) != Some(true) {
            say(&format!("Executing: {words:?}"));
        }
        let mut last = VecDeque::new();
        let heard = |line: &str| {
            if !is_secret {
                say(line);
                last.drain(..last.len().saturating_sub(LINES_QUOTED - 1));
                last.push_back(format!("\n  {line}"));
            }
        };
        let status = tokio::select! {
            status = run(command, heard) => status.map_err(|e| format!("It could not be run: {e}."))?,
            () = self.run.engine.interrupt.triggered() => return Err("It was interrupted.".into()),
        };
        if status.success() {
            return Ok(());
        }
        let quoted = if last.is_empty() { "" } else { " Its last output was:" };
        Err(format!("The command ended with {status}.{quoted}{}", String::from_iter(last)))
    }
}

/// Runs `command`, passing each line of its output and errors to `heard`.
async fn run(command: Command, mut heard: impl FnMut(&str)) -> io::Result<ExitStatus> {
    let (mut child, output) = shell::spawn_merged(command)?;
    let mut lines = BufReader::new(output).split(b'\n');
    let mut listen = std::pin::pin!(async {
        while let Ok(Some(line)) = lines.next_segment().await {
            heard(String::from_utf8_lossy(&line).trim_end_matches('\r'));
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
