//! Making a node for each block.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use trueform_config::{
    Caller, Configuration, Import, ModuleId, ModuleUse, Output, ProviderName, ProviderSlot,
    Provisioner, Resolver, Resource, Symbol,
};
use trueform_contract::{Attribute, Block, Presence};
use trueform_state::{BlockAddress, Mode, ObjectAddress, ProviderAddress, Record, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Type};
use typed_index_collections::TiVec;

use super::latent::LatentFaults;
use super::own_references::OwnReferences;
use super::removals::{Removals, check_is_gone, optional_providers};
use super::{CallNodes, ImportNode, Link, ModuleNodes, Node, NodeId, OrphanNode, Program};
use super::{ProviderNode, ProvisionerNode, ResourceNode, Task, Template, derive, link, meta};
use crate::context::Context;
use crate::graph::Graph;
use crate::pool::Pool;

/// Starts the providers that `configuration` and `state` need, and builds the program.
pub(crate) async fn build<'c>(
    context: &Context<'_>,
    configuration: &'c Configuration,
    state: &State,
    diagnostics: &mut Diagnostics,
) -> Option<Program<'c>> {
    let program = draft(context, configuration, state, diagnostics).await?;
    if program.has_errors { None } else { Some(program) }
}

/// Like [`build`], but a program with errors is given back too, to be validated.
pub(crate) async fn draft<'c>(
    context: &Context<'_>,
    configuration: &'c Configuration,
    state: &State,
    diagnostics: &mut Diagnostics,
) -> Option<Program<'c>> {
    let Context { pool, as_terraform, .. } = *context;
    let orphans = || state.objects.iter().filter(|(address, _)| is_orphan(configuration, address));
    let optional =
        if as_terraform { BTreeSet::new() } else { optional_providers(configuration, state) };
    let (optional, remembered): (BTreeSet<_>, BTreeSet<_>) = orphans()
        .map(|(_, record)| record.provider.source.clone())
        .partition(|source| optional.contains(source));
    pool.start(configuration.providers().into_keys().chain(remembered), diagnostics).await?;
    // Only for their schemas, by which a plan shows what it forgets.
    pool.start(optional, &mut Diagnostics::new()).await;

    let mut builder = Builder {
        program: empty_program(configuration),
        pool,
        as_terraform,
        removals: Removals::new(configuration),
        diagnostics: Diagnostics::new(),
    };
    for module in configuration.modules().keys() {
        builder.add_module(module);
    }
    for import in &configuration.root().imports {
        builder.add_import(import);
    }
    for (address, record) in orphans() {
        builder.add_orphan(address, record);
    }
    let mut program = builder.program;
    link::link(&mut program, &mut builder.diagnostics);
    builder.diagnostics.take(derive::derive(&mut program));
    program.has_errors = builder.diagnostics.has_errors();
    let (errors, warnings): (Vec<_>, _) =
        builder.diagnostics.into_iter().partition(Diagnostic::is_error);
    diagnostics.extend(errors);
    program.warnings.extend(warnings);
    Some(program)
}

/// Whether a managed object has no block. Data that has none is simply dropped.
fn is_orphan(configuration: &Configuration, address: &ObjectAddress) -> bool {
    address.instance.resource.mode == Mode::Managed
        && configuration.resource(&address.instance.block()).is_none()
}

fn empty_program(configuration: &Configuration) -> Program<'_> {
    let no_nodes = |used: &ModuleUse| ModuleNodes {
        symbols: vec![None; used.module.symbols.count()].into(),
        slots: TiVec::new(),
        call: None,
    };
    Program {
        configuration,
        nodes: TiVec::new(),
        graph: Graph::new(),
        blocks: HashMap::default(),
        providers: HashMap::default(),
        metas: HashMap::default(),
        upstream: TiVec::new(),
        has_errors: false,
        faulty: HashSet::default(),
        latent: LatentFaults::default(),
        plan_errors: Diagnostics::new(),
        warnings: Diagnostics::new(),
        modules: configuration.modules().iter().map(no_nodes).collect(),
        resolver: Resolver::new(configuration),
    }
}

struct Builder<'c, 'p> {
    program: Program<'c>,
    pool: &'p Pool,
    as_terraform: bool,
    removals: Removals<'c>,
    diagnostics: Diagnostics,
}

impl<'c> Builder<'c, '_> {
    /// Adds a node that runs in the instances of `module`.
    fn add(&mut self, module: ModuleId, task: Task<'c>) -> NodeId {
        let program = &mut self.program;
        let node = program.graph.add_node();
        if let Some(CallNodes { expand, gather }) = program.modules[module].call {
            program.graph.add_wait(node, expand, Link::Inside);
            // Nothing may wait for a check, because a check waits for the whole apply.
            if !task.is_part_of_check() {
                program.graph.add_wait(gather, node, Link::Whole);
            }
        }
        let slot = program.modules[module].slots.push_and_get_key(node);
        program.nodes.push(Node { module, slot, task, providers: Vec::new() });
        node
    }

    /// Adds the node that references to `symbol` lead to.
    fn declare(&mut self, module: ModuleId, symbol: Symbol, task: Task<'c>) -> NodeId {
        let node = self.add(module, task);
        if let Some(symbol) = self.program.configuration.module(module).symbols.get(&symbol) {
            self.program.modules[module].symbols[symbol] = Some(node);
        }
        node
    }

    /// Reports what was found while making `node`, which is faulty if that includes an error.
    fn report_for(&mut self, node: NodeId, diagnostics: Diagnostics) {
        if diagnostics.has_errors() {
            self.program.faulty.insert(node);
        }
        self.diagnostics.extend(diagnostics);
    }

    fn error(&mut self, code: Code, summary: &str, detail: impl Into<String>, span: &Span) {
        self.diagnostics.push(Diagnostic::error(code, summary, detail).at(span));
    }

    fn add_module(&mut self, id: ModuleId) {
        let configuration = self.program.configuration;
        let used = &configuration.modules()[id];
        self.diagnostics.extend(used.module.warnings.iter().cloned());
        if let Some(caller) = &used.caller {
            self.add_call(caller, id);
        }
        for (name, variable) in &used.module.variables {
            self.declare(id, Symbol::Variable(name.clone()), Task::Variable(variable));
        }
        for (name, local) in &used.module.locals {
            self.declare(id, Symbol::Local(name.clone()), Task::Local(local));
        }
        for resource in used.module.resources.values() {
            self.add_resource(id, resource);
        }
        for (name, output) in &used.module.outputs {
            self.declare(id, Symbol::Output(name.clone()), Task::Output(output));
            if id == ModuleId::ROOT {
                self.check_root_output(output);
            }
        }
        for (name, check) in &used.module.checks {
            self.declare(id, Symbol::Check(name.clone()), Task::Check(check));
        }
        for removed in &used.module.removals {
            self.program.plan_errors.take(check_is_gone(configuration, id, removed));
        }
        for (source, meta) in meta::evaluate(&used.module, self.pool, &mut self.diagnostics) {
            self.program.metas.entry(source).or_default().insert(used.path.clone(), meta);
        }
    }

    fn check_root_output(&mut self, output: &Output) {
        if output.ephemeral {
            let detail = "A root module's outputs are stored in the state.";
            self.error(Code::SecretValue, "Ephemeral root output", detail, &output.span);
        }
        if output.deprecated.is_some() {
            let detail = "Only a called module has a caller to warn. Remove `deprecated`.";
            self.error(Code::InvalidConfiguration, "Deprecated root output", detail, &output.span);
        }
    }

    fn add_call(&mut self, caller: &'c Caller, called: ModuleId) {
        let expand = self.add(caller.module, Task::Expand(&caller.call, called));
        let gather = self.add(caller.module, Task::Gather(&caller.call, called));
        self.program.graph.add_wait(gather, expand, Link::Inside);
        self.program.modules[called].call = Some(CallNodes { expand, gather });
        self.program.resolver.check_call(called, &mut self.diagnostics);
    }

    fn add_resource(&mut self, module: ModuleId, config: &'c Resource) -> Option<()> {
        let (provider, provider_node) =
            self.named_provider(module, &config.provider, &config.span)?;
        let schema = self.pool.resource_schema(&provider.source, &config.name);
        let schema = self.diagnostics.take(schema.map_err(|error| error.at(&config.span)))?;
        let path = self.program.configuration.modules()[module].path.clone();
        let address = BlockAddress { module: path, resource: config.name.clone() };
        let mut diagnostics = Diagnostics::new();
        let resource = ResourceNode {
            address: address.clone(),
            config,
            provider,
            template: Template::new(&config.body, &config.span, &schema.block, &mut diagnostics),
            schema,
            provisioners: provisioners(&config.provisioners, &mut diagnostics),
            own_references: OwnReferences::default(),
            create_before_destroy: config.lifecycle.create_before_destroy,
            read_after: Vec::new(),
        };
        let task = Task::Resource(Box::new(resource));
        let node = self.declare(module, Symbol::Resource(config.name.clone()), task);
        self.wait_for_provider(node, provider_node);
        self.program.blocks.insert(address, node);
        self.report_for(node, diagnostics);
        Some(())
    }

    fn add_import(&mut self, config: &'c Import) {
        let own_provider = config.own_provider.as_ref();
        let (provider, provider_node) = own_provider
            .and_then(|name| self.named_provider(ModuleId::ROOT, name, &config.span))
            .unzip();
        let task = Task::Import(Box::new(ImportNode { config, provider }));
        let node = self.add(ModuleId::ROOT, task);
        if let Some(provider_node) = provider_node {
            self.wait_for_provider(node, provider_node);
        } else if let Some(&target) = self.program.blocks.get(&config.block) {
            self.program.graph.add_wait(target, node, Link::Import);
            let declared = self.program.resource(target).map(|resource| resource.config);
            let used = declared.filter(|it| it.names_provider).map(|it| &it.provider);
            if config.provider.is_some() && config.provider.as_ref() != used {
                let summary = "Conflicting provider for an import";
                let detail = format!("{} has a block, so set the provider there.", config.block);
                self.error(Code::Import, summary, detail, &config.span);
            }
        } else if !self.diagnostics.has_errors() {
            let detail = format!("Write a resource block for {}.", config.block);
            self.error(Code::Import, "Import target is not declared", detail, &config.span);
        }
    }

    fn add_orphan(&mut self, address: &ObjectAddress, record: &Record) {
        let block = address.instance.block();
        let node = match self.program.blocks.get(&block) {
            Some(&node) => node,
            None => self.add_orphan_node(block),
        };
        if self.program.forgets(node) && !self.as_terraform {
            return;
        }
        let Some(slot) = self.program.configuration.find_provider(&record.provider) else {
            return self.diagnostics.push(provider_is_gone(address, &record.provider));
        };
        if let Some(provider_node) = self.provider_node(&slot, &record.provider) {
            self.wait_for_provider(node, provider_node);
        }
    }

    fn add_orphan_node(&mut self, block: BlockAddress) -> NodeId {
        let removed = self.removals.covering(&block);
        let on_destroy = removed.map_or(&[][..], |removed| &removed.provisioners);
        let orphans = OrphanNode {
            address: block.clone(),
            forget: removed.is_some_and(|removed| !removed.destroy),
            provisioners: provisioners(on_destroy, &mut self.diagnostics),
        };
        let node = self.add(ModuleId::ROOT, Task::Orphans(Box::new(orphans)));
        // Whatever depends on a module also depends on the objects that it is losing.
        if let Some(module) = self.program.configuration.find(&block.module)
            && let Some(call) = self.program.modules[module].call
        {
            self.program.graph.add_wait(call.gather, node, Link::Whole);
        }
        self.program.blocks.insert(block, node);
        node
    }

    /// The configuration that `name` stands for in `module`, and its node.
    fn named_provider(
        &mut self,
        module: ModuleId,
        name: &ProviderName,
        span: &Span,
    ) -> Option<(ProviderAddress, NodeId)> {
        let configuration = self.program.configuration;
        let slot = self.diagnostics.take(configuration.resolve_provider(module, name, span))?;
        let address = configuration.provider_address(&slot);
        let node = self.provider_node(&slot, &address)?;
        Some((address, node))
    }

    /// A provider configuration gets its node when something first uses it.
    fn provider_node(&mut self, slot: &ProviderSlot, address: &ProviderAddress) -> Option<NodeId> {
        if let Some(&node) = self.program.providers.get(address) {
            return Some(node);
        }
        let started = self.diagnostics.take(self.pool.require(&address.source))?;
        let schema = started.schema.provider.clone();
        let block = self.program.configuration.provider_block(slot);
        let mut diagnostics = Diagnostics::new();
        let template = match block {
            Some(block) if block.has_settings() => {
                Some(Template::new(&block.body, &block.span, &schema.block, &mut diagnostics))
            }
            _ => None,
        };
        let span = block.map(|block| block.span.clone());
        let provider = ProviderNode { address: address.clone(), schema, template, span };
        let node = self.add(slot.module, Task::Provider(Box::new(provider)));
        self.program.providers.insert(address.clone(), node);
        self.report_for(node, diagnostics);
        Some(node)
    }

    fn wait_for_provider(&mut self, node: NodeId, provider: NodeId) {
        let providers = &mut self.program.nodes[node].providers;
        if !providers.contains(&provider) {
            providers.push(provider);
            self.program.graph.add_wait(node, provider, Link::Provider);
        }
    }
}

fn provisioners<'c>(
    blocks: &'c [Provisioner],
    diagnostics: &mut Diagnostics,
) -> Vec<ProvisionerNode<'c>> {
    let compile = |config: &'c Provisioner| {
        let template = Template::new(&config.body, &config.span, &local_exec(), diagnostics);
        ProvisionerNode { config, template }
    };
    blocks.iter().map(compile).collect()
}

fn local_exec() -> Block {
    Block::of([
        ("command", Attribute::new(Type::String, Presence::Required)),
        ("environment", Attribute::new(Type::map(Type::String), Presence::Optional)),
        ("interpreter", Attribute::new(Type::list(Type::String), Presence::Optional)),
        ("quiet", Attribute::new(Type::Bool, Presence::Optional)),
        ("working_dir", Attribute::new(Type::String, Presence::Optional)),
    ])
}

fn provider_is_gone(object: &ObjectAddress, provider: &ProviderAddress) -> Diagnostic {
    let detail = format!(
        "{object} is managed by {provider}, which the configuration no longer has. Put that \
         provider block back until the object is gone."
    );
    Diagnostic::error(Code::InvalidConfiguration, "Provider configuration is missing", detail)
}
