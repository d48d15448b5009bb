//! Installing the modules that a configuration calls.

use std::collections::BTreeSet;
use std::path::Path;

use trueform_config::Configuration;
use trueform_install::{ModuleInstaller, ModuleManifest, ModuleRecord, Network, OPENTOFU_HOST};
use trueform_state::ProviderSource;
use trueform_value::{Diagnostic, Diagnostics};

use crate::configuration::{self, InstalledFiles, manifest_key};
use crate::project::Project;

/// Which modules to fetch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fetch {
    /// Those that are not installed, or are no longer what their calls ask for.
    #[default]
    Missing,
    /// Every one, at the newest version that its call allows.
    All,
}

/// The configuration, once every module that it calls is installed.
pub(crate) fn install(
    project: &Project,
    network: &Network<'_>,
    fetch: Fetch,
) -> Result<Configuration, Diagnostics> {
    let installer = ModuleInstaller {
        network,
        folder: project.folder.base(),
        data_directory: project.data_dir(),
        default_host: default_host(project)?,
    };
    // A module's own calls are known only once it has arrived, so each round goes a level deeper.
    let mut fetched = BTreeSet::<String>::new();
    loop {
        let mut files = InstalledFiles::read(project)?;
        if fetch == Fetch::All {
            files.manifest.retain(|key| fetched.contains(key));
        }
        // This load only finds the missing modules. The one below reports any fault.
        Configuration::load(&files, &mut Diagnostics::new());
        let mut missing = files.missing.into_inner();
        missing.retain(|request| !fetched.contains(&request.key));
        if missing.is_empty() {
            break;
        }
        installer.install(&missing)?;
        fetched.extend(missing.into_iter().map(|request| request.key));
    }
    let configuration = configuration::load(project)?;
    update_manifest(project.data_dir(), &configuration)?;
    Ok(configuration)
}

/// The registry of the tool that wrote the lock file. Each tool looks only for its own registry's
/// name in the manifest.
fn default_host(project: &Project) -> Result<&'static str, Diagnostics> {
    let installation = project.folder.installation()?;
    if installation.lock().providers.keys().any(|source| &*source.host == OPENTOFU_HOST) {
        return Ok(OPENTOFU_HOST);
    }
    Ok(ProviderSource::DEFAULT_HOST)
}

/// Leaves the manifest listing exactly the configuration's calls, the local ones included.
fn update_manifest(data_dir: &Path, configuration: &Configuration) -> Result<(), Diagnostic> {
    let old = ModuleManifest::read(data_dir)?;
    let records = configuration.modules().iter().filter_map(|used| {
        let key = manifest_key(&used.path);
        let dir = used.folder.clone();
        match &used.source {
            None => Some(ModuleRecord { key, source: String::new(), version: None, dir }),
            Some(source) if source.is_local() => {
                Some(ModuleRecord::local(key, &source.address, dir))
            }
            Some(_) => old.get(&key).cloned(),
        }
    });
    let new: ModuleManifest = records.collect();
    if new != old {
        new.write(data_dir)?;
    }
    Ok(())
}
