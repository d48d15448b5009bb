//! Finding the `removed` block that covers an object.

use foldhash::HashMap;
use trueform_config::{Configuration, ModuleId, Removed};
use trueform_state::{BlockAddress, Target};
use trueform_value::{Code, Diagnostic};

/// The `removed` blocks of every module, by what they name as seen from the root.
#[derive(Default)]
pub(super) struct Removals<'c>(HashMap<Target, Vec<&'c Removed>>);

impl<'c> Removals<'c> {
    /// Adds a block of `module`. It is an error if what that names is still declared.
    pub(super) fn add(
        &mut self,
        configuration: &Configuration,
        module: ModuleId,
        removed: &'c Removed,
    ) -> Result<(), Diagnostic> {
        let mut path = configuration.modules()[module].path.clone();
        for (name, _) in removed.from.module.steps() {
            path = path.child(name.clone());
        }
        let target = Target { module: path.without_keys(), ..removed.from.without_keys() };
        self.0.entry(target).or_default().push(removed);

        let is_declared = configuration.find(&path).is_some_and(|holder| {
            let resources = &configuration.module(holder).resources;
            removed.from.resource.as_ref().is_none_or(|(name, _)| resources.contains_key(name))
        });
        if !is_declared {
            return Ok(());
        }
        let summary = "Removed object is still declared";
        let detail = format!("Delete the block of {}, or this removed block.", removed.from);
        Err(Diagnostic::error(Code::InvalidConfiguration, summary, detail).at(&removed.span))
    }

    /// A block for a resource wins over one for its module. Then forgetting wins over destroying.
    pub(super) fn covering(&self, block: &BlockAddress) -> Option<&'c Removed> {
        let covering = block.enclosing().into_iter().filter_map(|target| self.0.get(&target));
        let covering = covering.flatten().copied();
        covering.max_by_key(|removed| (removed.from.resource.is_some(), !removed.destroy))
    }
}
