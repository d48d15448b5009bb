//! Flags in Go's style: one dash or two, `-name=value` or `-name value`, and all before the operands.
//!
//! A command declares a struct with [`flags!`]. Its help, its completions and its parsing all come
//! from that declaration, which is the only place where a flag's name is written.

mod fields;
mod parse;

use trueform_value::{Code, Diagnostic};

pub(crate) use fields::{
    Field, Flags, flags, group, off, on, operand, operands, optional_operand, optional_operands,
    value, values,
};
pub(crate) use parse::{Arguments, asks_for_help, boolean, did_you_mean, name_of};

/// A flag or an operand that a command accepts.
#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    /// A flag's name without its dash, or what help calls an operand.
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) help: &'static str,
    /// It is one of `shared_flags`. A command's own flag of the same name is another parameter, as
    /// `output -json` does not ask for the event stream.
    is_shared: bool,
}

impl PartialEq for Parameter {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.is_shared == other.is_shared
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// A flag that is true or false.
    Switch { default: bool },
    /// A flag that takes a value, which help calls by this name. It may be repeated.
    Value(&'static str),
    /// A word after the flags. Only a command's last operand may be optional or repeat.
    Operand { is_required: bool, repeats: bool },
}

impl Parameter {
    const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self { name, kind, help, is_shared: false }
    }

    pub(crate) const fn off(name: &'static str, help: &'static str) -> Self {
        Self::new(name, Kind::Switch { default: false }, help)
    }

    /// A switch that is on unless it is turned off. `help` says what turning it off does.
    pub(crate) const fn on(name: &'static str, help: &'static str) -> Self {
        Self::new(name, Kind::Switch { default: true }, help)
    }

    pub(crate) const fn value(name: &'static str, value: &'static str, help: &'static str) -> Self {
        Self::new(name, Kind::Value(value), help)
    }

    pub(crate) const fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    fn is_operand(&self) -> bool {
        matches!(self.kind, Kind::Operand { .. })
    }
}

/// So that [`flags!`] takes one shared flag as it takes a list of them.
impl IntoIterator for Parameter {
    type Item = Self;
    type IntoIter = std::iter::Once<Self>;

    fn into_iter(self) -> Self::IntoIter {
        std::iter::once(self)
    }
}

/// All that one command accepts.
pub(crate) struct Syntax {
    pub(crate) command: &'static str,
    /// In the order in which help lists them.
    pub(crate) parameters: Vec<Parameter>,
}

impl Syntax {
    pub(crate) fn flags(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| !parameter.is_operand())
    }

    /// Such as `trueform state list [FLAGS] [ADDRESS...]`.
    pub(crate) fn usage(&self) -> String {
        let mut usage = format!("trueform {} [FLAGS]", self.command);
        for Parameter { name, kind, .. } in &self.parameters {
            let Kind::Operand { is_required, repeats } = *kind else { continue };
            let dots = if repeats { "..." } else { "" };
            usage +=
                &if is_required { format!(" {name}{dots}") } else { format!(" [{name}{dots}]") };
        }
        usage
    }
}

pub(crate) fn usage_error(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Usage, "Invalid command line", detail)
}
