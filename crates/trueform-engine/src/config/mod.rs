//! A configuration: its files read into typed blocks, and its tree of modules.
//!
//! Nothing here needs a provider, and only the sources of modules are evaluated.

mod call;
mod condition;
mod constants;
mod files;
mod inputs;
mod lifecycle_layers;
mod module;
mod provider;
mod reader;
mod refactor;
mod resource;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use trueform_state::{ModulePath, ProviderSource};
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Text};

pub use call::{ModuleCall, Repetition};
pub use condition::{Check, Condition};
use constants::Constants;
pub use constants::ModuleSource;
pub use files::{Disk, Files, Hosts, Snapshot};
pub use inputs::{Input, InputValue, Variables};
pub use module::{Backend, Module};
pub use provider::{ProviderBlock, ProviderName, Requirement};
pub use refactor::{Import, Moved, Removed};
pub use resource::{IgnoreChanges, Lifecycle, Provisioner, Resource};
pub use values::{Local, Output, Variable};

pub(crate) use reader::{wrong_labels, wrong_member};

/// Module calls may nest this deep, and a configuration may make this many.
const MAX_MODULE_DEPTH: usize = 100;
const MAX_MODULE_CALLS: usize = 100_000;

/// A root module and all that it calls. Cloning is O(1).
#[derive(Clone, Debug)]
pub struct Configuration(Arc<Tree>);

#[derive(Debug)]
struct Tree {
    modules: Vec<ModuleUse>,
    snapshot: Snapshot,
}

/// One place where a module is used. Two calls of one folder share a [`Module`].
#[derive(Debug)]
pub struct ModuleUse {
    /// The calls that lead here.
    pub path: ModulePath,
    /// The folder, relative to the root module's, which is `.`.
    pub folder: String,
    /// What is written there.
    pub module: Arc<Module>,
    /// The caller's place in [`Configuration::modules`], and the call.
    pub caller: Option<(usize, Arc<ModuleCall>)>,
    /// What the call gives as its source and version.
    pub source: Option<ModuleSource>,
    /// The place in [`Configuration::modules`] of each module that this one calls.
    pub children: BTreeMap<Text, usize>,
}

impl Configuration {
    /// Reads the root module and every module that it calls. With errors, the result holds
    /// whatever could be read, and must not be planned.
    pub fn load(files: &dyn Files) -> (Configuration, Diagnostics) {
        Self::read(files, true)
    }

    /// Reads the root module alone, which is enough to find the state, but must not be planned.
    pub fn load_root(files: &dyn Files) -> (Configuration, Diagnostics) {
        Self::read(files, false)
    }

    fn read(files: &dyn Files, follows_calls: bool) -> (Configuration, Diagnostics) {
        let mut loader = Loader {
            files,
            snapshot: Snapshot { hosts: files.hosts(), ..Snapshot::default() },
            parsed: HashMap::default(),
            diagnostics: Diagnostics::new(),
        };
        let mut modules = vec![ModuleUse {
            path: ModulePath::default(),
            folder: ".".into(),
            module: loader.module(".", None).unwrap_or_default(),
            caller: None,
            source: None,
            children: BTreeMap::new(),
        }];
        let root = &modules[0].module;
        if follows_calls && root.variables.values().any(|variable| variable.constant) {
            loader.snapshot.constants =
                loader.diagnostics.take(files.constants(root)).unwrap_or_default();
        }
        let (constants, mut next) = (Constants::new(loader.snapshot.constants.clone()), 0);
        while follows_calls && next < modules.len() && modules.len() <= MAX_MODULE_CALLS {
            for call in modules[next].module.clone().calls.values() {
                let source = loader.diagnostics.take(constants.source(&modules, next, call));
                if let Some(child) = source.and_then(|it| loader.child(&modules, next, call, it)) {
                    let place = modules.len();
                    modules[next].children.insert(call.name.clone(), place);
                    modules.push(child);
                }
            }
            next += 1;
        }
        let Loader { snapshot, mut diagnostics, .. } = loader;
        if modules.len() > MAX_MODULE_CALLS {
            let detail = format!("A configuration may make at most {MAX_MODULE_CALLS} calls.");
            diagnostics.push(Diagnostic::error(
                Code::LimitExceeded,
                "Too many module calls",
                detail,
            ));
        }
        (Configuration(Arc::new(Tree { modules, snapshot })), diagnostics)
    }

    /// The root module.
    pub fn root(&self) -> &Module {
        &self.0.modules[0].module
    }

    /// Every use of a module. The root is first, and a caller comes before what it calls.
    pub fn modules(&self) -> &[ModuleUse] {
        &self.0.modules
    }

    /// The place in [`Configuration::modules`] of the module at `path`.
    pub fn find(&self, path: &ModulePath) -> Option<usize> {
        path.names().iter().try_fold(0, |at, name| self.modules()[at].children.get(name).copied())
    }

    /// The files that this was read from.
    pub fn snapshot(&self) -> &Snapshot {
        &self.0.snapshot
    }

    /// Whether the root module has no files at all.
    pub fn is_empty(&self) -> bool {
        self.snapshot().folders.get(".").is_none_or(Vec::is_empty)
    }

    /// Every provider that a module declares or uses, with the version constraints put on it.
    pub fn providers(&self) -> BTreeMap<ProviderSource, Vec<(String, Span)>> {
        let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (source, written) in self.modules().iter().flat_map(|used| used.module.needs()) {
            found.entry(source).or_default().extend(written);
        }
        found
    }

    /// The providers that some module names without a host, and those that some module names
    /// with one.
    pub fn provider_spellings(&self) -> (BTreeSet<ProviderSource>, BTreeSet<ProviderSource>) {
        let (mut bare, mut spelt_out) = (BTreeSet::new(), BTreeSet::new());
        for module in self.modules().iter().map(|used| &used.module) {
            let with_host = module.requirements.values().filter(|it| it.names_host);
            let with_host: BTreeSet<_> = with_host.map(|it| it.source.clone()).collect();
            bare.extend(module.needs().into_keys().filter(|source| !with_host.contains(source)));
            spelt_out.extend(with_host);
        }
        bare.remove(&ProviderSource::builtin());
        (bare, spelt_out)
    }

    /// The same files, with these hosts for the provider sources that name none.
    pub fn with_hosts(self, hosts: Hosts) -> Configuration {
        if hosts == self.snapshot().hosts {
            return self;
        }
        Self::load(&Snapshot { hosts, ..self.snapshot().clone() }).0
    }
}

struct Loader<'a> {
    files: &'a dyn Files,
    snapshot: Snapshot,
    parsed: HashMap<String, Arc<Module>>,
    diagnostics: Diagnostics,
}

impl Loader<'_> {
    fn module(&mut self, folder: &str, named_at: Option<&Span>) -> Option<Arc<Module>> {
        if let Some(module) = self.parsed.get(folder) {
            return Some(module.clone());
        }
        let sources = self.files.sources(folder).map_err(|mut errors| {
            for error in errors.iter_mut().filter(|error| error.span.is_none()) {
                error.span = named_at.cloned();
            }
            errors
        });
        let sources = self.diagnostics.take(sources)?;
        let module = Arc::new(Module::parse(&sources, &self.snapshot.hosts, &mut self.diagnostics));
        self.snapshot.folders.insert(folder.into(), sources);
        self.parsed.insert(folder.into(), module.clone());
        Some(module)
    }

    fn child(
        &mut self,
        all: &[ModuleUse],
        at: usize,
        call: &Arc<ModuleCall>,
        source: ModuleSource,
    ) -> Option<ModuleUse> {
        let path = all[at].path.child(call.name.clone());
        let folder = self.locate(&all[at].folder, &path, &source)?;
        let mut callers = std::iter::successors(Some(at), |&at| Some(all[at].caller.as_ref()?.0));
        if path.names().len() > MAX_MODULE_DEPTH || callers.any(|at| all[at].folder == folder) {
            let detail = format!(
                "{path} leads back to a folder that is calling it, or is more than \
                 {MAX_MODULE_DEPTH} calls deep."
            );
            let error = Diagnostic::error(Code::Cycle, "Endless module calls", detail);
            self.diagnostics.push(error.at(&source.span));
            return None;
        }
        let module = self.module(&folder, Some(&source.span))?;
        for import in &module.imports {
            let detail = "Move it to the root module, and give `to` the module's address.";
            let error = Diagnostic::error(
                Code::InvalidConfiguration,
                "Import block in a child module",
                detail,
            );
            self.diagnostics.push(error.at(&import.span));
        }
        let caller = Some((at, call.clone()));
        Some(ModuleUse {
            path,
            folder,
            module,
            caller,
            source: Some(source),
            children: BTreeMap::new(),
        })
    }

    fn locate(&mut self, from: &str, path: &ModulePath, source: &ModuleSource) -> Option<String> {
        if source.is_local() {
            return Some(files::join(from, &source.address));
        }
        let found = self.files.installed(path, source).map_err(|error| error.at(&source.span));
        let folder = self.diagnostics.take(found)?;
        self.snapshot.installed.insert(path.to_string(), folder.clone());
        Some(folder)
    }
}
