//! The graph of an apply, and what is done when its rules make a cycle.

use foldhash::HashSet;
use trueform_value::{Code, Diagnostic};

use super::reason::{Edge, Wait};
use super::rules::{self, Lateness};
use super::steps::{Step, StepId, Steps};
use crate::graph::{Cycles, Graph};
use crate::plan::ChangeId;

pub(crate) type StepGraph = Graph<StepId, Edge>;

/// The waits that are dropped if they are part of a cycle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Concession {
    /// A user is written after the deletes of what it used, and under `create_before_destroy` is
    /// deleted after the writes of those. Neither order keeps anything from being deleted in use.
    Writes,
    /// The same, but only in a cycle that deletes a deposed object.
    WritesBesideDeposed,
    /// An old object is deleted after the create of a new user, which never held it.
    NewUsers,
    /// Any wait between the objects of two providers. An object may then be deleted in use.
    Providers,
}

/// In the order in which they are tried.
const CONCESSIONS: &[Concession] =
    &[Concession::Writes, Concession::NewUsers, Concession::Providers];
const TERRAFORMS_CONCESSIONS: &[Concession] =
    &[Concession::Providers, Concession::WritesBesideDeposed];

/// The graph in which the deletes of `late` wait for the updates that release them.
pub(crate) fn order(steps: &Steps<'_>, late: &Lateness) -> Result<StepGraph, Diagnostic> {
    let mut graph = rules::apply(steps, late);
    let concessions = if steps.plan.as_terraform { TERRAFORMS_CONCESSIONS } else { CONCESSIONS };
    for &concession in concessions {
        let Err(mut cycles) = graph.order() else { return Ok(graph) };
        if concession == Concession::WritesBesideDeposed {
            cycles.retain(|cycle| cycle.iter().any(|&step| steps.deletes_deposed(step)));
        }
        break_cycles(&mut graph, &Cycles::new(&cycles), |step, on, edge| match concession {
            Concession::Writes | Concession::WritesBesideDeposed => {
                steps.get(step).is_some()
                    && matches!(
                        edge.wait,
                        Wait::WriteAfterUsedDeleted | Wait::DeleteAfterUsedWritten
                    )
            }
            Concession::NewUsers => edge.wait == Wait::DeleteAfterUserWritten && steps.creates(on),
            Concession::Providers => edge.may_yield,
        });
    }
    match graph.order() {
        Ok(_) => Ok(graph),
        Err(cycles) => Err(explain(steps, &graph, &cycles[0])),
    }
}

/// Removes each edge within one of `cycles` that `yields`, given the step that waits and the one
/// waited for.
pub(super) fn break_cycles(
    graph: &mut StepGraph,
    cycles: &Cycles<StepId>,
    yields: impl Fn(StepId, StepId, &Edge) -> bool,
) {
    graph.retain(|step, on, edge| !(cycles.has_both(step, on) && yields(step, on, edge)));
}

/// Takes out of `late` each delete whose waiting would close a cycle, and returns those.
pub(crate) fn drop_cyclic(steps: &Steps<'_>, late: &mut Lateness) -> Vec<ChangeId> {
    let mut dropped = Vec::new();
    while let Err(cycles) = rules::apply(steps, late).order() {
        let members: HashSet<StepId> = cycles.into_iter().flatten().collect();
        let is_cyclic = |delete| steps.delete_of(delete).is_some_and(|it| members.contains(&it));
        let cyclic = late.releases.extract_if(.., |delete, _| is_cyclic(*delete));
        let cyclic: Vec<_> = cyclic.map(|(delete, _)| delete).collect();
        if cyclic.is_empty() {
            break;
        }
        dropped.extend(cyclic);
    }
    dropped
}

fn explain(steps: &Steps<'_>, graph: &StepGraph, cycle: &[StepId]) -> Diagnostic {
    let Steps { program, plan, .. } = steps;
    let mut detail = String::from("Each of these waits for the next, so none can go first:");
    for (step, edge) in graph.shortest_loop(cycle) {
        let what = match steps.get(step) {
            Some(Step::Write { change, .. }) => format!("apply {}", plan.change(change).address),
            Some(Step::Delete { change, .. }) => format!("delete {}", plan.change(change).address),
            Some(Step::Node(node)) if program.block(node).is_none() => program.describe(node),
            _ => continue,
        };
        detail += &format!("\n  {what}, because {}", edge.wait.explain());
    }
    detail +=
        "\nApply the change in two steps, or make create_before_destroy agree along the chain.";
    Diagnostic::error(Code::Cycle, "Cycle in the order of operations", detail)
}
