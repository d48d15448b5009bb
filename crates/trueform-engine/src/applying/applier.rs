//! The walk that applies a plan. What it does for each kind of operation is in the files beside it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use trueform_state::{Entry, InstanceAddress, Mode, ObjectAddress, Recorder};
use trueform_value::{Code, Diagnostic, Text, Value};

use super::ApplyOptions;
use super::journal::Journal;
use super::late::LateDeletes;
use super::races::Races;
use super::triggers::Triggers;
use super::write_checks::LegacyDifferences;
use crate::graph::{Status, Statuses};
use crate::order::{Contests, Lateness, Step, StepId, Steps, order};
use crate::plan::{Action, Change, ChangeId, Plan, PlanMode, Tally};
use crate::program::{Coverage, NodeId};
use crate::record::{decode_or_unknown, stored_output};
use crate::selection::Selection;
use crate::walk::{Outcome, ResourceInstance, ResourceInstances, Walk, already_reported};

pub(super) struct Applier<'a> {
    pub(super) walk: &'a Walk<'a>,
    pub(super) plan: &'a Plan,
    pub(super) steps: &'a Steps<'a>,
    pub(super) journal: Journal<'a>,
    coverage: Coverage<'a>,
    /// The deletes that the plan shows, and that are not to be carried out.
    skipped: &'a HashSet<ChangeId>,
    /// The instances of each block that is in progress.
    instances: RefCell<HashMap<NodeId, Rc<ResourceInstances<'a>>>>,
    /// The value of each instance that has been applied, until its block is done.
    pub(super) results: RefCell<HashMap<InstanceAddress, Value>>,
    /// Where the old object of each `create_before_destroy` replacement goes.
    pub(super) deposed: HashMap<ChangeId, ObjectAddress>,
    pub(super) triggers: RefCell<Triggers<'a>>,
    pub(super) late: RefCell<LateDeletes>,
    pub(super) races: Races,
    pub(super) reads_back: bool,
    pub(super) legacy_differences: LegacyDifferences,
    pub(super) tally: RefCell<Tally>,
}

impl<'a> Applier<'a> {
    pub(super) fn new(
        walk: &'a Walk<'a>,
        plan: &'a Plan,
        steps: &'a Steps<'a>,
        recorder: &'a Recorder,
        options: &ApplyOptions,
        skipped: &'a HashSet<ChangeId>,
    ) -> Self {
        let deposed = plan
            .changes_with_ids()
            .filter(|(_, change)| change.action == Action::CreateThenDelete)
            .map(|(id, change)| (id, unused_deposed_address(plan, change)));
        let selection =
            if plan.mode == PlanMode::Destroy { &Selection::All } else { &plan.selection };
        let keeps_order = options.terraform_order || plan.as_terraform;
        let late = if keeps_order { LateDeletes::default() } else { LateDeletes::new(plan) };
        let contests = if plan.as_terraform {
            Contests::default()
        } else {
            Contests::new(walk.context.pool, steps)
        };
        Self {
            walk,
            plan,
            steps,
            journal: Journal::new(walk, recorder),
            coverage: Coverage::new(walk.program, selection),
            skipped,
            instances: RefCell::default(),
            results: RefCell::default(),
            deposed: deposed.collect(),
            triggers: RefCell::new(Triggers::new(plan)),
            late: RefCell::new(late),
            races: Races::new(contests, options.terraform_order),
            reads_back: !options.skip_read_back && !plan.as_terraform,
            legacy_differences: LegacyDifferences::default(),
            tally: RefCell::default(),
        }
    }

    /// Records `opening`, runs every step, and records the outputs and the checks.
    pub(super) async fn run(&self, mut opening: Vec<Entry>) -> Outcome {
        let graph = order(self.steps, &Lateness::default())?;
        let imports = self.plan.changes.iter().filter(|change| change.importing.is_some());
        opening.extend(imports.filter_map(|change| self.journal.describe_type(change)));
        self.journal.commit(opening).await?;
        let Tally { import, forget, .. } = self.plan.tally();
        self.tally.replace(Tally { import, forget, ..Tally::default() });

        let mut statuses = graph.all_waiting();
        self.run_steps(&graph, &mut statuses).await;
        self.walk.reporter.take(self.delete_late(&mut statuses).await);
        self.journal.commit(self.closing_entries(&statuses)).await
    }

    pub(super) async fn step(&self, step: StepId) -> Outcome {
        if self.journal.is_halted() {
            return Err(already_reported());
        }
        match self.steps.get(step) {
            None => Ok(()),
            Some(Step::Node(node)) if !self.steps.runs(node) => Ok(()),
            Some(Step::Node(node)) => match self.walk.program.resource(node) {
                Some(resource) if resource.config.name.mode != Mode::Ephemeral => {
                    Box::pin(self.finish_block(node)).await
                }
                _ => {
                    self.keep_planned_output(node);
                    self.walk.shared_task(node).await
                }
            },
            Some(Step::Expand(node)) => self.instances_of(node).map(drop),
            Some(Step::Write { node, change }) => Box::pin(self.write(node, change)).await,
            Some(Step::Delete { change, .. }) if self.skipped.contains(&change) => Ok(()),
            Some(Step::Delete { node, change }) => {
                self.races.during(change, Box::pin(self.delete(node, change))).await
            }
        }
    }

    /// The instances of the block at `node`, which are worked out on first use.
    pub(super) fn instances_of(&self, node: NodeId) -> Outcome<Rc<ResourceInstances<'a>>> {
        if let Some(instances) = self.instances.borrow().get(&node) {
            return Ok(instances.clone());
        }
        let resource = self.walk.program.resource(node).ok_or_else(already_reported)?;
        let instances = Rc::new(ResourceInstances::expand(self.walk, node, resource)?);
        self.instances.borrow_mut().insert(node, instances.clone());
        Ok(instances)
    }

    /// Makes the value of a block whose operations are done.
    async fn finish_block(&self, node: NodeId) -> Outcome {
        if self.steps.is_settled(node) {
            self.walk.evaluator.restore(node);
            return Ok(());
        }
        let instances = self.instances_of(node)?;
        self.instances.borrow_mut().remove(&node);
        instances.evaluate_each(async |instance| self.final_value(instance)).await
    }

    fn final_value(&self, instance: &ResourceInstance<'_>) -> Outcome<Option<Value>> {
        if let Some(applied) = self.results.borrow_mut().remove(instance.address()) {
            return Ok(Some(applied));
        }
        let address = &instance.remote.address;
        let change = self.plan.find_change(address).map(|id| self.plan.change(id));
        let stored = || {
            let record = self.plan.prior_state.objects.get(address)?;
            Some(decode_or_unknown(&instance.remote.schema, record))
        };
        let is_covered =
            self.plan.mode == PlanMode::Normal && self.coverage.has(instance.address());
        if !is_covered {
            return Ok(change.map(|change| change.before.clone()).or_else(stored));
        }

        // It was not written, so the plan must have left it alone, or have read it already.
        let value = match change {
            Some(change) if change.action == Action::NoOp => Some(change.before.clone()),
            None if instance.mode() == Mode::Data => stored(),
            _ => None,
        };
        let value = value.ok_or_else(|| instances_differ(address))?;
        instance.check_preconditions()?;
        instance.check_postconditions(&value)?;
        Ok(Some(value))
    }

    /// An output keeps a value that the plan knew, whatever has become of a file that it reads. Only
    /// a provider that departed from its own plan changes it, since the object is then different.
    fn keep_planned_output(&self, node: NodeId) {
        let program = self.walk.program;
        let Some(output) = program.root_output(node) else { return };
        let outputs = &self.plan.outputs;
        let Ok(position) = outputs.binary_search_by(|it| it.name.cmp(&output.name)) else { return };
        let planned = &outputs[position];
        if planned.after.is_wholly_known()
            && self.legacy_differences.upstream_of(program, node).is_none()
        {
            self.walk.evaluator.fix_output(output.name.clone(), planned.marked_after());
        }
    }

    /// The root outputs to store. As in Terraform, one that a failure kept from being evaluated has
    /// its planned value, if the plan knew that.
    fn final_outputs(&self) -> BTreeMap<Text, Value> {
        let mut outputs = self.walk.evaluator.outputs.take();
        let declared = &self.plan.configuration.root().outputs;
        for planned in &self.plan.outputs {
            // A precondition is there to keep a wrong value from being stored.
            let is_unguarded =
                declared.get(&planned.name).is_some_and(|output| output.preconditions.is_empty());
            if is_unguarded && planned.action != Action::Delete && planned.after.is_wholly_known() {
                outputs.entry(planned.name.clone()).or_insert_with(|| planned.marked_after());
            }
        }
        outputs
    }

    fn closing_entries(&self, statuses: &Statuses<StepId>) -> Vec<Entry> {
        let Plan { configuration, prior_state, mode, selection, .. } = self.plan;
        let evaluator = &self.walk.evaluator;
        let mut entries = self.notes_of_takeovers(statuses);
        for (name, value) in &self.final_outputs() {
            let declared = configuration.root().outputs.get(name);
            let output = declared.and_then(|config| stored_output(value, config));
            if output.as_ref() != prior_state.outputs.get(name) {
                entries.push(Entry::Output(name.clone(), output));
            }
        }

        let is_complete = statuses.iter().all(|status| *status == Status::Done);
        if *mode == PlanMode::Destroy && *selection == Selection::All && is_complete {
            // The data that providers needed could not leave until they were done.
            let addresses = prior_state.objects.keys();
            let data = addresses.filter(|address| address.instance.resource.mode == Mode::Data);
            entries.extend(data.map(|address| Entry::Object(address.clone(), None)));
        }

        let checks = match mode {
            PlanMode::Normal => {
                evaluator.checks.results(self.plan.round.earlier_checks(prior_state))
            }
            PlanMode::RefreshOnly => self.plan.checks.clone(),
            PlanMode::Destroy => Vec::new(),
        };
        if checks != prior_state.checks {
            entries.push(Entry::Checks(checks));
        }
        entries
    }
}

fn unused_deposed_address(plan: &Plan, change: &Change) -> ObjectAddress {
    loop {
        let (random, ..) = uuid::Uuid::new_v4().as_fields();
        let key = format!("{random:08x}");
        let address = ObjectAddress { deposed: Some(key.into()), ..change.address.clone() };
        if !plan.prior_state.objects.contains_key(&address) {
            return address;
        }
    }
}

pub(super) fn instances_differ(address: &ObjectAddress) -> Diagnostic {
    let detail = format!(
        "The plan and the apply disagree on whether {address} exists, so a count or for_each has \
         changed, perhaps with a file that it reads. Plan again."
    );
    Diagnostic::error(Code::StalePlan, "Instances differ from the plan", detail)
}
