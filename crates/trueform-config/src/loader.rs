//! Reading a root module, and following its calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use trueform_state::ModulePath;
use trueform_value::{Code, Diagnostic, Diagnostics, Span};
use typed_index_collections::TiVec;

use crate::blocks::ModuleCall;
use crate::configuration::{Caller, Configuration, ModuleId, ModuleUse};
use crate::constants::Constants;
use crate::files::{self, Files, ModuleSource, Snapshot};
use crate::module::{Hosts, Module};
use crate::module_parser;

/// How deeply module calls may nest.
const MAX_MODULE_DEPTH: usize = 100;
/// How many module calls a configuration may make.
const MAX_MODULE_CALLS: usize = 100_000;

impl Configuration {
    /// Reads the root module and every module that it calls. After an error, the result holds
    /// whatever could be read, and must not be planned.
    pub fn load(files: &dyn Files, diagnostics: &mut Diagnostics) -> Configuration {
        let mut loader = Loader::with_root(files, diagnostics);
        loader.follow_calls();
        loader.finish()
    }

    /// Reads the root module alone, which is enough to find the state, but must not be planned.
    pub fn load_root(files: &dyn Files, diagnostics: &mut Diagnostics) -> Configuration {
        Loader::with_root(files, diagnostics).finish()
    }

    /// The same files, with these hosts for the provider sources that name none.
    pub fn with_hosts(self, hosts: Hosts) -> Configuration {
        if hosts == self.snapshot().hosts {
            return self;
        }
        // The first load has reported all that is wrong with these files.
        Self::load(&Snapshot { hosts, ..self.snapshot().clone() }, &mut Diagnostics::new())
    }
}

struct Loader<'a> {
    files: &'a dyn Files,
    modules: TiVec<ModuleId, ModuleUse>,
    snapshot: Snapshot,
    /// Each folder is parsed once, however many calls lead to it.
    parsed: HashMap<String, Arc<Module>>,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Loader<'a> {
    fn with_root(files: &'a dyn Files, diagnostics: &'a mut Diagnostics) -> Self {
        let mut loader = Loader {
            files,
            modules: TiVec::new(),
            snapshot: Snapshot { hosts: files.hosts(), ..Snapshot::default() },
            parsed: HashMap::default(),
            diagnostics,
        };
        let module = loader.parse(files.root_folder(), None).unwrap_or_default();
        loader.modules.push(ModuleUse {
            path: ModulePath::default(),
            folder: files.root_folder().into(),
            module,
            caller: None,
            source: None,
            children: BTreeMap::new(),
        });
        loader
    }

    fn finish(self) -> Configuration {
        Configuration::new(self.modules, self.snapshot)
    }

    /// Loads the called modules, breadth first.
    fn follow_calls(&mut self) {
        let root = &self.modules[ModuleId::ROOT].module;
        if root.variables.values().any(|variable| variable.constant) {
            let given = self.diagnostics.take(self.files.constants(root));
            self.snapshot.constants = given.unwrap_or_default();
        }
        let constants = Constants::new(self.snapshot.constants.clone());
        for caller in (0..).map(ModuleId::from) {
            if self.modules.len() > MAX_MODULE_CALLS {
                let detail = format!("A configuration may make at most {MAX_MODULE_CALLS} calls.");
                let error = Diagnostic::error(Code::LimitExceeded, "Too many module calls", detail);
                return self.diagnostics.push(error);
            }
            let Some(used) = self.modules.get(caller) else { return };
            for call in used.module.clone().calls.values() {
                if let Some(child) = self.load_child(&constants, caller, call) {
                    let child = self.modules.push_and_get_key(child);
                    self.modules[caller].children.insert(call.name.clone(), child);
                }
            }
        }
    }

    fn load_child(
        &mut self,
        constants: &Constants,
        caller: ModuleId,
        call: &Arc<ModuleCall>,
    ) -> Option<ModuleUse> {
        let source = self.diagnostics.take(constants.source(&self.modules, caller, call))?;
        let path = self.modules[caller].path.child(call.name.clone());
        let folder = self.locate(caller, &path, &source)?;
        let is_cycle = self.is_inside(caller, &folder);
        if is_cycle || path.names().len() > MAX_MODULE_DEPTH {
            let code = if is_cycle { Code::Cycle } else { Code::LimitExceeded };
            let detail = format!(
                "{path} leads back to a folder that is calling it, or is more than \
                 {MAX_MODULE_DEPTH} calls deep."
            );
            let error = Diagnostic::error(code, "Endless module calls", detail);
            self.diagnostics.push(error.at(&source.span));
            return None;
        }
        let module = self.parse(&folder, Some(&source.span))?;
        for import in &module.imports {
            let summary = "Import block in a child module";
            let detail = "Move it to the root module, and give `to` the module's address.";
            let error = Diagnostic::error(Code::InvalidConfiguration, summary, detail);
            self.diagnostics.push(error.at(&import.span));
        }
        Some(ModuleUse {
            path,
            folder,
            module,
            caller: Some(Caller { module: caller, call: call.clone() }),
            source: Some(source),
            children: BTreeMap::new(),
        })
    }

    /// Whether `module`, or any module that leads to it, was read from `folder`.
    fn is_inside(&self, module: ModuleId, folder: &str) -> bool {
        let caller_of = |&id: &ModuleId| Some(self.modules[id].caller.as_ref()?.module);
        std::iter::successors(Some(module), caller_of).any(|id| self.modules[id].folder == folder)
    }

    /// The folder of the module at `path`.
    fn locate(
        &mut self,
        caller: ModuleId,
        path: &ModulePath,
        source: &ModuleSource,
    ) -> Option<String> {
        if source.is_local() {
            return Some(files::join(&self.modules[caller].folder, &source.address));
        }
        let installed = self.files.installed(path, source).map_err(|error| error.at(&source.span));
        let folder = self.diagnostics.take(installed)?;
        self.snapshot.installed.insert(path.to_string(), folder.clone());
        Some(folder)
    }

    /// The module in `folder`. An error with no place of its own is put at `named_at`.
    fn parse(&mut self, folder: &str, named_at: Option<&Span>) -> Option<Arc<Module>> {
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
        let module = module_parser::parse(&sources, &self.snapshot.hosts, self.diagnostics);
        let module = Arc::new(module);
        self.snapshot.folders.insert(folder.into(), sources);
        self.parsed.insert(folder.into(), module.clone());
        Some(module)
    }
}
