//! Making an example from the schema, for a type that has none.

use std::collections::BTreeSet;

use trueform_engine::config::ProviderName;
use trueform_engine::{Configuration, Engine};
use trueform_state::{Mode, ResourceName};
use trueform_value::Type;

use super::identity::{is_file, is_name};
use super::naming::Naming;
use super::{Example, Folder};
use crate::inputs::{Policy, Varier};
use crate::term::{Arguments, Member, Term};

/// A built example may need a chain of this many others.
const MAX_PARENTS: usize = 4;

struct Builder<'a> {
    engine: &'a Engine,
    configuration: &'a Configuration,
    policy: &'a Policy,
}

impl Folder {
    /// Makes sure that there is a block of this type. It is false if no provider has the type.
    pub(crate) fn provide(
        &mut self,
        type_name: &str,
        (engine, configuration, policy): (&Engine, &Configuration, &Policy),
    ) -> bool {
        Builder { engine, configuration, policy }.block_of(self, type_name, 0).is_some()
    }
}

impl Builder<'_> {
    fn block_of(&self, folder: &mut Folder, type_name: &str, depth: usize) -> Option<ResourceName> {
        let is_it =
            |name: &&ResourceName| name.mode == Mode::Managed && &*name.type_name == type_name;
        if let Some(name) = folder.blocks.keys().find(is_it) {
            return Some(name.clone());
        }
        let name =
            ResourceName { mode: Mode::Managed, type_name: type_name.into(), name: "probe".into() };
        let root = self.configuration.root();
        let used = root.resources.values().map(|resource| &resource.provider.local);
        let declared =
            root.requirements.keys().chain(root.providers.keys().map(|name| &name.local));
        let (local, source, schema) = declared.chain(used).find_map(|local| {
            let source = root.source_of(local);
            Some((local.clone(), source.clone(), self.engine.schema(&source, &name)?))
        })?;
        let default = ProviderName { local, alias: None };
        let configured = root.providers.keys().find(|name| name.local == default.local);
        let provider = configured.cloned().unwrap_or(default);
        let mut example = Example {
            name: name.clone(),
            settings: folder.provider_arguments(&provider),
            provider,
            source,
            schema,
            arguments: Arguments::new(),
            needs: BTreeSet::new(),
            naming: Naming::Fixed(None),
            is_built: true,
        };
        // A type that needs itself finds this.
        folder.blocks.insert(name.clone(), Err("it needs an object of its own type".into()));
        let filled = self.fill(folder, &mut example, depth);
        folder.blocks.insert(name.clone(), filled.map(|()| example));
        Some(name)
    }

    fn fill(&self, folder: &mut Folder, example: &mut Example, depth: usize) -> Result<(), String> {
        let schema = example.schema.clone();
        let type_name = example.name.type_name.clone();
        let is_wanted = |member: &Member<'_>| member.is_required() || &**member.name == "name";
        for member in Member::inputs(&schema.block).filter(is_wanted) {
            let is_text =
                member.attribute().is_some_and(|attribute| attribute.ty() == Type::String);
            let term = if is_text && (is_name(&type_name, member.name) || is_file(member.name)) {
                Some(Term::text("example"))
            } else {
                let parent = self.parent(folder, example, member, depth).filter(|_| is_text);
                parent.or_else(|| Varier::new(example, self.policy).required(member))
            };
            let lacking =
                || format!("the probe cannot make up its {}: write an example", member.name);
            example.arguments.insert(member.name.clone(), term.ok_or_else(lacking)?);
        }
        Ok(())
    }

    /// For `group_id`, the id of an object whose type ends in `_group`.
    fn parent(
        &self,
        folder: &mut Folder,
        example: &mut Example,
        member: Member<'_>,
        depth: usize,
    ) -> Option<Term> {
        let (stem, field) = match member.name.rsplit_once('_') {
            Some((stem, field @ ("id" | "name" | "arn"))) => (stem, field),
            _ => (&**member.name, "name"),
        };
        let offered = self.engine.provider_schema(&example.source)?;
        let kinds = offered.resources.names().filter(|kind| kind.ends_with(&format!("_{stem}")));
        let kind = kinds.min_by_key(|kind| kind.len()).filter(|_| depth < MAX_PARENTS)?;
        offered.resources.get(kind)?.ok()?.block.attributes().get(field)?;
        let parent = self.block_of(folder, kind, depth + 1)?;
        example.needs.insert(parent.clone());
        Some(Term::Reference(format!("{parent}.{field}").into()))
    }
}
