//! Finding and rewriting the parts of a value that a schema singles out.

use trueform_value::{Marks, Path, Step, Value};

use crate::{Attribute, Block};

impl Block {
    /// Whether any attribute, at any depth, passes `test`.
    pub fn has_attribute(&self, test: &impl Fn(&Attribute) -> bool) -> bool {
        self.attributes().values().any(test)
            || self.nested().any(|(_, _, block)| block.has_attribute(test))
    }

    /// The paths in `value` of the attributes that pass `test`, null ones included.
    pub fn paths_where(&self, value: &Value, test: &impl Fn(&Attribute) -> bool) -> Vec<Path> {
        let mut found = Vec::new();
        self.collect_paths(value, test, &Path::root(), &mut found);
        found
    }

    fn collect_paths(
        &self,
        value: &Value,
        test: &impl Fn(&Attribute) -> bool,
        at: &Path,
        found: &mut Vec<Path>,
    ) {
        if value.as_entries().is_none() {
            return;
        }
        let chosen = self.attributes().iter().filter(|(_, attribute)| test(attribute));
        found.extend(chosen.map(|(name, _)| at.attr(name.clone())));
        for (name, nesting, block) in self.nested() {
            let Some(member) = value.get(name) else { continue };
            if self.attributes().get(name).is_some_and(test) || !block.has_attribute(test) {
                continue;
            }
            let at = at.attr(name.clone());
            if nesting.is_single() {
                block.collect_paths(member, test, &at, found);
            } else {
                for (step, element) in member.children() {
                    block.collect_paths(element, test, &at.join(step), found);
                }
            }
        }
    }

    /// `value` with null for each attribute, at any depth, that a configuration cannot set.
    pub fn arguments_of(&self, value: &Value) -> Value {
        self.map_attributes(value, &|it| !it.presence.is_configurable(), &|attribute, _| {
            Value::null(attribute.ty())
        })
    }

    /// `value` with `change` applied to each attribute, at any depth, that passes `test`.
    pub fn map_attributes(
        &self,
        value: &Value,
        test: &impl Fn(&Attribute) -> bool,
        change: &impl Fn(&Attribute, &Value) -> Value,
    ) -> Value {
        if !self.has_attribute(test) {
            return value.clone();
        }
        value.map_children(|step, member| {
            let Step::Attr(name) = step else { return member.clone() };
            let nested = match (self.attributes().get(name), self.blocks().get(name)) {
                (Some(attribute), _) if test(attribute) => return change(attribute, member),
                (Some(attribute), _) => attribute.nested(),
                (None, nested) => nested.map(|nested| (nested.nesting, &nested.block)),
            };
            match nested {
                None => member.clone(),
                Some((nesting, block)) if nesting.is_single() => {
                    block.map_attributes(member, test, change)
                }
                Some((_, block)) => {
                    member.map_children(|_, element| block.map_attributes(element, test, change))
                }
            }
        })
    }

    /// `value` with each attribute that the schema calls sensitive marked so.
    pub fn mark_sensitive(&self, value: &Value) -> Value {
        self.map_attributes(value, &|attribute| attribute.sensitive, &|_, secret| {
            secret.clone().with_marks(Marks::SENSITIVE)
        })
    }

    /// `value` with each write-only attribute null and unmarked, as plans and states hold it.
    pub fn without_write_only(&self, value: &Value) -> Value {
        self.map_attributes(value, &|attribute| attribute.write_only, &|attribute, _| {
            Value::null(attribute.ty())
        })
    }
}
