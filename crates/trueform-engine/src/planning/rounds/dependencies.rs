//! The stored dependencies of objects that wait, which a later round orders their deletes by.

use std::sync::Arc;

use foldhash::HashSet;
use trueform_state::{BlockAddress, Mode, ObjectAddress, State};

use crate::plan::Round;
use crate::program::Program;

/// Puts in the plan's `state` what a later round, or another tool, needs to order the objects that
/// wait in `round`.
pub(in crate::planning) fn prepare_order(program: &Program<'_>, state: &mut State, round: &Round) {
    if round.waiting.is_empty() {
        return;
    }
    put_deletes_last(program, state, round.waiting_objects());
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
