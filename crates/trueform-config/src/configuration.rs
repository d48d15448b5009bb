//! A root module, and the tree of modules that it calls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trueform_state::{BlockAddress, ModulePath, ProviderSource};
use trueform_value::{Span, Text};
use typed_index_collections::{TiSlice, TiVec};

use crate::blocks::{ModuleCall, Resource};
use crate::files::{ModuleSource, Snapshot};
use crate::module::Module;

crate::id_type! {
    /// A position in [`Configuration::modules`].
    pub struct ModuleId;
}

impl ModuleId {
    /// The root module.
    pub const ROOT: Self = Self(0);
}

/// A root module and all that it calls. Cloning is O(1).
#[derive(Clone, Debug)]
pub struct Configuration(Arc<Tree>);

#[derive(Debug)]
struct Tree {
    modules: TiVec<ModuleId, ModuleUse>,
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
    /// Absent for the root module.
    pub caller: Option<Caller>,
    /// What the call gives as its source and version.
    pub source: Option<ModuleSource>,
    /// The module that each of this one's calls leads to.
    pub children: BTreeMap<Text, ModuleId>,
}

/// The call that leads to a module.
#[derive(Debug)]
pub struct Caller {
    /// The module that holds the call.
    pub module: ModuleId,
    /// The `module` block.
    pub call: Arc<ModuleCall>,
}

impl Configuration {
    /// `modules` begins with the root.
    pub(crate) fn new(modules: TiVec<ModuleId, ModuleUse>, snapshot: Snapshot) -> Self {
        Self(Arc::new(Tree { modules, snapshot }))
    }

    /// The root module.
    pub fn root(&self) -> &Module {
        self.module(ModuleId::ROOT)
    }

    /// What is written in one module.
    pub fn module(&self, id: ModuleId) -> &Module {
        &self.0.modules[id].module
    }

    /// Every use of a module. The root is first, and a caller comes before what it calls.
    pub fn modules(&self) -> &TiSlice<ModuleId, ModuleUse> {
        &self.0.modules
    }

    /// The module at `path`.
    pub fn find(&self, path: &ModulePath) -> Option<ModuleId> {
        let mut id = ModuleId::ROOT;
        for name in path.names() {
            id = *self.modules()[id].children.get(name)?;
        }
        Some(id)
    }

    /// The resource block at `address`.
    pub fn resource(&self, address: &BlockAddress) -> Option<&Resource> {
        self.module(self.find(&address.module)?).resources.get(&address.resource)
    }

    /// The calls that lead to a module, from the nearest to the one in the root.
    pub fn callers(&self, id: ModuleId) -> impl Iterator<Item = &Caller> {
        let modules = self.modules();
        std::iter::successors(modules[id].caller.as_ref(), |it| modules[it.module].caller.as_ref())
    }

    /// The files that this was read from.
    pub fn snapshot(&self) -> &Snapshot {
        &self.0.snapshot
    }

    /// Whether the root module has no files at all.
    pub fn is_empty(&self) -> bool {
        let root = &self.modules()[ModuleId::ROOT];
        self.snapshot().folders.get(&root.folder).is_none_or(Vec::is_empty)
    }

    /// Every provider that a module declares or uses, with the version constraints put on it.
    pub fn providers(&self) -> BTreeMap<ProviderSource, Vec<(String, Span)>> {
        let mut providers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for used in self.modules() {
            for (source, constraints) in used.module.needs() {
                providers.entry(source).or_default().extend(constraints);
            }
        }
        providers
    }

    /// The providers that some module names without a host, and those that some module names
    /// with one.
    pub fn provider_spellings(&self) -> (BTreeSet<ProviderSource>, BTreeSet<ProviderSource>) {
        let mut without_host = BTreeSet::new();
        let mut with_host = BTreeSet::new();
        for ModuleUse { module, .. } in self.modules() {
            let requirements = module.requirements.values();
            let hosted: BTreeSet<_> =
                requirements.filter(|it| it.names_host).map(|it| it.source.clone()).collect();
            without_host.extend(module.needs().into_keys().filter(|it| !hosted.contains(it)));
            with_host.extend(hosted);
        }
        without_host.remove(&ProviderSource::builtin());
        (without_host, with_host)
    }
}
