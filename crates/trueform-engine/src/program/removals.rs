//! Finding the `removed` block that covers an object.

use std::collections::BTreeSet;

use foldhash::HashMap;
use trueform_config::{Configuration, ModuleId, Removed};
use trueform_state::{BlockAddress, Mode, ModulePath, ProviderSource, State, Target};
use trueform_value::{Code, Diagnostic};

/// The `removed` blocks of every module, by what they name as seen from the root.
pub(super) struct Removals<'c>(HashMap<Target, Vec<&'c Removed>>);

impl<'c> Removals<'c> {
    pub(super) fn new(configuration: &'c Configuration) -> Self {
        let mut removals: HashMap<_, Vec<_>> = HashMap::default();
        for used in configuration.modules() {
            for removed in &used.module.removals {
                let module = holder_of(&used.path, removed).without_keys();
                let target = Target { module, ..removed.from.without_keys() };
                removals.entry(target).or_default().push(removed);
            }
        }
        Self(removals)
    }

    /// A block for a resource wins over one for its module. Then forgetting wins over destroying.
    pub(super) fn covering(&self, block: &BlockAddress) -> Option<&'c Removed> {
        let covering = block.enclosing().into_iter().filter_map(|target| self.0.get(&target));
        let covering = covering.flatten().copied();
        covering.max_by_key(|removed| (removed.from.resource.is_some(), !removed.destroy))
    }
}

/// Refuses a `removed` block of `module` that names something which is still declared.
pub(super) fn check_is_gone(
    configuration: &Configuration,
    module: ModuleId,
    removed: &Removed,
) -> Result<(), Diagnostic> {
    let path = holder_of(&configuration.modules()[module].path, removed);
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

/// The module that a `removed` block in the module at `path` names, or names a resource of.
fn holder_of(path: &ModulePath, removed: &Removed) -> ModulePath {
    let inner = removed.from.module.steps().iter().map(|(name, _)| name);
    path.names().iter().chain(inner).cloned().collect()
}

/// The providers that only `state` has, and whose objects are all to be forgotten. A plan can do
/// without them.
pub fn optional_providers(
    configuration: &Configuration,
    state: &State,
) -> BTreeSet<ProviderSource> {
    let removals = Removals::new(configuration);
    let mut optional = BTreeSet::new();
    if removals.0.is_empty() {
        return optional;
    }
    let mut needed: BTreeSet<_> = configuration.providers().into_keys().collect();
    for (address, record) in &state.objects {
        if address.instance.resource.mode != Mode::Managed {
            continue;
        }
        let is_forgotten =
            removals.covering(&address.instance.block()).is_some_and(|it| !it.destroy);
        let sources = if is_forgotten { &mut optional } else { &mut needed };
        sources.insert(record.provider.source.clone());
    }
    &optional - &needed
}
