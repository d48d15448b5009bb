//! Declaring a struct of flags and operands.

use std::fmt::Display;
use std::str::FromStr;

use trueform_value::Diagnostic;

use super::{Arguments, Kind, Parameter, usage_error};

/// A struct that a command line is parsed into.
pub(crate) trait Flags: Sized {
    fn parameters() -> Vec<Parameter>;

    fn read(arguments: &Arguments) -> Result<Self, Diagnostic>;
}

/// Declares structs that implement [`Flags`].
///
/// Each entry is `field: Type = f(..)`, where `f` is a function of this module, or `..SHARED` to
/// accept flags from `shared_flags`. Help lists the flags in this order.
macro_rules! flags {
    ($(
        $(#[$docs:meta])*
        struct $name:ident {
            $(..$leading:ident,)*
            $($field:ident: $type:ty = $declaration:expr, $(..$shared:ident,)*)*
        }
    )*) => {$(
        $(#[$docs])*
        pub(super) struct $name {
            $(pub(super) $field: $type,)*
        }

        impl $crate::flags::Flags for $name {
            fn parameters() -> Vec<$crate::flags::Parameter> {
                let mut parameters = Vec::new();
                $(parameters.extend($leading);)*
                $(
                    parameters.extend($crate::flags::Field::<$type>::parameters($declaration));
                    $(parameters.extend($shared);)*
                )*
                parameters
            }

            fn read(
                _arguments: &$crate::flags::Arguments,
            ) -> Result<Self, trueform_value::Diagnostic> {
                Ok(Self { $($field: $declaration.read(_arguments)?,)* })
            }
        }
    )*};
}
pub(crate) use flags;

/// For a command that takes nothing.
impl Flags for () {
    fn parameters() -> Vec<Parameter> {
        Vec::new()
    }

    fn read(_: &Arguments) -> Result<Self, Diagnostic> {
        Ok(())
    }
}

/// How a field of type `T` is declared and read.
pub(crate) struct Field<T> {
    parameters: Vec<Parameter>,
    read: Box<Reader<T>>,
}

type Reader<T> = dyn FnOnce(&Arguments) -> Result<T, Diagnostic>;

impl<T: 'static> Field<T> {
    fn new(parameter: Parameter, read: fn(&Arguments, Parameter) -> Result<T, Diagnostic>) -> Self {
        let read = Box::new(move |arguments: &Arguments| read(arguments, parameter));
        Self { parameters: vec![parameter], read }
    }

    pub(crate) fn parameters(self) -> Vec<Parameter> {
        self.parameters
    }

    /// A group, less one of its flags.
    pub(crate) fn without(mut self, flag: Parameter) -> Self {
        self.parameters.retain(|parameter| *parameter != flag);
        self
    }

    pub(crate) fn read(self, arguments: &Arguments) -> Result<T, Diagnostic> {
        (self.read)(arguments)
    }
}

impl Field<bool> {
    /// Has a switch choose between two values.
    pub(crate) fn choose<T: 'static>(self, if_on: T, if_off: T) -> Field<T> {
        let Self { parameters, read } = self;
        let choose = |arguments: &Arguments| Ok(if read(arguments)? { if_on } else { if_off });
        Field { parameters, read: Box::new(choose) }
    }
}

/// A type that one word is parsed into.
pub(crate) trait Word: FromStr<Err: Display> + 'static {}

impl<T: FromStr<Err: Display> + 'static> Word for T {}

/// A switch that is off unless it is given.
pub(crate) fn off(name: &'static str, help: &'static str) -> Field<bool> {
    Field::new(Parameter::off(name, help), |arguments, flag| Ok(arguments.is_on(flag)))
}

/// A switch that is on unless it is turned off. `help` says what turning it off does.
pub(crate) fn on(name: &'static str, help: &'static str) -> Field<bool> {
    Field::new(Parameter::on(name, help), |arguments, flag| Ok(arguments.is_on(flag)))
}

/// A flag with a value. If it is repeated, the last one wins.
pub(crate) fn value<T: Word>(
    name: &'static str,
    placeholder: &'static str,
    help: &'static str,
) -> Field<Option<T>> {
    Field::new(Parameter::value(name, placeholder, help), Arguments::last)
}

/// A flag of which every value counts.
pub(crate) fn values<T: Word>(
    name: &'static str,
    placeholder: &'static str,
    help: &'static str,
) -> Field<Vec<T>> {
    Field::new(Parameter::value(name, placeholder, help), Arguments::all)
}

/// Exactly one word.
pub(crate) fn operand<T: Word>(name: &'static str) -> Field<T> {
    let kind = Kind::Operand { is_required: true, repeats: false };
    Field::new(Parameter::new(name, kind, ""), |arguments, operand| {
        arguments.last(operand)?.ok_or_else(|| usage_error(format!("{} is missing.", operand.name)))
    })
}

/// At most one word.
pub(crate) fn optional_operand<T: Word>(name: &'static str) -> Field<Option<T>> {
    let kind = Kind::Operand { is_required: false, repeats: false };
    Field::new(Parameter::new(name, kind, ""), Arguments::last)
}

/// At least one word.
pub(crate) fn operands<T: Word>(name: &'static str) -> Field<Vec<T>> {
    let kind = Kind::Operand { is_required: true, repeats: true };
    Field::new(Parameter::new(name, kind, ""), Arguments::all)
}

/// Any number of words.
pub(crate) fn optional_operands<T: Word>(name: &'static str) -> Field<Vec<T>> {
    let kind = Kind::Operand { is_required: false, repeats: true };
    Field::new(Parameter::new(name, kind, ""), Arguments::all)
}

/// Another struct of flags, which several commands take.
pub(crate) fn group<T: Flags + 'static>() -> Field<T> {
    Field { parameters: T::parameters(), read: Box::new(T::read) }
}
