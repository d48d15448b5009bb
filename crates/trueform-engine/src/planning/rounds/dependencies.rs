//! The stored dependencies of objects that wait, which a later round orders their deletes by.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use trueform_state::{BlockAddress, Mode, ObjectAddress, State};

use crate::plan::{Round, Subject};
use crate::planning::Planner;
use crate::planning::draft::Draft;
use crate::planning::scope::StoredObject;
use crate::program::Program;

/// Puts in the plan's `state` what a later round, or another tool, needs to order the objects that
/// wait in `round`.
pub(in crate::planning) fn prepare_order(program: &Program<'_>, state: &mut State, round: &Round) {
    if round.waiting.is_empty() {
        return;
    }
    let blocks: HashSet<_> = round.subjects().filter_map(Subject::block).collect();
    let put_off: HashSet<_> = round.subjects().filter_map(Subject::delete).collect();
    let waits = |address: &ObjectAddress| {
        blocks.contains(&address.instance.block()) || put_off.contains(address)
    };
    put_deletes_last(program, state, waits);
}

/// Passes `create_before_destroy` on to the objects that wait, as an apply of their blocks would.
/// The delete of one then comes last, where it would make a cycle with the replacement of its user.
fn put_deletes_last(
    program: &Program<'_>,
    state: &mut State,
    waits: impl Fn(&ObjectAddress) -> bool,
) {
    let creates_first = |address: &ObjectAddress| {
        let node = program.node_of_instance(&address.instance);
        node.and_then(|node| program.resource(node)).is_some_and(|it| it.create_before_destroy)
    };
    let deletes_first = |block: &BlockAddress| {
        let resource = program.blocks.get(block).and_then(|&node| program.resource(node));
        block.resource.mode == Mode::Managed && resource.is_some_and(|it| !it.create_before_destroy)
    };
    let users = state
        .objects
        .iter()
        .filter(|(address, record)| record.create_before_destroy || creates_first(address));
    let used: HashSet<_> =
        users.flat_map(|(_, record)| record.dependencies.iter()).cloned().collect();
    for (address, record) in state.objects.iter_mut().filter(|(address, _)| waits(address)) {
        let is_passed_on = creates_first(address) || used.contains(&address.instance.block());
        // An object that may be replaced in the usual order needs its users' deletes to come first.
        if is_passed_on && !record.dependencies.iter().any(deletes_first) {
            Arc::make_mut(record).create_before_destroy = true;
        }
    }
}

impl Planner<'_> {
    /// A refresh adds its block's dependencies to an object's own. The old object of a replacement
    /// must not get one that used to run the other way, from an object that a round has left
    /// deposed or will. Terraform could not order the two deletes.
    pub(in crate::planning) fn drop_reversed_dependencies(&self) {
        let stored = &self.state.objects;
        let Draft { changes, records, .. } = &mut *self.draft.borrow_mut();
        let uses_of_all = LazyCell::new(|| uses(stored.iter()));
        let leftovers = changes.iter().filter(|it| it.address.deposed.is_some());
        let uses_of_leftovers =
            LazyCell::new(|| uses(leftovers.filter_map(|it| stored.get_key_value(&it.address))));
        for (address, record) in records {
            let (Some(record), Some(old)) = (record, stored.get(address)) else { continue };
            if record.dependencies == old.dependencies {
                continue;
            }
            let uses = match changes.get(&address.instance) {
                Some(change) if change.keeps_old => &*uses_of_all,
                Some(change) if change.action.replaces() => &*uses_of_leftovers,
                _ => continue,
            };
            let own = address.instance.block();
            let is_reversed = |block| {
                uses.get(block).is_some_and(|used| used.contains(&own))
                    && !old.dependencies.contains(block)
            };
            let kept = record.dependencies.iter().filter(|block| !is_reversed(*block));
            let dependencies = kept.cloned().collect();
            Arc::make_mut(record).dependencies = dependencies;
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
