//! Looking at a configuration without planning it, for `console` and `graph`.

use std::time::SystemTime;

use foldhash::HashMap;
use trueform_config::Configuration;
use trueform_lang::{Phase, Scope};
use trueform_state::{BlockAddress, ObjectAddress, State};
use trueform_value::{Diagnostics, Value};
use typed_index_collections::TiVec;

use crate::context::{Context, Inputs};
use crate::program::{self, NodeId, Task};
use crate::record::decode_record;
use crate::walk::{ResourceInstance, ResourceInstances, Walk, WalkOptions};

/// Each resource block, with the blocks that it depends on with no other resource between.
pub type ResourceGraph = Vec<(BlockAddress, Vec<BlockAddress>)>;

/// What the console evaluates against.
#[derive(Clone, Copy)]
pub(crate) enum Values<'a> {
    /// The state alone.
    Stored,
    /// The state, under what a plan of this time would make of some objects. An instance that is in
    /// neither is unknown.
    Planned(&'a HashMap<&'a ObjectAddress, &'a Value>, SystemTime),
}

pub(crate) async fn with_scope<T>(
    context: &Context<'_>,
    Inputs { configuration, variables, state }: Inputs<'_>,
    values: Values<'_>,
    diagnostics: &mut Diagnostics,
    work: impl FnOnce(&dyn Scope) -> T,
) -> Option<T> {
    let program = &program::build(context, configuration, &State::default(), diagnostics).await?;
    let options = match values {
        Values::Stored => WalkOptions::without_plan(Phase::Console),
        Values::Planned(_, time) => {
            WalkOptions { plan_time: Some(time), ..WalkOptions::without_plan(Phase::PlanConsole) }
        }
    };
    let walk = &Walk::new(context, program, variables, options);
    let stored_value = async |instance: &ResourceInstance<'_>| {
        let address = &instance.remote.address;
        if let Values::Planned(planned, _) = values
            && let Some(&value) = planned.get(address)
        {
            return Ok(Some(value.clone()));
        }
        let Some(record) = state.objects.get(address) else { return Ok(None) };
        Ok(Some(decode_record(&instance.remote.schema, record)?))
    };
    let step = async |node: NodeId| match &program.nodes[node].task {
        Task::Resource(resource) => {
            ResourceInstances::expand(walk, node, resource)?.evaluate_each(stored_value).await
        }
        Task::Provider(_) | Task::Check(_) => Ok(()),
        _ => walk.shared_task(node).await,
    };
    walk.run_past_errors(step).await;
    match values {
        Values::Stored => walk.finish(diagnostics).await?,
        // Planning has reported the same faults.
        Values::Planned(..) => walk.finish(&mut Diagnostics::new()).await.unwrap_or_default(),
    }
    Some(work(&walk.evaluator.root_context()))
}

pub(crate) async fn resource_graph(
    context: &Context<'_>,
    configuration: &Configuration,
    diagnostics: &mut Diagnostics,
) -> Option<ResourceGraph> {
    let program = program::build(context, configuration, &State::default(), diagnostics).await?;
    let mut order = program.graph.order().ok()?;
    let used_by_resources = program.graph.upstream(program.blocks.values().copied());
    order.retain(|&node| used_by_resources.contains(node));

    // For each node, the first resource along each of its edges.
    let mut nearest: TiVec<NodeId, Vec<NodeId>> = vec![Vec::new(); program.nodes.len()].into();
    for node in order {
        let mut resources = Vec::new();
        for &(on, _) in program.graph.waits(node) {
            match program.resource(on) {
                Some(_) => resources.push(on),
                None => resources.extend(&nearest[on]),
            }
        }
        resources.sort_unstable();
        resources.dedup();
        nearest[node] = resources;
    }

    let mut graph = ResourceGraph::new();
    for (block, &node) in &program.blocks {
        let used = nearest[node].iter().filter_map(|&used| program.block(used));
        graph.push((block.clone(), used.cloned().collect()));
    }
    graph.sort();
    Some(graph)
}
