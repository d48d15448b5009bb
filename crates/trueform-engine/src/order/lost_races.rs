//! Warning of a create that takes the name of a removed object, and cannot wait for its delete.

use std::collections::BTreeMap;

use trueform_value::{Code, Diagnostic};

use super::contests::Contests;
use super::graph::{StepGraph, order};
use super::preferences::add_contest;
use super::rules::Lateness;
use super::steps::{StepId, Steps};
use crate::plan::{Action, ChangeId, Plan};
use crate::pool::Pool;
use crate::program::Program;

/// [`lost_races`], for the names that a plan knows.
pub(crate) fn races_lost_in_plan(
    pool: &Pool,
    program: &Program<'_>,
    plan: &Plan,
) -> Vec<Diagnostic> {
    let has = |action| plan.changes.iter().any(|change| change.action == action);
    if !has(Action::Create) || !has(Action::Delete) {
        return Vec::new();
    }
    let Ok(steps) = &Steps::new(program, plan) else { return Vec::new() };
    let Ok(graph) = order(steps, &Lateness::default()) else { return Vec::new() };
    lost_races(steps, &Contests::new(pool, steps), graph).into_values().collect()
}

/// A warning for each such create. `graph` has only the rules' waits.
pub(crate) fn lost_races(
    steps: &Steps<'_>,
    contests: &Contests,
    mut graph: StepGraph,
) -> BTreeMap<ChangeId, Diagnostic> {
    let plan = steps.plan;
    let likely = contests.iter().filter(|contest| contest.is_likely);
    let hubs: Vec<_> = likely.map(|it| (it, add_contest(steps, it, &mut graph))).collect();
    let cycles = graph.cycles();

    let mut warnings = BTreeMap::new();
    for (contest, hub) in hubs {
        let is_cyclic = |step: Option<StepId>| step.is_some_and(|it| cycles.has_both(it, hub));
        let is_removal = |id: &&ChangeId| {
            let change = plan.change(**id);
            change.action == Action::Delete && change.address.deposed.is_none()
        };
        let mut removals = contest.deletes.iter().filter(is_removal);
        let Some(&old) = removals.find(|id| is_cyclic(steps.delete_of(**id))) else { continue };
        for &new in &contest.writes {
            if plan.change(new).action == Action::Create && is_cyclic(steps.write_of(new)) {
                warnings.insert(new, warning(plan, new, old));
            }
        }
    }
    warnings
}

fn warning(plan: &Plan, new: ChangeId, old: ChangeId) -> Diagnostic {
    let [new, old] = [new, old].map(|id| &plan.change(id).address);
    let detail = format!(
        "{new} seems to have the name of {old}, and has to be created before that is deleted. If \
         they are one object, the delete removes it, and another apply creates it again. To \
         prevent that, add this before you apply:\n\nmoved {{\n  from = {old}\n  to   = {new}\n}}"
    );
    Diagnostic::warning(Code::DeleteInDoubt, "A delete may remove a new object", detail).about(new)
}
