//! The walks that configure no provider: validating, looking around, and drawing the graph.

use trueform_lang::{Phase, Scope};
use trueform_state::{BlockAddress, Mode, State};
use trueform_value::{Diagnostics, Marks, Value};

use crate::graph::Status;
use crate::object::decode_record;
use crate::program::{Program, Task};
use crate::run::{Outcome, Run, Site, Sites, gather};
use crate::{Configuration, Engine, Inputs, Variables, planning};

/// Each resource block, with the blocks that it depends on with no other resource between.
pub(crate) type ResourceGraph = Vec<(BlockAddress, Vec<BlockAddress>)>;

pub(crate) async fn validate(
    engine: &Engine,
    configuration: &Configuration,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    let moves = planning::Moves::read(configuration);
    diagnostics.take(moves);
    let program =
        Program::draft(configuration, &State::default(), &engine.pool, diagnostics).await?;
    validate_program(engine, &program, diagnostics).await
}

/// Evaluates each block once, with every variable and resource unknown. A node that fails is
/// unknown to the rest, so that one run reports all that it can.
pub(crate) async fn validate_program(
    engine: &Engine,
    program: &Program<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    let variables = Variables::default();
    let run = &Run::new(engine, program, &variables, Phase::Validate, None);
    let step = async |node| {
        let outcome = match program.resource(node) {
            _ if program.faulty.as_ref().is_some_and(|faulty| faulty.contains(&node)) => Ok(()),
            Some(resource) => {
                async { Sites::expand(run, node, resource)?.settle(validate_site).await }.await
            }
            None => run.shared_task(node).await,
        };
        outcome.unwrap_or_else(|errors| run.report(errors));
        Ok(())
    };
    run.walk(&program.graph, &mut vec![Status::Waiting; program.nodes.len()], step).await;
    (run.finish(diagnostics).await && program.faulty.is_none()).then_some(())
}

async fn validate_site(site: &Site<'_>) -> Outcome<Option<Value>> {
    let resource = site.resource;
    let marks =
        if resource.config.name.mode == Mode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
    let value = Value::unknown(resource.schema.block.ty().clone()).with_marks(marks);
    let arguments = async {
        let arguments = site.arguments()?;
        let provider = site.run.engine.pool.require(&resource.provider.source)?.provider;
        let _permit = site.run.permit().await?;
        site.validate(&*provider, &arguments).await
    };
    let checks = [arguments.await, site.preconditions(), site.postconditions(&value)];
    let scope = site.place().with_this(&value);
    let provisioners =
        resource.provisioners.iter().map(|(_, body)| body.evaluate(&scope).map(drop));
    gather(checks.into_iter().chain(provisioners))?;
    Ok(Some(value))
}

pub(crate) async fn with_scope<T>(
    engine: &Engine,
    Inputs { configuration, variables, state }: Inputs<'_>,
    diagnostics: &mut Diagnostics,
    work: impl FnOnce(&dyn Scope) -> T,
) -> Option<T> {
    let program =
        &Program::build(configuration, &State::default(), &engine.pool, diagnostics).await?;
    let run = &Run::new(engine, program, variables, Phase::Console, None);
    let stored = async |site: &Site<'_>| {
        let record = state.objects.get(&site.address);
        Ok(record.map(|record| decode_record(&site.resource.schema, record)).transpose()?)
    };
    let step = async |node: usize| {
        let outcome = match &program.nodes[node].task {
            Task::Resource(resource) => {
                async { Sites::expand(run, node, resource)?.settle(stored).await }.await
            }
            Task::Provider(_) | Task::Check(_) => Ok(()),
            _ => run.shared_task(node).await,
        };
        outcome.unwrap_or_else(|errors| run.report(errors));
        Ok(())
    };
    run.walk(&program.graph, &mut vec![Status::Waiting; program.nodes.len()], step).await;
    run.finish(diagnostics).await.then(|| work(&run.place(&run.root)))
}

pub(crate) async fn resource_graph(
    engine: &Engine,
    configuration: &Configuration,
    diagnostics: &mut Diagnostics,
) -> Option<ResourceGraph> {
    let program =
        Program::build(configuration, &State::default(), &engine.pool, diagnostics).await?;
    let mut nearest: Vec<Vec<usize>> = vec![Vec::new(); program.nodes.len()];
    let leads_to_resource = program.graph.upstream(program.blocks.values().copied());
    for node in program.graph.order().ok()?.into_iter().filter(|&node| leads_to_resource[node]) {
        let mut found = Vec::new();
        for &(on, _) in program.graph.waits(node) {
            match program.resource(on) {
                Some(_) => found.push(on),
                None => found.extend(&nearest[on]),
            }
        }
        found.sort_unstable();
        found.dedup();
        nearest[node] = found;
    }
    let blocks =
        |nodes: &[usize]| nodes.iter().filter_map(|&n| program.block(n).cloned()).collect();
    let mut graph: ResourceGraph = program
        .blocks
        .iter()
        .map(|(block, &node)| (block.clone(), blocks(&nearest[node])))
        .collect();
    graph.sort();
    Some(graph)
}
