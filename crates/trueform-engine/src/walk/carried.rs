//! The values that one round of an apply hands on to the next.

use std::collections::BTreeMap;

use trueform_state::ModuleAddress;
use trueform_value::Value;

use super::{Evaluator, ModuleInstance};
use crate::program::{NodeId, Program, Task};

impl Evaluator<'_> {
    /// The value of each of `nodes` in each instance of its module, by address. An ephemeral one is
    /// left out, since the next round's plan may be saved.
    pub(crate) fn values_to_carry(
        &self,
        nodes: impl Iterator<Item = NodeId>,
    ) -> BTreeMap<String, Value> {
        let mut values = BTreeMap::new();
        for node in nodes {
            for (module, value) in self.modules.values_of(self.program, node) {
                if !value.deep_marks().is_ephemeral() {
                    values.extend(key(self.program, &module, node).map(|key| (key, value)));
                }
            }
        }
        values
    }

    /// Has this walk use `values`, which [`Self::values_to_carry`] gave in the round before.
    pub(crate) fn carry(&self, values: &BTreeMap<String, Value>) {
        self.carried.get_or_init(|| values.clone());
    }

    /// Gives the block at `node` its carried value in each instance of its module.
    pub(crate) fn restore(&self, node: NodeId) {
        for module in self.modules.instances_of(self.program.nodes[node].module) {
            self.restore_in(node, &module);
        }
    }

    /// Gives `node` its carried value in `module`. False if it has none.
    pub(super) fn restore_in(&self, node: NodeId, module: &ModuleInstance) -> bool {
        let Some(values) = self.carried.get() else { return false };
        let key = key(self.program, &module.address, node);
        let Some(value) = key.and_then(|key| values.get(&key)) else { return false };
        module.set(self.program, node, value.clone());
        true
    }
}

/// The name under which a saved plan holds the value of `node` in `module`, so it must not change.
/// `None` for a node that has no value.
fn key(program: &Program<'_>, module: &ModuleAddress, node: NodeId) -> Option<String> {
    let prefix = module.prefix();
    Some(match &program.nodes[node].task {
        Task::Expand(call, _) => format!("{prefix}instances.{}", call.name),
        Task::Gather(call, _) => format!("{prefix}module.{}", call.name),
        Task::Variable(variable) => format!("{prefix}var.{}", variable.name),
        Task::Local(local) => format!("{prefix}local.{}", local.name),
        Task::Output(output) => format!("{prefix}output.{}", output.name),
        Task::Resource(resource) => format!("{prefix}resource.{}", resource.config.name),
        Task::Check(_) | Task::Import(_) | Task::Provider(_) | Task::Orphans(_) => return None,
    })
}
