//! A state and a cloud that last across the steps of one test.

use std::sync::{Arc, Mutex};

use trueform_config::{Configuration, Snapshot};
use trueform_contract::{Provider, async_trait};
use trueform_engine::{ApplyOptions, Engine, Event, Host, Inputs, Plan, PlanOptions};
use trueform_state::{Access, Ledger, MemoryStore, ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use crate::cloud::Cloud;

#[derive(Default)]
pub(crate) struct Project {
    pub(crate) cloud: Cloud,
    pub(crate) plan_options: PlanOptions,
    pub(crate) apply_options: ApplyOptions,
    pub(crate) as_terraform: bool,
    notices: Arc<Mutex<Vec<String>>>,
    store: Arc<MemoryStore>,
}

struct TestHost(Cloud, Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Host for TestHost {
    async fn start_provider(&self, _: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics> {
        self.0.world().starts += 1;
        Ok(Arc::new(self.0.clone()))
    }

    async fn read_state(&self, _: &str, _: &Value, _: &str) -> Result<State, Diagnostics> {
        Err(Diagnostic::error(Code::Unsupported, "No other state", "").into())
    }

    fn event(&self, event: Event<'_>) {
        if let Event::Notice(notice) = event {
            self.1.lock().unwrap().push(notice.into());
        }
    }
}

/// What one command came to.
pub(crate) struct Run {
    /// That of the first round.
    pub(crate) plan: Option<Plan>,
    /// That of the last later round, which may not have been applied.
    pub(crate) last_plan: Option<Plan>,
    /// How many rounds were applied, wholly or in part.
    pub(crate) rounds: usize,
    pub(crate) diagnostics: Diagnostics,
    /// The operations that reached the cloud.
    pub(crate) log: Vec<String>,
}

impl Run {
    #[track_caller]
    pub(crate) fn ok(self) -> Run {
        assert!(!self.diagnostics.has_errors(), "{}", self.diagnostics);
        self
    }

    #[track_caller]
    pub(crate) fn fails(self, words: &[&str]) -> Run {
        assert!(self.diagnostics.has_errors(), "it succeeded: {}", self.diagnostics);
        self.says(words)
    }

    #[track_caller]
    pub(crate) fn says(self, words: &[&str]) -> Run {
        let diagnostics = self.diagnostics.to_string();
        assert!(
            words.iter().all(|word| diagnostics.contains(word)),
            "wanted {words:?} in: {diagnostics}"
        );
        self
    }
}

impl Project {
    pub(crate) fn plan(&self, text: &str) -> Run {
        self.run(text, 0)
    }

    pub(crate) fn apply(&self, text: &str) -> Run {
        self.run(text, usize::MAX)
    }

    /// An apply that ends after its first round.
    pub(crate) fn apply_one_round(&self, text: &str) -> Run {
        self.run(text, 1)
    }

    pub(crate) fn state(&self) -> State {
        Ledger::open(self.store.clone(), Access::ReadOnly, &mut Diagnostics::new())
            .unwrap()
            .state()
            .clone()
    }

    pub(crate) fn store(&self, state: State) {
        let ledger = Ledger::open(self.store.clone(), Access::Unlocked, &mut Diagnostics::new());
        ledger.unwrap().overwrite(state).unwrap();
    }

    /// The address of each object, with `!` after a tainted one and `~` after a deposed one.
    pub(crate) fn addresses(&self) -> Vec<String> {
        let describe =
            |(at, record): (trueform_state::ObjectAddress, Arc<trueform_state::Record>)| {
                let tainted = usize::from(record.tainted);
                let deposed = usize::from(at.deposed.is_some());
                format!("{}{}{}", at.instance, "!".repeat(tainted), "~".repeat(deposed))
            };
        self.state().objects.into_iter().map(describe).collect()
    }

    pub(crate) fn notices(&self) -> String {
        self.notices.lock().unwrap().join("\n")
    }

    /// `text` is `main.tf`, followed by any other files, each after a line `-- NAME`. At most
    /// `most_rounds` are applied.
    fn run(&self, text: &str, most_rounds: usize) -> Run {
        let text = format!("main.tf\n{text}");
        let files: Snapshot =
            text.split("\n-- ").filter_map(|file| file.split_once('\n')).collect();
        let mut diagnostics = Diagnostics::new();
        let configuration = Configuration::load(&files, &mut diagnostics);
        let mut engine = Engine::new(Arc::new(TestHost(self.cloud.clone(), self.notices.clone())));
        engine.as_terraform = self.as_terraform;
        let mut ledger =
            Ledger::open(self.store.clone(), Access::Unlocked, &mut Diagnostics::new()).unwrap();
        let mut rounds = 0;
        let mut last_plan = None;
        let work = async {
            let variables = &configuration.variables(&[], &mut diagnostics)?;
            if diagnostics.has_errors() {
                return None;
            }
            let inputs = Inputs { configuration: &configuration, variables, state: ledger.state() };
            let plan = engine.plan(inputs, &self.plan_options, &mut diagnostics).await?;
            let mut next = Some(plan.clone());
            while let Some(round) = next.take().filter(|_| rounds < most_rounds) {
                // Every apply goes through the saved form, so that must hold all that it needs.
                let mut saved = Plan::from_bytes(&round.to_bytes().unwrap(), "plan").unwrap();
                saved.supply_variables(&[], &mut diagnostics)?;
                let applied =
                    engine.apply(&saved, &mut ledger, &self.apply_options, &mut diagnostics).await;
                rounds += usize::from(!saved.errored);
                if let Some(options) = applied.next_round.filter(|_| !diagnostics.has_errors()) {
                    let state = ledger.state();
                    let inputs = Inputs { configuration: &configuration, variables, state };
                    next = engine.plan(inputs, &options, &mut diagnostics).await;
                    last_plan.clone_from(&next);
                }
            }
            Some(plan)
        };
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let is_instant = self.cloud.world().is_instant;
        let runtime = runtime.enable_all().start_paused(is_instant).build().unwrap();
        let plan = runtime.block_on(work);
        Run {
            plan,
            last_plan,
            rounds,
            diagnostics,
            log: std::mem::take(&mut self.cloud.world().log),
        }
    }
}
