//! Finishing what a killed run left in its journal.

use std::collections::BTreeSet;

use trueform_state::{BlockAddress, Choice, Decision, InstanceAddress};
use trueform_value::Diagnostics;

use crate::project::Project;
use crate::{backend, configuration};

const OPERATION: &str = "recover";

/// Brings the state up to date with its journal, as everything that locks the state does first.
/// It fails if some object needs a decision.
pub fn replay(project: &Project) -> Result<(), Diagnostics> {
    Ok(backend::find(project)?.open(project, OPERATION)?.close()?)
}

/// Keeps or discards objects that only the journal has: those at `instances`, or else all of them.
/// Gives a sentence on each.
pub fn decide(
    project: &Project,
    choice: Choice,
    instances: Vec<InstanceAddress>,
) -> Result<Vec<String>, Diagnostics> {
    let keeps_all = matches!(choice, Choice::Keep) && instances.is_empty();
    let declared = if keeps_all { declared_resources(project)? } else { BTreeSet::new() };
    let decision = Decision { choice, instances, declared };
    backend::find(project)?.decide(project, OPERATION, &decision)
}

fn declared_resources(project: &Project) -> Result<BTreeSet<BlockAddress>, Diagnostics> {
    let mut blocks = BTreeSet::new();
    for used in configuration::load(project)?.modules() {
        for name in used.module.resources.keys() {
            blocks.insert(BlockAddress { module: used.path.clone(), resource: name.clone() });
        }
    }
    Ok(blocks)
}
