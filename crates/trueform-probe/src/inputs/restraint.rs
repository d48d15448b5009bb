//! Why an attribute is kept from some or all other values.

use trueform_value::Type;

use crate::meaning::{Meaning, leads_away};
use crate::term::{Member, Term};
use crate::words::is_named;

/// Why an attribute keeps the meaning that the example gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Restraint {
    /// `-hold` names it.
    Held,
    /// It is the object's name, and cannot change by itself.
    Name,
    /// Another value could mean an object that the probe did not create.
    Reference,
    /// Another value could lead to another host, path or command.
    Outward,
    /// A shorter wait could leave a create unfinished.
    Timeout,
    /// It suggests protection, retention or privilege.
    Guarded,
}

impl Restraint {
    /// As the report's coverage spells it.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Name => "names that are repeated or computed",
            Self::Reference => "references",
            Self::Outward => "hosts, paths and commands",
            Self::Timeout => "timeouts",
            Self::Guarded => "only with -aggressive",
        }
    }
}

/// How another value for `member`, which now has `term`, could reach something that the probe did
/// not create.
pub(super) fn reach(member: Member<'_>, term: Option<&Term>) -> Option<Restraint> {
    let ty = member.attribute().map(|attribute| attribute.ty());
    if member.nested().is_some() {
        // Any change to a selector may widen it to other objects.
        return if is_named(member.name, "selector") { Some(Restraint::Reference) } else { None };
    }
    if ty == Some(Type::Bool) {
        return None;
    }
    let leaves = term.map(Term::leaves).unwrap_or_default();
    if leaves.iter().any(|leaf| matches!(leaf, Term::Reference(_))) {
        return Some(Restraint::Reference);
    }
    if ty.as_ref().is_some_and(|ty| *ty.element().unwrap_or(ty) == Type::Number) {
        return reach_of_number(member.name);
    }

    let mut examples: Vec<_> = leaves.iter().map(|leaf| leaf.as_str()).collect();
    if examples.is_empty() {
        examples.push(None);
    }
    for example in examples {
        match Meaning::guess(member, example) {
            Meaning::Outward => return Some(Restraint::Outward),
            Meaning::Reference | Meaning::Place => return Some(Restraint::Reference),
            _ => {}
        }
    }
    for (key, entry) in term.and_then(Term::as_map).into_iter().flatten() {
        if leads_away(key, entry.as_str().unwrap_or("")) {
            return Some(Restraint::Reference);
        }
    }
    None
}

fn reach_of_number(name: &str) -> Option<Restraint> {
    let last_word = name.rsplit('_').next().unwrap_or_default();
    if is_named(last_word, "port") {
        Some(Restraint::Outward)
    } else if is_named(last_word, "id uid gid pid owner parent") {
        Some(Restraint::Reference)
    } else {
        None
    }
}

pub(super) fn holds_text(member: Member<'_>) -> bool {
    let ty = member.attribute().map(|attribute| attribute.ty());
    ty.is_some_and(|ty| matches!(ty.element().unwrap_or(&ty), Type::String | Type::Dynamic))
}
