//! Walking the objects nested in a value, and repairing those from legacy SDKs.

use trueform_value::Value;

use crate::{Block, Nesting};

impl Block {
    /// The nesting and schema of the member `name`, if it is a nested attribute or block.
    pub fn nested_in(&self, name: &str) -> Option<(Nesting, &Block)> {
        match self.attributes().get(name) {
            Some(attribute) => attribute.nested(),
            None => self.blocks().get(name).map(|nested| (nested.nesting, &nested.block)),
        }
    }
}

impl Nesting {
    /// The objects in `value`, which is nested in this way.
    pub(crate) fn objects(self, value: &Value) -> impl Iterator<Item = &Value> {
        let (single, collection) =
            if self.is_single() { (Some(value), None) } else { (None, Some(value)) };
        let elements = collection.into_iter().flat_map(Value::children);
        single.into_iter().chain(elements.map(|(_, element)| element))
    }

    /// `value`, which is nested in this way, with `change` applied to each object.
    pub(crate) fn map_objects(self, value: &Value, change: impl Fn(&Value) -> Value) -> Value {
        if self.is_single() { change(value) } else { value.map_children(|_, it| change(it)) }
    }
}

/// `value` with each null collection of blocks made empty, at every depth, as a configuration
/// would have it. Legacy SDKs do not tell the two apart.
///
/// An unknown collection stays unknown, since any stand-in would claim a number of blocks.
pub fn normalize_legacy(schema: &Block, value: &Value) -> Value {
    if schema.blocks().is_empty() {
        return value.clone();
    }
    value.map_children(|step, member| {
        match step.name().and_then(|name| schema.blocks().get(name)) {
            None => member.clone(),
            Some(nested) if member.is_null() => nested.empty_value().with_marks(member.marks()),
            Some(nested) => {
                nested.nesting.map_objects(member, |object| normalize_legacy(&nested.block, object))
            }
        }
    })
}
