//! The steps that a plan's apply is made of.

use foldhash::{HashMap, HashSet};
use trueform_config::id_type;
use trueform_state::Mode;
use trueform_value::{Code, Diagnostic};
use typed_index_collections::TiVec;

use crate::graph::NodeSet;
use crate::plan::{Action, Change, ChangeId, Plan, PlanMode, RemainingNodes, waiting_nodes};
use crate::program::{Coverage, NodeId, Program};

id_type! {
    /// A node of the apply's graph: one of the [`Steps`], or else a hub, which only joins edges.
    pub(crate) struct StepId;
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// A node of the program. For a resource: everything but its operations.
    Node(NodeId),
    /// Works out the instances of a block that has writes.
    Expand(NodeId),
    Write {
        node: NodeId,
        change: ChangeId,
    },
    Delete {
        node: NodeId,
        change: ChangeId,
    },
}

pub(crate) struct Steps<'a> {
    pub(super) program: &'a Program<'a>,
    pub(super) plan: &'a Plan,
    pub(super) all: TiVec<StepId, Step>,
    /// The step of each node of the program.
    pub(super) of_node: TiVec<NodeId, StepId>,
    running: NodeSet<NodeId>,
    /// In a later round: what it is about.
    remaining: Option<RemainingNodes>,
    expands: HashMap<NodeId, StepId>,
    writes: HashMap<ChangeId, StepId>,
    deletes: HashMap<ChangeId, StepId>,
}

impl<'a> Steps<'a> {
    pub(crate) fn new(program: &'a Program<'a>, plan: &'a Plan) -> Result<Self, Diagnostic> {
        let mut all = TiVec::new();
        let of_node =
            program.nodes.keys().map(|node| all.push_and_get_key(Step::Node(node))).collect();
        let mut expands = HashMap::default();
        let mut writes = HashMap::default();
        let mut deletes = HashMap::default();
        let mut providers = providers_to_compare(program, plan);
        for (change, planned) in plan.changes_with_ids() {
            let Change { address, action, provider, .. } = planned;
            if matches!(action, Action::NoOp | Action::Forget) {
                continue;
            }
            let block = program.node_of_instance(&address.instance);
            let (Some(node), Some(&provider)) = (block, program.providers.get(provider)) else {
                let detail = format!("Nothing accounts for {address}.");
                return Err(Diagnostic::error(Code::PlanFile, "The plan is damaged", detail));
            };
            providers.insert(provider);
            if *action != Action::Delete {
                expands.entry(node).or_insert_with(|| all.push_and_get_key(Step::Expand(node)));
                writes.insert(change, all.push_and_get_key(Step::Write { node, change }));
            }
            if planned.deletes_now() {
                deletes.insert(change, all.push_and_get_key(Step::Delete { node, change }));
            }
        }
        let remainder = plan.round.remainder.as_ref();
        let remaining = remainder.map(|it| RemainingNodes::new(program, &it.subjects));
        let running = nodes_to_run(program, plan, remaining.as_ref(), providers);
        Ok(Self { program, plan, all, of_node, running, remaining, expands, writes, deletes })
    }

    /// `None` for a hub.
    pub(crate) fn get(&self, step: StepId) -> Option<Step> {
        self.all.get(step).copied()
    }

    /// Whether the apply evaluates `node`.
    pub(crate) fn runs(&self, node: NodeId) -> bool {
        self.running.contains(node)
    }

    /// Whether an earlier round has dealt with `node`, but for any delete that it put off.
    pub(crate) fn is_settled(&self, node: NodeId) -> bool {
        self.remaining.as_ref().is_some_and(|nodes| !nodes.open.contains(node))
    }

    /// The step that works out the instances of a block that has writes.
    pub(crate) fn expand_of(&self, node: NodeId) -> Option<StepId> {
        self.expands.get(&node).copied()
    }

    pub(crate) fn write_of(&self, change: ChangeId) -> Option<StepId> {
        self.writes.get(&change).copied()
    }

    pub(crate) fn delete_of(&self, change: ChangeId) -> Option<StepId> {
        self.deletes.get(&change).copied()
    }

    /// Whether `step` deletes an object that an earlier apply has deposed.
    pub(super) fn deletes_deposed(&self, step: StepId) -> bool {
        let Some(Step::Delete { change, .. }) = self.get(step) else { return false };
        self.plan.change(change).address.deposed.is_some()
    }

    pub(super) fn creates(&self, step: StepId) -> bool {
        let Some(Step::Write { change, .. }) = self.get(step) else { return false };
        self.plan.change(change).action.creates()
    }

    pub(crate) fn has_deletes(&self) -> bool {
        !self.deletes.is_empty()
    }

    /// The node of the provider configuration that makes a change which has a step.
    pub(super) fn provider_of(&self, change: &Change) -> NodeId {
        self.program.providers[&change.provider]
    }

    /// Whether a change's delete comes after the writes around it, under `create_before_destroy`.
    pub(super) fn deletes_last(&self, change: &Change) -> bool {
        match change.action {
            Action::Delete => {
                change.address.deposed.is_some()
                    || self.plan.prior_record(change).is_some_and(|it| it.create_before_destroy)
            }
            action => action == Action::CreateThenDelete,
        }
    }

    /// Like [`Steps::deletes_last`], also where only the block says so yet, and not the state.
    pub(super) fn prefers_last(&self, change: &Change) -> bool {
        let node = self.program.node_of_instance(&change.address.instance);
        let resource = node.and_then(|node| self.program.resource(node));
        self.deletes_last(change) || resource.is_some_and(|it| it.create_before_destroy)
    }
}

/// The providers through which a late delete may have to read the objects that stay.
fn providers_to_compare(program: &Program<'_>, plan: &Plan) -> HashSet<NodeId> {
    if !plan.changes.iter().any(|change| change.action == Action::Update) {
        return HashSet::default();
    }
    let deletes = plan.changes.iter().filter(|change| change.action == Action::Delete);
    let types: HashSet<_> = deletes.map(|change| &change.resource().type_name).collect();
    let alike = plan.changes.iter().filter(|change| types.contains(&change.resource().type_name));
    alike.filter_map(|change| program.providers.get(&change.provider).copied()).collect()
}

/// A provider is configured only if it is one of those `needed`, or an ephemeral resource uses it.
fn nodes_to_run(
    program: &Program<'_>,
    plan: &Plan,
    remaining: Option<&RemainingNodes>,
    mut needed: HashSet<NodeId>,
) -> NodeSet<NodeId> {
    let mut running = match plan.mode {
        PlanMode::Normal => Coverage::new(program, &plan.selection).nodes,
        PlanMode::Destroy => program.graph.upstream(needed.iter().copied()),
        PlanMode::RefreshOnly => program.graph.no_nodes(),
    };
    if let Some(remaining) = remaining {
        running.intersect(&remaining.running);
    }
    if !plan.round.waiting.is_empty() {
        running.intersect(&waiting_nodes(program, plan.round.subjects()).complement());
    }
    for (id, node) in program.nodes.iter_enumerated() {
        if running.contains(id) && program.mode(id) == Some(Mode::Ephemeral) {
            needed.extend(&node.providers);
        }
    }
    for &provider in program.providers.values().filter(|provider| !needed.contains(provider)) {
        running.remove(provider);
    }
    running
}
