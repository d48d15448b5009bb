//! Walking the steps of an apply in the order that is preferred, for as long as that can be kept.

use std::cell::RefCell;

use foldhash::HashSet;
use tokio::sync::Notify;
use trueform_state::Entry;
use trueform_value::{Diagnostics, Value};

use super::Applier;
use crate::graph::{Status, Statuses};
use crate::order::{Contest, Contests, StepGraph, StepId};
use crate::order::{add_preferences, lost_races, stop_waiting_in_vain};
use crate::plan::{Action, ChangeId};
use crate::walk::{Outcome, already_reported};

/// What one apply knows of the names that change hands.
pub(super) struct Races {
    contests: RefCell<Contests>,
    running_deletes: RefCell<HashSet<ChangeId>>,
    delete_ended: Notify,
    /// The writes that are to be started again, after deletes that had not begun.
    postponed: RefCell<HashSet<ChangeId>>,
    terraform_order: bool,
}

impl Races {
    pub(super) fn new(contests: Contests, terraform_order: bool) -> Self {
        Self {
            contests: RefCell::new(contests),
            running_deletes: RefCell::default(),
            delete_ended: Notify::new(),
            postponed: RefCell::default(),
            terraform_order,
        }
    }

    /// Runs the `work` of a delete, for which writes can meanwhile wait.
    pub(super) async fn during(
        &self,
        delete: ChangeId,
        work: impl Future<Output = Outcome>,
    ) -> Outcome {
        self.running_deletes.borrow_mut().insert(delete);
        let outcome = work.await;
        self.running_deletes.borrow_mut().remove(&delete);
        if outcome.is_ok() {
            self.contests.borrow_mut().remove_delete(delete);
        }
        self.delete_ended.notify_waiters();
        outcome
    }

    /// Waits until these deletes, which have begun, are over.
    pub(super) async fn wait_for(&self, deletes: &[ChangeId]) {
        while deletes.iter().any(|delete| self.running_deletes.borrow().contains(delete)) {
            self.delete_ended.notified().await;
        }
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
            add_preferences(self.steps, &self.races.contests.borrow(), &mut graph);
            statuses.resize(graph.nodes().count(), Status::Waiting);
            self.run_preferred(&mut graph, statuses).await;
            statuses.truncate(ruled.nodes().count());

            let postponed = self.races.postponed.take();
            if postponed.is_empty() {
                return;
            }
            let mut lost = lost_races(self.steps, &self.races.contests.borrow(), ruled.clone());
            lost.retain(|write, _| postponed.contains(write));
            self.walk.reporter.report(lost.into_values().collect::<Diagnostics>());
            for step in postponed.into_iter().filter_map(|write| self.steps.write_of(write)) {
                statuses[step] = Status::Waiting;
            }
        }
    }

    /// It returns early if a write is postponed, since that only looks like a failure.
    async fn run_preferred(&self, graph: &mut StepGraph, statuses: &mut Statuses<StepId>) {
        loop {
            self.walk.run(graph, statuses, |step| self.step(step)).await;
            if !self.races.postponed.borrow().is_empty()
                || !stop_waiting_in_vain(self.steps, graph, statuses, self.races.terraform_order)
            {
                return;
            }
        }
    }

    /// Notes on each removed object whose delete is not done that another has taken its name. The
    /// next plan then warns before it deletes that object.
    pub(super) fn notes_of_takeovers(&self, statuses: &Statuses<StepId>) -> Vec<Entry> {
        let is_done = |write: &ChangeId| {
            self.steps.write_of(*write).is_some_and(|step| statuses[step] == Status::Done)
        };
        let mut entries = Vec::new();
        for Contest { deletes, writes, .. } in self.races.contests.borrow().likely() {
            let Some(&write) = writes.iter().find(|write| is_done(write)) else { continue };
            let newcomer = self.plan.change(write).address.to_string();
            for &delete in
                deletes.iter().filter(|it| self.plan.change(**it).action == Action::Delete)
            {
                entries.extend(self.edit_notes(delete, |notes| {
                    notes.taken_over_by.get_or_insert_with(|| newcomer.clone());
                }));
            }
        }
        entries
    }

    /// The running deletes of objects whose names a write takes, where only `object` shows that and
    /// the plan did not. If such a delete has not begun, it may be waiting for the write. This then
    /// fails, and the write is started again once the steps have been ordered anew.
    pub(super) fn rivals(&self, write: ChangeId, object: &Value) -> Outcome<Vec<ChangeId>> {
        let Races { contests, running_deletes, postponed, .. } = &self.races;
        let mut rivals = Vec::new();
        for delete in contests.borrow_mut().add_write(self.steps, write, object) {
            if !running_deletes.borrow().contains(&delete) {
                postponed.borrow_mut().insert(write);
                return Err(already_reported());
            }
            rivals.push(delete);
        }
        Ok(rivals)
    }
}
