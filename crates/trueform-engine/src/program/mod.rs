//! A configuration made ready to run: a node for each block, checked against the providers'
//! schemas, and a graph of what each waits for.
//!
//! A node stands for a block in every instance of its module, so the graph's size does not depend
//! on `count` or `for_each`.

mod build;
mod coverage;
mod derive;
mod latent;
mod link;
mod meta;
mod node;
mod own_references;
mod reach;
mod reference;
mod reference_rules;
mod removals;
mod template;
mod template_value;

use std::fmt::Display;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use trueform_config::{Configuration, ModuleId, Output, Resolved, Resolver, Symbol, SymbolId};
use trueform_lang::{Expr, Traversal};
use trueform_state::{BlockAddress, InstanceAddress, InstanceKey, Mode, ModulePath};
use trueform_state::{ProviderAddress, ProviderSource, Target};
use trueform_value::{Diagnostic, Diagnostics, Text, Value};
use typed_index_collections::TiVec;

pub(crate) use build::{build, draft};
pub(crate) use coverage::Coverage;
pub(crate) use derive::pass_on_create_before_destroy;
pub(crate) use latent::Fails;
use latent::LatentFaults;
pub(crate) use node::{
    ImportNode, Link, Node, NodeId, OrphanNode, ProviderNode, ProvisionerNode, ResourceNode,
    SlotId, Task,
};
pub(crate) use reference::Referent;
pub use removals::optional_providers;
pub(crate) use template::Template;

use crate::graph::Graph;

pub(crate) struct Program<'c> {
    pub(crate) configuration: &'c Configuration,
    pub(crate) nodes: TiVec<NodeId, Node<'c>>,
    pub(crate) graph: Graph<NodeId, Link>,
    /// The node of each resource block, and of each that only the state remembers.
    pub(crate) blocks: HashMap<BlockAddress, NodeId>,
    pub(crate) providers: HashMap<ProviderAddress, NodeId>,
    /// What each module's `provider_meta` blocks say to each provider.
    pub(crate) metas: HashMap<ProviderSource, HashMap<ModulePath, Value>>,
    /// For each node, the nodes with objects that it depends on, directly or not.
    pub(crate) upstream: TiVec<NodeId, Arc<[NodeId]>>,
    /// Building it met errors, so it may be validated but not planned.
    pub(crate) has_errors: bool,
    /// The nodes that would only repeat those errors if they were evaluated.
    pub(crate) faulty: HashSet<NodeId>,
    pub(crate) latent: LatentFaults,
    /// Errors that stop a plan and not a validation, as in Terraform.
    pub(crate) plan_errors: Diagnostics,
    /// What validation is to warn of.
    pub(crate) warnings: Diagnostics,
    modules: TiVec<ModuleId, ModuleNodes>,
    resolver: Resolver<'c>,
}

/// The nodes of one module.
struct ModuleNodes {
    /// The node of each symbol. A resource has none if its provider or its type is unknown.
    symbols: TiVec<SymbolId, Option<NodeId>>,
    /// The nodes whose values each instance of the module holds.
    slots: TiVec<SlotId, NodeId>,
    /// Absent for the root module.
    call: Option<CallNodes>,
}

/// The two nodes that stand for a module's call, in the module that makes the call.
#[derive(Clone, Copy)]
struct CallNodes {
    expand: NodeId,
    gather: NodeId,
}

impl<'c> Program<'c> {
    pub(crate) fn resource(&self, node: NodeId) -> Option<&ResourceNode<'c>> {
        match &self.nodes[node].task {
            Task::Resource(resource) => Some(resource),
            _ => None,
        }
    }

    /// The block of a node that has objects.
    pub(crate) fn block(&self, node: NodeId) -> Option<&BlockAddress> {
        match &self.nodes[node].task {
            Task::Resource(resource) => Some(&resource.address),
            Task::Orphans(orphans) => Some(&orphans.address),
            _ => None,
        }
    }

    /// The node of the block that `instance` is of.
    pub(crate) fn node_of_instance(&self, instance: &InstanceAddress) -> Option<NodeId> {
        self.blocks.get(&instance.block()).copied()
    }

    /// The node that makes the instances of the module at `path`.
    pub(crate) fn node_of_call(&self, path: &ModulePath) -> Option<NodeId> {
        Some(self.modules[self.configuration.find(path)?].call?.expand)
    }

    /// The block or the module that `node` makes the instances of, with no keys.
    pub(crate) fn target(&self, node: NodeId) -> Option<Target> {
        if let Task::Expand(_, called) = self.nodes[node].task {
            let module = self.configuration.modules()[called].path.without_keys();
            return Some(Target { module, resource: None });
        }
        let block = self.block(node)?;
        let resource = Some((block.resource.clone(), InstanceKey::None));
        Some(Target { module: block.module.without_keys(), resource })
    }

    /// The expression that gives a local value, an output or a called module's variable its value.
    pub(crate) fn expr_of(&self, node: NodeId) -> Option<&Expr> {
        match &self.nodes[node].task {
            Task::Local(local) => Some(&local.value),
            Task::Output(output) => Some(&output.value),
            Task::Variable(variable) => {
                let caller =
                    self.configuration.modules()[self.nodes[node].module].caller.as_ref()?;
                Some(&caller.call.arguments.get(&variable.name)?.value)
            }
            _ => None,
        }
    }

    /// `node`, after the nodes with objects that it depends on.
    pub(crate) fn with_upstream(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.upstream[node].iter().copied().chain([node])
    }

    /// Whether a node that waits for `on` by `link` takes its value.
    pub(crate) fn passes_value(&self, on: NodeId, link: &Link) -> bool {
        match link {
            Link::Reference(_) => true,
            Link::Whole => matches!(self.nodes[on].task, Task::Output(_)),
            Link::DependsOn(_) | Link::Provider | Link::Import | Link::Inside => false,
        }
    }

    /// The output at `node`, if it is one of the root module.
    pub(crate) fn root_output(&self, node: NodeId) -> Option<&'c Output> {
        match self.nodes[node] {
            Node { module: ModuleId::ROOT, task: Task::Output(output), .. } => Some(output),
            _ => None,
        }
    }

    /// Whether a `removed` block says to forget the objects of `node`.
    pub(crate) fn forgets(&self, node: NodeId) -> bool {
        matches!(&self.nodes[node].task, Task::Orphans(orphans) if orphans.forget)
    }

    /// Whether an `import` block is aimed at the block at `node`.
    pub(crate) fn has_imports(&self, node: NodeId) -> bool {
        self.graph.waits(node).iter().any(|(_, link)| matches!(link, Link::Import))
    }

    /// The provider configurations that `node` uses.
    pub(crate) fn providers_of(&self, node: NodeId) -> impl Iterator<Item = &ProviderAddress> {
        self.nodes[node].providers.iter().filter_map(|&it| match &self.nodes[it].task {
            Task::Provider(provider) => Some(&provider.address),
            _ => None,
        })
    }

    /// The mode of a node that has objects.
    pub(crate) fn mode(&self, node: NodeId) -> Option<Mode> {
        Some(self.block(node)?.resource.mode)
    }

    /// What `reference` means in `module`.
    pub(crate) fn resolve<'r>(
        &self,
        module: ModuleId,
        reference: &'r Traversal,
    ) -> Result<Resolved<'r, Referent>, Diagnostic> {
        let Resolved { referent, rest } = self.resolver.resolve(module, reference)?;
        Ok(Resolved { referent: Referent::new(self, module, referent), rest })
    }

    /// The blocks that the resource at `node` depends on, with those that a module is losing.
    pub(crate) fn dependencies(&self, node: NodeId) -> Arc<[BlockAddress]> {
        self.sorted_blocks(self.upstream[node].iter().copied())
    }

    /// Those of [`Program::dependencies`] that will outlast the apply.
    pub(crate) fn lasting_dependencies(&self, node: NodeId) -> Arc<[BlockAddress]> {
        let upstream = self.upstream[node].iter().copied();
        self.sorted_blocks(upstream.filter(|&above| self.resource(above).is_some()))
    }

    fn sorted_blocks(&self, nodes: impl Iterator<Item = NodeId>) -> Arc<[BlockAddress]> {
        let mut blocks: Vec<_> = nodes.filter_map(|node| self.block(node)).collect();
        blocks.sort();
        blocks.into_iter().cloned().collect()
    }

    /// The nodes whose values each instance of `module` holds.
    pub(crate) fn slots(&self, module: ModuleId) -> &TiVec<SlotId, NodeId> {
        &self.modules[module].slots
    }

    /// The node of each output of a module, by name.
    pub(crate) fn outputs(&self, module: ModuleId) -> impl Iterator<Item = (&'c Text, NodeId)> {
        let names = self.configuration.module(module).outputs.keys();
        names.filter_map(move |name| {
            Some((name, self.node_of(module, &Symbol::Output(name.clone()))?))
        })
    }

    /// The node of the check that the data source at `node` belongs to.
    pub(crate) fn check_of(&self, node: NodeId) -> Option<NodeId> {
        let name = self.resource(node)?.config.check.clone()?;
        self.node_of(self.nodes[node].module, &Symbol::Check(name))
    }

    fn node_of(&self, module: ModuleId, symbol: &Symbol) -> Option<NodeId> {
        let symbol = self.configuration.module(module).symbols.get(symbol)?;
        self.modules[module].symbols[symbol]
    }

    /// The node as a message names it.
    pub(crate) fn describe(&self, node: NodeId) -> String {
        let module = &self.configuration.modules()[self.nodes[node].module];
        self.describe_in(&module.path.prefix(), node)
    }

    /// The node's name after `prefix`, which is that of its module or of an instance of that.
    pub(crate) fn describe_in(&self, prefix: &dyn Display, node: NodeId) -> String {
        match &self.nodes[node].task {
            Task::Expand(call, _) => format!("the instances of {prefix}module.{}", call.name),
            Task::Gather(call, _) => format!("{prefix}module.{}", call.name),
            Task::Variable(variable) => format!("{prefix}var.{}", variable.name),
            Task::Local(local) => format!("{prefix}local.{}", local.name),
            Task::Output(output) => format!("{prefix}output.{}", output.name),
            Task::Check(check) => format!("{prefix}check.{}", check.name),
            Task::Import(import) => format!("the import to {}", import.config.block),
            Task::Provider(provider) => provider.address.to_string(),
            Task::Resource(resource) => format!("{prefix}{}", resource.config.name),
            Task::Orphans(orphans) => orphans.address.to_string(),
        }
    }
}
