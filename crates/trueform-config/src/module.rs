//! What one folder declares.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use trueform_lang::{Block, Body};
use trueform_state::{ProviderSource, ResourceName};
use trueform_value::{Diagnostics, Span, Text};

use crate::blocks::{
    Check, Import, Local, ModuleCall, Moved, Output, ProviderBlock, ProviderName, Removed,
    Requirement, Resource, Variable,
};
use crate::symbols::Symbols;

/// The host of each provider, by `NAMESPACE/NAME`.
pub type Hosts = BTreeMap<String, String>;

/// Everything that one folder declares.
#[derive(Debug, Default)]
pub struct Module {
    /// Each `required_version`, for the caller to check.
    pub required_versions: Vec<(String, Span)>,
    /// The `backend` block, or the `cloud` block.
    pub backend: Option<Backend>,
    /// `required_providers`, by local name.
    pub requirements: BTreeMap<Text, Requirement>,
    /// `provider_meta` blocks, by the provider's local name.
    pub metas: BTreeMap<Text, Block>,
    /// `provider` blocks.
    pub providers: BTreeMap<ProviderName, ProviderBlock>,
    /// `variable` blocks.
    pub variables: BTreeMap<Text, Variable>,
    /// The members of `locals` blocks.
    pub locals: BTreeMap<Text, Local>,
    /// `output` blocks.
    pub outputs: BTreeMap<Text, Output>,
    /// `module` blocks.
    pub calls: BTreeMap<Text, Arc<ModuleCall>>,
    /// `resource`, `data` and `ephemeral` blocks, those inside checks included.
    pub resources: BTreeMap<ResourceName, Resource>,
    /// `check` blocks.
    pub checks: BTreeMap<Text, Check>,
    /// `moved` blocks.
    pub moves: Vec<Moved>,
    /// `removed` blocks.
    pub removals: Vec<Removed>,
    /// `import` blocks.
    pub imports: Vec<Import>,
    /// Its variables, locals, outputs, checks and resources, each with an id.
    pub symbols: Symbols,
    /// The warnings that reading it gave, for validation to report.
    pub warnings: Diagnostics,
    pub(crate) hosts: Hosts,
}

/// Where a root module keeps its state. The engine does not read it.
#[derive(Clone, Debug)]
pub struct Backend {
    /// The block's label, or `cloud` for a `cloud` block.
    pub kind: Text,
    /// Its settings.
    pub body: Body,
    /// Its header.
    pub span: Span,
}

impl Module {
    /// The provider that a local name stands for.
    pub fn source_of(&self, local: &str) -> ProviderSource {
        match self.requirements.get(local) {
            Some(requirement) => requirement.source.clone(),
            None => self.with_host(ProviderSource::implied(local)),
        }
    }

    /// Every provider that it declares or uses, with the version constraints put on it.
    pub fn needs(&self) -> BTreeMap<ProviderSource, Vec<(String, Span)>> {
        let mut needs: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for requirement in self.requirements.values() {
            let constraints = needs.entry(requirement.source.clone()).or_default();
            constraints.extend(requirement.version.clone());
        }
        for block in self.providers.values() {
            let constraints = needs.entry(self.source_of(&block.name.local)).or_default();
            constraints.extend(block.version.clone());
        }
        let used = self.resources.values().map(|resource| &resource.provider);
        let imported = self.imports.iter().filter_map(|import| import.own_provider.as_ref());
        for local in used.chain(imported).map(|name| &name.local).collect::<HashSet<_>>() {
            needs.entry(self.source_of(local)).or_default();
        }
        needs
    }

    /// Gives a source that was written without a host the one that it has in this project.
    pub(crate) fn with_host(&self, source: ProviderSource) -> ProviderSource {
        match self.hosts.get(&format!("{}/{}", source.namespace, source.name)) {
            Some(host) => ProviderSource { host: host.as_str().into(), ..source },
            None => source,
        }
    }
}
