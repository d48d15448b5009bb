//! What follows from the finished graph: cycles, dependencies, and inherited settings.

use std::sync::Arc;

use foldhash::HashMap;
use trueform_state::Mode;
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::own_references::OwnReferences;
use super::{Coverage, Link, NodeId, Program, ResourceNode, Task};
use crate::selection::Selection;

/// A loop is shown in full up to this many steps.
const MAX_STEPS_SHOWN: usize = 30;

/// The union of several lists of upstream nodes, by where those lists are in memory.
type Unions = HashMap<Vec<*const NodeId>, Arc<[NodeId]>>;

/// Fills in what the program derives from its graph. It fails if that has a cycle.
pub(super) fn derive(program: &mut Program<'_>) -> Result<(), Diagnostics> {
    program.upstream = vec![Arc::default(); program.nodes.len()].into();
    let order = match program.graph.order() {
        Ok(order) => order,
        Err(cycles) => return Err(cycles.iter().map(|it| explain_cycle(program, it)).collect()),
    };
    let mut unions = Unions::default();
    for &node in &order {
        program.upstream[node] = resources_above(program, node, &mut unions);
    }

    pass_on_create_before_destroy(program, &Selection::All);
    for node in order {
        let Some(resource) = program.resource(node) else { continue };
        let read_after = match resource.config.name.mode {
            Mode::Data => read_after(program, node, resource),
            Mode::Managed | Mode::Ephemeral => Vec::new(),
        };
        let own_references = OwnReferences::of(program, node);
        if let Task::Resource(resource) = &mut program.nodes[node].task {
            resource.own_references = own_references;
            resource.read_after = read_after;
        }
    }
    Ok(())
}

/// Sets `create_before_destroy` on just those resources that ask for it within `selection`, and on
/// all that they depend on.
pub(crate) fn pass_on_create_before_destroy(program: &mut Program<'_>, selection: &Selection) {
    let covered = Coverage::new(program, selection).nodes;
    let asks = |&node: &NodeId| {
        covered.contains(node)
            && program.resource(node).is_some_and(|it| it.config.lifecycle.create_before_destroy)
    };
    let creates_first = program.graph.upstream(program.nodes.keys().filter(asks));
    for (id, node) in program.nodes.iter_mut_enumerated() {
        if let Task::Resource(resource) = &mut node.task {
            let is_managed = resource.config.name.mode == Mode::Managed;
            resource.create_before_destroy = is_managed && creates_first.contains(id);
        }
    }
}

/// The nodes with objects that `node` depends on. A list that adds nothing to one already made is
/// shared, so that long chains stay cheap.
fn resources_above(program: &Program<'_>, node: NodeId, unions: &mut Unions) -> Arc<[NodeId]> {
    let mut direct: Vec<NodeId> = program.graph.waits(node).iter().map(|(on, _)| *on).collect();
    direct.sort_unstable();
    direct.dedup();

    let mut lists: Vec<_> = direct.iter().map(|&on| &program.upstream[on]).collect();
    lists.retain(|list| !list.is_empty());
    lists.sort_by_key(|list| (list.len(), list.as_ptr()));
    lists.dedup_by(|a, b| Arc::ptr_eq(a, b));
    let key: Vec<_> = lists.iter().map(|list| list.as_ptr()).collect();
    let longest = lists.pop().cloned().unwrap_or_default();
    let indirect = if lists.is_empty() {
        longest
    } else {
        let others = lists.into_iter().flat_map(|list| list.iter());
        unions.entry(key).or_insert_with(|| extended(longest, others)).clone()
    };
    extended(indirect, direct.iter().filter(|&&on| program.block(on).is_some()))
}

/// The sorted `list` with `more` added, which is `list` itself if that adds nothing.
fn extended<'a>(list: Arc<[NodeId]>, more: impl Iterator<Item = &'a NodeId>) -> Arc<[NodeId]> {
    let mut all: Vec<_> = more.filter(|node| list.binary_search(node).is_err()).copied().collect();
    if all.is_empty() {
        return list;
    }
    all.extend(list.iter());
    all.sort();
    all.dedup();
    all.into()
}

/// The managed resources whose pending changes put off the read of the data source at `node`.
fn read_after(program: &Program<'_>, node: NodeId, resource: &ResourceNode<'_>) -> Vec<NodeId> {
    let mut awaited = Vec::new();

    // With conditions, it waits for everything that it depends on.
    let lifecycle = &resource.config.lifecycle;
    if !lifecycle.preconditions.is_empty() || !lifecycle.postconditions.is_empty() {
        awaited.extend(program.upstream[node].iter());
    }

    // It waits for the resources that it names, and for all that is behind a module in `depends_on`.
    for (on, link) in program.graph.waits(node) {
        match link {
            Link::DependsOn(_) if program.block(*on).is_none() => {
                awaited.extend(program.with_upstream(*on))
            }
            Link::DependsOn(_) | Link::Reference(_) => awaited.push(*on),
            _ => {}
        }
    }

    // It waits for all that is behind the `depends_on` of each module around it.
    let mut module = program.nodes[node].module;
    while let Some(call) = program.modules[module].call {
        for (on, link) in program.graph.waits(call.expand) {
            if let Link::DependsOn(_) = link {
                awaited.extend(program.with_upstream(*on));
            }
        }
        module = program.nodes[call.expand].module;
    }

    awaited.retain(|&other| program.mode(other) == Some(Mode::Managed));
    awaited.sort_unstable();
    awaited.dedup();
    awaited
}

fn explain_cycle(program: &Program<'_>, cycle: &[NodeId]) -> Diagnostic {
    let steps = program.graph.shortest_loop(cycle);
    let successors = steps.iter().cycle().skip(1).map(|(node, _)| *node);
    let mut detail = String::from("Each of these needs the next, so none can go first:");
    for ((node, link), next) in steps.iter().zip(successors).take(MAX_STEPS_SHOWN) {
        let node = program.describe(*node);
        let next = program.describe(next);
        detail += &match link {
            Link::Reference(span) => format!("\n  {node} refers to {next} ({span})"),
            Link::DependsOn(span) => format!("\n  {node} depends on {next} ({span})"),
            Link::Provider => format!("\n  {node} uses {next}"),
            Link::Import | Link::Inside => format!("\n  {node} needs {next}"),
            Link::Whole => format!("\n  {node}, as a whole, includes {next}"),
        };
    }
    if steps.len() > MAX_STEPS_SHOWN {
        detail += &format!("\n  ... and {} more", steps.len() - MAX_STEPS_SHOWN);
    }
    detail += "\nRemove one of these links.";
    let mut error = Diagnostic::error(Code::Cycle, "Cycle", detail);
    error.span = steps.iter().find_map(|(_, link)| match link {
        Link::Reference(span) | Link::DependsOn(span) => Some(span.clone()),
        _ => None,
    });
    error
}
