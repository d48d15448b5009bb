//! The modules in the data directory: reading them, and installing those that are missing.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trueform_engine::Configuration;
use trueform_engine::config::{Disk, Files, Module, ModuleSource};
use trueform_install::{
    ModuleInstaller, ModuleManifest, ModuleRecord, ModuleRequest, Network, OPENTOFU_HOST,
};
use trueform_state::{ModulePath, ProviderSource};
use trueform_value::{Code, Diagnostic, Source, Text, Value};

use crate::project::{self, data_dir, module_constraints};
use crate::{Invocation, Outcome, variables};

/// The files on disk, with the modules that `init` has installed.
pub(crate) struct Installed<'a> {
    run: &'a Invocation,
    manifest: ModuleManifest,
    /// The calls that were asked for, and have no module yet.
    missing: RefCell<Vec<ModuleRequest>>,
}

impl<'a> Installed<'a> {
    pub(crate) fn read(run: &'a Invocation) -> Outcome<Self> {
        Ok(Self { run, manifest: ModuleManifest::read(&data_dir())?, missing: RefCell::default() })
    }
}

impl Files for Installed<'_> {
    fn constants(&self, root: &Module) -> Outcome<BTreeMap<Text, Value>> {
        root.constants(&variables::inputs(self.run, root)?)
    }

    fn sources(&self, folder: &str) -> Outcome<Vec<Arc<Source>>> {
        Disk(".".into()).sources(folder)
    }

    fn installed(&self, path: &ModulePath, source: &ModuleSource) -> Result<String, Diagnostic> {
        let request = ModuleRequest {
            key: key(path),
            source: source.address.clone(),
            constraints: source
                .version
                .as_ref()
                .map(module_constraints)
                .transpose()?
                .unwrap_or_default(),
            span: source.span.clone(),
        };
        if let Some(module) = self.manifest.find(&request) {
            return Ok(module.dir.clone());
        }
        let detail = match self.manifest.get(&request.key) {
            Some(_) => {
                "What is installed for this call is not what it now asks for. Run `trueform init`."
            }
            None => "Run `trueform init` to install it.",
        };
        self.missing.borrow_mut().push(request);
        Err(Diagnostic::error(Code::NotInstalled, "Module is not installed", detail))
    }
}

/// The configuration, once every module that it calls is installed. `upgrade` fetches even those
/// that already are.
pub(crate) fn install(
    run: &Invocation,
    network: &Network<'_>,
    upgrade: bool,
) -> Outcome<Configuration> {
    // Each tool looks only for its own registry's name in the manifest.
    let installation = project::installation()?;
    let uses_opentofu = installation.lock().providers.keys().any(|it| &*it.host == OPENTOFU_HOST);
    let default_host = if uses_opentofu { OPENTOFU_HOST } else { ProviderSource::DEFAULT_HOST };
    let installer = ModuleInstaller { network, data_directory: &data_dir(), default_host };

    // A module's own calls are known only once it has arrived, so each round goes a level deeper.
    let mut fetched = BTreeSet::<String>::new();
    loop {
        let mut files = Installed::read(run)?;
        files.manifest.retain(|key| !upgrade || fetched.contains(key));
        Configuration::load(&files);
        let mut missing = files.missing.into_inner();
        missing.retain(|request| fetched.insert(request.key.clone()));
        if missing.is_empty() {
            break;
        }
        installer.install(&missing)?;
    }
    let configuration = project::load(run)?;
    record(&configuration)?;
    Ok(configuration)
}

/// Leaves the manifest listing exactly the configuration's calls, the local ones included.
fn record(configuration: &Configuration) -> Outcome {
    let old = ModuleManifest::read(&data_dir())?;
    let records = configuration.modules().iter().filter_map(|used| {
        let (key, dir) = (key(&used.path), used.folder.clone());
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
        new.write(&data_dir())?;
    }
    Ok(())
}

/// The name of a module call in the manifest.
fn key(path: &ModulePath) -> String {
    path.names().join(".")
}
