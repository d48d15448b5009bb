//! The one way to the engine, for a project in a folder and for one in memory.

use trueform_engine::{Applied, ApplyOptions, Engine, Inputs, Plan, PlanOptions};
use trueform_lang::Scope;
use trueform_state::{InstanceAddress, Ledger, State};
use trueform_value::Diagnostics;

/// Calls the engine, and sorts what each call reports into a failure or warnings.
pub(crate) struct Runner<'a> {
    pub(crate) engine: &'a Engine,
    /// Receives the warnings of a call that succeeds. Those of one that fails are in its error.
    pub(crate) warn: &'a dyn Fn(Diagnostics),
}

pub(crate) struct FailedPlan {
    pub(crate) diagnostics: Diagnostics,
    /// What was planned before the failure.
    #[cfg_attr(not(feature = "folder"), expect(dead_code, reason = "only a folder shows it"))]
    pub(crate) partial: Option<Box<Plan>>,
}

impl Runner<'_> {
    /// Validates, refreshes and plans.
    pub(crate) async fn plan(
        &self,
        inputs: Inputs<'_>,
        options: &PlanOptions,
    ) -> Result<Plan, FailedPlan> {
        let mut diagnostics = Diagnostics::new();
        match self.engine.plan(inputs, options, &mut diagnostics).await {
            Some(plan) if plan.errored => {
                Err(FailedPlan { diagnostics, partial: Some(Box::new(plan)) })
            }
            plan => conclude(plan, diagnostics, self.warn)
                .map_err(|diagnostics| FailedPlan { diagnostics, partial: None }),
        }
    }

    /// Carries out a plan. The ledger holds whatever was done, also after a failure.
    pub(crate) async fn apply(
        &self,
        plan: &Plan,
        ledger: &mut Ledger,
        options: &ApplyOptions,
    ) -> Result<Applied, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        let applied = self.engine.apply(plan, ledger, options, &mut diagnostics).await;
        conclude(Some(applied), diagnostics, self.warn)
    }

    /// The state, with the existing object `id` added at `address`.
    pub(crate) async fn import(
        &self,
        inputs: Inputs<'_>,
        address: &InstanceAddress,
        id: &str,
    ) -> Result<State, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        let state = self.engine.import(inputs, address, id, &mut diagnostics).await;
        conclude(state, diagnostics, self.warn)
    }

    /// Gives `work` the root module's scope, with resources as the state has them.
    pub(crate) async fn with_scope<T>(
        &self,
        inputs: Inputs<'_>,
        work: impl FnOnce(&dyn Scope) -> T,
    ) -> Result<T, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        let result = self.engine.with_scope(inputs, &mut diagnostics, work).await;
        conclude(result, diagnostics, self.warn)
    }
}

/// The value of a step, unless it reported an error. If it did not, `warn` gets its warnings.
pub(crate) fn conclude<T>(
    value: Option<T>,
    diagnostics: Diagnostics,
    warn: &dyn Fn(Diagnostics),
) -> Result<T, Diagnostics> {
    match value {
        Some(value) if !diagnostics.has_errors() => {
            warn(diagnostics);
            Ok(value)
        }
        _ => Err(diagnostics),
    }
}
