//! Running one command of Terraform or OpenTofu, attached to the provider in this process.

use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use tokio::process::Command;
use tokio::runtime::Handle;
use trueform_os::{RealDisk, signal};
use trueform_plugin::DebugServer;
use trueform_project::memory;
use trueform_state::State;

use crate::failure::StepError;
use crate::host::TestHost;

/// Runs `cli` in the test's folder, on `state`, and gives its standard output. It is interrupted,
/// as by Ctrl-C, if `interrupt` becomes ready. `state` is updated whatever the outcome.
pub(crate) async fn run(
    host: &TestHost,
    cli: &Path,
    arguments: &[&str],
    state: &mut State,
    interrupt: impl Future<Output = ()>,
) -> Result<Vec<u8>, StepError> {
    let state_file = host.dir.join("terraform.tfstate");
    state.write_file(&RealDisk, &state_file)?;
    let server = DebugServer::start(host.provider(), &Handle::current())?;
    let child = clean_command(cli)
        .args(arguments)
        .current_dir(&host.dir)
        .env("TF_REATTACH_PROVIDERS", server.reattach_value(&host.source.to_string()))
        .spawn()
        .map_err(|cause| StepError::CannotRun { cli: cli.into(), cause })?;
    let child_id = child.id();
    let pass_interrupt_on = async {
        interrupt.await;
        if let Some(child_id) = child_id {
            // This fails only if it has just ended by itself.
            let _ = signal::interrupt(child_id);
        }
    };
    let output = memory::meanwhile(child.wait_with_output(), pass_interrupt_on).await?;
    server.end().await;
    *state = State::from_json(&fs::read(&state_file)?)?;
    if !output.status.success() {
        return Err(StepError::Cli { stderr: String::from_utf8_lossy(&output.stderr).into() });
    }
    Ok(output.stdout)
}

/// `cli` with no terminal, and with none of the user's settings but those for logging. The others
/// are for the user's own projects: a workspace would hide the state.
fn clean_command(cli: &Path) -> Command {
    let mut command = Command::new(cli);
    signal::make_interruptible(&mut command);
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("TF_") && !name.starts_with("TF_LOG") {
            command.env_remove(name);
        }
    }
    command
        .envs([("TF_INPUT", "0"), ("CHECKPOINT_DISABLE", "1")])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    command
}
