//! Which step waits for which.
//!
//! `tests/it/ordering_rules.rs` is a table of Terraform's rules. Those for late deletes and for edges
//! that give way are tested in `ordering.rs` and `late_deletes.rs` beside it.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use trueform_state::{InstanceAddress, ModuleAddress};

use super::graph::StepGraph;
use super::reason::{Edge, Wait};
use super::steps::{Step, StepId, Steps};
use crate::graph::Graph;
use crate::plan::{Action, Change, ChangeId};
use crate::program::{NodeId, Task};

/// For each late delete, the updates that release its object.
pub(crate) type Releases = BTreeMap<ChangeId, Vec<ChangeId>>;

/// How an order departs from Terraform's.
#[derive(Clone, Default)]
pub(crate) struct Lateness {
    pub(crate) releases: Releases,
    pub(crate) fences: Vec<Fence>,
}

/// What keeps some late deletes from removing an object that stays.
#[derive(Clone)]
pub(crate) struct Fence {
    /// Those that are not in [`Lateness::releases`] do not count.
    pub(crate) deletes: Vec<ChangeId>,
    /// Updates that come first, because they make a user hold an object that stays.
    pub(crate) holders: Vec<ChangeId>,
}

/// The kinds of operation that the rules tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Write,
    /// An update that has to run before some late delete.
    ReleasingWrite,
    Delete,
    /// A delete that waits for the updates which release its object.
    LateDelete,
    /// A delete under `create_before_destroy`.
    LastDelete,
}

const WRITES: &[Kind] = &[Kind::Write, Kind::ReleasingWrite];
const DELETES: &[Kind] = &[Kind::Delete, Kind::LateDelete, Kind::LastDelete];

/// The two ends of a dependency.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Party {
    /// The object that depends on the other.
    User,
    Used,
}

/// An order between the operations on two objects, one of which depends on the other.
struct Rule {
    wait: Wait,
    /// The operations on the used object that it applies to.
    used: &'static [Kind],
    /// The operations on the user that it applies to.
    user: &'static [Kind],
    /// Whose operation goes first.
    first: Party,
}

const DEPENDENCY_RULES: &[Rule] = &[
    // An object is deleted after the objects that used it.
    Rule { wait: Wait::DeleteAfterUserDeleted, used: DELETES, user: DELETES, first: Party::User },
    // An object is written after the objects that used it are deleted.
    Rule {
        wait: Wait::WriteAfterUserDeleted,
        used: WRITES,
        user: &[Kind::Delete, Kind::LateDelete],
        first: Party::User,
    },
    // Under `create_before_destroy`, an object is deleted after what it used is written.
    Rule {
        wait: Wait::DeleteAfterUsedWritten,
        used: WRITES,
        user: &[Kind::LastDelete],
        first: Party::Used,
    },
    // An object is written after the objects that it used are deleted.
    Rule {
        wait: Wait::WriteAfterUsedDeleted,
        used: &[Kind::Delete],
        user: WRITES,
        first: Party::Used,
    },
    // That holds for a late delete too, but not for the updates that late deletes wait for.
    Rule {
        wait: Wait::WriteAfterReleasedDeleted,
        used: &[Kind::LateDelete],
        user: &[Kind::Write],
        first: Party::Used,
    },
    // Under `create_before_destroy`, an object is deleted after its users are written.
    Rule {
        wait: Wait::DeleteAfterUserWritten,
        used: &[Kind::LastDelete],
        user: WRITES,
        first: Party::User,
    },
];

/// The graph that the rules give. It may have cycles.
pub(super) fn apply(steps: &Steps<'_>, late: &Lateness) -> StepGraph {
    let mut builder = Builder { steps, graph: Graph::over(&steps.all), hubs: HashMap::default() };
    builder.follow_configuration();
    if !steps.has_deletes() {
        return builder.graph;
    }
    let has_late_delete =
        |fence: &&Fence| fence.deletes.iter().any(|it| late.releases.contains_key(it));
    let fences: Vec<_> = late.fences.iter().filter(has_late_delete).collect();
    builder.follow_dependencies(&operations(steps, &late.releases, &fences));
    builder.pair_replacements();
    builder.wait_for_releases(&late.releases);
    for fence in fences {
        builder.raise_fence(fence, &late.releases);
    }
    builder.graph
}

/// A write or a delete, as [`DEPENDENCY_RULES`] see it.
struct Operation<'a> {
    step: StepId,
    node: NodeId,
    change: &'a Change,
    kind: Kind,
}

/// Every operation, but for the reads of checks, which come last in any case.
fn operations<'a>(steps: &Steps<'a>, releases: &Releases, fences: &[&Fence]) -> Vec<Operation<'a>> {
    let holders = fences.iter().flat_map(|fence| &fence.holders);
    let releasers: HashSet<_> = releases.values().flatten().chain(holders).collect();
    let mut operations = Vec::new();
    for (step, &what) in steps.all.iter_enumerated() {
        let (Step::Write { node, change: id } | Step::Delete { node, change: id }) = what else {
            continue;
        };
        let change = steps.plan.change(id);
        let kind = match what {
            Step::Write { .. } if steps.program.check_of(node).is_some() => continue,
            Step::Write { .. } if releasers.contains(&id) => Kind::ReleasingWrite,
            Step::Write { .. } => Kind::Write,
            _ if steps.deletes_last(change) => Kind::LastDelete,
            _ if releases.contains_key(&id) => Kind::LateDelete,
            _ => Kind::Delete,
        };
        operations.push(Operation { step, node, change, kind });
    }
    operations
}

/// Where the edges of one rule meet, for one used block. With it, N operations on that block and
/// M on its users need N + M edges and not N × M.
#[derive(PartialEq, Eq, Hash)]
struct Hub<'a> {
    wait: Wait,
    block: NodeId,
    /// Between two blocks of one module, a rule holds within each instance of the module.
    /// Otherwise it holds across all of them, and this is absent.
    within: Option<&'a ModuleAddress>,
}

struct Builder<'a> {
    steps: &'a Steps<'a>,
    graph: StepGraph,
    hubs: HashMap<Hub<'a>, StepId>,
}

impl<'a> Builder<'a> {
    fn wait(&mut self, step: StepId, on: StepId, wait: Wait) {
        self.graph.add_wait(step, on, Edge::firm(wait));
    }

    /// A block's instances are worked out after all that it refers to. Then come its writes, and
    /// then its own node, which is what other blocks wait for.
    fn follow_configuration(&mut self) {
        let steps = self.steps;
        let Steps { program, plan, of_node, .. } = steps;
        let everything = self.graph.add_node();
        let is_in_check = |node| program.check_of(node).is_some();
        let start_of = |node| steps.expand_of(node).unwrap_or(of_node[node]);
        for (step, &what) in steps.all.iter_enumerated() {
            match what {
                Step::Node(node) => {
                    if steps.runs(node) && !matches!(program.nodes[node].task, Task::Orphans(_)) {
                        for (on, _) in program.graph.waits(node) {
                            self.wait(start_of(node), of_node[*on], Wait::Configuration);
                        }
                    }
                }
                Step::Expand(node) => {
                    if is_in_check(node) {
                        self.wait(step, everything, Wait::Everything);
                    }
                }
                Step::Write { node, change } => {
                    self.wait(step, start_of(node), Wait::Configuration);
                    self.follow_named_siblings(step, node, plan.change(change));
                    self.wait(of_node[node], step, Wait::Configuration);
                    if !is_in_check(node) {
                        self.wait(everything, step, Wait::Everything);
                    }
                }
                Step::Delete { change, .. } => {
                    let provider = steps.provider_of(plan.change(change));
                    self.wait(step, of_node[provider], Wait::Configuration);
                    self.wait(everything, step, Wait::Everything);
                }
            }
        }
    }

    /// A write waits for the instances of its own block that its provisioners name.
    fn follow_named_siblings(&mut self, step: StepId, node: NodeId, change: &Change) {
        let steps = self.steps;
        let Some(resource) = steps.program.resource(node) else { return };
        let own = &change.address.instance;
        for key in resource.own_references.keys.keys().filter(|key| **key != own.key) {
            let sibling = InstanceAddress { key: key.clone(), ..own.clone() }.current();
            if let Some(write) = steps.plan.find_change(&sibling).and_then(|it| steps.write_of(it))
            {
                self.wait(step, write, Wait::Configuration);
            }
        }
    }

    /// Applies [`DEPENDENCY_RULES`]. The used side goes first and makes the hubs, so that none is
    /// made for a block with nothing to do.
    fn follow_dependencies(&mut self, operations: &[Operation<'a>]) {
        for operation in operations {
            self.attach_as_used(operation);
        }
        for operation in operations {
            self.attach_as_user(operation);
        }
    }

    /// Joins an operation to the hubs of its own block.
    fn attach_as_used(&mut self, operation: &Operation<'a>) {
        let module = &operation.change.address.instance.module;
        let scopes: &[_] = if module.is_root() { &[None] } else { &[None, Some(module)] };
        for rule in DEPENDENCY_RULES.iter().filter(|rule| rule.used.contains(&operation.kind)) {
            for &within in scopes {
                let hub = Hub { wait: rule.wait, block: operation.node, within };
                let hub = *self.hubs.entry(hub).or_insert_with(|| self.graph.add_node());
                match rule.first {
                    Party::Used => self.wait(hub, operation.step, rule.wait),
                    Party::User => self.wait(operation.step, hub, rule.wait),
                }
            }
        }
    }

    /// Joins an operation to the hubs of the blocks that its object depends on.
    fn attach_as_user(&mut self, operation: &Operation<'a>) {
        let Steps { program, plan, .. } = self.steps;
        let Operation { step, node, change, kind } = *operation;
        let dependencies = match plan.prior_record(change) {
            Some(record) if change.action != Action::Read => record.dependencies.clone(),
            _ => program.dependencies(node),
        };
        let module = &change.address.instance.module;
        let module_path = module.path();
        let provider = self.steps.provider_of(change);
        for address in dependencies.iter() {
            let Some(&block) = program.blocks.get(address).filter(|block| **block != node) else {
                continue;
            };
            let is_beside = address.module == module_path && !module.is_root();
            let within = if is_beside { Some(module) } else { None };
            let may_yield = !program.nodes[block].providers.contains(&provider);
            for rule in DEPENDENCY_RULES.iter().filter(|rule| rule.user.contains(&kind)) {
                let Some(&hub) = self.hubs.get(&Hub { wait: rule.wait, block, within }) else {
                    continue;
                };
                let edge = Edge { wait: rule.wait, may_yield };
                match rule.first {
                    Party::Used => self.graph.add_wait(step, hub, edge),
                    Party::User => self.graph.add_wait(hub, step, edge),
                }
            }
        }
    }

    /// Orders each delete against the write of its own instance. For a deposed object, that is the
    /// write of the current one.
    fn pair_replacements(&mut self) {
        let steps = self.steps;
        for (id, change) in steps.plan.changes_with_ids() {
            let Some(delete) = steps.delete_of(id) else { continue };
            let current = match change.address.deposed {
                Some(_) => steps.plan.find_change(&change.address.instance.current()),
                None => Some(id),
            };
            let Some(write) = current.and_then(|current| steps.write_of(current)) else { continue };
            if steps.deletes_last(change) {
                self.wait(delete, write, Wait::Replacement);
            } else {
                self.wait(write, delete, Wait::Replacement);
            }
        }
    }

    fn wait_for_releases(&mut self, releases: &Releases) {
        let steps = self.steps;
        for (&delete, updates) in releases {
            let Some(delete) = steps.delete_of(delete) else { continue };
            for update in updates.iter().filter_map(|&update| steps.write_of(update)) {
                self.wait(delete, update, Wait::Release);
            }
        }
    }

    /// Puts the fence's holders before its late deletes, and before the updates that only let go.
    fn raise_fence(&mut self, fence: &Fence, releases: &Releases) {
        let steps = self.steps;
        let protected = self.graph.add_node();
        for holder in fence.holders.iter().filter_map(|&change| steps.write_of(change)) {
            self.wait(protected, holder, Wait::Protection);
        }
        let holders: HashSet<_> = fence.holders.iter().collect();
        for &delete in &fence.deletes {
            let Some(releasers) = releases.get(&delete) else { continue };
            let leavers = releasers.iter().filter(|update| !holders.contains(update));
            let leavers = leavers.filter_map(|&update| steps.write_of(update));
            for step in leavers.chain(steps.delete_of(delete)) {
                self.wait(step, protected, Wait::Protection);
            }
        }
    }
}
