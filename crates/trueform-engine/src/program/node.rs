//! The nodes of a program, and the reasons for the edges between them.

use std::sync::Arc;

use trueform_config::{
    Check, Import, Local, ModuleCall, ModuleId, Output, Provisioner, Resource, Variable, id_type,
};
use trueform_contract::Schema;
use trueform_state::{BlockAddress, Guard, ProviderAddress};
use trueform_value::Span;

use super::own_references::OwnReferences;
use super::template::Template;

id_type! {
    /// A node of a program.
    pub(crate) struct NodeId;
}

id_type! {
    /// Where an instance of a module keeps the value of one of that module's nodes.
    pub(crate) struct SlotId;
}

pub(crate) struct Node<'c> {
    /// The module in whose instances it runs.
    pub(crate) module: ModuleId,
    pub(crate) slot: SlotId,
    pub(crate) task: Task<'c>,
    /// The nodes of the provider configurations that it uses.
    pub(crate) providers: Vec<NodeId>,
}

pub(crate) enum Task<'c> {
    /// Makes the instances of a called module.
    Expand(&'c ModuleCall, ModuleId),
    /// Gathers a called module's outputs, once everything in it is done.
    Gather(&'c ModuleCall, ModuleId),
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

impl Task<'_> {
    /// Whether it is a `check` block, or the data source inside one.
    pub(crate) fn is_part_of_check(&self) -> bool {
        match self {
            Task::Check(_) => true,
            Task::Resource(resource) => resource.config.check.is_some(),
            _ => false,
        }
    }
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
    pub(crate) provisioners: Vec<ProvisionerNode<'c>>,
    pub(crate) own_references: OwnReferences,
    /// Set in its own block, or in that of anything that depends on it.
    pub(crate) create_before_destroy: bool,
    /// For a data source: the managed resources whose pending changes put off its read.
    pub(crate) read_after: Vec<NodeId>,
}

impl<'c> ResourceNode<'c> {
    /// The provisioners that run after a create, in order.
    pub(crate) fn create_provisioners(&self) -> impl Iterator<Item = &ProvisionerNode<'c>> {
        self.provisioners.iter().filter(|provisioner| !provisioner.config.on_destroy)
    }

    pub(crate) fn has_create_provisioners(&self) -> bool {
        self.create_provisioners().next().is_some()
    }

    /// What the state must remember of the block, to warn when it is gone.
    pub(crate) fn guards(&self) -> Vec<Guard> {
        let mut guards = Vec::new();
        if self.config.lifecycle.prevent_destroy {
            guards.push(Guard::PreventDestroy);
        }
        if self.provisioners.iter().any(|provisioner| provisioner.config.on_destroy) {
            guards.push(Guard::DestroyProvisioner);
        }
        guards
    }
}

pub(crate) struct OrphanNode<'c> {
    pub(crate) address: BlockAddress,
    /// A `removed` block says to forget them rather than delete them.
    pub(crate) forget: bool,
    pub(crate) provisioners: Vec<ProvisionerNode<'c>>,
}

pub(crate) struct ProvisionerNode<'c> {
    pub(crate) config: &'c Provisioner,
    pub(crate) template: Template,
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
