//! A project as the probe needs it: examples, and providers to try them on.

use std::path::Path;
use std::sync::Arc;

use trueform_config::{Configuration, Variables};
use trueform_contract::{Provider, async_trait};
use trueform_engine::{Event, Host};
use trueform_plugin::Binary;
use trueform_state::{Mode, ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use crate::project::Project;
use crate::session::Session;
use crate::{backend, configuration, variables};

/// A configuration whose resource blocks are examples to experiment with.
pub struct Examples<'a> {
    /// The configuration.
    pub configuration: Configuration,
    /// The values of its root variables.
    pub variables: Variables,
    /// The session to run the experiments in.
    pub session: Session<'a>,
}

impl<'a> Examples<'a> {
    /// Fails if the project's state manages any object.
    pub fn load(project: &'a Project) -> Result<Self, Diagnostics> {
        let configuration = configuration::load(project)?;
        let state = backend::current(project, &configuration)?.read(project)?;
        let mut addresses = state.objects.keys();
        if let Some(object) =
            addresses.find(|object| object.instance.resource.mode == Mode::Managed)
        {
            let detail = format!(
                "The state holds {object}, so this folder may be for an account that is in use. \
                 The probe is for test accounts: copy the examples to a folder with no state."
            );
            return Err(Diagnostic::error(Code::Probe, "The state is not empty", detail).into());
        }
        let variables = variables::complete(project, &configuration)?;
        let session = Session::start(project, &configuration, &state)?;
        Ok(Self { configuration, variables, session })
    }

    /// Starts the project's providers.
    pub fn host(&self) -> Arc<dyn Host> {
        self.session.host.clone()
    }

    /// Starts an older release of the provider, from the binary at this absolute path.
    pub fn host_for_older_release(&self, binary: &Path) -> Arc<dyn Host> {
        Arc::new(OlderRelease { binary: Binary::new("of -previous", binary), current: self.host() })
    }
}

/// Starts one binary, whichever provider is asked for.
struct OlderRelease {
    binary: Binary,
    current: Arc<dyn Host>,
}

#[async_trait]
impl Host for OlderRelease {
    async fn start_provider(&self, _: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics> {
        Ok(self.binary.launch().await?)
    }

    async fn read_state(
        &self,
        kind: &str,
        settings: &Value,
        workspace: &str,
    ) -> Result<State, Diagnostics> {
        self.current.read_state(kind, settings, workspace).await
    }

    fn event(&self, _: Event<'_>) {}
}
