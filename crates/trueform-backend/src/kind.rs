//! What one type of backend declares: its settings, and how to open it.

use std::collections::BTreeMap;
use std::sync::Arc;

use trueform_value::{Code, Diagnostic, Type};

use crate::backend::Backend;
use crate::reader::Reader;

pub(crate) struct Kind {
    pub(crate) name: &'static str,
    /// Names with their shape. A dot puts one inside an object. Terraform's must all be here, also
    /// those that we refuse, since each counts in the hash that `init` records.
    pub(crate) settings: &'static [(Shape, &'static [&'static str])],
    pub(crate) only_in_opentofu: &'static [&'static str],
    pub(crate) unsupported: &'static [&'static str],
    pub(crate) open: Open,
}

/// Makes a backend from its settings, and contacts nothing.
type Open = fn(&Reader<'_>) -> Result<Arc<dyn Backend>, Diagnostic>;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    Flag,
    Number,
    Set,
    Map,
}

impl Shape {
    fn ty(self) -> Type {
        match self {
            Shape::Text => Type::String,
            Shape::Flag => Type::Bool,
            Shape::Number => Type::Number,
            Shape::Set => Type::set(Type::String),
            Shape::Map => Type::map(Type::String),
        }
    }
}

impl Kind {
    /// The type of each top-level setting.
    pub(crate) fn types(&self) -> BTreeMap<&'static str, Type> {
        let mut types = BTreeMap::new();
        let mut objects: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for (name, shape) in self.all_settings() {
            match name.split_once('.') {
                Some((object, member)) => {
                    objects.entry(object).or_default().insert(member, shape.ty())
                }
                None => types.insert(name, shape.ty()),
            };
        }
        for (name, members) in objects {
            let optional = members.keys().map(|&member| member.into()).collect();
            types.insert(name, Type::object_with_optional(members.into_iter().collect(), optional));
        }
        types
    }

    /// Refuses a setting that does not exist or is not supported. If it is an object, that goes for
    /// the `members` that are set in it.
    pub(crate) fn check<'m>(
        &self,
        name: &str,
        mut members: impl Iterator<Item = &'m str>,
    ) -> Result<(), Diagnostic> {
        let prefix = format!("{name}.");
        if self.all_settings().any(|(known, _)| known.starts_with(&prefix)) {
            return members.try_for_each(|member| self.check_name(&format!("{prefix}{member}")));
        }
        self.check_name(name)
    }

    fn check_name(&self, name: &str) -> Result<(), Diagnostic> {
        let detail = if self.unsupported.contains(&name) {
            format!("trueform's {} backend does not support {name}.", self.name)
        } else if self.all_settings().any(|(known, _)| known == name) {
            return Ok(());
        } else {
            format!("trueform's {} backend has no setting {name}.", self.name)
        };
        Err(Diagnostic::error(Code::Unsupported, "Unsupported backend setting", detail))
    }

    fn all_settings(&self) -> impl Iterator<Item = (&'static str, Shape)> {
        self.settings.iter().flat_map(|(shape, names)| names.iter().map(|name| (*name, *shape)))
    }
}
