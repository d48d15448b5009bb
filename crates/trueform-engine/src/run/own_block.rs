//! What a resource's own name means in its provisioners, while the block is still being applied.

use std::collections::BTreeMap;

use trueform_state::{InstanceAddress, InstanceKey};
use trueform_value::{Code, Diagnostic, Step, Value};

use super::{Outcome, Site, Sites};
use crate::program::ResourceNode;

/// The instances of one block that a provisioner of one of them can read.
pub(crate) struct OwnBlock<'a> {
    pub(super) node: usize,
    resource: &'a ResourceNode<'a>,
    instances: BTreeMap<InstanceKey, Value>,
}

impl<'a> OwnBlock<'a> {
    /// `this` is the object of `site`, and `sibling` finds that of another instance.
    pub(crate) fn new(
        site: &'a Site<'_>,
        this: &Value,
        sibling: impl Fn(&InstanceAddress) -> Option<Value>,
    ) -> Self {
        let own = &site.address.instance;
        let named = site.resource.own_references.keys.keys().filter_map(|key| {
            Some((key.clone(), sibling(&InstanceAddress { key: key.clone(), ..own.clone() })?))
        });
        let instances = named.chain([(own.key.clone(), this.clone())]).collect();
        Self { node: site.node, resource: site.resource, instances }
    }

    /// The value that `steps`, which follow the block's name, start from, and how many they use.
    pub(super) fn resolve(&self, steps: &[Step]) -> (Value, usize) {
        if let Some(key) = self.resource.key_in(steps) {
            return self.instances.get(&key).map_or((Value::tuple([]), 0), |it| (it.clone(), 1));
        }
        // A block that is read whole has one instance, or the plan would have been refused.
        let whole = match self.instances.first_key_value() {
            Some((InstanceKey::None, only)) => only.clone(),
            Some((InstanceKey::Key(key), only)) => Value::object([(key.clone(), only.clone())]),
            _ => Value::tuple(self.instances.values().cloned()),
        };
        (whole, 0)
    }
}

impl Sites<'_> {
    /// Fails if the provisioners of two instances would each have to wait for the other.
    pub(crate) fn check_own_references(&self, resource: &ResourceNode<'_>) -> Outcome {
        let own = &resource.own_references;
        if own.whole.is_none() && own.keys.len() < 2 {
            return Ok(());
        }
        let in_one_module =
            |a: &Site<'_>, b: &Site<'_>| a.address.instance.module == b.address.instance.module;
        for siblings in self.all.chunk_by(in_one_module) {
            let mut read = siblings.iter().filter_map(|site| {
                let span = own.whole.as_ref().or(own.keys.get(&site.address.instance.key))?;
                Some((&site.address, span))
            });
            if let (Some((first, span)), Some((second, _))) = (read.next(), read.next()) {
                let detail = format!(
                    "The provisioners of {first} and {second} each read the other instance, so \
                     neither can go first. For an instance's own object, write self. To use all of \
                     them, move the provisioner to a terraform_data resource."
                );
                return Err(Diagnostic::error(Code::Cycle, "Cycle", detail).at(span).into());
            }
        }
        Ok(())
    }
}
