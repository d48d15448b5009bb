//! What one plan looks at: the nodes that it evaluates, and the stored objects that it covers.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use trueform_config::{ModuleId, id_type};
use trueform_state::{BlockAddress, Mode, ModuleAddress, ObjectAddress, Record, State};
use typed_index_collections::TiVec;

use crate::graph::{Graph, NodeSet};
use crate::plan::{PlanMode, PlanOptions, RemainingNodes, Subject};
use crate::program::{Coverage, NodeId, Program, Task};
use crate::selection::{Selection, Selector};

pub(super) type StoredObject<'a> = (&'a ObjectAddress, &'a Arc<Record>);

/// Stored objects by the node of their block, each list in address order.
type ObjectsByNode<'a> = HashMap<NodeId, Vec<StoredObject<'a>>>;

pub(super) struct Scope<'a> {
    program: &'a Program<'a>,
    selection: &'a Selection,
    pub(super) coverage: Coverage<'a>,
    objects: ObjectsByNode<'a>,
    /// In a later round: the nodes that earlier rounds have not dealt with.
    open: Option<NodeSet<NodeId>>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        program: &'a Program<'a>,
        options: &'a PlanOptions,
        state: &'a State,
    ) -> Self {
        let selection = &options.selection;
        if options.mode == PlanMode::Destroy {
            let objects = by_node(program, to_destroy(program, selection, state));
            let mut coverage = Coverage::new(program, &Selection::All);
            coverage.nodes = needed_to_destroy(program, &objects);
            return Self { program, selection, coverage, objects, open: None };
        }
        let coverage = Coverage::new(program, selection);
        let covered = state.objects.iter().filter(|(address, _)| coverage.has(&address.instance));
        let mut objects = by_node(program, covered);
        objects.retain(|node, _| coverage.nodes.contains(*node));
        let mut scope = Self { program, selection, coverage, objects, open: None };
        if let Some(remainder) = &options.remainder {
            scope.narrow_to(&remainder.subjects);
        }
        scope
    }

    /// Keeps only what waited in the round before, and what must be evaluated for that.
    fn narrow_to(&mut self, subjects: &[Subject]) {
        let RemainingNodes { open, running } = RemainingNodes::new(self.program, subjects);
        self.coverage.nodes.intersect(&running);
        let put_off: BTreeSet<_> = subjects.iter().filter_map(Subject::delete).collect();
        for (_, objects) in self.objects.iter_mut().filter(|(node, _)| !open.contains(**node)) {
            objects.retain(|(address, _)| put_off.contains(address));
        }
        self.open = Some(open);
    }

    /// Whether an earlier round has dealt with `node`, but for any delete that it put off.
    pub(super) fn is_settled(&self, node: NodeId) -> bool {
        self.open.as_ref().is_some_and(|open| !open.contains(node))
    }

    pub(super) fn evaluates(&self, node: NodeId) -> bool {
        self.coverage.nodes.contains(node)
    }

    /// The covered objects of `node`, in address order.
    pub(super) fn objects(&self, node: NodeId) -> &[StoredObject<'a>] {
        self.objects.get(&node).map_or(&[], Vec::as_slice)
    }

    pub(super) fn covers(&self, node: NodeId, address: &ObjectAddress) -> bool {
        self.objects(node).binary_search_by(|(covered, _)| (*covered).cmp(address)).is_ok()
    }

    /// Whether `address` is a data source that simply leaves the state.
    pub(super) fn drops_data(&self, address: &ObjectAddress) -> bool {
        address.instance.resource.mode == Mode::Data
            && *self.selection == Selection::All
            && !self.program.blocks.contains_key(&address.instance.block())
    }
}

fn by_node<'a>(
    program: &Program<'_>,
    objects: impl IntoIterator<Item = StoredObject<'a>>,
) -> ObjectsByNode<'a> {
    let mut by_node = ObjectsByNode::default();
    for (address, record) in objects {
        if let Some(node) = program.node_of_instance(&address.instance) {
            by_node.entry(node).or_default().push((address, record));
        }
    }
    by_node
}

/// A destroy evaluates only the root variables and what its providers need, so that a broken block
/// cannot stand in its way.
fn needed_to_destroy(program: &Program<'_>, objects: &ObjectsByNode<'_>) -> NodeSet<NodeId> {
    let mut needed = Vec::new();
    for (id, node) in program.nodes.iter_enumerated() {
        if objects.contains_key(&id) && program.mode(id) == Some(Mode::Managed) {
            needed.extend(&node.providers);
        } else if node.module == ModuleId::ROOT && matches!(node.task, Task::Variable(_)) {
            needed.push(id);
        }
    }
    program.graph.upstream(needed)
}

id_type! {
    /// A stored object, in address order. Beyond the last of them, it is a hub.
    struct ObjectId;
}

/// The stored objects that a destroy covers, in address order. It takes with it all that depends on
/// its targets, and spares all that its exclusions depend on.
fn to_destroy<'a>(
    program: &Program<'_>,
    selection: &Selection,
    state: &'a State,
) -> Vec<StoredObject<'a>> {
    let objects: TiVec<ObjectId, _> = state.objects.iter().collect();
    let selector = Selector::new(selection);
    let is_chosen = |id: &ObjectId| selector.chooses(&objects[*id].0.instance);
    let destroyed = match selection {
        Selection::All => return objects.into(),
        Selection::Only(_) => {
            dependencies(&objects, |_| None).downstream(objects.keys().filter(is_chosen))
        }
        Selection::Except(_) => {
            let declared = |block: &_| Some(program.dependencies(*program.blocks.get(block)?));
            let excluded = objects.keys().filter(|id| !is_chosen(id));
            dependencies(&objects, declared).upstream(excluded).complement()
        }
    };
    objects.keys().filter(|&id| destroyed.contains(id)).map(|id| objects[id]).collect()
}

/// A graph in which each object waits for those that it depends on, as its record says and as its
/// block is `declared` to. Between two blocks of one module, a dependency holds within each
/// instance of the module.
fn dependencies(
    objects: &TiVec<ObjectId, StoredObject<'_>>,
    declared: impl Fn(&BlockAddress) -> Option<Arc<[BlockAddress]>>,
) -> Graph<ObjectId, ()> {
    let mut graph = Graph::over(objects);
    // A hub stands for the objects of one block: in one module instance, or in all.
    let mut hubs: HashMap<BlockAddress, HashMap<Option<&ModuleAddress>, ObjectId>> =
        HashMap::default();
    for (object, (address, _)) in objects.iter_enumerated() {
        let hubs = hubs.entry(address.instance.block()).or_default();
        for within in [None, Some(&address.instance.module)] {
            let hub = *hubs.entry(within).or_insert_with(|| graph.add_node());
            graph.add_wait(hub, object, ());
        }
    }
    for (object, (address, record)) in objects.iter_enumerated() {
        let own = address.instance.block();
        let declared = declared(&own).unwrap_or_default();
        for block in record.dependencies.iter().chain(&*declared).filter(|it| **it != own) {
            let is_beside = block.module == own.module;
            let within = if is_beside { Some(&address.instance.module) } else { None };
            if let Some(&hub) = hubs.get(block).and_then(|hubs| hubs.get(&within)) {
                graph.add_wait(object, hub, ());
            }
        }
    }
    graph
}
