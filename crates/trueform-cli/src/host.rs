//! What the command line gives the engine: providers, other states, and somewhere to report.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use terraform_provider_sandbox::SOURCE as SANDBOX;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;
use trueform_contract::{Provider, async_trait};
use trueform_engine::{Event, Host};
use trueform_install::{Installation, Program, Requirement, Requirements, Settings};
use trueform_plugin::{Binary, Reattach};
use trueform_state::{ProviderSource, State};
use trueform_value::{Code, Diagnostic, Value};

use crate::progress::Progress;
use crate::project::{self, data_dir};
use crate::ui::Ui;
use crate::{Invocation, Outcome, backend, environment};

pub(crate) struct CliHost {
    pub(crate) progress: Progress,
    installation: Arc<Installation>,
    /// Each binary is verified once, however many configurations it runs for.
    required: BTreeMap<ProviderSource, (Requirement, OnceCell<Binary>)>,
    attached: BTreeMap<ProviderSource, Reattach>,
    overrides: BTreeMap<ProviderSource, PathBuf>,
    launched: Mutex<Vec<Weak<dyn Provider>>>,
}

impl CliHost {
    pub(crate) fn new(required: Requirements, run: &Invocation) -> Outcome<Self> {
        raise_open_file_limit();
        Ok(Self {
            progress: Progress::new(run),
            installation: project::installation()?.into(),
            overrides: overrides(&Settings::load(&run.original_dir)?, &required, &run.ui),
            required: required
                .into_iter()
                .map(|(source, it)| (source, (it, OnceCell::new())))
                .collect(),
            attached: attached()?,
            launched: Mutex::default(),
        })
    }

    /// Ends every provider process, whatever it is doing.
    pub(crate) async fn close_providers(&self) {
        let launched =
            std::mem::take(&mut *self.launched.lock().unwrap_or_else(PoisonError::into_inner));
        let closing =
            launched.iter().filter_map(Weak::upgrade).map(|it| async move { it.close().await });
        closing.collect::<JoinSet<()>>().join_all().await;
    }

    async fn locate(
        &self,
        source: &ProviderSource,
        requirement: &Requirement,
    ) -> Result<Binary, Diagnostic> {
        if let Some(folder) = self.overrides.get(source) {
            return Ok(Binary::new(source.to_string(), Program::unverified(folder, source)?.path));
        }
        let (installation, wanted) = (self.installation.clone(), requirement.constraints.clone());
        let (name, source) = (source.to_string(), source.clone());
        // Checksumming a large binary takes a while, and other providers can start meanwhile.
        let program = tokio::task::spawn_blocking(move || installation.program(&source, &wanted));
        let program = program.await.map_err(|cause| {
            Diagnostic::error(Code::Interrupted, "Interrupted", cause.to_string())
        });
        let Program { path, checksum } = program??;
        let (cache, binary) =
            (data_dir().join("trueform/schemas-1").join(&name), Binary::new(name, path));
        Ok(match checksum {
            Some(checksum) => binary.with_schema_cache(cache, &checksum),
            None => binary,
        })
    }
}

/// Each provider configuration takes a process and three descriptors, and the usual soft limit is
/// low only for the sake of `select`. If it cannot be raised, a provider that does not fit says so.
fn raise_open_file_limit() {
    /// Children inherit the limit, and some close every descriptor below it when they start.
    const ENOUGH: u64 = 16_384;
    trueform_os::process::raise_open_file_limit(ENOUGH);
}

/// The providers that `TF_REATTACH_PROVIDERS` says are already running.
pub(crate) fn attached() -> Outcome<BTreeMap<ProviderSource, Reattach>> {
    let providers = Reattach::parse(&environment("TF_REATTACH_PROVIDERS").unwrap_or("{}".into()))?;
    let invalid = |cause| {
        Diagnostic::error(Code::Setting, "Invalid TF_REATTACH_PROVIDERS", format!("{cause}."))
    };
    providers.into_iter().map(|(source, it)| Ok((source.parse().map_err(invalid)?, it))).collect()
}

/// The folders that `dev_overrides` names for `required` providers. Each brings a warning.
pub(crate) fn overrides(
    settings: &Settings,
    required: &Requirements,
    ui: &Ui,
) -> BTreeMap<ProviderSource, PathBuf> {
    let overridden = required.keys().filter_map(|source| {
        let folder = settings.development_override(source)?;
        let detail = format!(
            "{source} is run from {}, whatever its version and checksum. A released version may \
             not read the state that it writes.",
            folder.display()
        );
        ui.defer(Diagnostic::warning(
            Code::Setting,
            "Provider development overrides are in effect",
            detail,
        ));
        Some((source.clone(), folder.into()))
    });
    overridden.collect()
}

fn built_in(requirement: &Requirement) -> Outcome<Arc<dyn Provider>> {
    let (version, wanted) = (env!("CARGO_PKG_VERSION"), &requirement.constraints);
    if wanted.is_empty() || version.parse().is_ok_and(|version| wanted.allows(&version)) {
        return Ok(terraform_provider_sandbox::provider().in_process(None));
    }
    let detail =
        format!("{SANDBOX} is built in at {version}, but the configuration asks for \"{wanted}\".");
    Err(Diagnostic::error(Code::NotAvailable, "Provider is not available", detail).into())
}

#[async_trait]
impl Host for CliHost {
    async fn start_provider(&self, source: &ProviderSource) -> Outcome<Arc<dyn Provider>> {
        if let Some(running) = self.attached.get(source) {
            return Ok(running.connect().await?);
        }
        let unlisted = Default::default();
        let (requirement, binary) = self.required.get(source).unwrap_or(&unlisted);
        if requirement.built_in
            && !self.installation.has(source)
            && !self.overrides.contains_key(source)
        {
            return built_in(requirement);
        }
        let provider =
            binary.get_or_try_init(|| self.locate(source, requirement)).await?.launch().await?;
        self.launched
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(Arc::downgrade(&provider));
        Ok(provider)
    }

    async fn read_state(&self, kind: &str, settings: &Value, workspace: &str) -> Outcome<State> {
        let (kind, settings, workspace) = (kind.to_owned(), settings.clone(), workspace.to_owned());
        let read = move || backend::read_described(&kind, &settings, &workspace);
        let state = tokio::task::spawn_blocking(read).await;
        state.map_err(|cause| {
            Diagnostic::error(Code::Interrupted, "Interrupted", cause.to_string())
        })?
    }

    fn event(&self, event: Event<'_>) {
        self.progress.report(event);
    }
}
