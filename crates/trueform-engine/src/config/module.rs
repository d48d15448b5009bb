//! One folder's files, merged into one module.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use trueform_lang::{Block, Body, Expect};
use trueform_state::{Mode, ProviderSource, ResourceName};
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Span, Text};

use super::reader::{Reader, Shape, duplicate};
use super::{Check, Import, Local, ModuleCall, Moved, Output, ProviderBlock, ProviderName};
use super::{Hosts, Removed, Requirement, Resource, Variable};

const FILE: Shape = Shape {
    attributes: &[],
    blocks: &[
        ("terraform", 0),
        ("provider", 1),
        ("variable", 1),
        ("locals", 0),
        ("output", 1),
        ("module", 1),
        ("resource", 2),
        ("data", 2),
        ("ephemeral", 2),
        ("moved", 0),
        ("removed", 0),
        ("import", 0),
        ("check", 1),
        ("action", 2),
    ],
};

const SETTINGS: Shape = Shape {
    attributes: &["required_version", "experiments", "language"],
    blocks: &[
        ("required_providers", 0),
        ("backend", 1),
        ("provider_meta", 1),
        ("cloud", 0),
        ("state_store", 1),
        ("encryption", 0),
    ],
};

/// Everything that one folder declares.
#[derive(Debug, Default)]
pub struct Module {
    /// Each `required_version`, for the caller to check.
    pub required_versions: Vec<(String, Span)>,
    /// The `backend` block.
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
    hosts: Hosts,
}

/// Where a root module keeps its state. The engine does not read it.
#[derive(Clone, Debug)]
pub struct Backend {
    /// The block's label.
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
        let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for requirement in self.requirements.values() {
            let constraints = found.entry(requirement.source.clone()).or_default();
            constraints.extend(requirement.version.clone());
        }
        for block in self.providers.values() {
            let constraints = found.entry(self.source_of(&block.name.local)).or_default();
            constraints.extend(block.version.clone());
        }
        let used = self.resources.values().map(|resource| &resource.provider);
        let used = used.chain(self.imports.iter().filter_map(|it| it.own_provider.as_ref()));
        for local in used.map(|name| &name.local).collect::<HashSet<_>>() {
            found.entry(self.source_of(local)).or_default();
        }
        found
    }

    /// `source` was written without a host.
    fn with_host(&self, source: ProviderSource) -> ProviderSource {
        match self.hosts.get(&format!("{}/{}", source.namespace, source.name)) {
            Some(host) => ProviderSource { host: host.as_str().into(), ..source },
            None => source,
        }
    }

    pub(super) fn parse(
        sources: &[Arc<Source>],
        hosts: &Hosts,
        diagnostics: &mut Diagnostics,
    ) -> Module {
        let mut module = Module { hosts: hosts.clone(), ..Module::default() };
        let mut named = NamedBlocks::default();
        let (overrides, primaries): (Vec<_>, Vec<_>) = sources.iter().partition(|s| is_override(s));
        for source in primaries.into_iter().chain(overrides) {
            let (body, said) = trueform_lang::parse_file(source);
            diagnostics.extend(said);
            let overrides = is_override(source);
            for block in Reader::read(&body, body.span(), &FILE, true, diagnostics).into_blocks() {
                match &*block.kind {
                    "terraform" => module.add_settings(&block, overrides, diagnostics),
                    "locals" => module.add_locals(&block, overrides, diagnostics),
                    "moved" | "removed" | "import" | "check" if overrides => {
                        let detail = format!("Move this {} block to an ordinary file.", block.kind);
                        let error = Diagnostic::error(
                            Code::InvalidConfiguration,
                            "Block cannot be overridden",
                            detail,
                        );
                        diagnostics.push(error.at(&block.header));
                    }
                    "moved" => module.moves.extend(Moved::read(&block, diagnostics)),
                    "removed" => module.removals.extend(Removed::read(&block, diagnostics)),
                    "import" => module.imports.extend(Import::read(&block, diagnostics)),
                    _ => named.add(block, overrides, diagnostics),
                }
            }
        }
        for layers in named.layers {
            module.add_named(&layers, diagnostics);
        }
        for import in &mut module.imports {
            if import.block.module.is_root()
                && !module.resources.contains_key(&import.block.resource)
            {
                let implied = || ProviderName::implied_by(&import.block.resource.type_name);
                import.own_provider = Some(import.provider.clone().unwrap_or_else(implied));
            }
        }
        module
    }

    /// `layers` is a block followed by those that override it.
    fn add_named(&mut self, layers: &[Block], diagnostics: &mut Diagnostics) -> Option<()> {
        let (first, overrides) = layers.split_first()?;
        let body = overrides.iter().fold(first.body.clone(), |body, over| body.overlay(&over.body));
        let block = Block { body, ..first.clone() };
        let mode = match &*block.kind {
            "resource" => Mode::Managed,
            "data" => Mode::Data,
            "ephemeral" => Mode::Ephemeral,
            _ => return self.add_other(&block, diagnostics),
        };
        self.add_resource(Resource::read(mode, &block, layers, diagnostics)?, diagnostics);
        Some(())
    }

    fn add_other(&mut self, block: &Block, diagnostics: &mut Diagnostics) -> Option<()> {
        match &*block.kind {
            "provider" => {
                let provider = ProviderBlock::read(block, diagnostics)?;
                self.providers.insert(provider.name.clone(), provider);
            }
            "variable" => {
                let variable = Variable::read(block, diagnostics)?;
                self.variables.insert(variable.name.clone(), variable);
            }
            "output" => {
                let output = Output::read(block, diagnostics)?;
                self.outputs.insert(output.name.clone(), output);
            }
            "module" => {
                let call = ModuleCall::read(block, diagnostics)?;
                self.calls.insert(call.name.clone(), Arc::new(call));
            }
            "check" => {
                let (check, data) = Check::read(block, diagnostics)?;
                data.into_iter().for_each(|data| self.add_resource(data, diagnostics));
                self.checks.insert(check.name.clone(), check);
            }
            other => {
                let summary = format!("trueform does not support {other:?} blocks");
                let error = Diagnostic::error(
                    Code::Unsupported,
                    summary,
                    "Remove the block, or use Terraform.",
                );
                diagnostics.push(error.at(&block.header));
            }
        }
        Some(())
    }

    fn add_resource(&mut self, resource: Resource, diagnostics: &mut Diagnostics) {
        let span = resource.span.clone();
        if let Some(first) = self.resources.insert(resource.name.clone(), resource) {
            diagnostics.push(duplicate(&first.name.to_string(), &first.span, &span));
        }
    }

    fn add_locals(&mut self, block: &Block, overrides: bool, diagnostics: &mut Diagnostics) {
        for attribute in super::values::only_attributes(&block.body, diagnostics) {
            let (name, span) = (attribute.name, attribute.name_span);
            let local = Local { name: name.clone(), value: attribute.value, span: span.clone() };
            let what = || format!("local value {name:?}");
            match self.locals.insert(name.clone(), local) {
                Some(first) if !overrides => {
                    diagnostics.push(duplicate(&what(), &first.span, &span))
                }
                None if overrides => diagnostics.push(nothing_to_override(&what(), &span)),
                _ => {}
            }
        }
    }

    fn add_settings(&mut self, block: &Block, overrides: bool, diagnostics: &mut Diagnostics) {
        let mut reader = Reader::strict(block, &SETTINGS, diagnostics);
        for name in ["cloud", "state_store", "encryption"] {
            reader.refuse(name, "It decides how the state is kept, so it cannot be passed over.");
        }
        for name in ["experiments", "language"] {
            reader.refuse(name, "Remove it to use this module with trueform.");
        }
        if let Some(constraint) = reader.text("required_version") {
            if overrides {
                self.required_versions.clear();
            }
            self.required_versions.push(constraint);
        }
        if let Some(Block { labels, header, body, .. }) = reader.single("backend") {
            let backend = Backend { kind: labels[0].text.clone(), body, span: header.clone() };
            if let Some(first) = self.backend.replace(backend).filter(|_| !overrides) {
                reader.diagnostics.push(duplicate("backend block", &first.span, &header));
            }
        }
        for block in reader.blocks("provider_meta") {
            let (name, header) = (block.labels[0].text.clone(), block.header.clone());
            if let Some(first) = self.metas.insert(name, block).filter(|_| !overrides) {
                reader.diagnostics.push(duplicate("provider_meta block", &first.header, &header));
            }
        }
        for block in reader.blocks("required_providers") {
            for attribute in super::values::only_attributes(&block.body, diagnostics) {
                let Some(mut requirement) = Requirement::read(&attribute, diagnostics) else {
                    continue;
                };
                if !requirement.names_host {
                    requirement.source = self.with_host(requirement.source);
                }
                let first = self.requirements.insert(attribute.name.clone(), requirement);
                if let Some(first) = first.filter(|_| !overrides) {
                    let what = format!("required provider {:?}", attribute.name);
                    diagnostics.push(duplicate(&what, &first.span, &attribute.name_span));
                }
            }
        }
    }
}

/// The blocks that have a name, each with those that override it.
#[derive(Default)]
struct NamedBlocks {
    layers: Vec<Vec<Block>>,
    places: HashMap<String, usize>,
}

impl NamedBlocks {
    fn add(&mut self, block: Block, overrides: bool, diagnostics: &mut Diagnostics) {
        let labels = block.labels.iter().map(|label| format!(" {:?}", label.text));
        let alias = alias_of(&block).map(|alias| format!(" with alias {alias:?}"));
        let name: String =
            [block.kind.to_string()].into_iter().chain(labels).chain(alias).collect();
        let may_be_new = !overrides || (&*block.kind == "provider" && alias_of(&block).is_none());
        match self.places.get(&name).map(|&place| &mut self.layers[place]) {
            Some(layers) if overrides => layers.push(block),
            Some(layers) => diagnostics.push(duplicate(&name, &layers[0].header, &block.header)),
            None if may_be_new => {
                self.places.insert(name, self.layers.len());
                self.layers.push(vec![block]);
            }
            None => diagnostics.push(nothing_to_override(&name, &block.header)),
        }
    }
}

fn alias_of(block: &Block) -> Option<String> {
    let (content, _) =
        (&*block.kind == "provider").then(|| block.body.content(&|_| Expect::Attribute))?;
    super::reader::legacy_string(&content.attributes.iter().find(|a| &*a.name == "alias")?.value)
}

fn is_override(source: &Source) -> bool {
    let file = source.name().rsplit('/').next().unwrap_or_default();
    let stem = file.trim_end_matches(".json").trim_end_matches(".tf");
    stem == "override" || stem.ends_with("_override")
}

fn nothing_to_override(what: &str, span: &Span) -> Diagnostic {
    let detail = format!("No ordinary file declares {what}. Declare it in one, or remove this.");
    Diagnostic::error(Code::InvalidConfiguration, "Nothing to override", detail).at(span)
}
