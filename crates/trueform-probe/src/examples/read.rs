//! From a configuration to a [`Folder`].

use std::collections::BTreeMap;
use std::fmt::Display;

use trueform_config::{Configuration, Variables};
use trueform_engine::{Engine, Inputs};
use trueform_lang::{Scope, write};
use trueform_project::memory;
use trueform_state::{Mode, ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Text};

use super::block_reader::Reader;
use super::{Example, Folder, ProviderBlock};

impl Folder {
    pub(crate) async fn read(
        engine: &Engine,
        configuration: &Configuration,
        variables: &Variables,
    ) -> Result<Self, Diagnostics> {
        let inputs = Inputs { configuration, variables, state: &State::default() };
        let read = |scope: &dyn Scope| Self::from_module(engine, configuration, scope);
        let mut folder = memory::with_scope(engine, inputs, read).await??;
        for (name, variable) in &configuration.root().variables {
            if (variable.sensitive || variable.ephemeral)
                && let Some(value) = variables.get(name)
            {
                folder.redactor.learn_value(value);
            }
        }
        folder.learn_sensitive_arguments();
        Ok(folder)
    }

    fn learn_sensitive_arguments(&mut self) {
        let mut redactor = std::mem::take(&mut self.redactor);
        for ProviderBlock { schema, arguments, .. } in self.providers.values() {
            redactor.learn_settings(&schema.block, &self.resolved(arguments, None));
        }
        for Example { schema, arguments, .. } in self.blocks.values().flatten() {
            redactor.learn_arguments(&schema.block, &self.resolved(arguments, None));
        }
        self.redactor = redactor;
    }

    fn from_module(
        engine: &Engine,
        all: &Configuration,
        scope: &dyn Scope,
    ) -> Result<Self, Diagnostics> {
        let module = all.root();
        let mut folder = Self::default();
        let mut reader = Reader::new(module, scope);
        for (name, block) in &module.providers {
            let Some(schema) = engine.provider_schema(&module.source_of(&name.local)) else {
                continue;
            };
            reader.label = name.to_string();
            let arguments = reader.body(&schema.provider.block, &block.body);
            let arguments = arguments.map_err(|why| unusable(name, &why).at(&block.span))?;
            let needs = std::mem::take(&mut reader.needs);
            folder.providers.insert(
                name.clone(),
                ProviderBlock { schema: schema.provider.clone(), arguments, needs },
            );
        }
        for (name, resource) in
            module.resources.iter().filter(|(_, resource)| resource.check.is_none())
        {
            folder.blocks.insert(name.clone(), reader.example(engine, resource));
        }
        folder.secrets = reader.secrets;
        folder.redactor = reader.redactor;
        let mut blocks = std::mem::take(&mut folder.blocks);
        for example in blocks.values_mut().flatten() {
            example.settings = folder.provider_arguments(&example.provider);
        }
        folder.blocks = blocks;
        folder.modules = module.calls.keys().cloned().collect();
        for (name, settings) in &folder.providers {
            let needed = folder.closure(&settings.needs).map_err(|why| unusable(name, &why))?;
            if let Some(object) = needed.iter().find(|example| example.name.mode == Mode::Managed) {
                return Err(unusable(name, &format!("it refers to {}", object.name)).into());
            }
        }
        folder.requirements = requirements(all);
        Ok(folder)
    }
}

/// The entries of `required_providers`. Implied providers are written out too, so that `init`
/// finds them before any block does.
fn requirements(configuration: &Configuration) -> BTreeMap<Text, String> {
    let module = configuration.root();
    let constraints = configuration.providers();
    let used =
        module.resources.values().map(|resource| &resource.provider).chain(module.providers.keys());
    let implied = used.map(|provider| &provider.local).filter(|local| &***local != "terraform");
    let mut entries = BTreeMap::new();
    for local in module.requirements.keys().chain(implied) {
        let source = &module.source_of(local);
        let full = source.to_string();
        let names_host =
            module.requirements.get(local).is_some_and(|requirement| requirement.names_host);
        let written = match full.strip_prefix(&format!("{}/", ProviderSource::DEFAULT_HOST)) {
            Some(short) if !names_host => short,
            _ => &full,
        };
        let mut entry = vec![("source".into(), write::string(written))];
        let versions = constraints.get(source).into_iter().flatten();
        let versions: Vec<_> = versions.map(|constraint| &*constraint.0).collect();
        if !versions.is_empty() {
            entry.push(("version".into(), write::string(&versions.join(", "))));
        }
        entries.insert(local.clone(), write::object(entry));
    }
    entries
}

fn unusable(provider: impl Display, why: &impl Display) -> Diagnostic {
    let detail = format!("The probe cannot configure {provider}: {why}. Use plain values there.");
    Diagnostic::error(Code::Unsupported, "Unsupported provider block", detail)
}
