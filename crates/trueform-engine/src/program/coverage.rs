//! Which nodes and instances a plan covers, under `-target` and `-exclude`.

use trueform_config::ModuleId;
use trueform_state::InstanceAddress;

use super::{NodeId, Program, Task};
use crate::graph::NodeSet;
use crate::selection::{Selection, Selector};

pub(crate) struct Coverage<'s> {
    selector: Selector<'s>,
    /// The nodes that run.
    pub(crate) nodes: NodeSet<NodeId>,
}

impl<'s> Coverage<'s> {
    pub(crate) fn new(program: &Program<'_>, selection: &'s Selection) -> Self {
        let selector = Selector::new(selection);
        let nodes = match selection {
            Selection::All => program.graph.no_nodes().complement(),
            Selection::Only(_) => with_targets(program, &named_nodes(program, &selector)),
            Selection::Except(_) => without_excluded(program, &named_nodes(program, &selector)),
        };
        Self { selector, nodes }
    }

    /// Whether an instance of a block that runs is covered. A block that runs only because a
    /// target needs it is covered whole.
    pub(crate) fn has(&self, instance: &InstanceAddress) -> bool {
        let has_targets = matches!(self.selector.selection, Selection::Only(_));
        self.selector.chooses(instance)
            || (has_targets && !self.selector.touches(&instance.block()))
    }
}

/// The nodes that may have an instance which the flags name.
fn named_nodes(program: &Program<'_>, selector: &Selector<'_>) -> Vec<NodeId> {
    let is_named = |&node: &NodeId| {
        let block = match &program.nodes[node].task {
            Task::Import(import) if import.provider.is_some() => Some(&import.config.block),
            _ => program.block(node),
        };
        block.is_some_and(|block| selector.touches(block))
    };
    program.nodes.keys().filter(is_named).collect()
}

/// The targets and what they need, with each root output and check that uses those resources alone.
fn with_targets(program: &Program<'_>, targets: &[NodeId]) -> NodeSet<NodeId> {
    let needed = program.graph.upstream(targets.iter().copied());
    let resources = program.nodes.keys().filter(|&node| program.resource(node).is_some());
    let uses_unneeded = program.graph.downstream(resources.filter(|&node| !needed.contains(node)));
    let runs = |&node: &NodeId| {
        let uses_only_needed = !program.upstream[node].is_empty() && !uses_unneeded.contains(node);
        match program.nodes[node].task {
            Task::Output(_) => uses_only_needed && program.nodes[node].module == ModuleId::ROOT,
            Task::Check(_) => uses_only_needed,
            _ => needed.contains(node),
        }
    };
    program.graph.upstream(program.nodes.keys().filter(runs))
}

/// Every node that does not depend on an excluded one.
fn without_excluded(program: &Program<'_>, excluded: &[NodeId]) -> NodeSet<NodeId> {
    let left_out = program.graph.downstream(excluded.iter().copied());
    let mut nodes = left_out.complement();
    // A block that loses only some instances still runs, unless it depends on another such block.
    for &node in excluded {
        if program.graph.waits(node).iter().all(|(on, _)| !left_out.contains(*on)) {
            nodes.insert(node);
        }
    }
    nodes
}
