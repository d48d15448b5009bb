//! The order of an apply. Every rule is here, and every edge records its reason.
//!
//! Creates, updates and reads (together, *writes*) follow the configuration's references. Deletes
//! follow the dependencies in the state. Edges between the operations of two blocks pass through
//! a hub, so that there are N + M of them and not N × M.

use std::collections::BTreeMap;
use std::fmt::Write;

use foldhash::{HashMap, HashSet};
use trueform_state::{InstanceAddress, Mode, ModuleAddress};
use trueform_value::{Code, Diagnostic};

use crate::graph::Graph;
use crate::program::{Coverage, Program, Task};
use crate::{Action, Change, Plan, PlanMode};

/// A node of the apply's graph. Any further nodes are hubs.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// A node of the program. For a resource: everything but its operations.
    Node(usize),
    /// Works out the instances of a block that has writes.
    Expand(usize),
    Write {
        node: usize,
        change: usize,
    },
    Delete {
        node: usize,
        change: usize,
    },
}

/// For each late delete, the updates that release its object. All are places in the plan.
pub(super) type Releases = BTreeMap<usize, Vec<usize>>;

/// How an order departs from Terraform's.
#[derive(Clone, Default)]
pub(super) struct Lateness {
    pub(super) releases: Releases,
    pub(super) fences: Vec<Fence>,
}

/// What keeps some late deletes from removing an object that stays.
#[derive(Clone)]
pub(super) struct Fence {
    /// Those that are not in [`Lateness::releases`] do not count.
    pub(super) deletes: Vec<usize>,
    /// Updates that come first, because they make a user hold an object that stays.
    pub(super) holders: Vec<usize>,
}

/// Why one step waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Wait {
    /// The configuration says so.
    Configuration,
    /// A check is judged on the finished result.
    Everything,
    /// One half of a replacement waits for the other.
    Replacement,
    /// An object is deleted after the objects that used it.
    UserDeleted,
    /// An object is written after the objects that used it are deleted.
    WriteAfterUserDeleted,
    /// An object is written after the objects that it used are deleted.
    WriteAfterUsedDeleted,
    /// The same, where the write does not release an object that is deleted late.
    WriteAfterReleasedDeleted,
    /// Under `create_before_destroy`, an object is deleted after what it used is written.
    DeleteAfterUsedWritten,
    /// Under `create_before_destroy`, an object is deleted after its users are written.
    DeleteAfterUserWritten,
    /// An object is deleted after the update that lets go of it.
    Release,
    /// A late delete, and a user that only lets go, come after the updates that protect the objects
    /// which stay.
    Protection,
}

impl Wait {
    fn explain(self) -> &'static str {
        match self {
            Wait::Configuration => "the configuration makes it depend on that",
            Wait::Everything => "a check comes last",
            Wait::Replacement => "that is the other half of its replacement",
            Wait::UserDeleted | Wait::WriteAfterUserDeleted => "that object depends on it",
            Wait::WriteAfterUsedDeleted | Wait::WriteAfterReleasedDeleted => {
                "it depended on that object, which is deleted first"
            }
            Wait::DeleteAfterUsedWritten | Wait::DeleteAfterUserWritten => {
                "create_before_destroy puts the delete last"
            }
            Wait::Release => "that update lets go of it",
            Wait::Protection => "that update protects an object that stays",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    wait: Wait,
    /// It joins objects of different provider configurations. Such an edge gives way to a cycle,
    /// which arises when one provider is configured from an object that is being replaced.
    may_yield: bool,
}

pub(super) struct Steps<'a> {
    program: &'a Program<'a>,
    plan: &'a Plan,
    all: Vec<Step>,
    runs: Vec<bool>,
    expands: HashMap<usize, usize>,
    /// The step of each change's write, and of its delete.
    writes: HashMap<usize, usize>,
    deletes: HashMap<usize, usize>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(program: &'a Program<'a>, plan: &'a Plan) -> Result<Self, Diagnostic> {
        let mut all: Vec<Step> = (0..program.nodes.len()).map(Step::Node).collect();
        let mut add = |step| {
            all.push(step);
            all.len() - 1
        };
        let (mut expands, mut writes, mut deletes) =
            (HashMap::default(), HashMap::default(), HashMap::default());
        let mut providers = HashSet::default();
        for (change, Change { address, action, provider, .. }) in plan.changes.iter().enumerate() {
            if matches!(action, Action::NoOp | Action::Forget) {
                continue;
            }
            let found =
                program.blocks.get(&address.instance.block()).zip(program.providers.get(provider));
            let (&node, &provider) = found.ok_or_else(|| {
                Diagnostic::error(
                    Code::PlanFile,
                    "The plan is damaged",
                    format!("Nothing accounts for {address}."),
                )
            })?;
            providers.insert(provider);
            if *action != Action::Delete {
                expands.entry(node).or_insert_with(|| add(Step::Expand(node)));
                writes.insert(change, add(Step::Write { node, change }));
            }
            if action.deletes() {
                deletes.insert(change, add(Step::Delete { node, change }));
            }
        }
        providers.extend(providers_to_compare(program, plan));
        let runs = nodes_to_run(program, plan, providers);
        Ok(Self { program, plan, all, runs, expands, writes, deletes })
    }

    pub(super) fn get(&self, step: usize) -> Option<Step> {
        self.all.get(step).copied()
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn runs(&self, node: usize) -> bool {
        self.runs[node]
    }

    /// The step that works out the instances of a block that has writes.
    pub(super) fn expand_of(&self, node: usize) -> Option<usize> {
        self.expands.get(&node).copied()
    }

    pub(super) fn write_of(&self, change: usize) -> Option<usize> {
        self.writes.get(&change).copied()
    }

    pub(super) fn delete_of(&self, change: usize) -> Option<usize> {
        self.deletes.get(&change).copied()
    }

    /// Whether a change's delete comes after the writes around it, under `create_before_destroy`.
    pub(super) fn deletes_last(&self, change: &Change) -> bool {
        let record = self.plan.prior_state.objects.get(&change.address);
        match change.action {
            Action::Delete => {
                change.address.deposed.is_some() || record.is_some_and(|r| r.create_before_destroy)
            }
            action => action == Action::CreateThenDelete,
        }
    }

    /// The graph, in which the deletes of `late` wait for the updates that release them.
    pub(super) fn order(&self, late: &Lateness) -> Result<Graph<Edge>, Diagnostic> {
        let mut graph = self.graph(late);
        let Err(cycles) = graph.order() else { return Ok(graph) };
        let members =
            cycles.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |n| (*n, at)));
        let cycle_of: HashMap<usize, usize> = members.collect();
        graph.retain(|node, on, edge| {
            !(edge.may_yield
                && cycle_of.contains_key(&node)
                && cycle_of.get(&node) == cycle_of.get(&on))
        });
        match graph.order() {
            Ok(_) => Ok(graph),
            Err(cycles) => Err(self.explain(&graph, &cycles[0])),
        }
    }

    /// Takes out of `late` each delete whose waiting would close a cycle, and returns those.
    pub(super) fn drop_cyclic(&self, late: &mut Lateness) -> Vec<usize> {
        let mut dropped = Vec::new();
        while let Err(cycles) = self.graph(late).order() {
            let members: HashSet<usize> = cycles.into_iter().flatten().collect();
            let is_cyclic =
                |change: &usize| self.delete_of(*change).is_some_and(|s| members.contains(&s));
            let before = dropped.len();
            dropped.extend(
                late.releases
                    .extract_if(.., |change, _| is_cyclic(change))
                    .map(|(change, _)| change),
            );
            if dropped.len() == before {
                break;
            }
        }
        dropped
    }

    fn graph(&self, late: &Lateness) -> Graph<Edge> {
        let mut rules =
            Rules { steps: self, graph: Graph::with_nodes(self.len()), hubs: HashMap::default() };
        rules.follow_configuration();
        if !self.deletes.is_empty() {
            rules.order_deletes(late);
        }
        rules.graph
    }

    fn explain(&self, graph: &Graph<Edge>, cycle: &[usize]) -> Diagnostic {
        let mut detail = String::from("Each of these waits for the next, so none can go first:");
        for (step, edge) in graph.shortest_loop(cycle) {
            let address = |change: usize| &self.plan.changes[change].address;
            let what = match self.get(step) {
                Some(Step::Write { change, .. }) => format!("apply {}", address(change)),
                Some(Step::Delete { change, .. }) => format!("delete {}", address(change)),
                Some(Step::Node(node)) if self.program.block(node).is_none() => {
                    self.program.describe(node)
                }
                _ => continue,
            };
            let _infallible = write!(detail, "\n  {what}, because {}", edge.wait.explain());
        }
        detail +=
            "\nApply the change in two steps, or make create_before_destroy agree along the chain.";
        Diagnostic::error(Code::Cycle, "Cycle in the order of operations", detail)
    }
}

/// The providers through which a late delete may have to read the objects that stay.
fn providers_to_compare(program: &Program<'_>, plan: &Plan) -> Vec<usize> {
    let is_update = |change: &Change| change.action == Action::Update;
    if !plan.changes.iter().any(is_update) {
        return Vec::new();
    }
    let deletes = plan.changes.iter().filter(|change| change.action == Action::Delete);
    let types: HashSet<_> = deletes.map(|it| &it.address.instance.resource.type_name).collect();
    let alike =
        plan.changes.iter().filter(|it| types.contains(&it.address.instance.resource.type_name));
    alike.filter_map(|change| program.providers.get(&change.provider).copied()).collect()
}

/// A provider is configured only if an operation or an ephemeral resource needs it.
fn nodes_to_run(program: &Program<'_>, plan: &Plan, mut providers: HashSet<usize>) -> Vec<bool> {
    let mut runs = match plan.mode {
        PlanMode::Normal => Coverage::new(program, &plan.selection).nodes,
        PlanMode::Destroy => program.graph.upstream(providers.iter().copied()),
        PlanMode::RefreshOnly => vec![false; program.nodes.len()],
    };
    for node in (0..program.nodes.len()).filter(|&node| runs[node]) {
        if program.block(node).is_some_and(|block| block.resource.mode == Mode::Ephemeral) {
            providers.extend(program.providers_of(node));
        }
    }
    for node in program.providers.values() {
        runs[*node] &= providers.contains(node);
    }
    runs
}

/// One rule, for one block. Between two blocks of one module it holds within each instance of the
/// module, and otherwise across all of them.
type Hub<'a> = (Wait, usize, Option<&'a ModuleAddress>);

/// The side of a rule that an operation is on.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    First,
    Then,
}

struct Rules<'a> {
    steps: &'a Steps<'a>,
    graph: Graph<Edge>,
    hubs: HashMap<Hub<'a>, usize>,
}

impl<'a> Rules<'a> {
    fn wait(&mut self, step: usize, on: usize, wait: Wait) {
        self.graph.wait(step, on, Edge { wait, may_yield: false });
    }

    fn follow_configuration(&mut self) {
        let Steps { program, plan, all, runs, expands, .. } = self.steps;
        let everything = self.graph.add_node();
        let is_check = |node: usize| program.check_of(node).is_some();
        for (step, kind) in all.iter().enumerate() {
            match *kind {
                Step::Node(node)
                    if runs[node] && !matches!(program.nodes[node].task, Task::Orphans(_)) =>
                {
                    let first = expands.get(&node).copied().unwrap_or(node);
                    program
                        .graph
                        .waits(node)
                        .iter()
                        .for_each(|(on, _)| self.wait(first, *on, Wait::Configuration));
                }
                Step::Node(_) => {}
                Step::Expand(node) if is_check(node) => {
                    self.wait(step, everything, Wait::Everything)
                }
                Step::Expand(_) => {}
                Step::Write { node, change } => {
                    self.wait(step, expands[&node], Wait::Configuration);
                    self.follow_named_siblings(step, node, change);
                    self.wait(node, step, Wait::Configuration);
                    if !is_check(node) {
                        self.wait(everything, step, Wait::Everything);
                    }
                }
                Step::Delete { change, .. } => {
                    self.wait(
                        step,
                        program.providers[&plan.changes[change].provider],
                        Wait::Configuration,
                    );
                    self.wait(everything, step, Wait::Everything);
                }
            }
        }
    }

    /// A write waits for the instances of its own block that its provisioners name.
    fn follow_named_siblings(&mut self, step: usize, node: usize, change: usize) {
        let Steps { program, plan, .. } = self.steps;
        let own = &plan.changes[change].address.instance;
        let named = program.resource(node).into_iter().flat_map(|it| it.own_references.keys.keys());
        for key in named.filter(|key| **key != own.key) {
            let sibling = InstanceAddress { key: key.clone(), ..own.clone() }.current();
            let found = plan.changes.binary_search_by(|other| other.address.cmp(&sibling));
            if let Some(write) = found.ok().and_then(|at| self.steps.write_of(at)) {
                self.wait(step, write, Wait::Configuration);
            }
        }
    }

    fn order_deletes(&mut self, late: &Lateness) {
        use Side::{First, Then};
        let steps = self.steps;
        let is_late = |delete: &usize| late.releases.contains_key(delete);
        let fences: Vec<_> =
            late.fences.iter().filter(|it| it.deletes.iter().any(is_late)).collect();
        let holders = fences.iter().flat_map(|fence| &fence.holders);
        let releasers: HashSet<usize> =
            late.releases.values().flatten().chain(holders).copied().collect();
        // Each operation first opens the hubs of its own block, and then joins those of the blocks
        // that it depends on, so that no hub is made for a block with nothing to do.
        for is_joining in [false, true] {
            for (step, kind) in steps.all.iter().enumerate() {
                let (Step::Write { node, change } | Step::Delete { node, change }) = *kind else {
                    continue;
                };
                let found = &steps.plan.changes[change];
                let (as_used, as_user): (&[_], &[_]) = match kind {
                    Step::Write { .. } if steps.program.check_of(node).is_some() => (&[], &[]),
                    Step::Write { .. } => (
                        &[
                            (Wait::WriteAfterUserDeleted, Then),
                            (Wait::DeleteAfterUsedWritten, First),
                        ],
                        if releasers.contains(&change) {
                            &[
                                (Wait::WriteAfterUsedDeleted, Then),
                                (Wait::DeleteAfterUserWritten, First),
                            ]
                        } else {
                            &[
                                (Wait::WriteAfterUsedDeleted, Then),
                                (Wait::WriteAfterReleasedDeleted, Then),
                                (Wait::DeleteAfterUserWritten, First),
                            ]
                        },
                    ),
                    _ if steps.deletes_last(found) => (
                        &[(Wait::UserDeleted, Then), (Wait::DeleteAfterUserWritten, Then)],
                        &[(Wait::UserDeleted, First), (Wait::DeleteAfterUsedWritten, Then)],
                    ),
                    _ => (
                        if is_late(&change) {
                            &[(Wait::UserDeleted, Then), (Wait::WriteAfterReleasedDeleted, First)]
                        } else {
                            &[(Wait::UserDeleted, Then), (Wait::WriteAfterUsedDeleted, First)]
                        },
                        &[(Wait::UserDeleted, First), (Wait::WriteAfterUserDeleted, First)],
                    ),
                };
                if is_joining {
                    self.join(step, node, found, as_user);
                } else {
                    self.open(step, node, found, as_used);
                }
            }
        }
        self.pair_replacements();
        for (delete, updates) in &late.releases {
            for (delete, update) in
                updates.iter().filter_map(|u| steps.delete_of(*delete).zip(steps.write_of(*u)))
            {
                self.wait(delete, update, Wait::Release);
            }
        }
        for fence in fences {
            self.raise_fence(fence, &late.releases);
        }
    }

    fn raise_fence(&mut self, fence: &Fence, late: &Releases) {
        let steps = self.steps;
        let protected = self.graph.add_node();
        for holder in fence.holders.iter().filter_map(|&change| steps.write_of(change)) {
            self.wait(protected, holder, Wait::Protection);
        }
        let holders: HashSet<_> = fence.holders.iter().collect();
        for (&delete, releasers) in fence.deletes.iter().filter_map(|it| late.get_key_value(it)) {
            let leavers = releasers.iter().filter(|update| !holders.contains(update));
            let leavers = leavers.filter_map(|&update| steps.write_of(update));
            for step in leavers.chain(steps.delete_of(delete)) {
                self.wait(step, protected, Wait::Protection);
            }
        }
    }

    fn open(&mut self, step: usize, node: usize, change: &'a Change, rules: &[(Wait, Side)]) {
        let module = &change.address.instance.module;
        for &(wait, side) in rules {
            for within in [None].into_iter().chain((!module.is_root()).then_some(Some(module))) {
                let hub =
                    *self.hubs.entry((wait, node, within)).or_insert_with(|| self.graph.add_node());
                self.attach(step, hub, side, Edge { wait, may_yield: false });
            }
        }
    }

    fn join(&mut self, step: usize, node: usize, change: &'a Change, rules: &[(Wait, Side)]) {
        let Steps { program, plan, .. } = self.steps;
        let (module, own) =
            (&change.address.instance.module, change.address.instance.module.path());
        let stored =
            plan.prior_state.objects.get(&change.address).filter(|_| change.action != Action::Read);
        let declared = || program.dependencies(node);
        for block in &*stored.map_or_else(declared, |record| record.dependencies.clone()) {
            let Some(&used) = program.blocks.get(block).filter(|used| **used != node) else {
                continue;
            };
            let within = Some(module).filter(|_| block.module == own && !own.is_root());
            let may_yield =
                !program.providers_of(used).any(|p| p == program.providers[&change.provider]);
            for &(wait, side) in rules {
                if let Some(&hub) = self.hubs.get(&(wait, used, within)) {
                    self.attach(step, hub, side, Edge { wait, may_yield });
                }
            }
        }
    }

    fn attach(&mut self, step: usize, hub: usize, side: Side, edge: Edge) {
        match side {
            Side::First => self.graph.wait(hub, step, edge),
            Side::Then => self.graph.wait(step, hub, edge),
        }
    }

    /// Orders each delete against the write of its own instance, which sorts just before it.
    fn pair_replacements(&mut self) {
        let steps = self.steps;
        let mut current = None;
        for (at, change) in steps.plan.changes.iter().enumerate() {
            if change.address.deposed.is_none() {
                current = steps.write_of(at).map(|write| (&change.address.instance, write));
            }
            let write = current.filter(|(instance, _)| **instance == change.address.instance);
            match (steps.delete_of(at), write) {
                (Some(delete), Some((_, write))) if steps.deletes_last(change) => {
                    self.wait(delete, write, Wait::Replacement);
                }
                (Some(delete), Some((_, write))) => self.wait(write, delete, Wait::Replacement),
                _ => {}
            }
        }
    }
}
