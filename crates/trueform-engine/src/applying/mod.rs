//! Applying: carry out a plan's operations in order, and record each as it finishes.

mod delete;
mod freshness;
mod imports;
mod late;
mod leaves;
mod order;
mod outage;
mod provision;
mod release;
mod targets;
mod triggers;
mod write;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use tokio::sync::SemaphorePermit;
use trueform_lang::Phase;
use trueform_state::{Entry, InstanceAddress, Ledger, Mode, ObjectAddress, Recorder, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Text, Value};

pub(crate) use release::{prepare, takeover_warning};

use crate::graph::Status;
use crate::object::decode_record;
use crate::planning::stored_output;
use crate::program::{Coverage, Node, Program, ResourceNode, Task};
use crate::run::{Outcome, Run, Site, Sites};
use crate::{Action, Change, Engine, Plan, PlanMode, Selection, Tally};
use freshness::check_fresh;
use late::LateDeletes;
use order::{Lateness, Step, Steps};
use outage::Patience;
use triggers::Triggers;

/// How to apply.
#[derive(Clone, Debug, Default)]
pub struct ApplyOptions {
    /// Keep Terraform's order even where it fails: never run an update ahead of the delete of an
    /// object that it lets go of.
    pub terraform_order: bool,
}

/// What an apply did. The diagnostics say whether that was everything.
#[derive(Clone, Debug, Default)]
pub struct Applied {
    /// The operations that succeeded.
    pub tally: Tally,
}

struct Applier<'a> {
    run: &'a Run<'a>,
    plan: &'a Plan,
    steps: &'a Steps<'a>,
    recorder: &'a Recorder,
    coverage: Coverage<'a>,
    /// The instances of each block that is in progress.
    sites: RefCell<HashMap<usize, Rc<Sites<'a>>>>,
    /// The value of each instance that has been applied, until its block is done.
    results: RefCell<HashMap<InstanceAddress, Value>>,
    /// Where the old object of each `create_before_destroy` replacement goes.
    deposed: HashMap<usize, ObjectAddress>,
    triggers: RefCell<Triggers<'a>>,
    /// The deletes that were refused or are held back, and what is known of them.
    late: RefCell<LateDeletes>,
    /// The resource types whose computed attributes the journal has been told.
    described: RefCell<HashSet<Text>>,
    /// How each older provider strayed from its plan, by node, to explain a later surprise.
    strayed: RefCell<HashMap<usize, String>>,
    /// The state cannot be kept up to date, so nothing new may start.
    is_halted: Cell<bool>,
    tally: Cell<Tally>,
}

pub(crate) async fn apply(
    engine: &Engine,
    plan: &Plan,
    ledger: &mut Ledger,
    options: &ApplyOptions,
    diagnostics: &mut Diagnostics,
) -> Applied {
    let applied = async {
        diagnostics.take(check_fresh(engine, plan, ledger.state()))?;
        let program =
            &Program::build(&plan.configuration, &plan.prior_state, &engine.pool, diagnostics)
                .await?;
        let steps = &diagnostics.take(Steps::new(program, plan))?;
        let mut run =
            Run::new(engine, program, &plan.variables, Phase::Apply, Some(plan.timestamp));
        run.is_lenient = plan.mode != PlanMode::Normal;
        run.environment.hold_to(plan.files.clone());
        let opening = opening_entries(plan, ledger.state());
        let work = async |recorder: &Recorder| {
            let applier = Applier::new(&run, plan, steps, recorder, options);
            tokio::select! {
                biased;
                () = engine.interrupt.abandoned() => {}
                outcome = applier.apply(opening) => outcome.unwrap_or_else(|errors| run.report(errors)),
            }
            applier.report_refusals();
            applier.tally.get()
        };
        let (tally, saved) = ledger.record(Arc::new(Patience::new(engine)), work).await;
        run.finish(diagnostics).await;
        diagnostics.extend(saved);
        Some(Applied { tally })
    };
    applied.await.unwrap_or_default()
}

/// What the plan does to the state with no provider's help: its refresh, moves, imports and
/// forgetting, and the outputs that need no evaluation.
fn opening_entries(plan: &Plan, stored: &State) -> Vec<Entry> {
    let (stored, planned) = (&stored.objects, &plan.prior_state.objects);
    let alike = stored.iter().zip(planned).take_while(|(was, now)| was == now).count();
    let gone = stored.keys().skip(alike).filter(|address| !planned.contains_key(address));
    let changed = planned.iter().skip(alike).filter(|(at, now)| stored.get(at) != Some(now));
    let forgotten = plan.changes.iter().filter(|change| change.action == Action::Forget);
    let mut entries: Vec<_> = (changed
        .map(|(at, now)| Entry::Object(at.clone(), Some(now.clone()))))
    .chain(gone.map(|address| Entry::Object(address.clone(), None)))
    .chain(forgotten.flat_map(|change| Entry::forget(&change.address)))
    .collect();
    for change in &plan.outputs {
        let declared = plan.configuration.root().outputs.get(&change.name);
        if change.action == Action::Delete || plan.mode == PlanMode::RefreshOnly {
            let output =
                declared.and_then(|found| stored_output(&change.marked_after(), found.sensitive));
            entries.push(Entry::Output(change.name.clone(), output));
        }
    }
    entries
}

impl<'a> Applier<'a> {
    fn new(
        run: &'a Run<'a>,
        plan: &'a Plan,
        steps: &'a Steps<'a>,
        recorder: &'a Recorder,
        options: &ApplyOptions,
    ) -> Self {
        let replaced =
            plan.changes.iter().enumerate().filter(|(_, c)| c.action == Action::CreateThenDelete);
        let deposed = replaced.map(|(at, change)| (at, unused_deposed_address(plan, change)));
        let selection =
            if plan.mode == PlanMode::Destroy { &Selection::All } else { &plan.selection };
        Self {
            run,
            plan,
            steps,
            recorder,
            coverage: Coverage::new(run.program, selection),
            sites: RefCell::default(),
            results: RefCell::default(),
            deposed: deposed.collect(),
            triggers: RefCell::new(Triggers::new(plan)),
            late: RefCell::new(LateDeletes::new(plan, options)),
            described: RefCell::default(),
            strayed: RefCell::default(),
            is_halted: Cell::new(false),
            tally: Cell::default(),
        }
    }

    async fn apply(&self, mut opening: Vec<Entry>) -> Outcome {
        let graph = self.steps.order(&Lateness::default())?;
        let imports = self.plan.changes.iter().filter(|change| change.importing.is_some());
        opening.extend(imports.filter_map(|change| self.describe_type(change)));
        if !opening.is_empty() {
            self.commit(opening).await?;
        }
        let Tally { import, forget, .. } = self.plan.tally();
        self.tally.set(Tally { import, forget, ..Tally::default() });

        let mut status = vec![Status::Waiting; graph.len()];
        self.run.walk(&graph, &mut status, |step| self.step(step)).await;
        self.delete_late(&mut status).await.unwrap_or_else(|errors| self.run.report(errors));
        let closing = self.closing_entries(&status);
        if closing.is_empty() { Ok(()) } else { self.commit(closing).await }
    }

    /// An output keeps a value that the plan knew, whatever has become of a file that it reads. Only
    /// a provider that strayed from its own plan changes it, since the object is then different.
    fn keep_planned_output(&self, node: usize) {
        let (program, planned) = (self.run.program, &self.plan.outputs);
        let Node { module: 0, task: Task::Output(output), .. } = &program.nodes[node] else {
            return;
        };
        let Ok(at) = planned.binary_search_by(|it| it.name.cmp(&output.name)) else { return };
        let strayed = self.strayed.borrow();
        let has_strayed = !strayed.is_empty()
            && program.upstream[node].iter().any(|above| strayed.contains_key(above));
        if planned[at].after.is_wholly_known() && !has_strayed {
            let value = planned[at].marked_after();
            self.run.planned_outputs.borrow_mut().insert(output.name.clone(), value);
        }
    }

    fn closing_entries(&self, status: &[Status]) -> Vec<Entry> {
        let (plan, declared) = (self.plan, &self.plan.configuration.root().outputs);
        let mut entries = Vec::new();
        for (name, value) in self.run.outputs.borrow().iter() {
            let output = stored_output(value, declared.get(name).is_some_and(|d| d.sensitive));
            if output.as_ref() != plan.prior_state.outputs.get(name) {
                entries.push(Entry::Output(name.clone(), output));
            }
        }
        let is_complete = status.iter().all(|status| *status == Status::Done);
        if plan.mode == PlanMode::Destroy && plan.selection == Selection::All && is_complete {
            // The data that providers needed could not leave until they were done.
            let data = plan
                .prior_state
                .objects
                .keys()
                .filter(|at| at.instance.resource.mode == Mode::Data);
            entries.extend(data.map(|address| Entry::Object(address.clone(), None)));
        }
        let checks = match plan.mode {
            PlanMode::Normal => self.run.checks.borrow().results(),
            PlanMode::RefreshOnly => plan.checks.clone(),
            PlanMode::Destroy => Vec::new(),
        };
        entries.extend((checks != plan.prior_state.checks).then_some(Entry::Checks(checks)));
        entries
    }

    async fn step(&self, step: usize) -> Outcome {
        if self.is_halted.get() {
            return Err(Diagnostics::new());
        }
        match self.steps.get(step) {
            None => Ok(()),
            Some(Step::Node(node)) if !self.steps.runs(node) => Ok(()),
            Some(Step::Node(node)) => match self.run.program.resource(node) {
                Some(resource) if resource.config.name.mode != Mode::Ephemeral => {
                    Box::pin(self.finish_block(node, resource)).await
                }
                _ => {
                    self.keep_planned_output(node);
                    self.run.shared_task(node).await
                }
            },
            Some(Step::Expand(node)) => self.sites_of(node).map(drop),
            Some(Step::Write { node, change }) => Box::pin(self.write(node, change)).await,
            Some(Step::Delete { node, change }) => Box::pin(self.delete(node, change)).await,
        }
    }

    fn sites_of(&self, node: usize) -> Outcome<Rc<Sites<'a>>> {
        if let Some(sites) = self.sites.borrow().get(&node) {
            return Ok(sites.clone());
        }
        let resource = self.run.program.resource(node).ok_or_else(Diagnostics::new)?;
        let sites = Rc::new(Sites::expand(self.run, node, resource)?);
        self.sites.borrow_mut().insert(node, sites.clone());
        Ok(sites)
    }

    /// Makes the value of a block whose operations are done.
    async fn finish_block(&self, node: usize, resource: &ResourceNode<'_>) -> Outcome {
        let sites = self.sites_of(node)?;
        self.sites.borrow_mut().remove(&node);
        let is_managed = resource.config.name.mode == Mode::Managed;
        sites.settle(async |site| self.value_of(site, is_managed)).await
    }

    fn value_of(&self, site: &Site<'_>, is_managed: bool) -> Outcome<Option<Value>> {
        if let Some(applied) = self.results.borrow_mut().remove(&site.address.instance) {
            return Ok(Some(applied));
        }
        let is_judged =
            self.plan.mode == PlanMode::Normal && self.coverage.has(&site.address.instance);
        let planned =
            self.plan.changes.binary_search_by(|change| change.address.cmp(&site.address));
        let stored = planned.err().and_then(|_| self.plan.prior_state.objects.get(&site.address));
        let value = match (planned, stored) {
            (Ok(at), _) if !is_judged || self.plan.changes[at].action == Action::NoOp => {
                self.plan.changes[at].before.clone()
            }
            (Err(_), Some(record)) if !(is_judged && is_managed) => {
                decode_record(&site.schema, record)
                    .unwrap_or_else(|_| Value::unknown(site.schema.block.ty().clone()))
            }
            _ if is_judged => return Err(instances_differ(&site.address).into()),
            _ => return Ok(None),
        };
        if is_judged {
            site.preconditions()?;
            site.postconditions(&value)?;
        }
        Ok(Some(value))
    }

    /// A turn at starting an operation. It waits while the state cannot be saved.
    async fn permit(&self) -> Outcome<SemaphorePermit<'_>> {
        let permit = self.run.permit().await?;
        self.recorder.admit().await.map_err(|error| self.halt(error))?;
        if self.run.engine.interrupt.is_triggered() {
            return Err(Diagnostics::new());
        }
        Ok(permit)
    }

    /// Records `entries` durably.
    async fn commit(&self, entries: Vec<Entry>) -> Outcome {
        self.recorder.commit(entries).await.map_err(|error| self.halt(error))
    }

    /// Lets nothing new start. Only the first cause is reported.
    fn halt(&self, cause: Diagnostic) -> Diagnostics {
        if self.is_halted.replace(true) { Diagnostics::new() } else { cause.into() }
    }

    /// Records that an operation is about to reach a provider, unless it can leave nothing behind.
    async fn begin(
        &self,
        change: &Change,
        verb: &'static str,
        address: &ObjectAddress,
        also: Option<Entry>,
    ) -> Outcome {
        if change.provider.source == trueform_state::ProviderSource::builtin() {
            return Ok(());
        }
        let begin = Entry::Begin(address.clone(), verb);
        let entries = [Some(begin), self.describe_type(change), also].into_iter().flatten();
        let committed = self.commit(entries.collect()).await;
        if committed.is_err() {
            // It will not be sent, so its outcome is not unknown.
            let _ = self.recorder.commit(vec![Entry::End(address.clone())]).await;
        }
        committed
    }

    /// Tells recovery, once for each type, which attributes do not identify an object.
    fn describe_type(&self, change: &Change) -> Option<Entry> {
        let resource = &change.address.instance.resource;
        if !self.described.borrow_mut().insert(resource.type_name.clone()) {
            return None;
        }
        let schema = self.run.engine.schema(&change.provider.source, resource)?;
        let attributes = schema.block.attributes().iter();
        let computed = attributes.filter(|(_, it)| !it.presence.is_configurable() && !it.sensitive);
        let names = computed.map(|(name, _)| name.clone()).collect();
        Some(Entry::Computed(resource.type_name.clone(), names))
    }

    fn count(&self, add: impl FnOnce(&mut Tally) -> &mut usize) {
        let mut tally = self.tally.get();
        *add(&mut tally) += 1;
        self.tally.set(tally);
    }
}

fn unused_deposed_address(plan: &Plan, change: &Change) -> ObjectAddress {
    loop {
        let key = format!("{:08x}", uuid::Uuid::new_v4().as_fields().0);
        let address = ObjectAddress { deposed: Some(key.into()), ..change.address.clone() };
        if !plan.prior_state.objects.contains_key(&address) {
            return address;
        }
    }
}

fn instances_differ(address: &ObjectAddress) -> Diagnostic {
    let detail = format!(
        "The plan and the apply disagree on whether {address} exists, so a count or for_each has \
         changed, perhaps with a file that it reads. Plan again."
    );
    Diagnostic::error(Code::StalePlan, "Instances differ from the plan", detail)
}
