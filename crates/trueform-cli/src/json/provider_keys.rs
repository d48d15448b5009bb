//! The keys under which a JSON plan lists provider configurations.
//!
//! A configuration is listed once, under the name that it has in the outermost module that mentions
//! it. The modules further in, which inherit it or are passed it, share that key. As in Terraform,
//! a module gets a key of its own if it has a `provider` block, even an empty one, or if it inherits
//! the configuration under another local name.

use std::collections::{BTreeSet, HashMap};

use trueform_config::{Configuration, Module, ModuleId, ModuleUse, ProviderName};

pub(super) struct ProviderKeys {
    keys: HashMap<(ModuleId, ProviderName), String>,
    /// The names that have a key of their own, and so are listed.
    pub(super) listed: Vec<(ModuleId, ProviderName)>,
}

impl ProviderKeys {
    pub(super) fn new(configuration: &Configuration) -> Self {
        let mut all = Self { keys: HashMap::new(), listed: Vec::new() };
        for (id, used) in configuration.modules().iter_enumerated() {
            for name in mentioned_names(&used.module) {
                let key = match all.inherited(configuration, id, &name) {
                    Some(key) => key.to_owned(),
                    None => {
                        all.listed.push((id, name.clone()));
                        own_key(used, &name)
                    }
                };
                all.keys.insert((id, name), key);
            }
        }
        all
    }

    /// The key from the nearest caller that supplies this configuration and mentions it.
    fn inherited(
        &self,
        configuration: &Configuration,
        mut module: ModuleId,
        name: &ProviderName,
    ) -> Option<&str> {
        if configuration.module(module).providers.contains_key(name) {
            return None;
        }
        let mut name = name;
        for supplier in
            configuration.provider_chain(configuration.provider_slot(module, name)).skip(1)
        {
            let call = &configuration.modules()[module].caller.as_ref()?.call;
            if let Some((passed, _)) = call.providers.get(name) {
                name = passed;
            }
            module = supplier.module;
            if let Some(key) = self.get(module, name) {
                let is_same_provider = configuration.provider_slot(module, name) == supplier;
                return if is_same_provider { Some(key) } else { None };
            }
        }
        None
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
