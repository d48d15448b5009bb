//! What one plan looks at: the nodes that it evaluates, and the stored objects that it covers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use trueform_state::{
    BlockAddress, InstanceAddress, Mode, ModuleAddress, ObjectAddress, Record, State,
};
use trueform_value::{Code, Diagnostic};

use crate::graph::Graph;
use crate::program::{Coverage, Program, Selector, Task};
use crate::{PlanMode, PlanOptions, Selection};

pub(super) type Stored<'a> = (&'a ObjectAddress, &'a Arc<Record>);

pub(super) struct Scope<'a> {
    program: &'a Program<'a>,
    options: &'a PlanOptions,
    pub(super) coverage: Coverage<'a>,
    /// The covered objects of each node, in address order.
    objects: HashMap<usize, Vec<Stored<'a>>>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        program: &'a Program<'a>,
        options: &'a PlanOptions,
        state: &'a State,
    ) -> Self {
        let destroys = options.mode == PlanMode::Destroy;
        let mut coverage =
            Coverage::new(program, if destroys { &Selection::All } else { &options.selection });
        let is_doomed = destroys.then(|| doomed(program, &options.selection, state));
        let mut objects: HashMap<usize, Vec<Stored<'a>>> = HashMap::default();
        for (at, stored @ (address, _)) in state.objects.iter().enumerate() {
            let Some(&node) = program.blocks.get(&address.instance.block()) else { continue };
            let is_covered = || coverage.nodes[node] && coverage.has(&address.instance);
            if is_doomed.as_ref().map_or_else(is_covered, |is_doomed| is_doomed[at]) {
                objects.entry(node).or_default().push(stored);
            }
        }
        if destroys {
            let managed = objects.keys().filter(|&&node| {
                program.block(node).is_some_and(|block| block.resource.mode == Mode::Managed)
            });
            let variables = (0..program.nodes.len()).filter(|&node| {
                let found = &program.nodes[node];
                found.module == 0 && matches!(found.task, Task::Variable(_))
            });
            let providers = managed.flat_map(|&node| program.providers_of(node));
            coverage.nodes = program.graph.upstream(providers.chain(variables));
        }
        Self { program, options, coverage, objects }
    }

    /// A destroy evaluates only what its providers need, so a broken block cannot stand in its way.
    pub(super) fn evaluates(&self, node: usize) -> bool {
        self.coverage.nodes[node]
    }

    pub(super) fn objects(&self, node: usize) -> &[Stored<'a>] {
        self.objects.get(&node).map_or(&[], Vec::as_slice)
    }

    pub(super) fn covers(&self, node: usize, address: &ObjectAddress) -> bool {
        self.objects(node).binary_search_by(|(found, _)| (*found).cmp(address)).is_ok()
    }

    /// Whether `address` is a data source that simply leaves the state.
    pub(super) fn drops_data(&self, address: &ObjectAddress) -> bool {
        address.instance.resource.mode == Mode::Data
            && self.options.selection == Selection::All
            && !self.program.blocks.contains_key(&address.instance.block())
    }

    /// A move is stored whole, so a partial plan must cover both its ends.
    pub(super) fn check_moves(
        &self,
        moved_from: &BTreeMap<InstanceAddress, InstanceAddress>,
    ) -> Result<(), Diagnostic> {
        let ends = moved_from.iter().flat_map(|(to, from)| [to, from]);
        let selector = Selector::new(&self.options.selection);
        let missed: BTreeSet<_> = ends.filter(|end| !selector.chooses(end)).collect();
        if missed.is_empty() {
            return Ok(());
        }
        let list: String = missed.iter().map(|address| format!("\n  {address}")).collect();
        let detail = format!("Plan without -target or -exclude, or cover these as well:{list}");
        Err(Diagnostic::error(Code::PartialPlan, "A partial plan leaves out a move", detail))
    }
}

/// Which of the stored objects a destroy covers, in address order. It takes with it all that
/// depends on its targets, and spares all that its exclusions depend on.
fn doomed(program: &Program<'_>, selection: &Selection, state: &State) -> Vec<bool> {
    let selector = &Selector::new(selection);
    let with_choice = |wanted: bool| {
        let all = state.objects.keys().enumerate();
        all.filter(move |(_, at)| selector.chooses(&at.instance) == wanted).map(|(at, _)| at)
    };
    match selection {
        Selection::All => vec![true; state.objects.len()],
        Selection::Only(_) => dependencies(state, |_| None).downstream(with_choice(true)),
        Selection::Except(_) => {
            let declared = |block: &_| Some(program.dependencies(*program.blocks.get(block)?));
            let spared = dependencies(state, declared).upstream(with_choice(false));
            spared.into_iter().map(|is_spared| !is_spared).collect()
        }
    }
}

/// A graph whose first nodes are the stored objects, each waiting for those that it depends on.
/// Between two blocks of one module, a dependency holds within each instance of the module.
fn dependencies(
    state: &State,
    declared: impl Fn(&BlockAddress) -> Option<Arc<[BlockAddress]>>,
) -> Graph<()> {
    let mut graph = Graph::with_nodes(state.objects.len());
    let mut hubs: HashMap<BlockAddress, HashMap<Option<&ModuleAddress>, usize>> =
        HashMap::default();
    for (object, ObjectAddress { instance, .. }) in state.objects.keys().enumerate() {
        let hubs = hubs.entry(instance.block()).or_default();
        for within in [None, Some(&instance.module)] {
            let hub = *hubs.entry(within).or_insert_with(|| graph.add_node());
            graph.wait(hub, object, ());
        }
    }
    for (object, (ObjectAddress { instance, .. }, record)) in state.objects.iter().enumerate() {
        let own = instance.block();
        let declared = declared(&own).unwrap_or_default();
        for block in record.dependencies.iter().chain(&*declared).filter(|it| **it != own) {
            let within = (block.module == own.module).then_some(&instance.module);
            if let Some(&hub) = hubs.get(block).and_then(|hubs| hubs.get(&within)) {
                graph.wait(object, hub, ());
            }
        }
    }
    graph
}
