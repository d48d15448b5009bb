//! Which provider configuration each resource uses.

use trueform_lang::Expect;
use trueform_state::{ObjectAddress, ProviderAddress, ProviderSource};
use trueform_value::{Code, Diagnostic, Span, Text};

use super::build::Builder;
use super::{ProviderNode, Task, Template};
use crate::config::{ModuleCall, ModuleUse, ProviderBlock, ProviderName};

impl<'c> Builder<'c, '_> {
    /// The configuration that `name` stands for in `module`, and its node.
    pub(super) fn use_provider(
        &mut self,
        module: usize,
        name: &ProviderName,
        span: &Span,
    ) -> Option<(ProviderAddress, usize)> {
        let (module, address) = self.resolve(module, name, span)?;
        let node = self.provider_node(module, &address)?;
        Some((address, node))
    }

    /// Follows `providers` arguments and inheritance up to the module that configures it.
    fn resolve(
        &mut self,
        mut at: usize,
        name: &ProviderName,
        span: &Span,
    ) -> Option<(usize, ProviderAddress)> {
        let modules = self.program.configuration.modules();
        let (source, mut alias) = (modules[at].module.source_of(&name.local), name.alias.clone());
        loop {
            let used = &modules[at];
            let passed = used.caller.as_ref().and_then(|(parent, call)| {
                let mut entries = call.providers.iter();
                let (_, (outer, _)) =
                    entries.find(|(own, _)| is_named(used, own, &source, &alias))?;
                Some((*parent, outer.alias.clone()))
            });
            let has_block = block_in(used, &source, &alias).is_some();
            match (passed, &used.caller, &alias) {
                (Some(outer), ..) => (at, alias) = outer,
                (None, Some((parent, _)), None) if !has_block => at = *parent,
                (None, _, Some(_)) if !has_block => {
                    let detail = format!(
                        "Nothing configures {name}. Add a provider block with that alias, or pass \
                         one in through the providers argument of each module block on the way."
                    );
                    self.error("Provider configuration is missing", detail, span);
                    return None;
                }
                _ => {
                    return Some((
                        at,
                        ProviderAddress { module: used.path.clone(), source, alias },
                    ));
                }
            }
        }
    }

    /// The node of the configuration that a state names for an object with no block.
    pub(super) fn remembered_provider(
        &mut self,
        provider: &ProviderAddress,
        object: &ObjectAddress,
    ) -> Option<usize> {
        let configuration = self.program.configuration;
        let module = configuration.find(&provider.module).filter(|&at| {
            (at == 0 && provider.alias.is_none())
                || block_in(&configuration.modules()[at], &provider.source, &provider.alias)
                    .is_some()
        });
        if module.is_none() {
            let detail = format!(
                "{object} is managed by {provider}, which the configuration no longer has. Put \
                 that provider block back until the object is gone."
            );
            self.diagnostics.push(Diagnostic::error(
                Code::InvalidConfiguration,
                "Provider configuration is missing",
                detail,
            ));
        }
        self.provider_node(module?, provider)
    }

    fn provider_node(&mut self, module: usize, address: &ProviderAddress) -> Option<usize> {
        if let Some(&node) = self.program.providers.get(address) {
            return Some(node);
        }
        let schema =
            self.diagnostics.take(self.pool.require(&address.source))?.schema.provider.clone();
        let used = &self.program.configuration.modules()[module];
        let block = block_in(used, &address.source, &address.alias);
        let said = self.diagnostics.len();
        let template = block.filter(|block| has_settings(block)).map(|block| {
            Template::new(&block.body, &block.span, &schema.block, &mut self.diagnostics)
        });
        let span = block.map(|block| block.span.clone());
        let provider = ProviderNode { address: address.clone(), schema, template, span };
        let node = self.add(module, Task::Provider(Box::new(provider)));
        self.program.providers.insert(address.clone(), node);
        self.blame(node, said);
        Some(node)
    }

    pub(super) fn check_passed_providers(
        &mut self,
        call: &ModuleCall,
        parent: usize,
        child: usize,
    ) {
        let modules = self.program.configuration.modules();
        let (outer, inner) = (&modules[parent].module, &modules[child].module);
        for (own, (passed, span)) in &call.providers {
            let (wanted, given) = (inner.source_of(&own.local), outer.source_of(&passed.local));
            if wanted != given {
                let detail = format!(
                    "In the module, {own} is {wanted}; here, {passed} is {given}. Give both \
                     modules the same source in required_providers."
                );
                self.error("Wrong provider passed", detail, span);
            } else if inner.providers.get(own).is_some_and(has_settings) {
                let detail = format!("The module configures {own} itself, so it cannot take one.");
                self.error("Provider cannot be passed", detail, span);
            } else {
                self.resolve(parent, passed, span);
            }
        }
        for alias in inner.requirements.values().flat_map(|requirement| &requirement.aliases) {
            if !call.providers.contains_key(alias) && !inner.providers.contains_key(alias) {
                let detail =
                    format!("The module needs {alias} in this block's providers argument.");
                self.error("Provider configuration is missing", detail, &call.span);
            }
        }
        let mut calls = std::iter::successors(modules[child].caller.as_ref(), |(parent, _)| {
            modules[*parent].caller.as_ref()
        });
        if let Some(own) = inner.providers.values().find(|block| has_settings(block))
            && let Some((_, call)) = calls
                .find(|(_, call)| call.repetition.expr().is_some() || !call.depends_on.is_empty())
        {
            let detail = format!(
                "{} has a provider block of its own, at {}, so no call that leads to it may have \
                 count, for_each or depends_on. Configure the provider in the caller instead.",
                modules[child].path, own.span
            );
            self.error("Module with its own provider cannot be repeated", detail, &call.span);
        }
    }
}

fn is_named(
    used: &ModuleUse,
    name: &ProviderName,
    source: &ProviderSource,
    alias: &Option<Text>,
) -> bool {
    name.alias == *alias && used.module.source_of(&name.local) == *source
}

fn block_in<'c>(
    used: &'c ModuleUse,
    source: &ProviderSource,
    alias: &Option<Text>,
) -> Option<&'c ProviderBlock> {
    used.module.providers.values().find(|block| is_named(used, &block.name, source, alias))
}

fn has_settings(block: &ProviderBlock) -> bool {
    let (content, _) = block.body.content(&|_| Expect::Attribute);
    !content.attributes.is_empty() || !content.blocks.is_empty()
}
