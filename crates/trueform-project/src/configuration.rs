//! Loading a project's configuration, with the modules that `init` has installed.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use trueform_config::{Configuration, Disk, Files, Module, ModuleSource};
use trueform_engine::LoggedStep;
use trueform_install::{
    Constraints, ModuleManifest, ModuleRequest, OPENTOFU_HOST, belongs_to_opentofu,
};
use trueform_state::{ModulePath, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Text, Value};

use crate::project::Project;
pub use crate::versions::provider_constraints;
use crate::{variables, versions};

/// What to say of a folder with no configuration.
pub(crate) const EMPTY: &str =
    "There is no .tf file here. Change to the configuration's folder, or name it with -chdir=DIR.";

/// The project's configuration, which may be empty.
pub fn load(project: &Project) -> Result<Configuration, Diagnostics> {
    let _step = LoggedStep::begin("load the configuration");
    let files = InstalledFiles::read(project)?;
    let configuration = accept(project, |diagnostics| Configuration::load(&files, diagnostics))?;
    with_hosts(project, configuration, &State::default())
}

/// The root module alone, which is enough to find the state whatever is installed.
pub(crate) fn load_root(project: &Project) -> Result<Configuration, Diagnostics> {
    accept(project, |diagnostics| Configuration::load_root(&disk(project), diagnostics))
}

fn accept(
    project: &Project,
    load: impl FnOnce(&mut Diagnostics) -> Configuration,
) -> Result<Configuration, Diagnostics> {
    let mut diagnostics = Diagnostics::new();
    let configuration = load(&mut diagnostics);
    // A configuration for a later Terraform may hold anything, so that error stands alone.
    versions::check_required(&configuration)?;
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    project.warn(diagnostics);
    Ok(configuration)
}

/// Gives each provider source that has no host the one that the lock file has, or else the state.
pub(crate) fn with_hosts(
    project: &Project,
    configuration: Configuration,
    state: &State,
) -> Result<Configuration, Diagnostics> {
    let installation = project.folder.installation()?;
    let (without_host, with_host) = configuration.provider_spellings();
    let locked = installation.lock().providers.keys().collect();
    let stored = state.objects.values().map(|record| &record.provider.source).collect();
    let records = [locked, stored];
    let hosts = without_host
        .iter()
        .filter(|source| belongs_to_opentofu(source, &with_host, &records))
        .map(|source| (format!("{}/{}", source.namespace, source.name), OPENTOFU_HOST.into()));
    Ok(configuration.with_hosts(hosts.collect()))
}

pub(crate) fn disk(project: &Project) -> Disk {
    Disk(project.folder.root().to_owned())
}

/// The name of a module call in the manifest.
pub(crate) fn manifest_key(path: &ModulePath) -> String {
    path.names().join(".")
}

/// The files on disk, with the modules that the manifest lists.
pub(crate) struct InstalledFiles<'a> {
    project: &'a Project,
    pub(crate) manifest: ModuleManifest,
    /// The calls that were asked for, and have no module yet.
    pub(crate) missing: RefCell<Vec<ModuleRequest>>,
}

impl<'a> InstalledFiles<'a> {
    pub(crate) fn read(project: &'a Project) -> Result<Self, Diagnostic> {
        let manifest = ModuleManifest::read(project.data_dir())?;
        Ok(Self { project, manifest, missing: RefCell::default() })
    }
}

impl Files for InstalledFiles<'_> {
    fn constants(&self, root: &Module) -> Result<BTreeMap<Text, Value>, Diagnostics> {
        root.constants(&variables::inputs(self.project, root)?)
    }

    fn root_folder(&self) -> &str {
        self.project.options.configuration_folder.as_deref().unwrap_or(".")
    }

    fn sources(&self, folder: &str) -> Result<Vec<Arc<Source>>, Diagnostics> {
        disk(self.project).sources(folder)
    }

    fn installed(&self, path: &ModulePath, source: &ModuleSource) -> Result<String, Diagnostic> {
        let constraints = match &source.version {
            Some((text, span)) => versions::module_constraints(text, span)?,
            None => Constraints::default(),
        };
        let request = ModuleRequest {
            key: manifest_key(path),
            source: source.address.clone(),
            constraints,
            span: source.span.clone(),
        };
        if let Some(module) = self.manifest.find(&request, self.project.folder.base()) {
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
