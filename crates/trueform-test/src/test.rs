//! A test, and its steps.

use std::cell::Cell;
use std::future::pending;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use tokio::runtime::Runtime;
use trueform::{Provider, Value};
use trueform_engine::PlanMode;
use trueform_probe::Waivers;
use trueform_state::{InstanceAddress, Mode, ProviderSource, State};
use trueform_value::{Quoted, Source, Type, convert};

use crate::driver::Driver;
use crate::failure::{StepError, fail, must, must_fail};
use crate::host::TestHost;
use crate::plan::{Action, Plan};
use crate::probe;

/// One state, and the steps that change it.
///
/// Each step takes the whole configuration, as a `main.tf` would hold it, and panics if it does not
/// go as described. Use it in an ordinary `#[test]`: it has an async runtime of its own.
///
/// Dropping it destroys every object, also after a panic. That fails the test unless `read` comes
/// to say that each is gone.
pub struct Test {
    host: Arc<TestHost>,
    cli: Option<PathBuf>,
    /// The `terraform` block that requires the provider.
    requirement: String,
    /// The HCL that every step has.
    shared: String,
    waivers: String,
    /// The URL of the API that the probe is to make misbehave.
    intercepted: Option<String>,
    /// The HCL of the last step that could change the state, or of a plan that came before any.
    config: String,
    state: State,
    runtime: Runtime,
    dir: TempDir,
}

/// Setting up.
impl Test {
    /// A test of the provider that `provider` builds. Each step calls it anew, as each command of
    /// a CLI starts a new process, so share a mock by cloning an `Arc` in it.
    #[track_caller]
    pub fn new<C: Send + Sync + 'static>(
        provider: impl Fn() -> Provider<C> + Send + Sync + 'static,
    ) -> Self {
        let dir = must("making a folder", tempfile::tempdir());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let host = TestHost::new(provider, dir.path(), Arc::default());
        let cli = std::env::var_os("TRUEFORM_TEST_CLI").filter(|cli| !cli.is_empty());
        Self {
            requirement: requirement(&host.source),
            host,
            cli: cli.map(Into::into),
            shared: String::new(),
            waivers: String::new(),
            intercepted: None,
            config: String::new(),
            state: State::default(),
            runtime: must("starting a runtime", runtime),
            dir,
        }
    }

    /// Adds HCL that every step has, such as the `provider` block. The kit writes
    /// `required_providers` itself.
    #[must_use]
    pub fn with(mut self, hcl: &str) -> Self {
        self.shared += &format!("{hcl}\n");
        self
    }

    /// Runs the steps through this Terraform or OpenTofu, whatever `TRUEFORM_TEST_CLI` says.
    #[must_use]
    pub fn through(mut self, cli: impl Into<PathBuf>) -> Self {
        self.cli = Some(cli.into());
        self
    }

    /// Lets every wait take as long as it would for a user. An API in another process needs this if
    /// its operations take time, since it does not see the test's clock jump.
    #[must_use]
    pub fn in_real_time(self) -> Self {
        self.host.clock.stop_skipping();
        self
    }

    /// A folder that lasts as long as the test. In HCL it is `path.cwd`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Runs async code on the test's runtime and clock: to call the API directly, say.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// Starts from a state file, such as one that an older release wrote. Its objects must exist.
    #[track_caller]
    pub fn start_from(&mut self, state_file: &str) {
        assert!(self.state.objects.is_empty(), "start_from would lose the objects in the state");
        self.state = must("reading the state", State::from_json(state_file.as_bytes()));
    }

    /// Hands the state to another release of the provider.
    #[track_caller]
    pub fn upgrade<C: Send + Sync + 'static>(
        &mut self,
        provider: impl Fn() -> Provider<C> + Send + Sync + 'static,
    ) {
        self.host = TestHost::new(provider, self.dir(), self.host.clock.clone());
    }
}

/// Steps.
impl Test {
    /// Applies `hcl`, and checks that a plan is then empty.
    #[track_caller]
    pub fn apply(&mut self, hcl: &str) {
        must("apply", self.try_apply(hcl, pending()));
        let plan = must("the plan after apply", self.block_on(self.driver(hcl).plan(&self.state)));
        assert!(plan.changes().next().is_none(), "the plan after apply is not empty:\n{plan}");
    }

    /// Plans `hcl`, and changes nothing.
    #[track_caller]
    pub fn plan(&mut self, hcl: &str) -> Plan {
        let plan = must("plan", self.block_on(self.driver(hcl).plan(&self.state)));
        if self.config.is_empty() {
            self.config = hcl.into();
        }
        plan
    }

    /// Checks that planning `hcl` fails with an error that contains `text`, spacing aside.
    #[track_caller]
    pub fn plan_fails(&mut self, hcl: &str, text: &str) {
        must_fail("plan", self.block_on(self.driver(hcl).plan(&self.state)), text);
    }

    /// Checks that `hcl` can be planned, and that applying it fails with an error that contains
    /// `text`, spacing aside. The state keeps whatever the apply left.
    #[track_caller]
    pub fn apply_fails(&mut self, hcl: &str, text: &str) {
        self.plan(hcl);
        must_fail("apply", self.try_apply(hcl, pending()), text);
    }

    /// Applies `hcl`, and interrupts as Ctrl-C would once every operation in progress is waiting.
    #[track_caller]
    pub fn interrupt(&mut self, hcl: &str) {
        let caught = self.host.clock.hold();
        let was_interrupted = Cell::new(false);
        let result = self.try_apply(hcl, async { was_interrupted.set(caught.await.is_ok()) });
        self.host.clock.release();
        if !was_interrupted.get() {
            must("apply", result);
            fail("the apply ended without waiting for anything, so it was not interrupted");
        }
    }

    /// Changes objects behind the state's back, by applying `hcl` to a copy of it. An object that
    /// `hcl` leaves out is deleted. It may not create any, since no state would hold them.
    #[track_caller]
    pub fn apply_outside(&mut self, hcl: &str) {
        let plan = self.plan(hcl);
        let creates =
            plan.changes().any(|(_, action)| matches!(action, Action::Create | Action::Replace));
        assert!(!creates, "apply_outside may only update and delete, but:\n{plan}");
        let driver = self.driver(hcl);
        let mut copy = self.state.clone();
        must("apply_outside", self.block_on(driver.apply(&mut copy, PlanMode::Normal, pending())));
    }

    /// Imports an object at `address`, in place of any that the state has there, and returns the
    /// plan that follows. `id` is an expression, such as `acme_user.a.id` or `"\"users/7\""`.
    ///
    /// The configuration is that of the last apply or, before any, of the first plan.
    #[track_caller]
    pub fn import(&mut self, address: &str, id: &str) -> Plan {
        let id = must("the id to import", convert(&self.evaluate(id), &Type::String));
        let id = must("the id to import", id.as_str().ok_or("it is null or unknown"));
        let address: InstanceAddress = must("the address to import to", address.parse());
        let driver = self.driver(&self.config);
        let mut state = self.state.clone();
        state.objects.remove(&address.current());
        must("import", self.block_on(driver.import(&mut state, &address, id)));
        let plan = self.block_on(driver.plan(&state));
        self.state = state;
        must("the plan after import", plan)
    }
}

/// The probe.
impl Test {
    /// Runs `trueform probe` with each resource and data block of `hcl` as an example, and fails on any
    /// finding, on an example that cannot be probed, and on an object that cannot be destroyed.
    ///
    /// It makes many objects of its own, leaves the test's state alone, and always runs under
    /// trueform's engine.
    #[track_caller]
    pub fn probe(&self, hcl: &str) {
        let loaded = must("loading the examples", self.driver(hcl).load());
        let waivers = must("a waiver", Waivers::parse(&Source::new("waivers", &self.waivers)));
        let run = probe::run(&self.host, &loaded, waivers, self.intercepted.as_deref());
        let report = must("the probe", self.block_on(run));
        let faults = probe::faults(&report);
        assert!(faults.is_empty(), "the probe found faults:{faults}");
    }

    /// Has [`probe`](Self::probe) put a proxy in front of the API at `url`, which fails requests,
    /// loses replies and lags. The provider's configuration must hold that URL, from its `provider`
    /// block or from an `env` variable.
    #[must_use]
    pub fn intercept(mut self, url: &str) -> Self {
        self.intercepted = Some(url.into());
        self
    }

    /// Has [`probe`](Self::probe) pass over a finding: `TYPE KIND` or `TYPE KIND ATTRIBUTE`, in
    /// which `*` stands for any.
    #[must_use]
    pub fn waive(mut self, waiver: &str) -> Self {
        self.waivers += &format!("{waiver}\n");
        self
    }
}

/// Looking at the state.
impl Test {
    /// Checks that an HCL expression is true, such as `acme_user.a.name == "Ann"`.
    #[track_caller]
    pub fn check(&self, condition: &str) {
        if self.evaluate(condition).as_bool() == Some(true) {
            return;
        }
        let mut message = format!("not true: {condition}");
        let parsed = trueform_lang::parse_expression(&Source::new("", condition));
        for reference in parsed.map(|expression| expression.references()).unwrap_or_default() {
            let text = reference.span.text();
            if let Ok(value) = self.try_evaluate(text) {
                message += &format!("\n  {text} is {value}");
            }
        }
        fail(message);
    }

    /// The value of an HCL expression, such as `acme_user.a.id`.
    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        trueform::test_support::value(&self.evaluate(expression))
    }

    /// The value of an `output` block. As in a state, one that is null does not exist.
    #[track_caller]
    pub fn output(&self, name: &str) -> Value {
        let output = self.state.outputs.get(name).ok_or("the state has no such output");
        trueform::test_support::value(&must(name, output).value)
    }
}

impl Test {
    fn driver<'a>(&'a self, hcl: &'a str) -> Driver<'a> {
        let files =
            [("main.tf", hcl), ("shared.tf", &self.shared), ("terraform.tf", &self.requirement)];
        Driver { host: &self.host, cli: self.cli.as_deref(), files }
    }

    fn try_apply(
        &mut self,
        hcl: &str,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(), StepError> {
        let mut state = self.state.clone();
        let result = self.block_on(self.driver(hcl).apply(&mut state, PlanMode::Normal, interrupt));
        // A configuration that cannot even be planned would be no use for the final destroy.
        if result.is_ok() || !state.same_contents(&self.state) {
            self.config = hcl.into();
        }
        self.state = state;
        result
    }

    #[track_caller]
    fn evaluate(&self, expression: &str) -> trueform_value::Value {
        must(expression, self.try_evaluate(expression))
    }

    fn try_evaluate(&self, expression: &str) -> Result<trueform_value::Value, StepError> {
        let loaded = self.driver(&self.config).load()?;
        let work = async |engine: &_| loaded.evaluate(engine, &self.state, &[expression]).await;
        let mut results = self.block_on(self.host.with_engine(work))?;
        let result = results.pop().ok_or(StepError::NoValue)?;
        Ok(result?)
    }

    async fn destroy(&self) -> Result<(), StepError> {
        let driver = self.driver(&self.config);
        let mut state = self.state.clone();
        if !state.objects.is_empty() {
            driver.apply(&mut state, PlanMode::Destroy, pending()).await?;
        }
        match state.objects.keys().find(|address| address.instance.resource.mode == Mode::Managed) {
            None => Ok(()),
            Some(left) => Err(StepError::NotDestroyed(Box::new(left.clone()))),
        }
    }
}

impl Drop for Test {
    fn drop(&mut self) {
        match self.block_on(self.destroy()) {
            Err(error) if std::thread::panicking() => {
                eprintln!("the final destroy failed: {error}")
            }
            result => must("the final destroy", result),
        }
    }
}

fn requirement(source: &ProviderSource) -> String {
    let entry = format!("{} = {{ source = {} }}", source.name, Quoted(&source.to_string()));
    format!("terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n")
}
