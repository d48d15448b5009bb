//! A finished draft, arranged for the questions that `holds` asks of it.

use std::collections::BTreeSet;

use foldhash::HashMap;
use trueform_state::BlockAddress;
use trueform_value::Text;
use typed_index_collections::TiVec;

use super::{Obstacles, sharing};
use crate::graph::NodeSet;
use crate::order::{is_kept_while_referenced, releases_among};
use crate::plan::{Action, Change};
use crate::planning::Planner;
use crate::planning::draft::Draft;
use crate::program::NodeId;

/// A delete that must be late: its block, itself, and the blocks whose updates release it.
type LateDelete<'i> = (NodeId, &'i Change, Vec<NodeId>);

pub(super) struct Index<'i> {
    pub(super) planner: &'i Planner<'i>,
    pub(super) draft: &'i Draft,
    pub(super) waiters: TiVec<NodeId, Vec<NodeId>>,
    needed: NodeSet<NodeId>,
    deletes: HashMap<NodeId, Vec<&'i Change>>,
    deleters: HashMap<&'i Text, BTreeSet<NodeId>>,
    late_deletes: HashMap<&'i Text, Vec<LateDelete<'i>>>,
    readers: HashMap<NodeId, Vec<NodeId>>,
    moved_to: HashMap<BlockAddress, BTreeSet<NodeId>>,
    ephemeral_inputs: HashMap<NodeId, Vec<NodeId>>,
    writers: HashMap<NodeId, BTreeSet<NodeId>>,
}

impl<'i> Index<'i> {
    pub(super) fn new(planner: &'i Planner<'i>, draft: &'i Draft, obstacles: &Obstacles) -> Self {
        let program = planner.walk.program;
        let needs = obstacles.values().flat_map(|obstacle| obstacle.needs.keys().copied());
        let mut index = Self {
            planner,
            draft,
            waiters: program.graph.waiters(),
            needed: program.graph.upstream(needs),
            deletes: HashMap::default(),
            deleters: HashMap::default(),
            late_deletes: HashMap::default(),
            readers: HashMap::default(),
            moved_to: HashMap::default(),
            ephemeral_inputs: sharing::ephemeral_inputs(planner.walk),
            writers: HashMap::default(),
        };
        index.add_deletes();
        index.add_late_deletes();
        index.add_writes();
        for (to, from) in planner.moved_from {
            index.moved_to.entry(from.block()).or_default().extend(program.node_of_instance(to));
        }
        index
    }

    fn node_of(&self, change: &Change) -> Option<NodeId> {
        self.planner.walk.program.node_of_instance(&change.address.instance)
    }

    fn add_deletes(&mut self) {
        for change in self.draft.changes.iter().filter(|change| change.action.deletes()) {
            if let Some(node) = self.node_of(change) {
                self.deletes.entry(node).or_default().push(change);
                self.deleters.entry(&change.resource().type_name).or_default().insert(node);
            }
        }
    }

    fn add_late_deletes(&mut self) {
        let pool = self.planner.walk.context.pool;
        let changes: Vec<_> = self.draft.changes.iter().collect();
        let must_be_late = |_, change: &Change| {
            change.action == Action::Delete && is_kept_while_referenced(pool, change)
        };
        for (delete, updates) in releases_among(changes.iter().copied().enumerate(), must_be_late) {
            let delete = changes[delete];
            let releasers = updates.iter().filter_map(|&it| self.node_of(changes[it])).collect();
            let late = self.node_of(delete).map(|node| (node, delete, releasers));
            self.late_deletes.entry(&delete.resource().type_name).or_default().extend(late);
        }
    }

    fn add_writes(&mut self) {
        let program = self.planner.walk.program;
        for node in program.nodes.keys().filter(|&node| self.draft.work.writes(node)) {
            for &earlier in program.resource(node).into_iter().flat_map(|it| &it.read_after) {
                self.readers.entry(earlier).or_default().push(node);
            }
        }
        for (&node, sources) in &self.ephemeral_inputs {
            for &source in sources.iter().filter(|_| self.draft.may_use_secrets.contains(&node)) {
                self.writers.entry(source).or_default().insert(node);
            }
        }
    }

    /// Whether some obstacle needs the changes of `node`.
    pub(super) fn is_needed(&self, node: NodeId) -> bool {
        self.needed.contains(node)
    }

    /// The changes of `node` that delete an object.
    pub(super) fn deletes_of(&self, node: NodeId) -> impl Iterator<Item = &'i Change> {
        self.deletes.get(&node).into_iter().flatten().copied()
    }

    /// The blocks of a type that have any such change.
    pub(super) fn deleters_of(&self, type_name: &Text) -> impl Iterator<Item = NodeId> + use<'_> {
        self.deleters.get(type_name).into_iter().flatten().copied()
    }

    pub(super) fn late_deletes_of(&self, type_name: &Text) -> &[LateDelete<'i>] {
        self.late_deletes.get(type_name).map_or(&[], Vec::as_slice)
    }

    /// The data blocks whose reads come after the changes of `node`.
    pub(super) fn readers_after(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.readers.get(&node).into_iter().flatten().copied()
    }

    /// The blocks to which this plan moves objects of `block`.
    pub(super) fn moved_to(&self, block: &BlockAddress) -> impl Iterator<Item = NodeId> + use<'_> {
        self.moved_to.get(block).into_iter().flatten().copied()
    }

    /// The nodes whose short-lived values reach the managed block at `node`.
    pub(super) fn ephemeral_inputs_of(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.ephemeral_inputs.get(&node).into_iter().flatten().copied()
    }

    /// The managed blocks with writes that use the short-lived value of `source`.
    pub(super) fn writers_given(&self, source: NodeId) -> impl Iterator<Item = NodeId> {
        self.writers.get(&source).into_iter().flatten().copied()
    }
}
