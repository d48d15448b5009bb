//! What one type of backend declares: its settings, and how to open it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trueform_value::{Code, Diagnostic, Type};

use crate::backend::Backend;
use crate::reader::Reader;

pub(crate) struct Kind {
    pub(crate) name: &'static str,
    /// Names with their shape. A dot puts one inside an object or a block. Terraform's must all be
    /// here, also those that we refuse, since each counts in the hash that `init` records.
    pub(crate) settings: &'static [(Shape, &'static [&'static str])],
    pub(crate) only_in_opentofu: &'static [&'static str],
    pub(crate) unsupported: &'static [&'static str],
    pub(crate) open: Open,
}

/// Makes a backend from its settings, and contacts nothing.
type Open = fn(&Reader<'_>) -> Result<Arc<dyn Backend>, Diagnostic>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Text,
    Flag,
    Number,
    List,
    Set,
    Map,
    /// A value of any type. It is recorded as an object with a `value` and a `type`.
    Any,
    /// A nested block, whose arguments are listed with a dot.
    Block,
}

impl Kind {
    /// The type of each top-level setting.
    pub(crate) fn types(&self) -> BTreeMap<&'static str, Type> {
        let names = self.all_settings().filter_map(|(name, _)| name.split('.').next());
        names.collect::<BTreeSet<_>>().into_iter().map(|name| (name, self.ty(name))).collect()
    }

    fn ty(&self, name: &str) -> Type {
        match self.shape(name) {
            Some(Shape::Text) => Type::String,
            Some(Shape::Flag) => Type::Bool,
            Some(Shape::Number) => Type::Number,
            Some(Shape::List) => Type::list(Type::String),
            Some(Shape::Set) => Type::set(Type::String),
            Some(Shape::Map) => Type::map(Type::String),
            Some(Shape::Any) => Type::Dynamic,
            Some(Shape::Block) | None => self.object_type(name),
        }
    }

    fn object_type(&self, name: &str) -> Type {
        let prefix = format!("{name}.");
        let members: BTreeMap<_, _> = self
            .all_settings()
            .filter_map(|(path, _)| Some((path.strip_prefix(&prefix)?, self.ty(path))))
            .collect();
        let optional = members.keys().map(|&member| member.into()).collect();
        Type::object_with_optional(members.into_iter().collect(), optional)
    }

    /// `None` for an unknown name, and for an object, of which only the members are listed.
    fn shape(&self, name: &str) -> Option<Shape> {
        self.all_settings().find(|(known, _)| *known == name).map(|(_, shape)| shape)
    }

    pub(crate) fn is_block(&self, name: &str) -> bool {
        self.shape(name) == Some(Shape::Block)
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
        } else if self.shape(name).is_some() {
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
