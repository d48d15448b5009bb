//! What the derives' code calls. Not part of the public API.
//!
//! Each trait here exists so that a mistake in a declaration is reported in the declaration's terms.

use std::ops::RangeBounds;

use crate::error::caught;
use crate::operation::logging;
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
