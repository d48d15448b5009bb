//! What the derives' code calls. Not part of the public API.
//!
//! Each trait here exists so that a mistake in a declaration is reported in the declaration's terms.

use std::ops::RangeBounds;

pub use serde;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use crate::change::Patch;
pub use crate::data::Uses;
use crate::error::caught;
pub use crate::json::Mapped;
use crate::json::{Body, Purpose, reply};
use crate::operation::logging;
#[cfg(feature = "http")]
pub use crate::rest::routes::{Route, Routes};
pub use crate::schema::Cleared;
use crate::schema::JsonPath;
use crate::secrets::Secrets;
use crate::untyped::Rule;
use crate::{Data, Number, Object, Result, Textual, Value};

/// What an option may be given as the value of a `T`.
#[diagnostic::on_unimplemented(
    message = "this is `{Self}`, but the field holds `{T}`",
    label = "write a value of type `{T}` here"
)]
pub trait Literal<T> {
    fn literal(self) -> Value;
}

#[diagnostic::do_not_recommend]
impl<T: Data> Literal<T> for T {
    fn literal(self) -> Value {
        self.to_value()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Textual> Literal<T> for &str {
    fn literal(self) -> Value {
        self.into()
    }
}

#[diagnostic::do_not_recommend]
impl Literal<Number> for i64 {
    fn literal(self) -> Value {
        self.into()
    }
}

pub fn literal<T, L: Literal<T>>(value: L) -> Value {
    value.literal()
}

#[diagnostic::on_unimplemented(
    message = "`range` is for numbers, durations and times, and this field holds `{Self}`",
    note = "write `length` for a string, or `size` for a collection"
)]
pub trait Ranged: Data + PartialOrd {}

macro_rules! ranged {
    ($($ty:ty)*) => {$(#[diagnostic::do_not_recommend] impl Ranged for $ty {})*};
}

ranged!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64 Number);
ranged!(std::time::Duration std::time::SystemTime);

pub fn range<T: Ranged>(range: impl RangeBounds<T> + Send + Sync + 'static) -> Rule {
    Rule::range(range)
}

pub fn member<T: Data>(object: &Value, name: &str) -> Result<T> {
    T::from_value(object.get(name)).map_err(|error| error.at(name))
}

pub fn validate<T: Data>(check: impl Fn(&T) -> Result<()> + Send + Sync + 'static) -> Rule {
    Rule::custom(move |value| check(&T::from_value(value)?))
}

/// A value that does not decode is left for validation to refuse.
pub fn compare_by<T: Data, K: Data>(
    meaning: impl Fn(&T) -> K + Send + Sync + 'static,
) -> impl Fn(&Value) -> Value + Send + Sync + 'static {
    move |value| T::from_value(value).map_or_else(|_| value.clone(), |v| meaning(&v).to_value())
}

/// Without both values there is no telling, and replacing is the answer that always works.
pub fn replace_if<T: Data>(
    test: impl Fn(&T, &T) -> bool + Send + Sync + 'static,
) -> impl Fn(&Value, &Value) -> bool + Send + Sync + 'static {
    move |before, after| match (T::from_value(before), T::from_value(after)) {
        (Ok(before), Ok(after)) => test(&before, &after),
        _ => true,
    }
}

/// One step of an upgrade or a move.
pub fn step<A: Data, B: Data>(
    convert: impl Fn(A) -> Result<B> + Send + Sync + 'static,
) -> impl Fn(&Value) -> Result<Value> + Send + Sync + 'static {
    move |old| {
        // Only the function's own argument says which attributes of an old state are secret.
        let secrets = Secrets::new();
        if let Some(schema) = A::shape().schema() {
            secrets.learn(schema, old);
            logging::learn_secrets(schema, old);
        }
        let converted = caught(|| Ok(convert(A::from_value(old)?)?.to_value()));
        converted.map_err(|error| error.reworded(|message| secrets.mask(message)))
    }
}

/// The attribute name of a field of `T`.
pub fn attribute<T: Object>(field: &'static str) -> &'static str {
    T::RENAMED.iter().find(|(from, _)| *from == field).map_or(field, |(_, to)| to)
}

pub fn is_object<T: Object>() {}

/// An object of these attributes, and of those in each `flattened` object.
pub fn object<const N: usize, const M: usize>(
    attributes: [(&str, Value); N],
    flattened: [Value; M],
) -> Value {
    let mut object = Value::map(attributes);
    flattened.into_iter().for_each(|part| object.extend(part));
    object
}

/// An object of `all` the variants of an enum, in which only one is set.
pub fn variant(all: &[&str], (name, value): (&str, Value)) -> Value {
    let mut object = Value::map(all.iter().map(|&name| (name, Value::Null)));
    object.set(name, value);
    object
}

pub fn deserialize_reply<'de, T: Mapped, D: Deserializer<'de>>(json: D) -> Result<T, D::Error> {
    let value = reply::decode(T::mapped(), &Value::deserialize(json)?);
    value.and_then(|value| T::from_value(&value)).map_err(D::Error::custom)
}

pub fn serialize_reply<T: Mapped, S: Serializer>(object: &T, json: S) -> Result<S::Ok, S::Error> {
    body::<T>(&object.to_value(), Purpose::Reply).serialize(json)
}

pub fn serialize_create<T: Mapped, S: Serializer>(
    want: &T::Input,
    json: S,
) -> Result<S::Ok, S::Error> {
    body::<T>(&want.to_value(), Purpose::Create).serialize(json)
}

pub fn serialize_update<T: Mapped, S: Serializer>(
    patch: &Patch,
    json: S,
) -> Result<S::Ok, S::Error> {
    let sent = T::mapped().schema().map(|schema| patch.body(schema)).unwrap_or_default();
    body::<T>(&sent, Purpose::Update).serialize(json)
}

fn body<'a, T: Mapped>(value: &'a Value, purpose: Purpose) -> Body<'a> {
    Body { shape: T::mapped(), value, purpose, within: JsonPath::default() }
}

/// Its argument, which is the code for `#[tf(rest)]`.
#[cfg(feature = "http")]
#[doc(hidden)]
#[macro_export]
macro_rules! with_http {
    ($($code:tt)*) => { $($code)* };
}

/// An error in place of its argument, which is the code for `#[tf(rest)]`.
#[cfg(not(feature = "http"))]
#[doc(hidden)]
#[macro_export]
macro_rules! with_http {
    ($($code:tt)*) => {
        compile_error!(
            "`rest` needs a feature of the SDK; run `cargo add trueform --features http`"
        );
    };
}
