//! Dependencies that the configuration has turned round.
//!
//! A refresh adds a block's dependencies to those that its objects were made with. Where the two
//! conflict, no apply could order the deletes. The objects' own then count, since those are what
//! the old objects really use.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use trueform_state::{BlockAddress, ObjectAddress, State};

use super::Planner;
use super::draft::Draft;
use super::scope::StoredObject;
use crate::graph::Graph;
use crate::plan::{Plan, PlanMode};
use crate::program::{NodeId, Program};

/// What each object depended on before, if the plan's refresh has changed that.
pub(super) struct EarlierDependencies(HashMap<ObjectAddress, Arc<[BlockAddress]>>);

impl EarlierDependencies {
    pub(super) fn of(stored: &State, draft: &Draft) -> Self {
        let mut earlier = HashMap::default();
        for (address, refreshed) in &draft.records {
            if let (Some(old), Some(new)) = (stored.objects.get(address), refreshed)
                && old.dependencies != new.dependencies
            {
                earlier.insert(address.clone(), old.dependencies.clone());
            }
        }
        Self(earlier)
    }

    fn has(&self, object: &ObjectAddress, block: &BlockAddress) -> bool {
        self.0.get(object).is_none_or(|blocks| blocks.binary_search(block).is_ok())
    }
}

/// One object's dependency on a block.
struct Dependency<'p> {
    object: &'p ObjectAddress,
    user: NodeId,
    block: &'p BlockAddress,
    used: NodeId,
}

/// Takes out of the plan's state each new dependency that puts its deletes in a circle.
pub(super) fn resolve(program: &Program<'_>, plan: &mut Plan, earlier: &EarlierDependencies) {
    let circular = circular_dependencies(program, plan);
    if circular.is_empty() {
        return;
    }
    let added = circular.iter().filter(|it| !earlier.has(it.object, it.block));
    let mut added = by_object(added);
    if plan.mode != PlanMode::RefreshOnly {
        // Others have come by way of those. The order still prefers them, where it can.
        for (object, blocks) in &mut added {
            let Some(record) = plan.prior_state.objects.get(object) else { continue };
            blocks
                .extend(record.dependencies.iter().filter(|it| !earlier.has(object, it)).cloned());
        }
    }
    drop_from(&mut plan.prior_state, added);

    // An earlier refresh may have stored both directions. The configuration has the newer one.
    let circular = circular_dependencies(program, plan);
    let pairs: HashSet<_> = circular.iter().map(|it| (it.user, it.used)).collect();
    let is_declared =
        |it: &Dependency<'_>| program.upstream[it.user].binary_search(&it.used).is_ok();
    let newer = circular.iter().filter(|it| is_declared(it) && pairs.contains(&(it.used, it.user)));
    let newer = by_object(newer);
    drop_from(&mut plan.prior_state, newer);

    // So it has in a longer circle, though there an older one may go with it.
    let circular = circular_dependencies(program, plan);
    let declared = by_object(circular.iter().filter(|it| is_declared(it)));
    drop_from(&mut plan.prior_state, declared);
}

/// Those between the objects that the plan deletes. A refresh deletes none, and must leave a state
/// in which any could be.
fn circular_dependencies<'p>(program: &Program<'_>, plan: &'p Plan) -> Vec<Dependency<'p>> {
    let objects: Vec<_> = if plan.mode == PlanMode::RefreshOnly {
        plan.prior_state.objects.keys().collect()
    } else {
        plan.changes.iter().filter(|it| it.deletes_now()).map(|it| &it.address).collect()
    };
    let with_node = |it: &'p ObjectAddress| Some((it, program.node_of_instance(&it.instance)?));
    let objects: Vec<_> = objects.into_iter().filter_map(with_node).collect();
    let nodes: &HashSet<_> = &objects.iter().map(|(_, node)| *node).collect();
    let dependencies = || {
        objects.iter().flat_map(move |&(object, user)| {
            let record = plan.prior_state.objects.get(object);
            record.into_iter().flat_map(|it| it.dependencies.iter()).filter_map(move |block| {
                let used = *program.blocks.get(block)?;
                let dependency = Dependency { object, user, block, used };
                if used != user && nodes.contains(&used) { Some(dependency) } else { None }
            })
        })
    };

    let mut graph = Graph::over(&program.nodes);
    for (user, used) in dependencies().map(|it| (it.user, it.used)).collect::<HashSet<_>>() {
        graph.add_wait(user, used, ());
    }
    let cycles = graph.cycles();
    if cycles.is_empty() {
        return Vec::new();
    }
    dependencies().filter(|it| cycles.has_both(it.user, it.used)).collect()
}

type BlocksByObject = HashMap<ObjectAddress, HashSet<BlockAddress>>;

fn by_object<'d>(dependencies: impl Iterator<Item = &'d Dependency<'d>>) -> BlocksByObject {
    let mut blocks = BlocksByObject::default();
    for Dependency { object, block, .. } in dependencies {
        blocks.entry((*object).clone()).or_default().insert((*block).clone());
    }
    blocks
}

fn drop_from(state: &mut State, dropped: BlocksByObject) {
    for (address, blocks) in dropped {
        let Some(record) = state.objects.get_mut(&address) else { continue };
        record.drop_dependencies(|block| blocks.contains(block));
    }
}

impl Planner<'_> {
    /// The old object of a replacement must not get a dependency that used to run the other way, if
    /// either object is deposed or will be. [`resolve`] sees only the deletes of one plan, and
    /// Terraform may have to order these.
    pub(super) fn drop_reversals_beside_deposed(&self) {
        let stored = &self.state.objects;
        let Draft { changes, records, .. } = &mut *self.draft.borrow_mut();
        let uses_of_all = LazyCell::new(|| uses(stored.iter()));
        let deposed = changes.iter().filter(|it| it.address.deposed.is_some());
        let uses_of_deposed =
            LazyCell::new(|| uses(deposed.filter_map(|it| stored.get_key_value(&it.address))));
        for (address, record) in records {
            let (Some(record), Some(old)) = (record, stored.get(address)) else { continue };
            if record.dependencies == old.dependencies {
                continue;
            }
            let uses = match changes.get(&address.instance) {
                Some(change) if change.keeps_old => &*uses_of_all,
                Some(change) if change.action.replaces() => &*uses_of_deposed,
                _ => continue,
            };
            let own = address.instance.block();
            record.drop_dependencies(|block| {
                uses.get(block).is_some_and(|used| used.contains(&own))
                    && !old.dependencies.contains(block)
            });
        }
    }
}

/// For each block, those that any of its `objects` depends on.
fn uses<'s>(
    objects: impl Iterator<Item = StoredObject<'s>>,
) -> HashMap<BlockAddress, HashSet<&'s BlockAddress>> {
    let mut uses: HashMap<_, HashSet<_>> = HashMap::default();
    for (address, record) in objects {
        uses.entry(address.instance.block()).or_default().extend(&*record.dependencies);
    }
    uses
}
