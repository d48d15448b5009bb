//! Making a node for each block.

use foldhash::HashMap;
use trueform_contract::{Attribute, Block, Presence};
use trueform_state::{BlockAddress, Mode, ObjectAddress, Record, State, Target};
use trueform_value::{Code, Diagnostic, Diagnostics, Type};

use super::{ImportNode, Link, ModuleNodes, Node, OrphanNode, Program, ResourceNode};
use super::{Symbol, Task, Template};
use crate::Configuration;
use crate::config::{Import, ModuleCall, Provisioner, Removed, Resource};
use crate::graph::Graph;
use crate::pool::Pool;
use crate::suggest::Speller;

pub(super) struct Builder<'c, 'a> {
    pub(super) program: Program<'c>,
    pub(super) pool: &'a Pool,
    pub(super) diagnostics: Diagnostics,
    /// The `removed` blocks of every module, by what they name as seen from the root.
    removals: HashMap<Target, Vec<&'c Removed>>,
}

impl<'c> Program<'c> {
    /// Starts the providers that `configuration` and `state` need, and builds the program.
    pub(crate) async fn build(
        configuration: &'c Configuration,
        state: &State,
        pool: &Pool,
        diagnostics: &mut Diagnostics,
    ) -> Option<Program<'c>> {
        let program = Self::draft(configuration, state, pool, diagnostics).await?;
        program.faulty.is_none().then_some(program)
    }

    /// Like [`Program::build`], but a program with errors is given back too, to be validated.
    pub(crate) async fn draft(
        configuration: &'c Configuration,
        state: &State,
        pool: &Pool,
        diagnostics: &mut Diagnostics,
    ) -> Option<Program<'c>> {
        let orphans = || state.objects.iter().filter(|(at, _)| is_orphan(configuration, at));
        let remembered = orphans().map(|(_, record)| record.provider.source.clone());
        pool.start(configuration.providers().into_keys().chain(remembered), diagnostics).await?;

        let program = Program {
            configuration,
            nodes: Vec::new(),
            graph: Graph::with_nodes(0),
            modules: configuration.modules().iter().map(|_| ModuleNodes::default()).collect(),
            blocks: HashMap::default(),
            providers: HashMap::default(),
            metas: HashMap::default(),
            upstream: Vec::new(),
            faulty: None,
            speller: Speller::default(),
        };
        let mut builder = Builder {
            program,
            pool,
            diagnostics: Diagnostics::new(),
            removals: HashMap::default(),
        };
        (0..configuration.modules().len()).for_each(|module| builder.add_module(module));
        configuration.root().imports.iter().for_each(|import| builder.add_import(import));
        orphans().for_each(|(address, record)| builder.add_orphan(address, record));
        builder.link();
        builder.derive();
        if builder.diagnostics.has_errors() {
            builder.program.faulty.get_or_insert_default();
        }
        diagnostics.extend(builder.diagnostics);
        Some(builder.program)
    }
}

/// Whether a managed object has no block. Data that has none is simply dropped.
fn is_orphan(configuration: &Configuration, address: &ObjectAddress) -> bool {
    let resource = &address.instance.resource;
    let module = configuration.find(&address.instance.module.path());
    resource.mode == Mode::Managed
        && module
            .is_none_or(|at| !configuration.modules()[at].module.resources.contains_key(resource))
}

impl<'c> Builder<'c, '_> {
    /// Adds a node that runs in the instances of `module`.
    pub(super) fn add(&mut self, module: usize, task: Task<'c>) -> usize {
        let program = &mut self.program;
        let ModuleNodes { slots, bounds, .. } = &mut program.modules[module];
        let node = program.graph.add_node();
        if let Some((expand, gather)) = *bounds {
            program.graph.wait(node, expand, Link::Inside);
            // Nothing may wait for a check, because a check waits for the whole apply.
            let is_check = matches!(&task, Task::Check(_))
                || matches!(&task, Task::Resource(resource) if resource.config.check.is_some());
            if !is_check {
                program.graph.wait(gather, node, Link::Whole);
            }
        }
        program.nodes.push(Node { module, slot: *slots, task, providers: Vec::new() });
        *slots += 1;
        node
    }

    fn declare(&mut self, module: usize, symbol: Symbol, task: Task<'c>) -> usize {
        let node = self.add(module, task);
        self.program.modules[module].symbols.insert(symbol, node);
        node
    }

    fn add_module(&mut self, at: usize) {
        let used = &self.program.configuration.modules()[at];
        if let Some((parent, call)) = &used.caller {
            let expand = self.add(*parent, Task::Expand(call, at));
            let gather = self.add(*parent, Task::Gather(call, at));
            self.program.graph.wait(gather, expand, Link::Inside);
            self.program.modules[at].bounds = Some((expand, gather));
            self.check_arguments(call, at);
            self.check_passed_providers(call, *parent, at);
        }
        for (name, variable) in &used.module.variables {
            self.declare(at, Symbol::Variable(name.clone()), Task::Variable(variable));
        }
        for (name, local) in &used.module.locals {
            self.declare(at, Symbol::Local(name.clone()), Task::Local(local));
        }
        for resource in used.module.resources.values() {
            self.add_resource(at, resource);
        }
        for (name, output) in &used.module.outputs {
            self.declare(at, Symbol::Output(name.clone()), Task::Output(output));
            if at == 0 && output.ephemeral {
                let detail = "A root module's outputs are stored in the state.";
                self.error("Ephemeral root output", detail.into(), &output.span);
            }
        }
        for (name, check) in &used.module.checks {
            self.declare(at, Symbol::Check(name.clone()), Task::Check(check));
        }
        used.module.removals.iter().for_each(|removed| self.add_removed(at, removed));
        self.add_metas(used);
    }

    /// Marks `node` as faulty if there has been an error since there were `said` diagnostics.
    pub(super) fn blame(&mut self, node: usize, said: usize) {
        if self.diagnostics[said..].iter().any(Diagnostic::is_error) {
            self.program.faulty.get_or_insert_default().insert(node);
        }
    }

    pub(super) fn error(&mut self, summary: &str, detail: String, span: &trueform_value::Span) {
        self.diagnostics
            .push(Diagnostic::error(Code::InvalidConfiguration, summary, detail).at(span));
    }

    fn check_arguments(&mut self, call: &ModuleCall, module: usize) {
        let variables = &self.program.configuration.modules()[module].module.variables;
        for (name, argument) in &call.arguments {
            match variables.get(name).map(|variable| &variable.deprecated) {
                None => {
                    let hint = self.program.speller.did_you_mean(name, variables.keys());
                    let detail = format!("The module has no variable named {name:?}.{hint}");
                    self.error("Unsupported argument", detail, &argument.name_span);
                }
                Some(Some(why)) => self.diagnostics.push(
                    Diagnostic::warning(
                        Code::Deprecated,
                        format!("Variable {name:?} is deprecated"),
                        why,
                    )
                    .at(&argument.name_span),
                ),
                Some(None) => {}
            }
        }
        for (name, variable) in variables {
            if variable.default.is_none() && !call.arguments.contains_key(name) {
                let detail = format!("The module's variable {name:?} has no default, so set it.");
                self.error("Missing required argument", detail, &call.span);
            }
        }
    }

    fn add_resource(&mut self, module: usize, config: &'c Resource) -> Option<()> {
        let (provider, provider_node) =
            self.use_provider(module, &config.provider, &config.span)?;
        let schema = self.pool.resource_schema(&provider.source, &config.name);
        let schema = self.diagnostics.take(schema.map_err(|error| error.at(&config.span)))?;
        let path = self.program.configuration.modules()[module].path.clone();
        let address = BlockAddress { module: path, resource: config.name.clone() };
        let said = self.diagnostics.len();
        let resource = ResourceNode {
            address: address.clone(),
            config,
            provider,
            template: Template::new(
                &config.body,
                &config.span,
                &schema.block,
                &mut self.diagnostics,
            ),
            schema,
            provisioners: self.provisioners(&config.provisioners),
            own_references: Default::default(),
            create_before_destroy: config.lifecycle.create_before_destroy,
            read_after: Vec::new(),
        };
        let task = Task::Resource(Box::new(resource));
        let node = self.declare(module, Symbol::Resource(config.name.clone()), task);
        self.program.wait_for_provider(node, provider_node);
        self.program.blocks.insert(address, node);
        self.blame(node, said);
        Some(())
    }

    fn provisioners(&mut self, all: &'c [Provisioner]) -> Vec<(&'c Provisioner, Template)> {
        let compile = |provisioner: &'c Provisioner| {
            let local_exec = Block::of([
                ("command", Attribute::new(Type::String, Presence::Required)),
                ("environment", Attribute::new(Type::map(Type::String), Presence::Optional)),
                ("interpreter", Attribute::new(Type::list(Type::String), Presence::Optional)),
                ("quiet", Attribute::new(Type::Bool, Presence::Optional)),
                ("working_dir", Attribute::new(Type::String, Presence::Optional)),
            ]);
            let Provisioner { body, span, .. } = provisioner;
            (provisioner, Template::new(body, span, &local_exec, &mut self.diagnostics))
        };
        all.iter().map(compile).collect()
    }

    fn add_import(&mut self, config: &'c Import) {
        let own = config.own_provider.as_ref().and_then(|p| self.use_provider(0, p, &config.span));
        let provider = own.as_ref().map(|(address, _)| address.clone());
        let node = self.add(0, Task::Import(Box::new(ImportNode { config, provider })));
        if let Some((_, provider)) = own {
            self.program.wait_for_provider(node, provider);
        } else if let Some(&target) = self.program.blocks.get(&config.block) {
            self.program.graph.wait(target, node, Link::Import);
            let used = self.program.resource(target).map(|resource| &resource.config.provider);
            if config.provider.is_some() && config.provider.as_ref() != used {
                let detail = format!("{} has a block, so set the provider there.", config.block);
                self.error("Conflicting provider for an import", detail, &config.span);
            }
        } else if !self.diagnostics.has_errors() {
            let detail = format!("Write a resource block for {}.", config.block);
            self.error("Import target is not declared", detail, &config.span);
        }
    }

    fn add_orphan(&mut self, address: &ObjectAddress, record: &Record) {
        let block = address.instance.block();
        let node = self.program.blocks.get(&block).copied().unwrap_or_else(|| {
            let removed = self.removal_of(&block);
            let orphans = OrphanNode {
                address: block.clone(),
                forget: removed.is_some_and(|removed| !removed.destroy),
                provisioners: self.provisioners(removed.map_or(&[], |r| &r.provisioners)),
            };
            let node = self.add(0, Task::Orphans(Box::new(orphans)));
            // Whatever depends on a module also depends on the objects that it is losing.
            let module = self.program.configuration.find(&block.module);
            if let Some((_, gather)) = module.and_then(|at| self.program.modules[at].bounds) {
                self.program.graph.wait(gather, node, Link::Whole);
            }
            node
        });
        self.program.blocks.insert(block, node);
        if let Some(provider) = self.remembered_provider(&record.provider, address) {
            self.program.wait_for_provider(node, provider);
        }
    }

    /// The `removed` block that covers `block`. One for a resource wins over one for its module.
    fn removal_of(&self, block: &BlockAddress) -> Option<&'c Removed> {
        let covering = block.enclosing().into_iter().filter_map(|it| self.removals.get(&it));
        let covering = covering.flatten().copied();
        covering.max_by_key(|removed| (removed.from.resource.is_some(), !removed.destroy))
    }

    fn add_removed(&mut self, module: usize, removed: &'c Removed) {
        let configuration = self.program.configuration;
        let mut path = configuration.modules()[module].path.clone();
        path =
            removed.from.module.steps().iter().fold(path, |path, step| path.child(step.0.clone()));
        let target = Target { module: path.without_keys(), ..removed.from.without_keys() };
        self.removals.entry(target).or_default().push(removed);
        let is_declared = configuration.find(&path).is_some_and(|at| {
            let resources = &configuration.modules()[at].module.resources;
            removed.from.resource.as_ref().is_none_or(|(name, _)| resources.contains_key(name))
        });
        if is_declared {
            let detail = format!("Delete the block of {}, or this removed block.", removed.from);
            self.error("Removed object is still declared", detail, &removed.span);
        }
    }
}
