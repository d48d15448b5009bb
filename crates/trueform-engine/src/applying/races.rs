//! Walking the steps of an apply in the order that is preferred, for as long as that can be kept.

use foldhash::HashSet;
use trueform_value::Value;

use super::Applier;
use crate::graph::{Status, Statuses};
use crate::order::{Contests, StepGraph, StepId, add_preferences, stop_waiting_in_vain};
use crate::plan::ChangeId;

/// What one apply knows of the names that change hands.
pub(super) struct Races {
    pub(super) contests: Contests,
    /// The writes whose names have turned out to be taken, and that are to be started again.
    postponed: HashSet<ChangeId>,
    terraform_order: bool,
}

impl Races {
    pub(super) fn new(contests: Contests, terraform_order: bool) -> Self {
        Self { contests, postponed: HashSet::default(), terraform_order }
    }
}

impl Applier<'_> {
    /// Runs each step of `ruled` that can run.
    pub(super) async fn run_steps(&self, ruled: &StepGraph, statuses: &mut Statuses<StepId>) {
        if self.plan.as_terraform || !self.steps.has_deletes() {
            return self.walk.run(ruled, statuses, |step| self.step(step)).await;
        }
        loop {
            let mut graph = ruled.clone();
            add_preferences(self.steps, &self.races.borrow().contests, &mut graph);
            statuses.resize(graph.nodes().count(), Status::Waiting);
            self.run_preferred(&mut graph, statuses).await;
            statuses.truncate(ruled.nodes().count());

            let postponed = std::mem::take(&mut self.races.borrow_mut().postponed);
            if postponed.is_empty() {
                return;
            }
            for step in postponed.into_iter().filter_map(|write| self.steps.write_of(write)) {
                statuses[step] = Status::Waiting;
            }
        }
    }

    /// It returns early if a write is postponed, since that only looks like a failure.
    async fn run_preferred(&self, graph: &mut StepGraph, statuses: &mut Statuses<StepId>) {
        loop {
            self.walk.run(graph, statuses, |step| self.step(step)).await;
            let races = self.races.borrow();
            if !races.postponed.is_empty()
                || !stop_waiting_in_vain(self.steps, graph, statuses, races.terraform_order)
            {
                return;
            }
        }
    }

    /// Whether a write must be left for later, now that `object` shows a name which the plan did
    /// not know, and which is that of an object still to be deleted.
    pub(super) fn postpones(&self, write: ChangeId, object: &Value) -> bool {
        let mut races = self.races.borrow_mut();
        let must_wait = races.contests.add_write(self.steps, write, object);
        if must_wait {
            races.postponed.insert(write);
        }
        must_wait
    }
}
