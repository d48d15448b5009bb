//! Which provider configuration a module's name for one stands for.
//!
//! A module gets a configuration from its call's `providers` argument, or else from its own
//! `provider` block. With neither, it inherits its caller's default one. An alias is not inherited.

use trueform_state::{ProviderAddress, ProviderSource};
use trueform_value::{Code, Diagnostic, Span, Text};

use crate::blocks::{ProviderBlock, ProviderName};
use crate::configuration::{Configuration, ModuleId};

/// A provider configuration as one module sees it, whatever local name it has there.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProviderSlot {
    /// The module.
    pub module: ModuleId,
    /// The provider.
    pub source: ProviderSource,
    /// Absent for the default configuration.
    pub alias: Option<Text>,
}

impl Configuration {
    /// The slot that `name` stands for in `module`.
    pub fn provider_slot(&self, module: ModuleId, name: &ProviderName) -> ProviderSlot {
        let source = self.module(module).source_of(&name.local);
        ProviderSlot { module, source, alias: name.alias.clone() }
    }

    /// `slot`, and then each slot further up the tree that it gets its configuration from.
    pub fn provider_chain(&self, slot: ProviderSlot) -> impl Iterator<Item = ProviderSlot> {
        std::iter::successors(Some(slot), |slot| self.supplier(slot))
    }

    /// The slot that holds the configuration which `name` stands for in `module`. It has no block
    /// only if it is a default configuration of the root module.
    pub fn resolve_provider(
        &self,
        module: ModuleId,
        name: &ProviderName,
        span: &Span,
    ) -> Result<ProviderSlot, Diagnostic> {
        let mut slot = self.provider_slot(module, name);
        while let Some(supplier) = self.supplier(&slot) {
            slot = supplier;
        }
        if self.is_configured(&slot) {
            return Ok(slot);
        }
        let detail = format!(
            "Nothing configures {name}. Add a provider block with that alias, or pass one in \
             through the providers argument of each module block on the way."
        );
        let summary = "Provider configuration is missing";
        Err(Diagnostic::error(Code::InvalidConfiguration, summary, detail).at(span))
    }

    /// Fails if the root module expects a configuration from a caller, since it has none.
    pub fn check_root_aliases(&self) -> Result<(), Diagnostic> {
        for requirement in self.root().requirements.values() {
            for alias in &requirement.aliases {
                self.resolve_provider(ModuleId::ROOT, alias, &requirement.span)?;
            }
        }
        Ok(())
    }

    /// The slot that holds the configuration which a state names, if there still is one.
    pub fn find_provider(&self, address: &ProviderAddress) -> Option<ProviderSlot> {
        let slot = ProviderSlot {
            module: self.find(&address.module)?,
            source: address.source.clone(),
            alias: address.alias.clone(),
        };
        self.is_configured(&slot).then_some(slot)
    }

    /// The address under which a state names the configuration in `slot`.
    pub fn provider_address(&self, slot: &ProviderSlot) -> ProviderAddress {
        ProviderAddress {
            module: self.modules()[slot.module].path.clone(),
            source: slot.source.clone(),
            alias: slot.alias.clone(),
        }
    }

    /// The `provider` block for `slot` in its own module.
    pub fn provider_block(&self, slot: &ProviderSlot) -> Option<&ProviderBlock> {
        let mut blocks = self.module(slot.module).providers.values();
        blocks.find(|block| self.is_name_of(slot, &block.name))
    }

    fn is_configured(&self, slot: &ProviderSlot) -> bool {
        let is_implied = slot.module == ModuleId::ROOT && slot.alias.is_none();
        is_implied || self.provider_block(slot).is_some()
    }

    fn is_name_of(&self, slot: &ProviderSlot, name: &ProviderName) -> bool {
        name.alias == slot.alias && self.module(slot.module).source_of(&name.local) == slot.source
    }

    /// The caller's slot that `slot` gets its configuration from.
    fn supplier(&self, slot: &ProviderSlot) -> Option<ProviderSlot> {
        let caller = self.modules()[slot.module].caller.as_ref()?;
        let passed = caller.call.providers.iter().find(|(inner, _)| self.is_name_of(slot, inner));
        let alias = match passed {
            Some((_, (outer, _))) => outer.alias.clone(),
            None if slot.alias.is_none() && self.provider_block(slot).is_none() => None,
            None => return None,
        };
        Some(ProviderSlot { module: caller.module, source: slot.source.clone(), alias })
    }
}
