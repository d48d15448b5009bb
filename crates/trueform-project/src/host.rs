//! What a project gives the engine: providers, other states, and somewhere to report.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use terraform_provider_sandbox::SOURCE as SANDBOX;
use tokio::sync::OnceCell;
use trueform_contract::{Provider, async_trait};
use trueform_engine::Host;
use trueform_install::{Installation, Program, Requirement, Requirements, Settings};
use trueform_plugin::{Binary, Reattach};
use trueform_state::{ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use crate::backend;
use crate::control::Control;
use crate::folder::Folder;
use crate::frontend::{Event, Frontend};
use crate::project::Project;

/// Each provider configuration takes a process and three descriptors, and the usual soft limit is
/// low only for the sake of `select`. It is no higher than this because children inherit it, and
/// some close every descriptor below it when they start.
const OPEN_FILES: u64 = 16_384;

pub(crate) struct ProjectHost {
    folder: Folder,
    frontend: Arc<dyn Frontend>,
    control: Control,
    installation: Arc<Installation>,
    required: BTreeMap<ProviderSource, Required>,
    attached: BTreeMap<ProviderSource, Reattach>,
    overrides: BTreeMap<ProviderSource, PathBuf>,
}

#[derive(Default)]
struct Required {
    requirement: Requirement,
    /// A binary is verified once, however many configurations it runs for.
    binary: OnceCell<Binary>,
}

impl ProjectHost {
    pub(crate) fn new(project: &Project, requirements: Requirements) -> Result<Self, Diagnostics> {
        trueform_os::process::raise_open_file_limit(OPEN_FILES);
        let installation = project.folder.installation()?;
        let settings = Settings::load(&project.environment, project.folder.base())?;
        let overrides = development_overrides(project, &settings, &requirements);
        let required = requirements.into_iter().map(|(source, requirement)| {
            (source, Required { requirement, binary: OnceCell::new() })
        });
        Ok(Self {
            folder: project.folder.clone(),
            frontend: project.frontend.clone(),
            control: project.control.clone(),
            installation: Arc::new(installation),
            required: required.collect(),
            attached: attached(project)?,
            overrides,
        })
    }

    /// Starts a provider. If it gets a process of its own, that also has these `variables`.
    pub(crate) async fn start_with(
        &self,
        source: &ProviderSource,
        variables: &[(String, String)],
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        if let Some(running) = self.attached.get(source) {
            return Ok(running.connect().await?);
        }
        let unlisted = Required::default();
        let Required { requirement, binary } = self.required.get(source).unwrap_or(&unlisted);
        if requirement.built_in
            && !self.installation.has(source)
            && !self.overrides.contains_key(source)
        {
            return Ok(self.built_in(requirement)?);
        }
        let binary = binary.get_or_try_init(|| self.locate(source, requirement)).await?;
        let provider = binary.with_variables(variables).launch().await?;
        self.control.note_provider(&provider);
        Ok(provider)
    }

    async fn locate(
        &self,
        source: &ProviderSource,
        requirement: &Requirement,
    ) -> Result<Binary, Diagnostic> {
        let name = source.to_string();
        if let Some(folder) = self.overrides.get(source) {
            return Ok(Binary::new(name, Program::unverified(folder, source)?.path));
        }
        let installation = self.installation.clone();
        let source = source.clone();
        let constraints = requirement.constraints.clone();
        // Checksumming a large binary takes a while, and other providers can start meanwhile.
        let program = unblock(move || installation.program(&source, &constraints)).await??;
        let cache = self.folder.cache_dir().join("schemas-1").join(&name);
        let binary = Binary::new(name, program.path);
        Ok(match program.checksum {
            Some(checksum) => binary.with_schema_cache(cache, &checksum),
            None => binary,
        })
    }

    /// The sandbox provider, which runs in this process.
    fn built_in(&self, requirement: &Requirement) -> Result<Arc<dyn Provider>, Diagnostic> {
        let version = env!("CARGO_PKG_VERSION");
        let wanted = &requirement.constraints;
        if wanted.is_empty() || version.parse().is_ok_and(|version| wanted.allows(&version)) {
            let data_dir = self.folder.data_dir().to_owned();
            return Ok(terraform_provider_sandbox::provider().in_process(Some(data_dir)));
        }
        let detail = format!(
            "{SANDBOX} is built in at {version}, but the configuration asks for \"{wanted}\"."
        );
        Err(Diagnostic::error(Code::NotAvailable, "Provider is not available", detail))
    }
}

#[async_trait]
impl Host for ProjectHost {
    async fn start_provider(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        self.start_with(source, &[]).await
    }

    async fn read_state(
        &self,
        kind: &str,
        settings: &Value,
        workspace: &str,
    ) -> Result<State, Diagnostics> {
        let folder = self.folder.clone();
        let kind = kind.to_owned();
        let settings = settings.clone();
        let workspace = workspace.to_owned();
        unblock(move || backend::read_remote_state(&folder, &kind, &settings, &workspace)).await?
    }

    fn event(&self, event: trueform_engine::Event<'_>) {
        self.frontend.report(Event::Engine(event));
    }
}

/// Runs blocking work on a thread of its own.
async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Diagnostic> {
    let joined = tokio::task::spawn_blocking(work).await;
    joined.map_err(|cause| Diagnostic::error(Code::Interrupted, "Interrupted", cause.to_string()))
}

/// The providers that `TF_REATTACH_PROVIDERS` says are already running.
pub(crate) fn attached(
    project: &Project,
) -> Result<BTreeMap<ProviderSource, Reattach>, Diagnostic> {
    let mut providers = BTreeMap::new();
    let Some(text) = project.environment.get("TF_REATTACH_PROVIDERS") else {
        return Ok(providers);
    };
    for (source, running) in Reattach::parse(&text)? {
        let source = source.parse().map_err(|cause| {
            Diagnostic::error(Code::Setting, "Invalid TF_REATTACH_PROVIDERS", format!("{cause}."))
        })?;
        providers.insert(source, running);
    }
    Ok(providers)
}

/// The folders that `dev_overrides` names for required providers. Each brings a warning.
pub(crate) fn development_overrides(
    project: &Project,
    settings: &Settings,
    requirements: &Requirements,
) -> BTreeMap<ProviderSource, PathBuf> {
    let mut overrides = BTreeMap::new();
    for source in requirements.keys() {
        let Some(folder) = settings.development_override(source) else { continue };
        let detail = format!(
            "{source} is run from {}, whatever its version and checksum. A released version may \
             not read the state that it writes.",
            folder.display()
        );
        let summary = "Provider development overrides are in effect";
        project.warn(Diagnostic::warning(Code::Setting, summary, detail));
        overrides.insert(source.clone(), project.folder.join(folder));
    }
    overrides
}
