//! The commands of a test, under trueform's engine or through another program.

use std::fs;
use std::future::pending;
use std::path::Path;
use std::sync::Arc;

use trueform_engine::{PlanMode, PlanOptions};
use trueform_project::memory::{self, Loaded};
use trueform_state::{InstanceAddress, State};
use trueform_value::Diagnostics;

use crate::external;
use crate::failure::StepError;
use crate::host::TestHost;
use crate::plan::Plan;

/// Runs commands on one configuration.
pub(crate) struct Driver<'a> {
    pub(crate) host: &'a Arc<TestHost>,
    /// The program to run them through, in place of trueform's engine.
    pub(crate) cli: Option<&'a Path>,
    /// Each file's name and text.
    pub(crate) files: [(&'a str, &'a str); 3],
}

impl Driver<'_> {
    pub(crate) fn load(&self) -> Result<Loaded, Diagnostics> {
        Loaded::new(self.files, None)
    }

    pub(crate) async fn plan(&self, state: &State) -> Result<Plan, StepError> {
        if let Some(cli) = self.cli {
            let state = &mut state.clone();
            self.run_cli(cli, &["plan", "-no-color", "-out=tfplan"], state, pending()).await?;
            let shown = self.run_cli(cli, &["show", "-json", "tfplan"], state, pending()).await?;
            return Ok(Plan::from_json(&serde_json::from_slice(&shown)?));
        }
        let loaded = self.load()?;
        let options = PlanOptions::default();
        let plan = self.host.with_engine(async |engine| loaded.plan(engine, state, &options).await);
        Ok(Plan::from_engine(&plan.await?))
    }

    /// Plans and applies. It is interrupted, as by Ctrl-C, if `interrupt` becomes ready.
    pub(crate) async fn apply(
        &self,
        state: &mut State,
        mode: PlanMode,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(), StepError> {
        if let Some(cli) = self.cli {
            let verb = if mode == PlanMode::Destroy { "destroy" } else { "apply" };
            self.run_cli(cli, &[verb, "-no-color", "-auto-approve"], state, interrupt).await?;
            return Ok(());
        }
        let loaded = self.load()?;
        let options = PlanOptions { mode, ..PlanOptions::default() };
        let applied = self.host.with_engine(async |engine| {
            let plan_and_apply = async {
                let plan = loaded.plan(engine, state, &options).await?;
                memory::apply(engine, &plan, state).await
            };
            let pass_interrupt_on = async {
                interrupt.await;
                engine.interrupt.trigger();
            };
            memory::meanwhile(plan_and_apply, pass_interrupt_on).await
        });
        Ok(applied.await?)
    }

    pub(crate) async fn import(
        &self,
        state: &mut State,
        address: &InstanceAddress,
        id: &str,
    ) -> Result<(), StepError> {
        if let Some(cli) = self.cli {
            let arguments = ["import", "-no-color", "--", &address.to_string(), id];
            self.run_cli(cli, &arguments, state, pending()).await?;
            return Ok(());
        }
        let loaded = self.load()?;
        let imported =
            self.host.with_engine(async |engine| loaded.import(engine, state, address, id).await);
        *state = imported.await?;
        Ok(())
    }

    async fn run_cli(
        &self,
        cli: &Path,
        arguments: &[&str],
        state: &mut State,
        interrupt: impl Future<Output = ()>,
    ) -> Result<Vec<u8>, StepError> {
        for (name, text) in self.files {
            fs::write(self.host.dir.join(name), text)?;
        }
        external::run(self.host, cli, arguments, state, interrupt).await
    }
}
