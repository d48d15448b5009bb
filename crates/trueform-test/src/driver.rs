//! The commands of a test, under trueform's engine or through another program.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use tokio::process::Command;
use tokio::runtime::Handle;
use trueform_engine::{PlanMode, PlanOptions};
use trueform_os::signal;
use trueform_plugin::DebugServer;
use trueform_project::memory::{self, Loaded};
use trueform_state::{InstanceAddress, State};

use super::Plan;
use super::bench::Bench;

/// The error is the text that a user would see.
pub(super) type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub(super) struct Driver<'a> {
    pub(super) bench: &'a Arc<Bench>,
    pub(super) cli: Option<&'a Path>,
    /// Each file's name and text.
    pub(super) files: [(&'a str, &'a str); 3],
}

impl Driver<'_> {
    pub(super) fn load(&self) -> Fallible<Loaded> {
        Ok(Loaded::new(self.files, None)?)
    }

    pub(super) async fn plan(&self, state: &State) -> Fallible<Plan> {
        let Some(cli) = self.cli else {
            let (loaded, options) = (self.load()?, PlanOptions::default());
            let plan = self.bench.command(async |it| loaded.plan(it, state, &options).await).await;
            return Ok(Plan::from_engine(&plan?));
        };
        let state = &mut state.clone();
        self.call(cli, &["plan", "-no-color", "-out=tfplan"], state, never()).await?;
        let shown = self.call(cli, &["show", "-json", "tfplan"], state, never()).await?;
        Ok(Plan::from_json(&serde_json::from_str(&shown)?))
    }

    /// Plans and applies. It is interrupted, as by Ctrl-C, if `interrupt` becomes ready.
    pub(super) async fn apply(
        &self,
        state: &mut State,
        mode: PlanMode,
        interrupt: impl Future<Output = ()>,
    ) -> Fallible {
        if let Some(cli) = self.cli {
            let verb = if mode == PlanMode::Destroy { "destroy" } else { "apply" };
            let words = [verb, "-no-color", "-auto-approve"];
            return self.call(cli, &words, state, interrupt).await.map(drop);
        }
        let (loaded, options) = (self.load()?, PlanOptions { mode, ..PlanOptions::default() });
        let applied = self.bench.command(async |engine| {
            let work = async {
                let plan = loaded.plan(engine, state, &options).await?;
                memory::apply(engine, &plan, state).await
            };
            memory::meanwhile(work, async {
                interrupt.await;
                engine.interrupt.trigger();
            })
            .await
        });
        Ok(applied.await?)
    }

    pub(super) async fn import(
        &self,
        state: &mut State,
        at: &InstanceAddress,
        id: &str,
    ) -> Fallible {
        if let Some(cli) = self.cli {
            let words = ["import", "-no-color", "--", &at.to_string(), id];
            return self.call(cli, &words, state, never()).await.map(drop);
        }
        let loaded = self.load()?;
        *state = self.bench.command(async |it| loaded.import(it, state, at, id).await).await?;
        Ok(())
    }

    /// Runs one command of `cli`, which attaches to the provider in this process.
    async fn call(
        &self,
        cli: &Path,
        words: &[&str],
        state: &mut State,
        interrupt: impl Future<Output = ()>,
    ) -> Fallible<String> {
        let (dir, state_file) = (&self.bench.dir, self.bench.dir.join("terraform.tfstate"));
        self.files.iter().try_for_each(|(name, text)| fs::write(dir.join(name), text))?;
        fs::write(&state_file, state.to_json()?)?;
        let server = DebugServer::start(self.bench.provider(), &Handle::current())?;
        let mut command = Command::new(cli);
        signal::make_interruptible(&mut command);
        // The user's settings are for their own projects: a workspace would hide the state.
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            if name.starts_with("TF_") && !name.starts_with("TF_LOG") {
                command.env_remove(name);
            }
        }
        let child = command
            .args(words)
            .current_dir(dir)
            .env("TF_REATTACH_PROVIDERS", server.reattach_value(&self.bench.source.to_string()))
            .envs([("TF_INPUT", "0"), ("CHECKPOINT_DISABLE", "1")])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(|cause| format!("cannot run {}: {cause}", cli.display()))?;
        let child_id = child.id();
        let output = memory::meanwhile(child.wait_with_output(), async {
            interrupt.await;
            if let Some(child_id) = child_id {
                // This fails only if it has just ended by itself.
                let _ = signal::interrupt(child_id);
            }
        });
        let output = output.await?;
        server.end().await;
        *state = State::from_json(&fs::read(&state_file)?)?;
        if output.status.success() {
            return Ok(String::from_utf8(output.stdout)?);
        }
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

pub(super) fn never() -> impl Future<Output = ()> {
    std::future::pending()
}
