//! The folder's blocks, as examples that the probe can vary.
//!
//! Nothing of the user's text is run as it stands. Each block is read into [`Term`]s and written
//! anew, so its provisioners and its `lifecycle` are never seen by the engine.

mod block_reader;
pub(crate) mod identity;
mod links;
mod mentions;
pub(crate) mod naming;
mod ownership;
mod read;
mod renaming;
mod spares;
mod unusable;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trueform_config::ProviderName;
use trueform_contract::{Block, Schema};
use trueform_lang::write;
use trueform_state::{Mode, ProviderSource, ResourceName};
use trueform_value::{Text, Value};

use crate::hcl::{Pins, Writer};
use crate::secrets::Redactor;
use crate::term::{Arguments, Term};
use links::Owners;
use naming::Naming;

pub(crate) use spares::Reparented;
pub(crate) use unusable::{Risk, Unusable};

/// One block, with one instance.
#[derive(Clone)]
pub(crate) struct Example {
    pub(crate) name: ResourceName,
    pub(crate) provider: ProviderName,
    pub(crate) source: ProviderSource,
    pub(crate) schema: Arc<Schema>,
    pub(crate) arguments: Arguments,
    /// The arguments of its `provider` block, which may hold defaults for its own.
    pub(crate) settings: Arguments,
    /// The blocks that it refers to or depends on.
    pub(crate) needs: BTreeSet<ResourceName>,
    pub(crate) naming: Naming,
    /// It was made from the schema, so the provider may not accept it as it is.
    pub(crate) is_built: bool,
}

impl Example {
    /// Its block as `writer` writes it, with these arguments and then the lines of `extra`.
    pub(crate) fn block_with(
        &self,
        mut writer: Writer<'_>,
        arguments: &Arguments,
        extra: &str,
    ) -> String {
        writer.block(&self.name, &self.provider, &self.schema.block, arguments, extra)
    }

    /// Its block as `writer` writes it.
    pub(crate) fn block(&self, writer: Writer<'_>) -> String {
        self.block_with(writer, &self.arguments, "")
    }
}

/// A `provider` block.
#[derive(Clone)]
pub(crate) struct ProviderBlock {
    pub(crate) schema: Arc<Schema>,
    pub(crate) arguments: Arguments,
    needs: BTreeSet<ResourceName>,
}

impl ProviderBlock {
    fn body(&self) -> String {
        Writer::portable().body(&self.schema.block, &self.arguments)
    }
}

/// Gives other arguments for a block, from its address, its schema and those that it has.
pub(crate) type Rewrite<'a> = dyn FnMut(Owner<'_>, &Block, &Arguments) -> Arguments + 'a;

/// The block that some arguments are of.
#[derive(Clone, Copy)]
pub(crate) enum Owner<'a> {
    Provider(&'a ProviderName),
    Resource(&'a ResourceName),
}

#[derive(Default)]
pub(crate) struct Folder {
    /// Each block, or why it cannot be used.
    pub(crate) blocks: BTreeMap<ResourceName, Result<Example, Unusable>>,
    /// Copies of blocks, which are only ever made for an example to move to.
    spares: BTreeMap<ResourceName, Example>,
    /// The names of the module calls, none of which is probed.
    pub(crate) modules: Vec<Text>,
    providers: BTreeMap<ProviderName, ProviderBlock>,
    /// The entries of `required_providers`.
    requirements: BTreeMap<Text, String>,
    /// The value of each [`Term::Secret`]. It is marked only if it is ephemeral.
    pub(crate) secrets: BTreeMap<Text, Value>,
    /// Knows the secrets that the configuration holds.
    pub(crate) redactor: Redactor,
    owners: Owners,
}

impl Folder {
    /// The blocks in `needs` and all that they need in turn, each after what it needs.
    pub(crate) fn closure(
        &self,
        needs: &BTreeSet<ResourceName>,
    ) -> Result<Vec<&Example>, Unusable> {
        enum Visit<'n, 'e> {
            Enter(&'n ResourceName),
            Leave(&'e Example),
        }
        let mut order = Vec::new();
        let mut seen = BTreeSet::new();
        let mut stack: Vec<_> = needs.iter().rev().map(Visit::Enter).collect();
        while let Some(visit) = stack.pop() {
            let name = match visit {
                Visit::Enter(name) => name,
                Visit::Leave(example) => {
                    order.push(example);
                    continue;
                }
            };
            if !seen.insert(name) {
                continue;
            }
            let example = match self.blocks.get(name) {
                Some(Ok(example)) => example,
                Some(Err(why)) => return Err(Unusable::Needs(name.clone(), why.clone().into())),
                None => {
                    self.spares.get(name).ok_or_else(|| Unusable::NeedsUndeclared(name.clone()))?
                }
            };
            stack.push(Visit::Leave(example));
            stack.extend(example.needs.iter().rev().map(Visit::Enter));
        }
        Ok(order)
    }

    /// The block of this name, if it can be used.
    fn example(&self, name: &ResourceName) -> Option<&Example> {
        self.blocks.get(name)?.as_ref().ok()
    }

    /// What a configuration needs beside the blocks of `examples`: their providers, and whatever
    /// those read.
    pub(crate) fn preamble<'a>(&self, examples: impl IntoIterator<Item = &'a Example>) -> String {
        let mut wanted: Vec<_> = examples.into_iter().map(|example| &example.provider).collect();
        let mut providers = BTreeSet::new();
        let mut read = BTreeMap::new();
        while let Some(name) = wanted.pop() {
            if !providers.insert(name) {
                continue;
            }
            let Some(settings) = self.providers.get(name) else { continue };
            for example in self.closure(&settings.needs).unwrap_or_default() {
                wanted.push(&example.provider);
                read.insert(&example.name, example);
            }
        }

        let mut text = String::from("terraform {\nrequired_providers {\n");
        for (local, entry) in &self.requirements {
            if providers.iter().any(|name| name.local == *local) {
                text += &format!("{local} = {entry}\n");
            }
        }
        text += "}\n}\n\n";
        for (name, settings) in self.providers.iter().filter(|(name, _)| providers.contains(name)) {
            text += &format!("{} {{\n", write::block_header("provider", [&*name.local]));
            if let Some(alias) = &name.alias {
                text += &format!("alias = {}\n", write::string(alias));
            }
            text += &format!("{}}}\n\n", settings.body());
        }
        for example in read.values() {
            text += &example.block(Writer::portable());
        }
        text
    }

    /// The body of the `provider` block that `example` uses.
    pub(crate) fn settings_of(&self, example: &Example) -> String {
        self.provider_of(example).map(ProviderBlock::body).unwrap_or_default()
    }

    pub(crate) fn provider_of(&self, example: &Example) -> Option<&ProviderBlock> {
        self.providers.get(&example.provider)
    }

    pub(crate) fn provider_arguments(&self, name: &ProviderName) -> Arguments {
        self.providers
            .get(name)
            .map(|settings| self.resolved(&settings.arguments, None))
            .unwrap_or_default()
    }

    /// `arguments` with the value of each secret, and of each reference that has a pin.
    pub(crate) fn resolved(&self, arguments: &Arguments, pins: Option<&Pins>) -> Arguments {
        let value = |leaf: &Term| match leaf {
            Term::Secret(name) => self.secrets.get(name),
            Term::Reference(text) => pins?.get(text),
            _ => None,
        };
        let resolve = |leaf: &Term| value(leaf).map_or_else(|| leaf.clone(), Term::of);
        arguments.iter().map(|(name, term)| (name.clone(), term.known_with(&resolve))).collect()
    }

    /// What `example` needs of the folder, with the arguments that `rewrite` gives each block.
    pub(crate) fn rewritten(&self, example: &Example, rewrite: &mut Rewrite<'_>) -> Self {
        let mut part = Self { requirements: self.requirements.clone(), ..Self::default() };
        let mut needs = example.needs.clone();
        for (name, settings) in &self.providers {
            let arguments =
                rewrite(Owner::Provider(name), &settings.schema.block, &settings.arguments);
            part.providers.insert(name.clone(), ProviderBlock { arguments, ..settings.clone() });
            needs.extend(settings.needs.iter().cloned());
        }
        for needed in self.closure(&needs).unwrap_or_default() {
            let arguments =
                rewrite(Owner::Resource(&needed.name), &needed.schema.block, &needed.arguments);
            part.blocks.insert(needed.name.clone(), Ok(Example { arguments, ..needed.clone() }));
        }
        part
    }

    /// Whether a provider reads `example`, which must then not be written twice.
    pub(crate) fn is_in_preamble(&self, preamble: &str, example: &Example) -> bool {
        example.name.mode != Mode::Managed && preamble.contains(&example.block(Writer::portable()))
    }
}

/// Those of `variables` that `text` uses.
pub(crate) fn used_variables(
    variables: &BTreeMap<Text, Value>,
    text: &str,
) -> BTreeMap<Text, Value> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let names = text.split("var.").skip(1).filter_map(|rest| rest.split(|c| !is_in_name(c)).next());
    let used = names.filter_map(|name| variables.get_key_value(name));
    used.map(|(name, value)| (name.clone(), value.clone())).collect()
}
