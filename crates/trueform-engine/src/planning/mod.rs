//! Planning: refresh each object, and decide what to do with it.

mod changes;
mod data;
mod generate;
mod import;
mod managed;
mod moves;
mod outputs;
mod patterns;
mod refresh;
mod removal;
mod scope;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};
use trueform_contract::ImportKey;
use trueform_lang::Phase;
use trueform_state::{InstanceAddress, Mode, ModuleAddress, ObjectAddress, Record, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Text};

pub(crate) use import::import_one;
pub(crate) use moves::Moves;
pub(crate) use outputs::stored_output;

use crate::graph::Status;
use crate::program::{Program, ResourceNode, Task};
use crate::run::{Outcome, Run, Sites};
use crate::{Action, Change, Engine, Inputs, Plan, PlanMode, PlanOptions, Selection};
use crate::{applying, survey};
use changes::Changes;
use scope::Scope;

struct Planner<'a> {
    run: &'a Run<'a>,
    options: &'a PlanOptions,
    scope: Scope<'a>,
    /// The instances that `-replace` names.
    replace: HashSet<&'a InstanceAddress>,
    /// The stored state, after moves.
    state: &'a State,
    moves: &'a Moves<'a>,
    /// The old address of each instance that has moved.
    moved_from: &'a BTreeMap<InstanceAddress, InstanceAddress>,
    /// The imports that no instance has taken up yet.
    imports: RefCell<HashMap<InstanceAddress, import::Request>>,
    found: RefCell<Found>,
}

#[derive(Default)]
struct Found {
    changes: Changes,
    drift: Vec<Change>,
    /// What the refresh makes of each object that it finds to differ from its record.
    records: Vec<(ObjectAddress, Option<Arc<Record>>)>,
    /// For each node with work to do: the module instances where it has any, and whether that
    /// includes an update or a replacement.
    busy: HashMap<usize, HashMap<ModuleAddress, bool>>,
    generated: BTreeMap<InstanceAddress, String>,
}

/// `import` is the one import of the `import` command, which passes over `import` blocks.
pub(crate) async fn plan(
    engine: &Engine,
    Inputs { configuration, variables, state }: Inputs<'_>,
    options: &PlanOptions,
    import: Option<(&InstanceAddress, &str)>,
    diagnostics: &mut Diagnostics,
) -> Option<Plan> {
    if import.is_none() {
        diagnostics.take(check_options(options))?;
    }
    let mut state = state.clone();
    let moves = diagnostics.take(Moves::read(configuration))?;
    let moved_from = moves.apply(configuration, &mut state, diagnostics);
    if let Some((to, from)) = import.and_then(|(at, _)| moved_from.get_key_value(at)) {
        let detail = format!("The object of {from} is about to move to {to}. Apply that first.");
        diagnostics.push(Diagnostic::error(Code::Import, "Cannot import here", detail));
        return None;
    }
    let program = &Program::draft(configuration, &state, &engine.pool, diagnostics).await?;
    survey::validate_program(engine, program, diagnostics).await?;
    let scope = Scope::new(program, options, &state);
    diagnostics.take(scope.check_moves(&moved_from))?;

    let timestamp = SystemTime::now();
    let mut run = Run::new(engine, program, variables, Phase::Plan, Some(timestamp));
    run.is_lenient = options.mode != PlanMode::Normal;
    run.has_strict_checks = options.strict_checks;
    let import = import.map(|(at, id)| (at.clone(), (ImportKey::Id(id.into()), None)));
    let planner = Planner {
        run: &run,
        options,
        scope,
        replace: options.replace.iter().collect(),
        state: &state,
        moves: &moves,
        moved_from: &moved_from,
        imports: RefCell::new(import.into_iter().collect()),
        found: RefCell::default(),
    };
    let mut status = vec![Status::Waiting; program.nodes.len()];
    run.walk(&program.graph, &mut status, |node| planner.step(node)).await;
    if status.iter().all(|status| *status == Status::Done) {
        planner.report_unused_requests();
    }
    run.finish(diagnostics).await.then_some(())?;

    let Found { changes, mut drift, records, generated, busy } = planner.found.take();
    drift.sort_by(|a, b| a.address.cmp(&b.address));
    let outputs = outputs::changes(&run, options, &state);
    let dropped = state.objects.keys().filter(|address| planner.scope.drops_data(address));
    let dropped: Vec<_> = dropped.map(|address| (address.clone(), None)).collect();
    drop(planner);
    let mut prior_state = state;
    for (address, record) in dropped.into_iter().chain(records) {
        match record {
            Some(record) => prior_state.objects.insert(address, record),
            None => prior_state.objects.remove(&address),
        };
    }
    let declared = configuration.root().variables.values();
    let given = declared.filter(|found| found.ephemeral && variables.was_given(&found.name));
    let mut plan = Plan {
        mode: options.mode,
        selection: options.selection.clone(),
        changes: changes.in_address_order(),
        drift,
        outputs,
        checks: run.checks.borrow().results(),
        prior_state,
        generated_config: generated.into_values().collect::<Vec<_>>().join("\n"),
        configuration: configuration.clone(),
        variables: variables.clone(),
        ephemeral_variables: given.map(|variable| Text::clone(&variable.name)).collect(),
        workspace: engine.workspace.clone(),
        state_location: String::new(),
        providers: BTreeMap::new(),
        files: run.files_relied_on(|node| busy.contains_key(&node)),
        timestamp,
    };
    if options.selection != Selection::All {
        let detail = "It covers only some resources, so the configuration may ask for more.";
        diagnostics.push(Diagnostic::warning(Code::PartialPlan, "The plan is partial", detail));
    }
    applying::prepare(engine, program, &mut plan, diagnostics)?;
    Some(plan)
}

fn check_options(options: &PlanOptions) -> Result<(), Diagnostic> {
    let conflict = |detail| Err(Diagnostic::error(Code::Usage, "Conflicting options", detail));
    match options.mode {
        PlanMode::RefreshOnly if options.skip_refresh => {
            conflict("-refresh-only with -refresh=false would leave nothing to do.")
        }
        PlanMode::RefreshOnly | PlanMode::Destroy if !options.replace.is_empty() => {
            conflict("-replace cannot be used with -destroy or -refresh-only.")
        }
        _ => Ok(()),
    }
}

impl Planner<'_> {
    async fn step(&self, node: usize) -> Outcome {
        let evaluates = self.scope.evaluates(node);
        match &self.run.program.nodes[node].task {
            Task::Resource(resource)
                if resource.config.name.mode != Mode::Ephemeral && evaluates =>
            {
                Box::pin(self.plan_block(node, resource)).await
            }
            Task::Import(import) if evaluates => Box::pin(self.request_imports(import)).await,
            Task::Resource(_) | Task::Orphans(_) if !self.scope.objects(node).is_empty() => {
                Box::pin(self.plan_leftovers(node, None)).await
            }
            _ if evaluates => self.run.shared_task(node).await,
            _ => Ok(()),
        }
    }

    async fn plan_block(&self, node: usize, resource: &ResourceNode<'_>) -> Outcome {
        let sites = Sites::expand(self.run, node, resource)?;
        if self.options.selection == Selection::All {
            self.moves.check_vacated(sites.all.iter().map(|site| &site.address.instance))?;
        }
        if self.options.mode == PlanMode::Normal {
            sites.check_own_references(resource)?;
        }
        let pending = self.pending_before(node, resource);
        let instances = sites.settle(async |site| match resource.config.name.mode {
            _ if !self.scope.coverage.has(&site.address.instance) => Ok(self.stored_value(site)),
            Mode::Data => self.plan_data(site, &pending).await,
            _ => self.plan_managed(site).await,
        });
        let outcomes = [instances.await, self.plan_leftovers(node, Some(&sites)).await];
        crate::run::gather(outcomes).map(drop)
    }

    fn keep(&self, address: &ObjectAddress, record: Option<Arc<Record>>) {
        if record.as_ref() != self.state.objects.get(address) {
            self.found.borrow_mut().records.push((address.clone(), record));
        }
    }

    fn add_change(&self, node: usize, mut change: Change) {
        let (mut found, instance) = (self.found.borrow_mut(), &change.address.instance);
        change.previous_address = self.moved_from.get(instance).cloned();
        if change.action != Action::NoOp {
            let busy = found.busy.entry(node).or_default().entry(instance.module.clone());
            *busy.or_default() |= change.action == Action::Update || change.action.replaces();
        }
        found.changes.insert(change);
    }
}
