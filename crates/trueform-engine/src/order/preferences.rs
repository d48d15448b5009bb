//! The safer order for steps that the rules leave to race.
//!
//! Terraform could have taken each of these orders by chance. None can make a cycle: a wait that
//! would is dropped, and the earlier preferences outrank the later.

use foldhash::HashMap;
use trueform_state::ModuleAddress;

use super::contests::{Contest, Contests};
use super::graph::{StepGraph, break_cycles};
use super::reason::{Edge, Wait};
use super::steps::{Step, StepId, Steps};
use crate::graph::{Status, Statuses};
use crate::plan::PlanMode;
use crate::program::NodeId;

/// Adds every preference to a `graph` that has no cycle.
pub(crate) fn add_preferences(steps: &Steps<'_>, contests: &Contests, graph: &mut StepGraph) {
    names_first(steps, contests.likely(), graph);
    names_first(steps, contests.iter().filter(|it| !it.is_likely), graph);
    declared_users_first(steps, graph);
    new_keys_first(steps, graph);
}

/// Drops the waits that do not outlast a failure, for steps that have failed or never will run.
/// It gives whether there were any.
///
/// A refused delete blocks no create. But an old key stays if a new one fails, and an object stays
/// while its user does, unless the failures are to be as under `terraform_order`.
pub(crate) fn stop_waiting_in_vain(
    steps: &Steps<'_>,
    graph: &mut StepGraph,
    statuses: &Statuses<StepId>,
    terraform_order: bool,
) -> bool {
    let blocks = |edge: &Edge| match edge.wait {
        Wait::Name => false,
        Wait::NewKey => !terraform_order,
        Wait::DeclaredUser => !terraform_order || steps.plan.mode == PlanMode::Destroy,
        _ => true,
    };
    let failed: Vec<_> = graph.nodes().filter(|&step| statuses[step] == Status::Failed).collect();
    if failed.is_empty() {
        return false;
    }
    let stuck = graph.downstream_along(failed, blocks);
    let mut has_dropped = false;
    graph.retain(|_, on, edge| {
        let is_in_vain = stuck.contains(on) && !blocks(edge);
        has_dropped |= is_in_vain;
        !is_in_vain
    });
    has_dropped
}

/// An object is deleted before another takes its name.
fn names_first<'c>(
    steps: &Steps<'_>,
    contests: impl Iterator<Item = &'c Contest>,
    graph: &mut StepGraph,
) {
    let first_hub = graph.add_node();
    let hubs: Vec<_> = contests.map(|contest| add_contest(steps, contest, graph)).collect();
    if !hubs.is_empty() {
        give_way(graph, first_hub);
    }
}

/// Has the writes of `contest` wait for its deletes, through the hub that it gives.
pub(super) fn add_contest(steps: &Steps<'_>, contest: &Contest, graph: &mut StepGraph) -> StepId {
    let hub = graph.add_node();
    for delete in contest.deletes.iter().filter_map(|&id| steps.delete_of(id)) {
        graph.add_wait(hub, delete, Edge::firm(Wait::Name));
    }
    for write in contest.writes.iter().filter_map(|&id| steps.write_of(id)) {
        graph.add_wait(write, hub, Edge::firm(Wait::Name));
    }
    hub
}

/// An object is deleted after those that the configuration says depend on it, and the state does
/// not. Between two blocks of one module, that holds within each instance of the module.
fn declared_users_first(steps: &Steps<'_>, graph: &mut StepGraph) {
    let Steps { program, plan, .. } = steps;
    let edge = Edge::firm(Wait::DeclaredUser);
    let deletes = steps.all.iter_enumerated().filter_map(|(step, what)| match *what {
        Step::Delete { node, change } => Some((step, node, plan.change(change))),
        _ => None,
    });
    let deletes: Vec<_> = deletes.collect();
    let mut hubs: HashMap<(NodeId, Option<&ModuleAddress>), StepId> = HashMap::default();
    for &(step, node, change) in &deletes {
        for within in [None, Some(&change.address.instance.module)] {
            let hub = *hubs.entry((node, within)).or_insert_with(|| graph.add_node());
            graph.add_wait(step, hub, edge);
        }
    }

    let mut has_added = false;
    for &(step, node, change) in &deletes {
        let Some(record) = plan.prior_record(change) else { continue };
        for &used in program.upstream[node].iter() {
            let is_beside = program.nodes[used].module == program.nodes[node].module;
            let within = if is_beside { Some(&change.address.instance.module) } else { None };
            if let Some(&hub) = hubs.get(&(used, within))
                && program
                    .block(used)
                    .is_some_and(|it| record.dependencies.binary_search(it).is_err())
            {
                graph.add_wait(hub, step, edge);
                has_added = true;
            }
        }
    }
    if has_added {
        let cycles = graph.cycles();
        break_cycles(graph, &cycles, |_, on, edge| {
            edge.wait == Wait::DeclaredUser && steps.get(on).is_some()
        });
    }
}

/// Under `create_before_destroy`, a block's new objects are created before its old keys go. One of
/// them may replace what an earlier try has left tainted.
fn new_keys_first(steps: &Steps<'_>, graph: &mut StepGraph) {
    let plan = steps.plan;
    let edge = Edge::firm(Wait::NewKey);
    let first_hub = graph.add_node();
    let mut hubs = HashMap::default();
    for (step, &what) in steps.all.iter_enumerated() {
        if let Step::Delete { node, change } = what
            && plan.change(change).is_removal()
            && steps.program.resource(node).is_some_and(|it| it.create_before_destroy)
        {
            let hub = *hubs.entry(node).or_insert_with(|| graph.add_node());
            graph.add_wait(step, hub, edge);
        }
    }
    for (step, &what) in steps.all.iter_enumerated() {
        if let Step::Write { node, change } = what
            && plan.change(change).action.creates()
            && let Some(&hub) = hubs.get(&node)
        {
            graph.add_wait(hub, step, edge);
        }
    }
    if !hubs.is_empty() {
        give_way(graph, first_hub);
    }
}

/// Drops each wait for a hub from `first_hub` on, if it is part of a cycle.
fn give_way(graph: &mut StepGraph, first_hub: StepId) {
    let cycles = graph.cycles();
    break_cycles(graph, &cycles, |_, on, _| on >= first_hub);
}
