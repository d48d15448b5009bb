//! What a resource's own name means in its provisioners, while the block is still being applied.

use std::collections::BTreeMap;

use trueform_config::{Repetition, Resolved};
use trueform_state::{InstanceAddress, InstanceKey};
use trueform_value::{Code, Diagnostic, Step, Value};

use super::{ResourceInstance, ResourceInstances};
use crate::program::{NodeId, ResourceNode};

/// The instances of one block that a provisioner of one of them can read.
pub(crate) struct OwnBlock<'a> {
    pub(super) node: NodeId,
    repetition: &'a Repetition,
    objects: BTreeMap<InstanceKey, Value>,
}

impl<'a> OwnBlock<'a> {
    /// `object` is that of `instance`, and `sibling` finds that of another instance.
    pub(crate) fn new(
        instance: &'a ResourceInstance<'_>,
        object: &Value,
        sibling: impl Fn(&InstanceAddress) -> Option<Value>,
    ) -> Self {
        let own = instance.address();
        let mut objects = BTreeMap::new();
        for key in instance.resource.own_references.keys.keys() {
            if let Some(object) = sibling(&InstanceAddress { key: key.clone(), ..own.clone() }) {
                objects.insert(key.clone(), object);
            }
        }
        objects.insert(own.key.clone(), object.clone());
        Self { node: instance.node, repetition: &instance.resource.config.repetition, objects }
    }

    /// The value of a reference to the block. `steps` are those after the block's name.
    pub(super) fn look_up<'r>(&self, steps: &'r [Step]) -> Resolved<'r, Value> {
        if let Some((key, rest)) = self.repetition.split_key(steps) {
            return match self.objects.get(&key) {
                Some(object) => Resolved { referent: object.clone(), rest },
                // Taking the step in an empty tuple gives the usual error for a missing instance.
                None => Resolved { referent: Value::tuple([]), rest: steps },
            };
        }
        // A block that is read whole has one instance, or the plan would have been refused.
        let whole = match self.objects.first_key_value() {
            Some((InstanceKey::None, only)) => only.clone(),
            Some((InstanceKey::Key(key), only)) => Value::object([(key.clone(), only.clone())]),
            _ => Value::tuple(self.objects.values().cloned()),
        };
        Resolved { referent: whole, rest: steps }
    }
}

/// Fails if the provisioners of two instances would each have to wait for the other.
pub(crate) fn check_own_references(
    resource: &ResourceNode<'_>,
    instances: &ResourceInstances<'_>,
) -> Result<(), Diagnostic> {
    let own = &resource.own_references;
    if own.whole.is_none() && own.keys.len() < 2 {
        return Ok(());
    }
    for siblings in instances.all.chunk_by(|a, b| a.address().module == b.address().module) {
        let mut read = siblings.iter().filter_map(|instance| {
            let span = own.whole.as_ref().or(own.keys.get(&instance.address().key))?;
            Some((instance.address(), span))
        });
        if let (Some((first, span)), Some((second, _))) = (read.next(), read.next()) {
            let detail = format!(
                "The provisioners of {first} and {second} each read the other instance, so \
                 neither can go first. For an instance's own object, write self. To use all of \
                 them, move the provisioner to a terraform_data resource."
            );
            return Err(Diagnostic::error(Code::Cycle, "Cycle", detail).at(span));
        }
    }
    Ok(())
}
