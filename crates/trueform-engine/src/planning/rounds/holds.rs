//! All that must wait along with some nodes.
//!
//! Whatever depends on a node that waits, waits. And no object is deleted while one that waits
//! depends on it, by the state or by the configuration:
//!
//! | The planned change | In this round |
//! |---|---|
//! | A delete | It is put off. So is a read that has to come after it. |
//! | A replacement under `create_before_destroy` | The create goes ahead, and the old object stays, deposed. |
//! | Any other replacement | Its block waits. |
//!
//! The other rules keep in one round the changes that are safe only if one plan has them all.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};
use trueform_state::{InstanceAddress, Mode, ObjectAddress, Record};
use trueform_value::Text;

use super::exempt::is_only_in_state;
use super::index::Index;
use super::namesakes::{Likeness, Namesakes};
use crate::plan::{Action, Change, WaitReason};
use crate::program::{NodeId, Program, Task};

/// Why something waits.
#[derive(Clone, Copy)]
pub(super) enum Why {
    /// The obstacle at this node: itself, its provider or an import that is aimed at it.
    Obstacle(NodeId),
    /// A reason that is not first-hand, and the node that it names.
    Other(WaitReason, NodeId),
}

#[derive(Default)]
pub(super) struct Held {
    pub(super) nodes: BTreeMap<NodeId, Why>,
    /// The deletes that are put off in blocks that go ahead.
    pub(super) deletes: BTreeMap<ObjectAddress, Why>,
    /// For each block that waits with a replacement which deletes first, a block that uses it.
    pub(super) users: HashMap<NodeId, NodeId>,
    /// A new object whose names are unknown may be an old one whose delete waits.
    pub(super) has_possible_namesake: bool,
}

impl Held {
    /// All that waits while `obstacles` do.
    pub(super) fn by(index: &Index<'_>, obstacles: impl Iterator<Item = NodeId>) -> Self {
        let mut search = Search {
            index,
            program: index.planner.walk.program,
            namesakes: Namesakes::new(index.planner, index.draft),
            held: Held::default(),
            seen: Seen::default(),
            pending: obstacles.map(|node| Finding::Waits(node, Why::Obstacle(node))).collect(),
        };
        while let Some(finding) = search.pending.pop_front() {
            match finding {
                Finding::Waits(node, why) => search.wait(node, why),
                Finding::InUse { used, user } => search.keep_objects(used, user),
            }
        }
        let mut held = search.held;
        for change in held.nodes.keys().flat_map(|&node| index.deletes_of(node)) {
            held.deletes.remove(&change.address);
        }
        held
    }

    /// Whether the block of `instance` waits.
    pub(super) fn has(&self, program: &Program<'_>, instance: &InstanceAddress) -> bool {
        program.node_of_instance(instance).is_some_and(|node| self.nodes.contains_key(&node))
    }
}

enum Finding {
    Waits(NodeId, Why),
    /// An object of `user` that waits depends on the objects of `used`.
    InUse {
        used: NodeId,
        user: NodeId,
    },
}

/// What a rule has been applied to already.
#[derive(Default)]
struct Seen<'s> {
    in_use: HashSet<NodeId>,
    ephemeral: HashSet<NodeId>,
    imported_types: HashSet<&'s Text>,
    waiting_types: HashSet<&'s Text>,
}

struct Search<'s> {
    index: &'s Index<'s>,
    program: &'s Program<'s>,
    namesakes: Namesakes<'s>,
    held: Held,
    seen: Seen<'s>,
    pending: VecDeque<Finding>,
}

impl<'s> Search<'s> {
    fn wait(&mut self, node: NodeId, why: Why) {
        let Self { index, program, .. } = *self;
        let objects = index.planner.scope.objects(node);
        let is_covered = index.planner.scope.evaluates(node) || !objects.is_empty();
        if !is_covered || self.held.nodes.contains_key(&node) {
            return;
        }
        self.held.nodes.insert(node, why);

        let passed_on = match (why, &program.nodes[node].task) {
            (Why::Other(WaitReason::Dependency, _), _) => why,
            (_, Task::Provider(_) | Task::Import(_)) => why,
            _ => Why::Other(WaitReason::Dependency, node),
        };
        self.wait_all(index.waiters[node].iter().copied(), passed_on);
        let Some(block) = program.block(node).filter(|it| it.resource.mode == Mode::Managed) else {
            return;
        };
        if !objects.is_empty() {
            self.keep_dependencies(node, objects.iter().map(|(_, record)| &***record));
        }
        for (address, record) in objects {
            self.hold_namesakes(node, address, record);
        }
        // Whether a move out of the block is allowed depends on the instances that it has.
        let destinations = index.moved_to(block).filter(|&it| !index.is_needed(it));
        self.wait_all(destinations, Why::Other(WaitReason::Namesake, node));
        self.hold_sharers(node);
        self.keep_what_may_be_imported(node, &block.resource.type_name);
        self.hold_late_deletes(node, &block.resource.type_name);
    }

    /// Notes that `records`, which are of `user`, still need what they depend on.
    fn keep_dependencies<'r>(&mut self, user: NodeId, records: impl Iterator<Item = &'r Record>) {
        let Self { index, program, .. } = *self;
        let mut lists: Vec<_> = records.map(|record| &record.dependencies).collect();
        // The objects of one block nearly always have the same.
        lists.dedup();
        let blocks = lists.into_iter().flat_map(|list| list.iter());
        let stored =
            blocks.flat_map(|it| index.moved_to(it).chain(program.blocks.get(it).copied()));
        for used in stored.chain(program.upstream[user].iter().copied()) {
            if used != user && self.seen.in_use.insert(used) {
                self.pending.push_back(Finding::InUse { used, user });
            }
        }
    }

    /// Keeps each object of `used` from being deleted.
    fn keep_objects(&mut self, used: NodeId, user: NodeId) {
        if is_only_in_state(self.program, used) {
            return;
        }
        if self.index.draft.work.deletes_first(used) {
            self.held.users.insert(used, user);
        }
        self.hold_deletes(used, Why::Other(WaitReason::InUse, user));
    }

    fn hold_deletes(&mut self, node: NodeId, why: Why) {
        if self.index.draft.work.deletes_first(node) {
            self.pending.push_back(Finding::Waits(node, why));
        } else {
            self.put_off(node, self.index.deletes_of(node).collect(), why);
        }
    }

    /// Puts off the deletes of `changes`, which are of `node`.
    fn put_off(&mut self, node: NodeId, changes: Vec<&Change>, why: Why) {
        let index = self.index;
        let mut records = Vec::new();
        for change in changes {
            let Some(record) = index.planner.state.objects.get(&change.address) else { continue };
            records.push(&**record);
            self.held.deletes.entry(change.address.clone()).or_insert(why);
            if change.action == Action::Delete {
                self.hold_namesakes(node, &change.address, record);
            }
        }
        if records.is_empty() {
            return;
        }
        self.keep_dependencies(node, records.into_iter());
        if index.draft.work.removes(node) {
            self.wait_all(index.readers_after(node), Why::Other(WaitReason::AfterDelete, node));
        }
    }

    /// Only a close likeness holds back a change that is waited for, since the plan then fails.
    fn hold_namesakes(&mut self, node: NodeId, address: &ObjectAddress, record: &Record) {
        let is_doomed =
            self.held.deletes.contains_key(address) || self.program.resource(node).is_none();
        for (other, likeness) in self.namesakes.of(address, record, is_doomed) {
            self.held.has_possible_namesake |= likeness == Likeness::Possible;
            if likeness == Likeness::Close || !self.index.is_needed(other) {
                self.pending
                    .push_back(Finding::Waits(other, Why::Other(WaitReason::Namesake, node)));
            }
        }
    }

    /// Holds back the writes that are given an ephemeral value which `node` is given too.
    fn hold_sharers(&mut self, node: NodeId) {
        let index = self.index;
        for source in index.ephemeral_inputs_of(node) {
            if self.seen.ephemeral.insert(source) {
                self.wait_all(
                    index.writers_given(source),
                    Why::Other(WaitReason::SharedSecret, node),
                );
            }
        }
    }

    /// An import that waits may be of an object that this plan deletes under another address. Only
    /// a plan that has both can refuse that.
    fn keep_what_may_be_imported(&mut self, node: NodeId, type_name: &'s Text) {
        let index = self.index;
        if !self.program.has_imports(node) || !self.seen.imported_types.insert(type_name) {
            return;
        }
        let is_awaited = |it: NodeId| index.is_needed(it) && index.draft.work.deletes_first(it);
        for other in index.deleters_of(type_name) {
            // Holding it back would hold back a replacement that the import waits for.
            if !self.program.with_upstream(other).any(is_awaited) {
                self.hold_deletes(other, Why::Other(WaitReason::BeforeImport, node));
            }
        }
    }

    /// A delete is made late only by a plan that knows every object of its type. So one that must
    /// be late is put off, with the updates that release it.
    fn hold_late_deletes(&mut self, node: NodeId, type_name: &'s Text) {
        let index = self.index;
        if !self.seen.waiting_types.insert(type_name) {
            return;
        }
        let why = Why::Other(WaitReason::LateDelete, node);
        for (deleter, delete, releasers) in index.late_deletes_of(type_name) {
            if !releasers.iter().any(|&releaser| index.is_needed(releaser)) {
                self.put_off(*deleter, vec![delete], why);
                self.wait_all(releasers.iter().copied(), why);
            }
        }
    }

    fn wait_all(&mut self, nodes: impl Iterator<Item = NodeId>, why: Why) {
        self.pending.extend(nodes.map(|node| Finding::Waits(node, why)));
    }
}
