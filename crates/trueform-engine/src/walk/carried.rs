//! The values that one round of an apply hands on to the next.

use std::collections::BTreeMap;

use trueform_value::Value;

use super::{Evaluator, ModuleInstance};
use crate::program::NodeId;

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
                    values.insert(self.program.describe_in(&module.prefix(), node), value);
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
        let address = || self.program.describe_in(&module.address.prefix(), node);
        let Some(value) = self.carried.get().and_then(|values| values.get(&address())) else {
            return false;
        };
        module.set(self.program, node, value.clone());
        true
    }
}
