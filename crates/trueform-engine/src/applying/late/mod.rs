//! Late deletes: running the updates that release an object first, where that is shown to be safe.
//!
//! An apply first does all that it can in Terraform's order. A delete that must be late is held
//! back there, as if it had been refused. Then the releasing updates run for each delete that
//! `proof` clears. Any other gets Terraform's outcome, and an error with the steps that work.

mod contrast;
mod doubt;
mod holds;
mod lookalikes;
mod names;
mod observation;
mod proof;
mod readings;
mod state;
mod survivors;

use std::collections::BTreeSet;
use std::sync::Arc;

use trueform_state::{Entry, Notes, Record};

use doubt::Doubt;
use proof::Verdicts;
pub(super) use state::LateDeletes;

use super::Applier;
use crate::event::Event;
use crate::graph::{Status, Statuses};
use crate::order::{Releases, Step, StepGraph, StepId, drop_cyclic, find_releases, order};
use crate::plan::{Action, ChangeId};
use crate::walk::Outcome;

impl Applier<'_> {
    /// Goes on with the deletes that a walk in Terraform's order has left, until none can.
    pub(super) async fn delete_late(&self, statuses: &mut Statuses<StepId>) -> Outcome {
        while self.late.borrow().is_enabled
            && !self.walk.context.interrupt.is_triggered()
            && !self.journal.is_halted()
        {
            let candidates = self.candidates(statuses);
            if candidates.is_empty() {
                break;
            }
            let mut verdicts = self.judge(&candidates, statuses).await;
            let (graph, to_retry) = match self.keep_runnable(&mut verdicts, statuses)? {
                Some(graph) => (graph, self.make_late(verdicts).await?),
                None => {
                    let graph = order(self.steps, &self.late.borrow().lateness)?;
                    (graph, self.give_up(verdicts, statuses).await?)
                }
            };
            if to_retry.is_empty() {
                break;
            }
            *statuses = self.statuses_for_retry(&graph, statuses, &to_retry);
            self.run_steps(&graph, statuses).await;
        }
        Ok(())
    }

    /// Reports each delete that the provider refused, and why any was not made late.
    pub(super) fn report_refusals(&self) {
        let mut late = self.late.take();
        let deletes: BTreeSet<_> = late.refused.keys().chain(&late.held_back).copied().collect();
        for delete in deletes {
            self.walk.reporter.report(late.take_refusal(delete).unwrap_or_default());
            if let Some(doubt) = late.doubts.get(&delete) {
                self.walk.reporter.report(doubt.explain(&self.plan.change(delete).address));
            }
        }
    }

    /// The record of the object that a change deletes, as it now is.
    pub(super) fn record_to_delete(&self, delete: ChangeId) -> Option<Arc<Record>> {
        let planned = || self.plan.prior_record(self.plan.change(delete));
        self.late.borrow().records.get(&delete).or_else(planned).cloned()
    }

    /// The deletes that are held back, and the refused ones that hold up a releasing update.
    fn candidates(&self, statuses: &Statuses<StepId>) -> Releases {
        let late = self.late.borrow();
        let mut candidates = find_releases(self.plan, |delete, change| {
            change.action == Action::Delete
                && late.is_undecided(delete)
                && (late.refused.contains_key(&delete) || late.is_held_back(delete))
        });
        let is_waiting =
            |update: &ChangeId| self.write_status(*update, statuses) == Status::Waiting;
        candidates
            .retain(|&delete, updates| late.is_held_back(delete) || updates.iter().any(is_waiting));
        for &delete in late.held_back.iter().filter(|&&delete| late.is_undecided(delete)) {
            candidates.entry(delete).or_default();
        }
        candidates
    }

    /// A change with no write counts as done.
    fn write_status(&self, change: ChangeId, statuses: &Statuses<StepId>) -> Status {
        self.steps.write_of(change).map_or(Status::Done, |step| statuses[step])
    }

    /// Keeps the cleared deletes that no cycle or other failure stands in the way of. If any are
    /// left, it returns the graph in which they are late.
    fn keep_runnable(
        &self,
        verdicts: &mut Verdicts,
        statuses: &Statuses<StepId>,
    ) -> Outcome<Option<StepGraph>> {
        let Verdicts { cleared, doubts, .. } = verdicts;
        while !cleared.releases.is_empty() {
            let count_before = cleared.releases.len();
            let mut lateness = self.late.borrow().lateness.clone();
            lateness.releases.extend(cleared.releases.clone());
            lateness.fences.extend(cleared.fences.clone());
            for delete in drop_cyclic(self.steps, &mut lateness) {
                if cleared.releases.remove(&delete).is_some() {
                    doubts.insert(delete, Doubt::Cycle);
                }
            }

            let graph = order(self.steps, &lateness)?;
            let deletes = cleared.releases.keys().copied().collect();
            let statuses = self.statuses_for_retry(&graph, statuses, &deletes);
            let failed = graph.nodes().filter(|&step| statuses[step] == Status::Failed);
            let blocked = graph.downstream(failed);
            cleared.releases.retain(|&delete, _| {
                self.steps.delete_of(delete).is_some_and(|step| !blocked.contains(step))
            });
            if cleared.releases.len() == count_before {
                return Ok(Some(graph));
            }
        }
        Ok(None)
    }

    /// Makes the cleared deletes late, and returns them. The state first notes what protects the
    /// objects that stay, because this run may not get as far as the delete.
    async fn make_late(&self, mut verdicts: Verdicts) -> Outcome<BTreeSet<ChangeId>> {
        let deletes: BTreeSet<ChangeId> = verdicts.cleared.releases.keys().copied().collect();
        let mut entries = Vec::new();
        for &delete in &deletes {
            if let Some(released) = verdicts.notes.remove(&delete) {
                let note = |notes: &mut Notes| notes.released = Some(Box::new(released));
                entries.extend(self.edit_notes(delete, note));
            }
        }
        self.journal.commit(entries).await?;

        let mut late = self.late.borrow_mut();
        for (delete, updates) in &verdicts.cleared.releases {
            let was_held_back = late.held_back.remove(delete);
            if !was_held_back {
                self.announce_retry(*delete, updates);
            }
        }
        late.lateness.releases.extend(verdicts.cleared.releases);
        late.lateness.fences.extend(verdicts.cleared.fences);
        Ok(deletes)
    }

    fn announce_retry(&self, delete: ChangeId, updates: &[ChangeId]) {
        let name = |change: &ChangeId| self.plan.change(*change).address.to_string();
        let notice = format!(
            "The provider refused to delete {}. Updating {} first, then trying once more.",
            name(&delete),
            updates.iter().map(name).collect::<Vec<_>>().join(", ")
        );
        self.walk.context.host.event(Event::Notice(&notice));
    }

    /// Settles the doubts on the deletes that have been reached. Returns those that were held back,
    /// and are now to be sent as Terraform would have sent them.
    async fn give_up(
        &self,
        verdicts: Verdicts,
        statuses: &Statuses<StepId>,
    ) -> Outcome<BTreeSet<ChangeId>> {
        let mut entries = Vec::new();
        let mut to_send = BTreeSet::new();
        for (delete, doubt) in verdicts.doubts {
            if self.steps.delete_of(delete).is_none_or(|step| statuses[step] != Status::Failed) {
                continue;
            }
            if let Some(other) = doubt.suspect_to_note() {
                entries.extend(self.edit_notes(delete, |it| it.taken_over_by = Some(other.into())));
            }
            // While no user has let go, the API will refuse the delete if it must.
            let record = self.record_to_delete(delete);
            let is_protected = record.is_some_and(|record| record.notes.released.is_none());
            let mut late = self.late.borrow_mut();
            if is_protected && late.is_held_back(delete) && !matches!(doubt, Doubt::SameId(_)) {
                late.held_back.remove(&delete);
                to_send.insert(delete);
            }
            late.doubts.insert(delete, doubt);
        }
        self.journal.commit(entries).await?;
        Ok(to_send)
    }

    /// Changes the notes on the object of `delete`, and gives the entry that records that.
    pub(super) fn edit_notes(
        &self,
        delete: ChangeId,
        edit: impl FnOnce(&mut Notes),
    ) -> Option<Entry> {
        let mut record = self.record_to_delete(delete)?;
        edit(&mut Arc::make_mut(&mut record).notes);
        self.late.borrow_mut().note_record(delete, record.clone());
        Some(Entry::Object(self.plan.change(delete).address.clone(), Some(record)))
    }

    /// `statuses` carried over to a new `graph`, in which `deletes` and the hubs wait again.
    fn statuses_for_retry(
        &self,
        graph: &StepGraph,
        statuses: &Statuses<StepId>,
        deletes: &BTreeSet<ChangeId>,
    ) -> Statuses<StepId> {
        let status = |step| match self.steps.get(step) {
            Some(Step::Delete { change, .. }) if deletes.contains(&change) => Status::Waiting,
            Some(_) => statuses[step],
            None => Status::Waiting,
        };
        graph.nodes().map(status).collect()
    }
}
