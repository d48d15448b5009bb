//! The blocks that are given the same ephemeral value.
//!
//! No such value is carried from one round to the next. So an ephemeral resource, or `uuid()` in an
//! ephemeral variable, gives each round another. A password that one block sets and another stores
//! would be lost, so such blocks are written in one round.

use foldhash::{HashMap, HashSet};
use trueform_state::Mode;

use crate::program::{NodeId, Task};
use crate::walk::Walk;

/// For each managed block, the nodes whose short-lived values may reach it.
pub(super) fn ephemeral_inputs(walk: &Walk<'_>) -> HashMap<NodeId, Vec<NodeId>> {
    let program = walk.program;
    let mut readers: HashMap<NodeId, Vec<NodeId>> = HashMap::default();
    for node in program.graph.nodes() {
        for (on, link) in program.graph.waits(node) {
            if program.passes_value(*on, link) {
                readers.entry(*on).or_default().push(node);
            }
        }
    }
    let mut inputs: HashMap<_, Vec<_>> = HashMap::default();
    for source in program.nodes.keys().filter(|&it| is_short_lived(walk, it)) {
        let mut seen = HashSet::default();
        let mut pending = vec![source];
        while let Some(node) = pending.pop() {
            for &reader in readers.get(&node).into_iter().flatten().filter(|it| seen.insert(**it)) {
                match &program.nodes[reader].task {
                    Task::Resource(_) if program.mode(reader) == Some(Mode::Managed) => {
                        inputs.entry(reader).or_default().push(source);
                    }
                    // Only one that is declared ephemeral can pass such a value on.
                    Task::Variable(variable) if !variable.ephemeral => {}
                    Task::Output(output) if !output.ephemeral => {}
                    _ => pending.push(reader),
                }
            }
        }
    }
    inputs
}

fn is_short_lived(walk: &Walk<'_>, node: NodeId) -> bool {
    let program = walk.program;
    let is_ephemeral = || {
        let values = walk.evaluator.modules.values_of(program, node);
        values.iter().any(|(_, value)| value.deep_marks().is_ephemeral())
    };
    program.mode(node) == Some(Mode::Ephemeral)
        || (program.expr_of(node).is_some_and(|expr| expr.is_impure()) && is_ephemeral())
}
