//! The Rust types that fields can have.

mod collections;
mod formats;
mod ranges;
mod scalars;
mod texts;
mod timeouts;
mod uses;
pub mod validate;
mod wrappers;

use std::fmt::Debug;

use crate::schema::{Rule, Schema, Shape};
use crate::{Error, Result, Value};

pub use formats::{Json, Network};
pub use texts::{Base64, Email, Hostname, HttpUrl, MacAddress, Regex, Url, Uuid};
pub use uses::Uses;
pub use wrappers::{Local, Secret, Unreadable, WriteOnly};

/// A type that a field can have.
///
/// Derive [`Object`](derive@crate::Object) for a struct and [`Enum`](derive@crate::Enum) for an
/// enum. Implement this by hand for a type with a spelling of its own:
///
/// ```
/// use trueform::untyped::Shape;
/// use trueform::{Data, Error, Result, Value};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Hostname(String);
///
/// impl Data for Hostname {
///     type Input = Self;
///
///     fn shape() -> Shape {
///         Shape::string().parsed_as::<Self>()
///     }
///
///     fn to_value(&self) -> Value {
///         self.0.to_value()
///     }
///
///     fn from_value(value: &Value) -> Result<Self> {
///         match String::from_value(value)?.trim_end_matches('.') {
///             "" => Err(Error::new("must be a host name")),
///             name => Ok(Self(name.to_lowercase())),
///         }
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a field",
    label = "trueform does not know this type",
    note = "write `#[derive(trueform::Object)]` on a struct or `#[derive(trueform::Enum)]` on an enum, or implement `trueform::Data`"
)]
pub trait Data: Sized + Send + Sync + 'static {
    /// What the user writes: this type without its outputs, at every depth.
    type Input: Data<Input = Self::Input> + Clone + Debug + PartialEq;

    #[doc(hidden)]
    const USES: Uses = Uses::NONE;

    /// The Terraform type, with its rules and what makes two values the same.
    fn shape() -> Shape;

    /// This as a value of its [shape](Self::shape).
    fn to_value(&self) -> Value;

    /// The inverse of [`to_value`](Self::to_value). An error should not repeat the value, which
    /// may be a secret.
    fn from_value(value: &Value) -> Result<Self>;
}

/// What the user writes for a `T`: `HostInput` for an object `Host`, and otherwise just `T`.
pub type Input<T> = <T as Data>::Input;

/// A type that users write as a string, so that `default`, `sentinel` and `one_of` take string
/// literals for it. Those are checked when the provider starts.
pub trait Textual: Data {}

impl Textual for String {}
impl Textual for Json {}
impl Textual for Network {}
impl Textual for std::net::IpAddr {}
impl Textual for std::net::Ipv4Addr {}
impl Textual for std::net::Ipv6Addr {}
impl Textual for std::time::Duration {}
impl Textual for std::time::SystemTime {}
impl Textual for Secret<String> {}

/// A struct of attributes: a nested object, a data source or a provider's configuration.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an object",
    note = "`block` and `key` need a struct with `#[derive(trueform::Object)]`, as do a data source and a provider's configuration"
)]
pub trait Object: Data {
    /// The fields whose attribute has another name, with that name.
    #[doc(hidden)]
    const RENAMED: &'static [(&'static str, &'static str)] = &[];

    /// The attributes and their rules.
    fn schema() -> Schema;
}

/// An enum whose variants are the allowed strings.
pub trait Enum: Data {
    /// The variant as users write it.
    fn as_str(&self) -> &'static str;

    /// The variant that is written so.
    fn parse(text: &str) -> Result<Self> {
        Self::from_value(&text.into())
    }
}

/// The configuration of a provider that has none.
impl Object for () {
    fn schema() -> Schema {
        Schema::new("empty")
    }
}

impl Data for () {
    type Input = Self;

    fn shape() -> Shape {
        Shape::object(Self::schema())
    }

    fn to_value(&self) -> Value {
        Value::Map(Default::default())
    }

    fn from_value(_: &Value) -> Result<Self> {
        Ok(())
    }
}

impl Data for Value {
    type Input = Self;

    fn shape() -> Shape {
        Shape::dynamic()
    }

    fn to_value(&self) -> Value {
        self.clone()
    }

    fn from_value(value: &Value) -> Result<Self> {
        Ok(value.clone())
    }
}

impl Shape {
    /// Accepts only what parses as a `T`, and compares values by what `T` makes of them.
    pub fn parsed_as<T: Data>(self) -> Self {
        self.parsed_by::<T>(parses::<T>())
    }

    /// Likewise, for a type that documentation calls `what`.
    fn spelt_as<T: Data>(self, what: &str) -> Self {
        self.parsed_by::<T>(parses::<T>().doc(format!("must be {what}")))
    }

    fn parsed_by<T: Data>(self, rule: Rule) -> Self {
        self.rule(rule).compare_by(|value| {
            T::from_value(value).map_or_else(|_| value.clone(), |parsed| parsed.to_value())
        })
    }
}

fn parses<T: Data>() -> Rule {
    Rule::custom(|value| T::from_value(value).map(drop))
}

/// `value` as a `T`, if it is wholly known and is one.
pub(crate) fn decode_known<T: Data>(value: &Value) -> Option<T> {
    if value.is_known() { T::from_value(value).ok() } else { None }
}

fn must_be(what: &str) -> Error {
    Error::new(format!("must be {what}"))
}
