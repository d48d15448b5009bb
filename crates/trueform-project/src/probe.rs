//! A project as the probe needs it: examples, and providers to try them on.

use std::path::Path;
use std::sync::Arc;

use trueform_config::{Configuration, Variables};
use trueform_contract::{Provider, async_trait};
use trueform_engine::{Event, Host};
use trueform_plugin::Binary;
use trueform_state::{Mode, ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use crate::host::ProjectHost;
use crate::memory::Loaded;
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

    /// Gives hosts that start the project's providers with more environment variables.
    pub fn hosts_with_variables(&self) -> impl Fn(Vec<(String, String)>) -> Arc<dyn Host> + use<> {
        let host = self.session.host.clone();
        move |variables| Arc::new(WithVariables { host: host.clone(), variables })
    }

    /// Starts an older release of the provider, from the binary at this absolute path.
    pub fn host_for_older_release(&self, binary: &Path) -> Arc<dyn Host> {
        let binary = Binary::new("of -previous", binary);
        Arc::new(OneBinary { binary, name: None, others: self.host() })
    }
}

/// A provider that has just been built, to be tried on examples that no `init` has seen.
pub struct ProviderBuild<'a> {
    project: &'a Project,
    host: Arc<dyn Host>,
    /// The session to run the experiments in.
    pub session: Session<'a>,
}

impl<'a> ProviderBuild<'a> {
    /// `binary` stands for each provider whose source ends in `name`.
    pub fn new(project: &'a Project, name: &str, binary: &Path) -> Result<Self, Diagnostics> {
        let session = Session::for_state(project, &State::default())?;
        let binary = Binary::new(name, binary);
        let host = OneBinary { binary, name: Some(name.into()), others: session.host.clone() };
        Ok(Self { project, host: Arc::new(host), session })
    }

    /// Starts the provider.
    pub fn host(&self) -> Arc<dyn Host> {
        self.host.clone()
    }

    /// These files of the project's folder as one root module, with the project's variables.
    pub fn load(&self, files: &[&Path]) -> Result<Loaded, Diagnostics> {
        let mut sources = Vec::new();
        for file in files {
            // A root module's files are in one folder, and these come from several.
            let name = trueform_os::path::slashed(file).replace('/', ":");
            sources.push(trueform_lang::read_source(&self.project.folder.join(file), &name)?);
        }
        let texts = || sources.iter().map(|source| (source.name(), source.text()));
        let unset = Loaded::new(texts(), Some(&Variables::from_values([])))?;
        Loaded::new(texts(), Some(&variables::complete(self.project, unset.parts().0)?))
    }
}

/// Starts one binary in place of a provider.
struct OneBinary {
    binary: Binary,
    /// The last part of that provider's source. With none, it is whichever is asked for.
    name: Option<String>,
    others: Arc<dyn Host>,
}

#[async_trait]
impl Host for OneBinary {
    async fn start_provider(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        if self.name.as_ref().is_some_and(|name| *name != *source.name) {
            return self.others.start_provider(source).await;
        }
        Ok(self.binary.launch().await?)
    }

    async fn read_state(
        &self,
        kind: &str,
        settings: &Value,
        workspace: &str,
    ) -> Result<State, Diagnostics> {
        self.others.read_state(kind, settings, workspace).await
    }

    fn event(&self, _: Event<'_>) {}
}

struct WithVariables {
    host: Arc<ProjectHost>,
    variables: Vec<(String, String)>,
}

#[async_trait]
impl Host for WithVariables {
    async fn start_provider(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        self.host.start_with(source, &self.variables).await
    }

    async fn read_state(
        &self,
        kind: &str,
        settings: &Value,
        workspace: &str,
    ) -> Result<State, Diagnostics> {
        self.host.read_state(kind, settings, workspace).await
    }

    fn event(&self, _: Event<'_>) {}
}
