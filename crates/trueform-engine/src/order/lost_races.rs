//! Warning of a create that takes the name of another object, and cannot wait for its delete.

use std::collections::BTreeMap;

use trueform_value::{Code, Diagnostic};

use super::contests::Contests;
use super::graph::{StepGraph, order};
use super::preferences::add_contest;
use super::rules::Lateness;
use super::steps::{StepId, Steps};
use crate::plan::{Action, Change, ChangeId, Plan};
use crate::pool::Pool;
use crate::program::Program;

/// [`lost_races`], for the names that a plan knows.
pub(crate) fn races_lost_in_plan(
    pool: &Pool,
    program: &Program<'_>,
    plan: &Plan,
) -> Vec<Diagnostic> {
    if !plan.changes.iter().any(|change| change.action.creates()) {
        return Vec::new();
    }
    let Ok(steps) = &Steps::new(program, plan) else { return Vec::new() };
    let contests = Contests::new(pool, steps);
    if contests.likely().next().is_none() {
        return Vec::new();
    }
    let Ok(graph) = order(steps, &Lateness::default()) else { return Vec::new() };
    lost_races(steps, &contests, graph).into_values().collect()
}

/// A warning for each such create. `graph` has only the rules' waits.
pub(crate) fn lost_races(
    steps: &Steps<'_>,
    contests: &Contests,
    mut graph: StepGraph,
) -> BTreeMap<ChangeId, Diagnostic> {
    let plan = steps.plan;
    let hubs: Vec<_> =
        contests.likely().map(|it| (it, add_contest(steps, it, &mut graph))).collect();
    let cycles = graph.cycles();

    let mut warnings = BTreeMap::new();
    for (contest, hub) in hubs {
        let is_cyclic = |step: Option<StepId>| step.is_some_and(|it| cycles.has_both(it, hub));
        let Some(&old) = contest.deletes.iter().find(|id| is_cyclic(steps.delete_of(**id))) else {
            continue;
        };
        for &new in &contest.writes {
            if new != old && plan.change(new).action.creates() && is_cyclic(steps.write_of(new)) {
                warnings.insert(new, warning(plan.change(new), plan.change(old)));
            }
        }
    }
    warnings
}

fn warning(create: &Change, delete: &Change) -> Diagnostic {
    let (new, old) = (&create.address, &delete.address);
    let mut detail = format!(
        "{new} seems to take the name of {old}, and has to be created before that is deleted. If \
         they are one object, the delete removes it, and only another apply brings it back."
    );
    if create.action == Action::Create && delete.is_removal() {
        detail +=
            &format!(" To prevent that, add:\n\nmoved {{\n  from = {old}\n  to   = {new}\n}}");
    }
    Diagnostic::warning(Code::DeleteInDoubt, "A delete may remove a new object", detail).about(new)
}
