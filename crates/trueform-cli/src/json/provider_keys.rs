//! The keys under which a JSON plan lists provider configurations.
//!
//! Every name that a module has for a provider is listed, unless its caller mentions the same
//! configuration: then it shares the caller's key. The scenario `json-provider-keys` has the cases.

use std::collections::BTreeMap;

use trueform_config::{Configuration, ModuleId, ModuleUse, ProviderName};
use trueform_state::ProviderSource;

pub(super) struct ProviderKeys<'a> {
    configuration: &'a Configuration,
    names: BTreeMap<(ModuleId, ProviderName), Listed>,
}

/// A configuration, under the name that it has in the outermost module that mentions it.
#[derive(Clone)]
pub(super) struct Listed {
    pub(super) module: ModuleId,
    pub(super) name: ProviderName,
    pub(super) source: ProviderSource,
    /// The name is that of a `provider` block, or is in `required_providers`.
    pub(super) is_declared: bool,
}

impl<'a> ProviderKeys<'a> {
    pub(super) fn new(configuration: &'a Configuration) -> Self {
        let mut keys = Self { configuration, names: BTreeMap::new() };
        for (id, used) in configuration.modules().iter_enumerated() {
            keys.add_module(id, used);
        }
        keys
    }

    /// The first of these four rules to give a name its meaning decides.
    fn add_module(&mut self, id: ModuleId, ModuleUse { module, caller, .. }: &ModuleUse) {
        let own = |name: &ProviderName, is_declared| Listed {
            module: id,
            name: name.clone(),
            source: module.source_of(&name.local),
            is_declared,
        };
        let default_name = |local: &str| ProviderName { local: local.into(), alias: None };

        // A block is listed even if it is empty, and its caller passes it a configuration.
        for name in module.providers.keys() {
            self.add(own(name, true), None);
        }
        for (name, (outer, _)) in caller.iter().flat_map(|caller| &caller.call.providers) {
            self.add(own(name, false), Some(outer));
        }
        for (local, requirement) in &module.requirements {
            let name = default_name(local);
            self.add(own(&name, true), Some(&name));
            for alias in &requirement.aliases {
                self.add(own(alias, true), None);
            }
        }
        // A provider also goes by the last part of its source, even if the module renames it.
        for source in module.needs().into_keys() {
            let name = default_name(&source.name);
            self.add(Listed { source, ..own(&name, false) }, Some(&name));
        }
    }

    /// Gives a name the meaning of `outer` in its module's caller, if that is the same provider.
    fn add(&mut self, own: Listed, outer: Option<&ProviderName>) {
        let place = (own.module, own.name.clone());
        let caller = self.configuration.modules()[own.module].caller.as_ref();
        let inherited = match (caller, outer) {
            (Some(caller), Some(outer)) => self.names.get(&(caller.module, outer.clone())),
            _ => None,
        };
        let listed = match inherited {
            Some(inherited) if inherited.source == own.source => inherited.clone(),
            _ => own,
        };
        self.names.entry(place).or_insert(listed);
    }

    /// Each configuration that has a key of its own, with that key.
    pub(super) fn listed(&self) -> impl Iterator<Item = (String, &Listed)> {
        let own = self.names.iter().filter(|((module, _), listed)| listed.module == *module);
        own.map(|(_, listed)| (self.own_key(listed.module, &listed.name), listed))
    }

    /// The key of the configuration that `name` stands for in `module`.
    pub(super) fn key(&self, module: ModuleId, name: &ProviderName) -> String {
        match self.names.get(&(module, name.clone())) {
            Some(listed) => self.own_key(listed.module, &listed.name),
            None => self.own_key(module, name),
        }
    }

    fn own_key(&self, module: ModuleId, name: &ProviderName) -> String {
        let path = &self.configuration.modules()[module].path;
        if path.is_root() { name.to_string() } else { format!("{path}:{name}") }
    }
}
