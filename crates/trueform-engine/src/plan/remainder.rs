//! What a round leaves to the next, which plans and applies only that.
//!
//! All else is *settled*. It is not evaluated, read or planned again, so that the rounds together
//! do what one apply would: a trigger that always fires, fires once.

use std::collections::BTreeMap;
use std::time::SystemTime;

use foldhash::HashSet;
use trueform_state::{InstanceAddress, Mode};
use trueform_value::Value;

use super::Subject;
use crate::graph::NodeSet;
use crate::program::{Link, NodeId, Program, Task};

/// What is left after a round has been applied.
#[derive(Clone, Debug)]
pub struct Remainder {
    /// The number of that round.
    pub(crate) after: usize,
    /// `plantimestamp()` is the same in every round.
    pub(crate) timestamp: SystemTime,
    /// What waited. A delete names its object as the state now has it.
    pub(crate) subjects: Vec<Subject>,
    /// The instances for which the rounds so far have created an object.
    pub(crate) created: Vec<InstanceAddress>,
    /// The settled values that they need, by address.
    pub(crate) values: BTreeMap<String, Value>,
}

/// The nodes that a later round is about.
pub(crate) struct RemainingNodes {
    /// Those that waited, and the checks, which are judged on what each round leaves.
    pub(crate) open: NodeSet<NodeId>,
    /// Those, and all that is evaluated for them.
    pub(crate) running: NodeSet<NodeId>,
}

impl RemainingNodes {
    pub(crate) fn new(program: &Program<'_>, subjects: &[Subject]) -> Self {
        let mut open = waiting_nodes(program, subjects);
        for (id, node) in program.nodes.iter_enumerated() {
            if node.task.is_part_of_check() {
                open.insert(id);
            }
        }
        let needs = |node: NodeId, on: NodeId, link: &Link| {
            // A settled block has its value already.
            let is_restored = has_objects(program, node) && !open.contains(node);
            if is_restored { matches!(link, Link::Inside) } else { is_needed(program, on, link) }
        };
        let running = program.graph.upstream_along(wanted(program, subjects, &open), needs);
        Self { open, running }
    }

    /// The running nodes that keep the value which an earlier round found.
    pub(crate) fn carried(&self, program: &Program<'_>) -> NodeSet<NodeId> {
        let Self { open, running } = self;
        let is_reader = |node: NodeId| open.contains(node) || keeps_its_inputs(program, node);
        let readers = program.nodes.keys().filter(|&it| is_reader(it) && !is_renewed(program, it));
        let follows = |_, on, link: &Link| is_needed(program, on, link) && !is_renewed(program, on);
        let mut carried = program.graph.upstream_along(readers, follows);
        carried.intersect(running);
        carried.intersect(&open.complement());
        carried
    }
}

/// The `open` nodes, those whose deletes were put off, and the providers that they may need.
fn wanted(program: &Program<'_>, subjects: &[Subject], open: &NodeSet<NodeId>) -> Vec<NodeId> {
    let mut wanted: Vec<_> = program.nodes.keys().filter(|&node| open.contains(node)).collect();
    let put_off = subjects.iter().filter_map(Subject::delete);
    wanted.extend(put_off.filter_map(|object| program.node_of_instance(&object.instance)));
    // A late delete may read the objects that stay, through any configuration of its provider.
    let providers = wanted.iter().flat_map(|&node| program.providers_of(node));
    let sources: HashSet<_> = providers.map(|address| &address.source).collect();
    let alike = program.providers.iter().filter(|(address, _)| sources.contains(&address.source));
    wanted.extend(alike.map(|(_, node)| *node));
    wanted
}

/// Whether a node needs `on` to be evaluated, and does not only come after it.
fn is_needed(program: &Program<'_>, on: NodeId, link: &Link) -> bool {
    matches!(link, Link::Inside | Link::Provider | Link::Import) || program.passes_value(on, link)
}

/// Whether what `node` reads ends up in the state, so that later rounds must see the same.
fn keeps_its_inputs(program: &Program<'_>, node: NodeId) -> bool {
    matches!(program.nodes[node].task, Task::Expand(..))
        || has_objects(program, node)
        || program.root_output(node).is_some()
}

/// Whether each round evaluates `node` anew, with all that only it reads. That may be a short-lived
/// credential.
fn is_renewed(program: &Program<'_>, node: NodeId) -> bool {
    matches!(program.nodes[node].task, Task::Provider(_))
        || program.mode(node) == Some(Mode::Ephemeral)
}

/// The nodes of `subjects`, and all that depends on them.
pub(crate) fn waiting_nodes<'s>(
    program: &Program<'_>,
    subjects: impl IntoIterator<Item = &'s Subject>,
) -> NodeSet<NodeId> {
    let listed = subjects.into_iter().filter_map(|subject| match subject {
        Subject::Module(module) => program.node_of_call(&module.path()),
        Subject::Block(block, _) => program.blocks.get(block).copied(),
        Subject::Delete(_) | Subject::Output(_) => None,
    });
    program.graph.downstream(listed)
}

fn has_objects(program: &Program<'_>, node: NodeId) -> bool {
    matches!(program.mode(node), Some(Mode::Managed | Mode::Data))
}
