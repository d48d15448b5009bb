//! Late deletes: running the updates that release an object first, where that is shown to be safe.
//!
//! An apply first does all that it can in Terraform's order. A delete that must be late is held
//! back there, as if it had been refused. Then the releasing updates run for each delete that
//! `proof` clears. Any other gets Terraform's outcome, and an error with the steps that work.

mod contrast;
mod doubt;
mod family;
mod holds;
mod lineup;
mod names;
mod portrait;
mod proof;
mod readings;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use trueform_state::{Entry, Notes, Record};
use trueform_value::{Diagnostics, Value};

use super::order::{Edge, Lateness, Releases, Step};
use super::{Applier, ApplyOptions, release};
use crate::graph::{Graph, Status};
use crate::run::Outcome;
use crate::{Action, Event, Plan};
use doubt::Doubt;
use proof::Verdicts;

/// What one apply knows of its deletes. Each is a place in the plan.
#[derive(Default)]
pub(super) struct LateDeletes {
    is_enabled: bool,
    /// Not to be sent until they are cleared.
    held_back: BTreeSet<usize>,
    /// The provider's errors, kept in case a second try succeeds.
    refused: BTreeMap<usize, Diagnostics>,
    /// Why some could not be made late, or may have failed even so.
    doubts: BTreeMap<usize, Doubt>,
    /// The deletes that have been made late so far.
    lateness: Lateness,
    /// The records that differ from the plan's.
    records: HashMap<usize, Arc<Record>>,
    /// What each create or update left.
    written: HashMap<usize, Value>,
}

impl LateDeletes {
    pub(super) fn new(plan: &Plan, options: &ApplyOptions) -> Self {
        let mut late = Self::default();
        if options.terraform_order {
            return late;
        }
        for (at, change) in plan.changes.iter().enumerate() {
            if change.action != Action::Delete {
                continue;
            }
            late.is_enabled = true;
            // Once an earlier run has released an object, the API no longer protects it.
            let record = plan.prior_state.objects.get(&change.address);
            let is_released = record.is_some_and(|record| record.notes.released.is_some());
            if is_released || !change.released_by.is_empty() {
                late.held_back.insert(at);
            }
        }
        late
    }

    pub(super) fn is_held_back(&self, delete: usize) -> bool {
        self.held_back.contains(&delete)
    }

    pub(super) fn note_refusal(&mut self, delete: usize, errors: Diagnostics) {
        self.refused.insert(delete, errors);
        let released = self.records.get(&delete).and_then(|it| it.notes.released.as_ref());
        if let Some(suspect) = released.and_then(|released| released.suspects.first()) {
            self.doubts.insert(delete, Doubt::RefusedAgain(suspect.clone()));
        }
    }

    pub(super) fn take_refusal(&mut self, delete: usize) -> Option<Diagnostics> {
        self.refused.remove(&delete)
    }

    pub(super) fn note_record(&mut self, delete: usize, record: Arc<Record>) {
        self.records.insert(delete, record);
    }

    pub(super) fn note_written(&mut self, write: usize, object: &Value) {
        if self.is_enabled {
            self.written.insert(write, object.clone());
        }
    }
}

impl Applier<'_> {
    /// Goes on with the deletes that a walk in Terraform's order has left, until none can.
    pub(super) async fn delete_late(&self, status: &mut Vec<Status>) -> Outcome {
        while self.late.borrow().is_enabled
            && !self.run.engine.interrupt.is_triggered()
            && !self.is_halted.get()
        {
            let candidates = self.candidates(status);
            if candidates.is_empty() {
                break;
            }
            let mut verdicts = self.judge(&candidates, status).await;
            let (graph, reopened) = match self.fit(&mut verdicts, status)? {
                Some(graph) => (graph, self.release(verdicts).await?),
                None => {
                    let graph = self.steps.order(&self.late.borrow().lateness)?;
                    (graph, self.give_up(verdicts, status).await?)
                }
            };
            if reopened.is_empty() {
                break;
            }
            *status = self.reopened(status, &reopened, graph.len());
            self.run.walk(&graph, status, |step| self.step(step)).await;
        }
        Ok(())
    }

    /// Reports each delete that the provider refused, and why any was not made late.
    pub(super) fn report_refusals(&self) {
        let mut late = self.late.take();
        let deletes: BTreeSet<_> = late.refused.keys().chain(&late.held_back).copied().collect();
        for delete in deletes {
            self.run.report(late.refused.remove(&delete).unwrap_or_default());
            if let Some(doubt) = late.doubts.get(&delete) {
                self.run.report(doubt.explain(&self.plan.changes[delete].address));
            }
        }
    }

    /// The record of the object that a change deletes, as it now is.
    pub(super) fn record_to_delete(&self, delete: usize) -> Option<Arc<Record>> {
        let planned = || self.plan.prior_state.objects.get(&self.plan.changes[delete].address);
        self.late.borrow().records.get(&delete).or_else(planned).cloned()
    }

    /// The deletes that are held back, and the refused ones that hold up a releasing update.
    fn candidates(&self, status: &[Status]) -> Releases {
        let late = self.late.borrow();
        let is_open =
            |at: usize| !late.doubts.contains_key(&at) && !late.lateness.releases.contains_key(&at);
        let mut candidates = release::find(self.plan, |at, change| {
            change.action == Action::Delete
                && is_open(at)
                && (late.refused.contains_key(&at) || late.is_held_back(at))
        });
        let is_waiting = |update: &usize| self.write_status(*update, status) == Status::Waiting;
        candidates.retain(|at, updates| late.is_held_back(*at) || updates.iter().any(is_waiting));
        for &delete in late.held_back.iter().filter(|at| is_open(**at)) {
            candidates.entry(delete).or_default();
        }
        candidates
    }

    /// A change with no write counts as done.
    fn write_status(&self, change: usize, status: &[Status]) -> Status {
        self.steps.write_of(change).map_or(Status::Done, |step| status[step])
    }

    /// Keeps the cleared deletes that no cycle or other failure stands in the way of, and returns
    /// the graph in which they are late.
    fn fit(&self, verdicts: &mut Verdicts, status: &[Status]) -> Outcome<Option<Graph<Edge>>> {
        while !verdicts.cleared.releases.is_empty() {
            let mut lateness = self.late.borrow().lateness.clone();
            lateness.releases.extend(verdicts.cleared.releases.clone());
            lateness.fences.extend(verdicts.cleared.fences.clone());
            let count = verdicts.cleared.releases.len();
            for delete in self.steps.drop_cyclic(&mut lateness) {
                if verdicts.cleared.releases.remove(&delete).is_some() {
                    verdicts.doubts.insert(delete, Doubt::Cycle);
                }
            }
            let graph = self.steps.order(&lateness)?;
            let deletes = verdicts.cleared.releases.keys().copied().collect();
            let reopened = self.reopened(status, &deletes, graph.len());
            let failed = (0..graph.len()).filter(|&step| reopened[step] == Status::Failed);
            let is_blocked = graph.downstream(failed);
            let can_run = |delete| self.steps.delete_of(delete).is_some_and(|at| !is_blocked[at]);
            verdicts.cleared.releases.retain(|delete, _| can_run(*delete));
            if verdicts.cleared.releases.len() == count {
                return Ok(Some(graph));
            }
        }
        Ok(None)
    }

    /// Makes the cleared deletes late, and returns them. The state first notes what protects the
    /// objects that stay, because this run may not get as far as the delete.
    async fn release(&self, mut verdicts: Verdicts) -> Outcome<BTreeSet<usize>> {
        let deletes: BTreeSet<usize> = verdicts.cleared.releases.keys().copied().collect();
        let notes = deletes.iter().filter_map(|delete| {
            let released = Some(Box::new(verdicts.notes.remove(delete)?));
            self.with_notes(*delete, |notes| notes.released = released)
        });
        let notes: Vec<_> = notes.collect();
        if !notes.is_empty() {
            self.commit(notes).await?;
        }
        let mut late = self.late.borrow_mut();
        for (delete, updates) in &verdicts.cleared.releases {
            if !late.held_back.remove(delete) {
                self.announce_retry(*delete, updates);
            }
        }
        late.lateness.releases.extend(verdicts.cleared.releases);
        late.lateness.fences.extend(verdicts.cleared.fences);
        Ok(deletes)
    }

    fn announce_retry(&self, delete: usize, updates: &[usize]) {
        let name = |change: &usize| self.plan.changes[*change].address.to_string();
        let notice = format!(
            "The provider refused to delete {}. Updating {} first, then trying once more.",
            name(&delete),
            updates.iter().map(name).collect::<Vec<_>>().join(", ")
        );
        self.run.engine.host.event(Event::Notice(&notice));
    }

    /// Settles the doubts on the deletes that have been reached. Returns those that were held back,
    /// and are now to be sent as Terraform would have sent them.
    async fn give_up(&self, verdicts: Verdicts, status: &[Status]) -> Outcome<BTreeSet<usize>> {
        let mut notes = Vec::new();
        let mut to_send = BTreeSet::new();
        for (delete, doubt) in verdicts.doubts {
            if self.steps.delete_of(delete).is_none_or(|step| status[step] != Status::Failed) {
                continue;
            }
            if let Some(other) = doubt.suspect_to_note() {
                notes.extend(self.with_notes(delete, |it| it.taken_over_by = Some(other.into())));
            }
            let record = self.record_to_delete(delete);
            let is_protected = record.is_some_and(|record| record.notes.released.is_none());
            let mut late = self.late.borrow_mut();
            if is_protected && !matches!(doubt, Doubt::SameId(_)) && late.held_back.remove(&delete)
            {
                to_send.insert(delete);
            }
            late.doubts.insert(delete, doubt);
        }
        if !notes.is_empty() {
            self.commit(notes).await?;
        }
        Ok(to_send)
    }

    /// The entry that changes the notes on the object of `delete`.
    fn with_notes(&self, delete: usize, change: impl FnOnce(&mut Notes)) -> Option<Entry> {
        let mut record = self.record_to_delete(delete)?;
        change(&mut Arc::make_mut(&mut record).notes);
        self.late.borrow_mut().note_record(delete, record.clone());
        Some(Entry::Object(self.plan.changes[delete].address.clone(), Some(record)))
    }

    /// `status` for a new graph of `length` nodes, with `deletes` waiting again.
    fn reopened(&self, status: &[Status], deletes: &BTreeSet<usize>, length: usize) -> Vec<Status> {
        let again = |step| match self.steps.get(step) {
            Some(Step::Delete { change, .. }) if deletes.contains(&change) => Status::Waiting,
            Some(_) => status[step],
            None => Status::Waiting,
        };
        (0..length).map(again).collect()
    }
}
