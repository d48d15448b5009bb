//! The keys under which a JSON plan lists provider configurations.
//!
//! A configuration is listed once, under the name that it has in the outermost module that mentions
//! it. The modules further in, which inherit it or are passed it, share that key.

use std::collections::{BTreeSet, HashMap};

use trueform_config::{Configuration, Module, ModuleId, ModuleUse, ProviderName};

pub(super) struct ProviderKeys {
    keys: HashMap<(ModuleId, ProviderName), String>,
    /// The names that have a key of their own, and so are listed.
    pub(super) listed: Vec<(ModuleId, ProviderName)>,
}

impl ProviderKeys {
    pub(super) fn new(configuration: &Configuration) -> Self {
        let mut keys = HashMap::new();
        let mut listed = Vec::new();
        let mut by_slot: HashMap<_, String> = HashMap::new();
        for (id, used) in configuration.modules().iter_enumerated() {
            for name in mentioned_names(&used.module) {
                let slot = configuration.provider_slot(id, &name);
                let mut suppliers = configuration.provider_chain(slot.clone()).skip(1);
                let key = match suppliers.find_map(|supplier| by_slot.get(&supplier)) {
                    Some(inherited) => inherited.clone(),
                    None => {
                        listed.push((id, name.clone()));
                        own_key(used, &name)
                    }
                };
                by_slot.entry(slot).or_insert_with(|| key.clone());
                keys.insert((id, name), key);
            }
        }
        Self { keys, listed }
    }

    /// The key of the configuration that `name` stands for in `module`.
    pub(super) fn get(&self, module: ModuleId, name: &ProviderName) -> Option<&str> {
        self.keys.get(&(module, name.clone())).map(String::as_str)
    }
}

/// Each provider configuration that a module declares or uses.
fn mentioned_names(module: &Module) -> BTreeSet<ProviderName> {
    let locals = module.requirements.keys();
    let required = locals.map(|local| ProviderName { local: local.clone(), alias: None });
    let used = module.resources.values().map(|resource| resource.provider.clone());
    required.chain(module.providers.keys().cloned()).chain(used).collect()
}

fn own_key(used: &ModuleUse, name: &ProviderName) -> String {
    if used.path.is_root() { name.to_string() } else { format!("{}:{name}", used.path) }
}
