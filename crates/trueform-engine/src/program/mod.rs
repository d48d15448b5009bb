//! A configuration made ready to run: a node for each block, checked against the providers'
//! schemas, and a graph of what each waits for.
//!
//! A node stands for a block in every instance of its module, so the graph's size does not depend
//! on `count` or `for_each`.

mod build;
mod derive;
mod link;
mod meta;
mod own_name;
mod providers;
mod reference;
mod select;
mod template;
mod template_value;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use trueform_contract::Schema;
use trueform_state::{BlockAddress, ModulePath, ProviderAddress, ProviderSource, ResourceName};
use trueform_value::{Span, Text, Value};

use own_name::OwnReferences;
pub(crate) use reference::Referent;
pub(crate) use select::{Coverage, Selector};
pub(crate) use template::Template;

use crate::Configuration;
use crate::config::{Check, Import, Local, ModuleCall, Output, Provisioner, Resource, Variable};
use crate::graph::Graph;
use crate::suggest::Speller;

pub(crate) struct Program<'c> {
    pub(crate) configuration: &'c Configuration,
    pub(crate) nodes: Vec<Node<'c>>,
    pub(crate) graph: Graph<Link>,
    /// In the order of [`Configuration::modules`].
    pub(crate) modules: Vec<ModuleNodes>,
    /// The node of each resource block, and of each that only the state remembers.
    pub(crate) blocks: HashMap<BlockAddress, usize>,
    pub(crate) providers: HashMap<ProviderAddress, usize>,
    /// What each module's `provider_meta` blocks say to each provider.
    pub(crate) metas: HashMap<ProviderSource, HashMap<ModulePath, Value>>,
    /// For each node, the nodes with objects that it depends on, directly or not.
    pub(crate) upstream: Vec<Arc<[usize]>>,
    /// Present if there were errors: the nodes that would only repeat them if evaluated.
    pub(crate) faulty: Option<HashSet<usize>>,
    speller: Speller,
}

/// The nodes of one module.
#[derive(Default)]
pub(crate) struct ModuleNodes {
    symbols: HashMap<Symbol, usize>,
    /// How many values each instance of the module holds.
    pub(crate) slots: usize,
    /// The nodes that make its instances and that gather their outputs; the root has neither.
    bounds: Option<(usize, usize)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Symbol {
    Variable(Text),
    Local(Text),
    Output(Text),
    Check(Text),
    Resource(ResourceName),
}

pub(crate) struct Node<'c> {
    /// The module in whose instances it runs.
    pub(crate) module: usize,
    /// Where each of those instances keeps its value.
    pub(crate) slot: usize,
    pub(crate) task: Task<'c>,
    /// The nodes of the provider configurations that it uses.
    providers: Vec<usize>,
}

pub(crate) enum Task<'c> {
    /// Makes the instances of a called module.
    Expand(&'c ModuleCall, usize),
    /// Gathers a called module's outputs, once everything in it is done.
    Gather(&'c ModuleCall, usize),
    Variable(&'c Variable),
    Local(&'c Local),
    Output(&'c Output),
    Check(&'c Check),
    Import(Box<ImportNode<'c>>),
    Provider(Box<ProviderNode>),
    Resource(Box<ResourceNode<'c>>),
    /// Objects whose block is gone.
    Orphans(Box<OrphanNode<'c>>),
}

pub(crate) struct ProviderNode {
    pub(crate) address: ProviderAddress,
    pub(crate) schema: Arc<Schema>,
    /// Absent if there is no block, or an empty one.
    pub(crate) template: Option<Template>,
    pub(crate) span: Option<Span>,
}

pub(crate) struct ResourceNode<'c> {
    pub(crate) address: BlockAddress,
    pub(crate) config: &'c Resource,
    pub(crate) provider: ProviderAddress,
    pub(crate) schema: Arc<Schema>,
    pub(crate) template: Template,
    pub(crate) provisioners: Vec<(&'c Provisioner, Template)>,
    pub(crate) own_references: OwnReferences,
    /// Set in its own block, or in that of anything that depends on it.
    pub(crate) create_before_destroy: bool,
    /// For a data source: the managed resources whose pending changes put off its read.
    pub(crate) read_after: Vec<usize>,
}

pub(crate) struct OrphanNode<'c> {
    pub(crate) address: BlockAddress,
    /// A `removed` block says to forget them rather than delete them.
    pub(crate) forget: bool,
    pub(crate) provisioners: Vec<(&'c Provisioner, Template)>,
}

pub(crate) struct ImportNode<'c> {
    pub(crate) config: &'c Import,
    /// Present if the target has no block, so that the import must do all the work itself.
    pub(crate) provider: Option<ProviderAddress>,
}

/// Why one node waits for another.
#[derive(Clone, Debug)]
pub(crate) enum Link {
    Reference(Span),
    DependsOn(Span),
    Provider,
    Import,
    /// It is in the module that the other node makes the instances of.
    Inside,
    /// It stands for the whole module that the other node is in.
    Whole,
}

impl<'c> Program<'c> {
    pub(crate) fn resource(&self, node: usize) -> Option<&ResourceNode<'c>> {
        match &self.nodes[node].task {
            Task::Resource(resource) => Some(resource),
            _ => None,
        }
    }

    /// The block of a node that has objects.
    pub(crate) fn block(&self, node: usize) -> Option<&BlockAddress> {
        match &self.nodes[node].task {
            Task::Resource(resource) => Some(&resource.address),
            Task::Orphans(orphans) => Some(&orphans.address),
            _ => None,
        }
    }

    /// The blocks that the resource at `node` depends on, with those that a module is losing.
    pub(crate) fn dependencies(&self, node: usize) -> Arc<[BlockAddress]> {
        self.sorted_blocks(self.upstream[node].iter().copied())
    }

    /// Those of [`Program::dependencies`] that will outlast the apply.
    pub(crate) fn lasting_dependencies(&self, node: usize) -> Arc<[BlockAddress]> {
        let above = self.upstream[node].iter().copied();
        self.sorted_blocks(above.filter(|&above| self.resource(above).is_some()))
    }

    fn sorted_blocks(&self, nodes: impl Iterator<Item = usize>) -> Arc<[BlockAddress]> {
        let mut all: Vec<_> = nodes.filter_map(|node| self.block(node)).collect();
        all.sort();
        all.into_iter().cloned().collect()
    }

    /// The nodes of the provider configurations that `node` uses.
    pub(crate) fn providers_of(&self, node: usize) -> impl Iterator<Item = usize> {
        self.nodes[node].providers.iter().copied()
    }

    fn wait_for_provider(&mut self, node: usize, provider: usize) {
        if !self.nodes[node].providers.contains(&provider) {
            self.nodes[node].providers.push(provider);
            self.graph.wait(node, provider, Link::Provider);
        }
    }

    /// The node of each output of a module, by name.
    pub(crate) fn outputs(&self, module: usize) -> impl Iterator<Item = (&'c Text, usize)> {
        let names = self.configuration.modules()[module].module.outputs.keys();
        let symbols = &self.modules[module].symbols;
        names.filter_map(|name| Some((name, *symbols.get(&Symbol::Output(name.clone()))?)))
    }

    /// The node of the check that the data source at `node` belongs to.
    pub(crate) fn check_of(&self, node: usize) -> Option<usize> {
        let name = self.resource(node)?.config.check.clone()?;
        self.modules[self.nodes[node].module].symbols.get(&Symbol::Check(name)).copied()
    }

    /// The node as a message names it.
    pub(crate) fn describe(&self, node: usize) -> String {
        let Node { module, task, .. } = &self.nodes[node];
        let prefix = self.configuration.modules()[*module].path.prefix();
        match task {
            Task::Expand(call, _) => format!("the instances of {prefix}module.{}", call.name),
            Task::Gather(call, _) => format!("{prefix}module.{}", call.name),
            Task::Variable(variable) => format!("{prefix}var.{}", variable.name),
            Task::Local(local) => format!("{prefix}local.{}", local.name),
            Task::Output(output) => format!("{prefix}output.{}", output.name),
            Task::Check(check) => format!("{prefix}check.{}", check.name),
            Task::Import(import) => format!("the import to {}", import.config.block),
            Task::Provider(provider) => provider.address.to_string(),
            Task::Resource(resource) => resource.address.to_string(),
            Task::Orphans(orphans) => orphans.address.to_string(),
        }
    }
}
