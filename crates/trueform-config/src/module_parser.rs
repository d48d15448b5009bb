//! Merging one folder's files, and their overrides, into a [`Module`].

use std::sync::Arc;

use foldhash::HashMap;
use trueform_lang::{Attribute, Block, Constant, Expect, evaluate};
use trueform_state::Mode;
use trueform_value::{BlockExtent, Code, Diagnostic, Diagnostics, Source, Span};

use crate::blocks::{
    Check, Import, Local, ModuleCall, Moved, Output, ProviderBlock, ProviderName, Removed,
    Requirement, Resource, Variable,
};
use crate::module::{Backend, Hosts, Module};
use crate::module_checks;
use crate::reader::{Reader, Shape, duplicate, legacy_string, only_attributes};
use crate::symbols::Symbol;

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

/// Whether a file adds to a module, or changes what other files have declared.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FileKind {
    Ordinary,
    Override,
}

impl FileKind {
    fn of(source: &Source) -> Self {
        let file = source.name().rsplit('/').next().unwrap_or_default();
        let stem = file.trim_end_matches(".json").trim_end_matches(".tf");
        if stem == "override" || stem.ends_with("_override") {
            Self::Override
        } else {
            Self::Ordinary
        }
    }
}

pub(crate) fn parse(
    sources: &[Arc<Source>],
    hosts: &Hosts,
    diagnostics: &mut Diagnostics,
) -> Module {
    let mut parser = Parser {
        module: Module { hosts: hosts.clone(), ..Module::default() },
        layered: Vec::new(),
        positions: HashMap::default(),
        required_providers: None,
        diagnostics: &mut Diagnostics::new(),
    };
    for kind in [FileKind::Ordinary, FileKind::Override] {
        for source in sources.iter().filter(|source| FileKind::of(source) == kind) {
            parser.add_file(source, kind);
        }
    }
    for layers in std::mem::take(&mut parser.layered) {
        parser.add_layers(&layers);
    }
    let mut module = parser.module;
    choose_import_providers(&mut module);
    declare_symbols(&mut module);
    module_checks::check(&module, parser.diagnostics);
    let (errors, warnings): (Vec<_>, _) =
        parser.diagnostics.drain(..).partition(Diagnostic::is_error);
    diagnostics.extend(errors);
    module.warnings.extend(warnings);
    module
}

struct Parser<'d> {
    module: Module,
    /// Each block that has a name, followed by those that override it.
    layered: Vec<Vec<Block>>,
    /// The position in `layered` of each block, by the way that a message names it.
    positions: HashMap<String, usize>,
    /// The header of the `required_providers` block in an ordinary file.
    required_providers: Option<Span>,
    diagnostics: &'d mut Diagnostics,
}

impl Parser<'_> {
    fn add_file(&mut self, source: &Arc<Source>, file: FileKind) {
        let body = trueform_lang::parse_file(source, self.diagnostics);
        let blocks = Reader::file(&body, &FILE, self.diagnostics).into_blocks();
        // In JSON syntax, a block's type and labels do not stand together.
        if !source.name().ends_with(".json") {
            source.note_blocks(blocks.iter().map(|block| BlockExtent {
                header: block.header.range(),
                end: block.body.span().range().end,
            }));
        }
        for block in blocks {
            match &*block.kind {
                "terraform" => self.add_settings(&block, file),
                "locals" => self.add_locals(&block, file),
                "moved" | "removed" | "import" | "check" if file == FileKind::Override => {
                    let summary = "Block cannot be overridden";
                    let detail = format!("Move this {} block to an ordinary file.", block.kind);
                    let error = Diagnostic::error(Code::InvalidConfiguration, summary, detail);
                    self.diagnostics.push(error.at(&block.header));
                }
                "moved" => self.module.moves.extend(Moved::read(&block, self.diagnostics)),
                "removed" => self.module.removals.extend(Removed::read(&block, self.diagnostics)),
                "import" => self.module.imports.extend(Import::read(&block, self.diagnostics)),
                _ => self.add_layer(block, file),
            }
        }
    }

    /// Keeps a block that has a name, to be read once its overrides are known.
    fn add_layer(&mut self, block: Block, file: FileKind) {
        let alias = provider_alias(&block);
        let mut name = block.kind.to_string();
        for label in &block.labels {
            name += &format!(" {:?}", label.text);
        }
        if let Some(alias) = &alias {
            name += &format!(" with alias {alias:?}");
        }
        // A default provider configuration exists with or without a block.
        let is_implied = &*block.kind == "provider" && alias.is_none();
        match (self.positions.get(&name), file) {
            (Some(&position), FileKind::Override) => self.layered[position].push(block),
            (Some(&position), FileKind::Ordinary) => {
                let first = &self.layered[position][0];
                self.diagnostics.push(duplicate(&name, &first.header, &block.header));
            }
            (None, FileKind::Override) if !is_implied => {
                self.diagnostics.push(nothing_to_override(&name, &block.header));
            }
            (None, _) => {
                self.positions.insert(name, self.layered.len());
                self.layered.push(vec![block]);
            }
        }
    }

    /// `layers` is a block followed by those that override it.
    fn add_layers(&mut self, layers: &[Block]) -> Option<()> {
        let (first, overrides) = layers.split_first()?;
        let body = overrides.iter().fold(first.body.clone(), |body, over| body.overlay(&over.body));
        let block = &Block { body, ..first.clone() };
        match &*block.kind {
            "resource" | "data" | "ephemeral" => {
                let mode = match &*block.kind {
                    "resource" => Mode::Managed,
                    "data" => Mode::Data,
                    _ => Mode::Ephemeral,
                };
                let resource = Resource::read(mode, block, layers, self.diagnostics)?;
                self.add_resource(resource);
            }
            "provider" => {
                let provider = ProviderBlock::read(block, self.diagnostics)?;
                self.module.providers.insert(provider.name.clone(), provider);
            }
            "variable" => {
                let variable = Variable::read(block, self.diagnostics)?;
                self.module.variables.insert(variable.name.clone(), variable);
            }
            "output" => {
                let output = Output::read(block, self.diagnostics)?;
                self.module.outputs.insert(output.name.clone(), output);
            }
            "module" => {
                let call = ModuleCall::read(block, self.diagnostics)?;
                self.module.calls.insert(call.name.clone(), Arc::new(call));
            }
            "check" => {
                let (check, data) = Check::read(block, self.diagnostics)?;
                if let Some(data) = data {
                    self.add_resource(data);
                }
                self.module.checks.insert(check.name.clone(), check);
            }
            other => {
                let summary = format!("trueform does not support {other:?} blocks");
                let detail = "Remove the block, or use Terraform.";
                let error = Diagnostic::error(Code::Unsupported, summary, detail);
                self.diagnostics.push(error.at(&block.header));
            }
        }
        Some(())
    }

    fn add_resource(&mut self, resource: Resource) {
        let span = resource.span.clone();
        if let Some(first) = self.module.resources.insert(resource.name.clone(), resource) {
            self.diagnostics.push(duplicate(&first.name.to_string(), &first.span, &span));
        }
    }

    fn add_locals(&mut self, block: &Block, file: FileKind) {
        for attribute in only_attributes(&block.body, self.diagnostics) {
            let name = attribute.name;
            let span = attribute.name_span;
            let local = Local { name: name.clone(), value: attribute.value, span: span.clone() };
            let what = || format!("local value {name:?}");
            match (self.module.locals.insert(name.clone(), local), file) {
                (Some(first), FileKind::Ordinary) => {
                    self.diagnostics.push(duplicate(&what(), &first.span, &span));
                }
                (None, FileKind::Override) => {
                    self.diagnostics.push(nothing_to_override(&what(), &span));
                }
                _ => {}
            }
        }
    }

    fn add_settings(&mut self, block: &Block, file: FileKind) {
        let mut reader = Reader::strict(block, &SETTINGS, self.diagnostics);
        for name in ["state_store", "encryption"] {
            reader.refuse(name, "It decides how the state is kept, so it cannot be passed over.");
        }
        reader.refuse("experiments", "Remove it to use this module with trueform.");
        reader.keyword("language", &["TF2021"]);
        if let Some(constraint) = reader.text("required_version") {
            if file == FileKind::Override {
                self.module.required_versions.clear();
            }
            self.module.required_versions.push(constraint);
        }
        for backend in backends(&mut reader) {
            let header = backend.span.clone();
            let first = self.module.backend.replace(backend);
            if let (Some(first), FileKind::Ordinary) = (first, file) {
                reader.diagnostics.push(duplicate("backend block", &first.span, &header));
            }
        }
        for block in reader.blocks("provider_meta") {
            for Attribute { value, .. } in only_attributes(&block.body, reader.diagnostics) {
                reader.diagnostics.take(evaluate(&value, &Constant::default()));
            }
            let header = block.header.clone();
            let first = self.module.metas.insert(block.labels[0].text.clone(), block);
            if let (Some(first), FileKind::Ordinary) = (first, file) {
                reader.diagnostics.push(duplicate("provider_meta block", &first.header, &header));
            }
        }
        for block in reader.blocks("required_providers") {
            self.add_requirements(&block, file);
        }
    }

    fn add_requirements(&mut self, block: &Block, file: FileKind) {
        if file == FileKind::Ordinary
            && let Some(first) = self.required_providers.replace(block.header.clone())
        {
            let summary = "Duplicate required_providers block";
            let detail = "A module has only one. Merge the two.";
            let error = Diagnostic::error(Code::Duplicate, summary, detail);
            self.diagnostics.push(error.at(&block.header).also_at(&first, "The first one"));
        }
        for entry in only_attributes(&block.body, self.diagnostics) {
            let Some(mut requirement) = self.diagnostics.take(Requirement::parse(&entry)) else {
                continue;
            };
            if !requirement.names_host {
                requirement.source = self.module.with_host(requirement.source);
            }
            self.module.requirements.insert(entry.name, requirement);
        }
    }
}

/// What the `backend` block and the `cloud` block declare. A module may have only one of the two.
fn backends(reader: &mut Reader<'_>) -> Vec<Backend> {
    let mut found = Vec::new();
    if let Some(Block { labels, header, body, .. }) = reader.single("backend") {
        if &*labels[0].text == "cloud" {
            reader.error("Unknown backend type", "Write a `cloud { ... }` block instead.", &header);
        }
        found.push(Backend { kind: labels[0].text.clone(), body, span: header });
    }
    if let Some(Block { kind, header, body, .. }) = reader.single("cloud") {
        found.push(Backend { kind, body, span: header });
    }
    found
}

/// An import whose target has no block cannot take its provider from there.
fn choose_import_providers(module: &mut Module) {
    for import in &mut module.imports {
        let target = &import.block;
        if target.module.is_root() && !module.resources.contains_key(&target.resource) {
            let implied = || ProviderName::implied_by(&target.resource.type_name);
            import.own_provider = Some(import.provider.clone().unwrap_or_else(implied));
        }
    }
}

fn declare_symbols(module: &mut Module) {
    let variables = module.variables.keys().cloned().map(Symbol::Variable);
    let locals = module.locals.keys().cloned().map(Symbol::Local);
    let outputs = module.outputs.keys().cloned().map(Symbol::Output);
    let checks = module.checks.keys().cloned().map(Symbol::Check);
    let resources = module.resources.keys().cloned().map(Symbol::Resource);
    for symbol in variables.chain(locals).chain(outputs).chain(checks).chain(resources) {
        module.symbols.declare(symbol);
    }
}

fn provider_alias(block: &Block) -> Option<String> {
    if &*block.kind != "provider" {
        return None;
    }
    // The block is read in full later, and its errors are reported then.
    let content = block.body.content(&|_| Expect::Attribute, &mut Diagnostics::new());
    let alias = content.attributes.iter().find(|attribute| &*attribute.name == "alias")?;
    legacy_string(&alias.value)
}

fn nothing_to_override(what: &str, span: &Span) -> Diagnostic {
    let detail = format!("No ordinary file declares {what}. Declare it in one, or remove this.");
    Diagnostic::error(Code::InvalidConfiguration, "Nothing to override", detail).at(span)
}
