//! The providers that a project needs: listing, locking and mirroring them, and their schemas.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trueform_config::Configuration;
use trueform_contract::ProviderSchema;
use trueform_install::{Catalog, LockFile, Platform, Requirements, Version};
use trueform_plugin::Binary;
use trueform_state::{ProviderSource, State};
use trueform_value::{Diagnostic, Diagnostics, file_error};

use crate::network::with_network;
use crate::project::{Project, usage_error};
use crate::session::{Session, stored_providers};
use crate::{backend, configuration, versions};

/// What needs providers.
pub struct Needs {
    /// The configuration, in which every provider has its host.
    pub configuration: Configuration,
    /// The providers of the objects in the state.
    pub of_state: BTreeSet<ProviderSource>,
}

/// Which providers the configuration and the state need.
pub fn needs(project: &Project) -> Result<Needs, Diagnostics> {
    let configuration = configuration::load(project)?;
    let state = backend::current(project, &configuration)?.read(project)?;
    let configuration = configuration::with_hosts(project, configuration, &state)?;
    Ok(Needs { configuration, of_state: stored_providers(&state) })
}

/// The version that the lock file selects for each provider.
pub fn locked_versions(
    project: &Project,
) -> Result<BTreeMap<ProviderSource, Version>, Diagnostics> {
    let installation = project.folder.installation()?;
    let providers = installation.lock().providers.iter();
    Ok(providers.map(|(source, locked)| (source.clone(), locked.version.clone())).collect())
}

/// The schemas of every provider that the configuration or the state needs.
pub fn schemas(
    project: &Project,
) -> Result<BTreeMap<ProviderSource, Arc<ProviderSchema>>, Diagnostics> {
    let configuration = configuration::load(project)?;
    let state = backend::current(project, &configuration)?.read(project)?;
    let mut sources: BTreeSet<_> = configuration.providers().into_keys().collect();
    sources.extend(versions::requirements(&configuration, &state)?.into_keys());
    let session = Session::start(project, &configuration, &state)?;
    session.load_schemas(sources.clone())?;
    let mut schemas = BTreeMap::new();
    for source in sources {
        if let Some(schema) = session.provider_schema(&source) {
            schemas.insert(source, schema);
        }
    }
    Ok(schemas)
}

/// The schemas of a provider's binary, which need not be installed.
pub fn schema_of_binary(
    project: &Project,
    path: &Path,
) -> Result<Arc<ProviderSchema>, Diagnostics> {
    let program = trueform_os::path::canonicalize(project.folder.join(path))
        .map_err(|cause| file_error(path, cause))?;
    let binary = Binary::new(path.file_name().unwrap_or_default().to_string_lossy(), program);
    let reply = project.runtime()?.block_on(async {
        let provider = binary.launch().await?;
        let reply = provider.schema().await;
        provider.close().await;
        Ok::<_, Diagnostic>(reply)
    })?;
    project.attempt(|diagnostics| reply.report(diagnostics))
}

/// What [`lock`] adds to the lock file.
#[derive(Clone, Debug, Default)]
pub struct LockOptions {
    /// The providers, each as a source or as the last parts of one. Empty for all of them.
    pub providers: Vec<String>,
    /// The platforms to add checksums for. Empty for this machine's.
    pub platforms: Vec<Platform>,
    /// Where to ask for the packages.
    pub origin: Origin,
    /// Whether a package in the plugin cache may stand in for a download.
    pub use_plugin_cache: bool,
}

/// Where providers' packages come from.
#[derive(Clone, Debug, Default)]
pub enum Origin {
    /// Each provider's own registry.
    #[default]
    Registries,
    /// A filesystem mirror.
    Folder(PathBuf),
    /// The network mirror at this HTTPS URL.
    NetworkMirror(String),
}

/// Adds providers' checksums to the lock file.
pub fn lock(project: &Project, options: &LockOptions) -> Result<(), Diagnostics> {
    let mut requirements = requirements(project)?;
    if !options.providers.is_empty() {
        requirements = only_named(&requirements, &options.providers)?;
    }
    with_network(project, |network| {
        let catalog = match &options.origin {
            Origin::Registries => Catalog::registries(network),
            Origin::Folder(folder) => Catalog::folders(network, vec![project.folder.join(folder)]),
            Origin::NetworkMirror(url) => Catalog::network_mirror(network, url)
                .ok_or_else(|| usage_error("-net-mirror must be an https URL."))?,
        };
        let catalog = if options.use_plugin_cache { catalog.with_plugin_cache() } else { catalog };
        let platforms = distinct_or_current(&options.platforms);
        let mut installation = project.folder.installation()?;
        project.attempt(|diagnostics| {
            installation.lock_platforms(&requirements, &platforms, &catalog, diagnostics)
        })
    })
}

/// What [`mirror`] saves.
#[derive(Clone, Debug, Default)]
pub struct MirrorOptions {
    /// The platforms to save packages for. Empty for this machine's.
    pub platforms: Vec<Platform>,
    /// Take the newest versions allowed, whatever is locked.
    pub ignore_lock_file: bool,
}

/// Saves the providers' packages in `folder`, laid out as a mirror.
pub fn mirror(
    project: &Project,
    folder: &Path,
    options: &MirrorOptions,
) -> Result<(), Diagnostics> {
    let requirements = requirements(project)?;
    let lock_file = if options.ignore_lock_file {
        LockFile::default()
    } else {
        project.folder.installation()?.lock().clone()
    };
    let platforms = distinct_or_current(&options.platforms);
    let folder = project.folder.join(folder);
    with_network(project, |network| {
        Catalog::registries(network).mirror(&lock_file, &requirements, &platforms, &folder)
    })
}

/// Locking and mirroring are done before `init` too, so a backend that is not set up is no obstacle.
fn requirements(project: &Project) -> Result<Requirements, Diagnostics> {
    let configuration = configuration::load(project)?;
    let state = match backend::current(project, &configuration) {
        Ok(backend) => backend.read(project)?,
        Err(_) => State::default(),
    };
    versions::requirements(&configuration::with_hosts(project, configuration, &state)?, &state)
}

fn only_named(requirements: &Requirements, names: &[String]) -> Result<Requirements, Diagnostic> {
    let mut named = Requirements::new();
    for name in names {
        let exact: ProviderSource =
            name.parse().map_err(|cause| usage_error(format!("{cause}.")))?;
        let suffix = format!("/{}", name.to_lowercase());
        let by_suffix =
            || requirements.iter().find(|(source, _)| source.to_string().ends_with(&suffix));
        let Some((source, requirement)) = requirements.get_key_value(&exact).or_else(by_suffix)
        else {
            return Err(usage_error(format!(
                "Neither the configuration nor the state uses {name}."
            )));
        };
        named.insert(source.clone(), requirement.clone());
    }
    Ok(named)
}

fn distinct_or_current(platforms: &[Platform]) -> Vec<Platform> {
    if platforms.is_empty() {
        return vec![Platform::current()];
    }
    BTreeSet::from_iter(platforms).into_iter().cloned().collect()
}
