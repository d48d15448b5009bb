//! The provider under test, and trueform's engine around it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use trueform_contract::{Provider, async_trait};
use trueform_engine::{Engine, Event, Host};
use trueform_probe::relay::Relay;
use trueform_state::{ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use crate::clock::Clock;
use crate::failure::must;

/// Builds an instance of the provider, which keeps its checkpoints in the given data directory and
/// has the given environment variables.
type Factory = Arc<dyn Fn(PathBuf, &[(String, String)]) -> Arc<dyn Provider> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct TestHost {
    pub(crate) source: ProviderSource,
    pub(crate) clock: Arc<Clock>,
    pub(crate) dir: PathBuf,
    factory: Factory,
    /// What the provider has in place of the environment variables of these names.
    variables: Vec<(String, String)>,
}

impl TestHost {
    #[track_caller]
    pub(crate) fn new<C: Send + Sync + 'static>(
        provider: impl Fn() -> trueform::Provider<C> + Send + Sync + 'static,
        dir: &Path,
        clock: Arc<Clock>,
    ) -> Arc<Self> {
        let source = trueform::test_support::source(&provider()).parse();
        Arc::new(Self {
            source: must("reading the provider's source address", source),
            clock,
            dir: dir.into(),
            factory: Arc::new(move |data_dir, variables| {
                let provider = trueform::test_support::with_variables(provider(), variables);
                trueform::test_support::under_test(provider).in_process(Some(data_dir))
            }),
            variables: Vec::new(),
        })
    }

    pub(crate) fn with_variables(&self, variables: Vec<(String, String)>) -> Arc<Self> {
        Arc::new(Self { variables, ..self.clone() })
    }

    /// A new instance of the provider, on the test's clock.
    pub(crate) fn provider(&self) -> Arc<dyn Provider> {
        let inner = (self.factory)(self.dir.join(".terraform"), &self.variables);
        Arc::new(Relay { tap: self.clock.clone(), inner })
    }

    /// Runs `work` as one command, which has instances of the provider to itself.
    pub(crate) async fn with_engine<T>(
        self: &Arc<Self>,
        work: impl AsyncFnOnce(&Engine) -> T,
    ) -> T {
        let mut engine = Engine::new(self.clone());
        engine.base_dir = self.dir.clone();
        engine.original_dir = self.dir.clone();
        let result = work(&engine).await;
        engine.close().await;
        result
    }
}

#[async_trait]
impl Host for TestHost {
    async fn start_provider(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        if *source == self.source {
            return Ok(self.provider());
        }
        let detail = format!(
            "The configuration uses {source}, but a test has only {} and terraform_data.",
            self.source
        );
        Err(Diagnostic::error(Code::NotAvailable, "Provider is not available", detail).into())
    }

    async fn read_state(&self, _: &str, _: &Value, _: &str) -> Result<State, Diagnostics> {
        Err(Diagnostic::error(
            Code::Unsupported,
            "No other state",
            "A test cannot use terraform_remote_state.",
        )
        .into())
    }

    fn event(&self, _: Event<'_>) {}
}
