//! A configuration and a state that are held in memory, as the test kit and the probe have them.
//!
//! Warnings are dropped: a failure holds only errors.

use std::sync::Arc;

use trueform_config::{Configuration, Snapshot, Variables};
use trueform_engine::{ApplyOptions, Engine, Inputs, Plan, PlanOptions};
use trueform_lang::{Scope, evaluate, parse_expression};
use trueform_state::{Access, InstanceAddress, Ledger, MemoryStore, State};
use trueform_value::{Diagnostics, Source, Value};

use crate::runner::{Runner, conclude};

/// A configuration that has loaded, with its variables.
#[derive(Clone)]
pub struct Loaded {
    configuration: Configuration,
    variables: Variables,
}

impl Loaded {
    /// Loads files, given as names and texts. Without `variables`, each has its default.
    pub fn new<'a>(
        files: impl IntoIterator<Item = (&'a str, &'a str)>,
        variables: Option<&Variables>,
    ) -> Result<Self, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        let configuration = Configuration::load(&Snapshot::from_iter(files), &mut diagnostics);
        let variables = match variables {
            Some(variables) => Some(variables.clone()),
            None => configuration.variables(&[], &mut diagnostics),
        };
        let variables = without_warnings(variables, diagnostics)?;
        Ok(Self { configuration, variables })
    }

    /// The configuration, and its variables.
    pub fn parts(&self) -> (&Configuration, &Variables) {
        (&self.configuration, &self.variables)
    }

    /// Validates, refreshes and plans.
    pub async fn plan(
        &self,
        engine: &Engine,
        state: &State,
        options: &PlanOptions,
    ) -> Result<Plan, Diagnostics> {
        let outcome = runner(engine).plan(self.inputs(state), options).await;
        outcome.map_err(|failed| errors_only(failed.diagnostics))
    }

    /// `state` with the object `id` at `address`.
    pub async fn import(
        &self,
        engine: &Engine,
        state: &State,
        address: &InstanceAddress,
        id: &str,
    ) -> Result<State, Diagnostics> {
        runner(engine).import(self.inputs(state), address, id).await.map_err(errors_only)
    }

    /// The value of each expression in the root module, with resources as `state` has them.
    pub async fn evaluate(
        &self,
        engine: &Engine,
        state: &State,
        expressions: &[&str],
    ) -> Result<Vec<Result<Value, Diagnostics>>, Diagnostics> {
        let evaluate_all = |scope: &dyn Scope| {
            let parse = |text: &str| parse_expression(&Source::new("<expression>", text));
            expressions.iter().map(|text| evaluate(&parse(text)?, scope)).collect()
        };
        with_scope(engine, self.inputs(state), evaluate_all).await
    }

    fn inputs<'a>(&'a self, state: &'a State) -> Inputs<'a> {
        Inputs { configuration: &self.configuration, variables: &self.variables, state }
    }
}

/// Validates a configuration, and loads the schemas of all its providers, used or not.
pub async fn validate(engine: &Engine, configuration: &Configuration) -> Result<(), Diagnostics> {
    let mut diagnostics = Diagnostics::new();
    engine.validate(configuration, &mut diagnostics).await;
    let loaded = engine.load_schemas(configuration.providers().into_keys(), &mut diagnostics).await;
    without_warnings(loaded, diagnostics)
}

/// Gives `work` the root module's scope, with resources as the state has them.
pub async fn with_scope<T>(
    engine: &Engine,
    inputs: Inputs<'_>,
    work: impl FnOnce(&dyn Scope) -> T,
) -> Result<T, Diagnostics> {
    runner(engine).with_scope(inputs, work).await.map_err(errors_only)
}

/// Carries out a plan that was made from `state`, which is updated whatever the outcome.
pub async fn apply(engine: &Engine, plan: &Plan, state: &mut State) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::new();
    let store = Arc::new(MemoryStore::default());
    let mut ledger = Ledger::open(store, Access::Unlocked, &mut errors).ok_or(errors)?;
    if *state != State::default() {
        ledger.overwrite(state.clone())?;
    }
    // Storing a state that has no lineage gives it one, which must not make the plan look stale.
    let mut plan = plan.clone();
    plan.prior_state.lineage.clone_from(&ledger.state().lineage);
    // A test or a probe is there to see a change that repeats.
    let options = ApplyOptions { skip_read_back: true, ..ApplyOptions::default() };
    let applied = runner(engine).apply(&plan, &mut ledger, &options).await;
    *state = ledger.state().clone();
    applied.map(drop).map_err(errors_only)
}

/// Runs `work` to its end, and `other` beside it until then: to interrupt an apply, for example.
pub async fn meanwhile<T>(work: impl Future<Output = T>, other: impl Future<Output = ()>) -> T {
    let other = async {
        other.await;
        std::future::pending().await
    };
    tokio::select! {
        result = work => result,
        never = other => never,
    }
}

/// The value of a step, or else the errors that it reported.
pub fn without_warnings<T>(value: Option<T>, diagnostics: Diagnostics) -> Result<T, Diagnostics> {
    conclude(value, diagnostics, &drop).map_err(errors_only)
}

fn runner(engine: &Engine) -> Runner<'_> {
    Runner { engine, warn: &drop }
}

fn errors_only(mut diagnostics: Diagnostics) -> Diagnostics {
    diagnostics.retain(|diagnostic| diagnostic.is_error());
    diagnostics
}
