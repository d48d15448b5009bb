//! What a new build of a provider would break for the users of an old one, as far as their schemas
//! show. A change of behaviour alone is for the probe to find.

mod declared;
mod members;

use std::fmt;

use trueform_contract::{Block, Catalog, Function, ProviderSchema, Schema};
use trueform_value::{Diagnostic, Type};

/// One change that users would suffer from.
#[derive(Debug)]
pub struct Break {
    /// Such as `resource acme_queue`, and any path within that.
    pub place: String,
    /// What it does to users.
    pub harm: Harm,
    /// What changed, as a clause.
    pub change: String,
}

/// What a [`Break`] does to users.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    /// A configuration that was valid may no longer be.
    Configuration,
    /// A state may no longer load.
    State,
    /// The same configuration may get another plan.
    Plan,
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let harm = match self.harm {
            Harm::Configuration => "breaks configurations",
            Harm::State => "breaks states",
            Harm::Plan => "changes plans",
        };
        write!(f, "{}: {} ({harm})", self.place, self.change)
    }
}

/// Everything that going from `old` to `new` would break.
pub fn check(old: &ProviderSchema, new: &ProviderSchema) -> Result<Vec<Break>, Diagnostic> {
    let mut breaks = Vec::new();
    Report::on("provider", &mut breaks).arguments(&old.provider, &new.provider);
    // SDKv2 sends an empty one where the provider has none.
    if let Some(meta) = &old.meta
        && meta.block.ty() != Block::default().ty()
    {
        let mut report = Report::on("provider_meta", &mut breaks);
        match &new.meta {
            Some(new) => report.arguments(meta, new),
            None => report.add("", Harm::Configuration, "was removed"),
        }
    }
    let takeovers = takeovers(&new.resources)?;
    for name in old.resources.names().filter(|name| new.resources.get(name).is_none()) {
        if !takeovers.iter().any(|taken| **taken == **name) {
            let change = "was removed, and no other type takes over its objects";
            Report::on(&format!("resource {name}"), &mut breaks).add("", Harm::State, change);
        }
    }
    compare_each("resource", &old.resources, &new.resources, &mut breaks, |report, old, new| {
        report.schema(old, new);
        report.stored(old, new);
    })?;
    for (kind, old, new) in [
        ("data source", &old.data_sources, &new.data_sources),
        ("ephemeral resource", &old.ephemeral_resources, &new.ephemeral_resources),
    ] {
        compare_each(kind, old, new, &mut breaks, |report, old, new| report.schema(old, new))?;
    }
    for (kind, old, new) in
        [("action", &old.actions, &new.actions), ("list", &old.lists, &new.lists)]
    {
        compare_each(kind, old, new, &mut breaks, |report, old, new| report.arguments(old, new))?;
    }
    compare_each("function", &old.functions, &new.functions, &mut breaks, |report, old, new| {
        report.function(old, new);
    })?;
    breaks.sort_by(|a, b| a.place.cmp(&b.place));
    Ok(breaks)
}

/// The types whose objects a `moved` block can bring to one of `resources`.
fn takeovers(resources: &Catalog<Schema>) -> Result<Vec<String>, Diagnostic> {
    let schemas = resources.names().filter_map(|name| resources.get(name));
    let moves = schemas.map(|schema| Ok(schema?.declared.moves.clone()));
    Ok(moves.collect::<Result<Vec<_>, Diagnostic>>()?.concat())
}

fn compare_each<T: Send + Sync + 'static>(
    kind: &str,
    old: &Catalog<T>,
    new: &Catalog<T>,
    breaks: &mut Vec<Break>,
    compare: impl Fn(&mut Report, &T, &T),
) -> Result<(), Diagnostic> {
    for name in old.names() {
        let type_label = format!("{kind} {name}");
        let mut report = Report::on(&type_label, breaks);
        match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) => compare(&mut report, &*old?, &*new?),
            _ => report.add("", Harm::Configuration, "was removed"),
        }
    }
    Ok(())
}

/// What a provider is written on. Only one on the SDK says how it reads old states.
#[derive(Clone, Copy, PartialEq)]
enum WrittenOn {
    Sdk,
    Other,
}

/// The breaks of one type.
struct Report<'a> {
    type_label: &'a str,
    /// Expressions can use its values, and so depend on their exact types.
    is_referable: bool,
    breaks: &'a mut Vec<Break>,
}

impl<'a> Report<'a> {
    fn on(type_label: &'a str, breaks: &'a mut Vec<Break>) -> Self {
        Self { type_label, is_referable: true, breaks }
    }

    fn add(&mut self, path: &str, harm: Harm, change: impl Into<String>) {
        let place = format!("{}, {path}", self.type_label).trim_end_matches(", ").to_owned();
        self.breaks.push(Break { place, harm, change: change.into() });
    }

    fn schema(&mut self, old: &Schema, new: &Schema) {
        self.members("", &old.block, &new.block);
        self.declarations(old, new);
    }

    fn arguments(&mut self, old: &Schema, new: &Schema) {
        self.is_referable = false;
        self.schema(old, new);
    }

    /// What only a managed resource has: a state, and an identity.
    fn stored(&mut self, old: &Schema, new: &Schema) {
        let from = old.version;
        let to = new.version;
        let written_on =
            if new.declared.import.is_some() { WrittenOn::Sdk } else { WrittenOn::Other };
        if to < from {
            self.add("", Harm::State, format!("its schema's version fell from {from} to {to}"));
        }
        for version in &old.declared.upgrades {
            if written_on == WrittenOn::Sdk && !new.declared.upgrades.contains(version) {
                self.add("", Harm::State, format!("no longer upgrades from version {version}"));
            }
        }
        // Only a provider on the SDK says which versions it upgrades.
        let upgrades = new.declared.upgrades.iter().any(|version| (from..to).contains(version));
        if to == from || (written_on == WrittenOn::Sdk && to > from && !upgrades) {
            self.decodes("", old.block.ty(), new.block.ty(), written_on);
        }
        match (&old.identity, &new.identity) {
            (Some(_), None) => {
                self.add("", Harm::Configuration, "can no longer be imported by identity")
            }
            (Some(old), Some(new)) => {
                self.members("identity", &old.block, &new.block);
                if new.version < old.version {
                    self.add("identity", Harm::State, "its version fell");
                }
            }
            (None, _) => {}
        }
    }

    /// Reports wherever JSON of the `old` type is not also of the `new` one.
    fn decodes(&mut self, path: &str, old: &Type, new: &Type, written_on: WrittenOn) {
        match (old, new) {
            _ if old == new || old.is_primitive() && *new == Type::String => {}
            (Type::List(old) | Type::Set(old), Type::List(new) | Type::Set(new))
            | (Type::Map(old), Type::Map(new)) => self.decodes(path, old, new, written_on),
            // The SDK takes a list of one object, which is all that SDKv2 has, for that object.
            (Type::List(old) | Type::Set(old), Type::Object(_))
                if written_on == WrittenOn::Sdk && old.attributes().is_some() =>
            {
                self.decodes(path, old, new, written_on);
            }
            (Type::Object(_), Type::Object(_)) => {
                for (name, old) in old.attributes().into_iter().flat_map(|all| all.iter()) {
                    if let Some(new) = new.attributes().and_then(|all| all.get(name)) {
                        self.decodes(&join(path, name), old, new, written_on);
                    }
                }
            }
            _ => {
                let change = format!("a stored {old} is not a {new}, and no upgrade converts it");
                self.add(path, Harm::State, change);
            }
        }
    }

    fn function(&mut self, old: &Function, new: &Function) {
        let mut breaks = |change: String| self.add("", Harm::Configuration, change);
        if old.returns != new.returns {
            breaks(format!("returns {} in place of {}", new.returns, old.returns));
        }
        let before = old.parameters.len();
        let now = new.parameters.len();
        let takes_fewer = new.variadic.is_none() && (now < before || old.variadic.is_some());
        if now > before || takes_fewer {
            return breaks("takes another number of arguments".to_owned());
        }
        let new_parameters = new.parameters.iter().chain(new.variadic.iter().cycle());
        for (old, new) in old.parameters.iter().chain(&old.variadic).zip(new_parameters) {
            if old.ty != new.ty && new.ty != Type::Dynamic {
                breaks(format!("takes {} for `{}` in place of {}", new.ty, old.name, old.ty));
            }
            if old.allow_null && !new.allow_null {
                breaks(format!("no longer takes null for `{}`", old.name));
            }
        }
    }
}

fn join(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}
