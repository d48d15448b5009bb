//! Making an example from the schema, for a type that has none.

use std::collections::BTreeSet;

use trueform_config::{Configuration, ProviderName};
use trueform_engine::Engine;
use trueform_state::{Mode, ResourceName};
use trueform_value::Type;

use super::Varier;
use crate::meaning::identity::{is_file, is_name};
use crate::policy::Policy;
use crate::term::{Arguments, Member, Term};

use crate::examples::naming::Naming;
use crate::examples::{Example, Folder, Unusable};

/// A built example may need a chain of this many others.
const MAX_PARENTS: usize = 4;

/// Adds examples to a folder.
pub(crate) struct ExampleBuilder<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) configuration: &'a Configuration,
    pub(crate) policy: &'a Policy,
}

impl ExampleBuilder<'_> {
    /// A block of this type, which is added if `folder` has none. It is `None` if no provider has
    /// the type.
    pub(crate) fn ensure_block(
        &self,
        folder: &mut Folder,
        type_name: &str,
    ) -> Option<ResourceName> {
        self.block_of(folder, type_name, 0)
    }

    fn block_of(&self, folder: &mut Folder, type_name: &str, depth: usize) -> Option<ResourceName> {
        let is_of_type =
            |name: &&ResourceName| name.mode == Mode::Managed && &*name.type_name == type_name;
        if let Some(name) = folder.blocks.keys().find(is_of_type) {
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
        folder.blocks.insert(name.clone(), Err(Unusable::NeedsOwnType));
        let filled = self.fill(folder, &mut example, depth);
        folder.blocks.insert(name.clone(), filled.map(|()| example));
        Some(name)
    }

    fn fill(
        &self,
        folder: &mut Folder,
        example: &mut Example,
        depth: usize,
    ) -> Result<(), Unusable> {
        let schema = example.schema.clone();
        let type_name = example.name.type_name.clone();
        let is_wanted = |member: &Member<'_>| member.is_required() || &**member.name == "name";
        for member in Member::inputs(&schema.block).filter(is_wanted) {
            let is_text =
                member.attribute().is_some_and(|attribute| attribute.ty() == Type::String);
            let term = if is_text && (is_name(&type_name, member.name) || is_file(member.name)) {
                Some(Term::text("example"))
            } else {
                match self.parent(folder, example, member, depth) {
                    Some(reference) if is_text => Some(reference),
                    _ => Varier::new(example, self.policy).required(member),
                }
            };
            let term = term.ok_or_else(|| Unusable::NoValueFor(member.name.clone()))?;
            example.arguments.insert(member.name.clone(), term);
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
        if depth >= MAX_PARENTS {
            return None;
        }
        let (stem, field) = match member.name.rsplit_once('_') {
            Some((stem, field @ ("id" | "name" | "arn"))) => (stem, field),
            _ => (&**member.name, "name"),
        };
        let offered = self.engine.provider_schema(&example.source)?;
        let kinds = offered.resources.names().filter(|kind| kind.ends_with(&format!("_{stem}")));
        let kind = kinds.min_by_key(|kind| kind.len())?;
        offered.resources.get(kind)?.ok()?.block.attributes().get(field)?;
        let parent = self.block_of(folder, kind, depth + 1)?;
        example.needs.insert(parent.clone());
        Some(Term::Reference(format!("{parent}.{field}").into()))
    }
}
