//! Installing modules and providers, and setting up the backend.

use std::path::PathBuf;

use serde_json::json;
use trueform_config::Files;
use trueform_install::{Catalog, InstallOptions, Network, Requirements, copy_module};
use trueform_state::State;
use trueform_value::{Code, Diagnostic, Diagnostics, file_error};

pub use crate::backend::{BackendOptions, IfChanged};
use crate::folder::{read_data_file, write_data_file};
pub use crate::modules::Fetch;
use crate::network::with_network;
use crate::project::Project;
use crate::{backend, configuration, host, modules, versions};

/// What [`init`] does.
#[derive(Clone)]
pub struct InitOptions {
    /// A module to copy first into the folder, which must have no configuration yet.
    pub from_module: Option<String>,
    /// Which modules to install. `None` installs none.
    pub modules: Option<Fetch>,
    /// How to set up the backend. `None` leaves the backend and the state alone.
    pub backend: Option<BackendOptions>,
    /// How far the lock file decides the providers' versions.
    pub lock_file: LockFileUse,
    /// The filesystem mirrors to install providers from, which later runs remember. `None` uses
    /// those that are remembered. With no mirror, the CLI configuration decides.
    pub plugin_dirs: Option<Vec<String>>,
}

impl Default for InitOptions {
    fn default() -> Self {
        Self {
            from_module: None,
            modules: Some(Fetch::Missing),
            backend: Some(BackendOptions::default()),
            lock_file: LockFileUse::Extend,
            plugin_dirs: None,
        }
    }
}

/// How far the lock file decides the providers' versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockFileUse {
    /// Keep the locked versions, and add the providers that it lacks.
    Extend,
    /// Choose the newest versions allowed, whatever is locked.
    Upgrade,
    /// Never change it, and fail if it lacks a provider.
    ReadOnly,
}

/// Makes a project ready to plan.
pub fn init(project: &Project, options: &InitOptions) -> Result<(), Diagnostics> {
    with_network(project, |network| {
        if let Some(source) = &options.from_module {
            start_from(project, network, source)?;
        }
        let configuration = match options.modules {
            Some(fetch) => modules::install(project, network, fetch)?,
            None => configuration::load(project)?,
        };
        backend::check_type(&configuration)?;
        if configuration.is_empty() {
            let summary = "No configuration files";
            project.warn(Diagnostic::warning(Code::Usage, summary, configuration::EMPTY));
        }
        let state = match &options.backend {
            Some(options) => backend::initialise(project, &configuration, options)?,
            None => State::default(),
        };
        let configuration = configuration::with_hosts(project, configuration, &state)?;
        let mut requirements = versions::requirements(&configuration, &state)?;
        if project.acts_as_terraform()? {
            requirements.values_mut().for_each(|requirement| requirement.is_optional = false);
        }
        install_providers(project, network, &requirements, options)
    })
}

/// Installs only the modules.
pub fn get(project: &Project, fetch: Fetch) -> Result<(), Diagnostics> {
    with_network(project, |network| modules::install(project, network, fetch))?;
    Ok(())
}

fn start_from(project: &Project, network: &Network<'_>, source: &str) -> Result<(), Diagnostics> {
    if !configuration::disk(project).sources(".")?.is_empty() {
        let detail = "-from-module copies a module into a directory that has no configuration yet.";
        return Err(Diagnostic::error(Code::Usage, "The directory is not empty", detail).into());
    }
    Ok(copy_module(network, source, project.folder.root())?)
}

fn install_providers(
    project: &Project,
    network: &Network<'_>,
    requirements: &Requirements,
    options: &InitOptions,
) -> Result<(), Diagnostics> {
    let mirrors = mirrors(project, options.plugin_dirs.as_deref())?;
    let catalog = if mirrors.is_empty() {
        Catalog::configured(network)
    } else {
        Catalog::folders(network, mirrors)
    };
    let overridden = host::development_overrides(project, network.settings(), requirements);
    let attached = host::attached(project)?;
    let options = InstallOptions {
        upgrade: options.lock_file == LockFileUse::Upgrade,
        read_only: options.lock_file == LockFileUse::ReadOnly,
        skip: overridden.into_keys().chain(attached.into_keys()).collect(),
    };
    let mut installation = project.folder.installation()?;
    project
        .attempt(|diagnostics| installation.install(requirements, &catalog, &options, diagnostics))
}

/// The mirrors that are named, or else those that were last named, in the file that Terraform uses.
fn mirrors(project: &Project, named: Option<&[String]>) -> Result<Vec<PathBuf>, Diagnostic> {
    let folder = &project.folder;
    let file = project.data_dir().join("plugin_path");
    let names: Vec<String> = if let Some(named) = named {
        if let Some(absent) = named.iter().find(|name| !folder.join(name).is_dir()) {
            return Err(file_error(absent, "-plugin-dir must name a directory"));
        }
        write_data_file(&file, format!("{:#}\n", json!(named)))?;
        named.to_vec()
    } else if let Some(text) = read_data_file(&file)? {
        serde_json::from_str(&text).map_err(|cause| file_error(&file, cause))?
    } else {
        Vec::new()
    };
    Ok(names.iter().map(|name| folder.join(name)).collect())
}
