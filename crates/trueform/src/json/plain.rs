//! Serde for values, and for the types that need no declaration.

use serde::de::{Error as _, IgnoredAny};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Data, Json, Local, Network, Number, Result, Unreadable, Value, WriteOnly};

/// An unknown is an error.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Unknown => Err(S::Error::custom("the value is not known until apply")),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(entries) => entries.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Only serde_json knows how it hands over a number under each of its features.
        let json = serde_json::Value::deserialize(deserializer)?;
        from_json(json).map_err(D::Error::custom)
    }
}

fn from_json(json: serde_json::Value) -> Result<Value> {
    use serde_json::Value as From;
    Ok(match json {
        From::Null => Value::Null,
        From::Bool(value) => value.into(),
        From::Number(number) => Value::Number(number.to_string().parse()?),
        From::String(text) => text.into(),
        From::Array(items) => Value::List(items.into_iter().map(from_json).collect::<Result<_>>()?),
        From::Object(entries) => {
            let entries = entries.into_iter().map(|(key, item)| Ok((key, from_json(item)?)));
            Value::Map(entries.collect::<Result<_>>()?)
        }
    })
}

/// A number that no 128-bit integer or `f64` spells is an error, since it would be rounded.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(whole) = self.to_i64() {
            return serializer.serialize_i64(whole);
        }
        if let Some(whole) = self.0.to_i128() {
            return match u64::try_from(whole) {
                Ok(whole) => serializer.serialize_u64(whole),
                Err(_) => serializer.serialize_i128(whole),
            };
        }
        let float = self.to_f64();
        if !float.is_finite() || float.to_value() != self.to_value() {
            return Err(S::Error::custom("the number has more digits than can be sent; round it"));
        }
        serializer.serialize_f64(float)
    }
}

macro_rules! by_value {
    ($trait:ident for $($ty:ty),*) => {$( by_value!(@$trait $ty); )*};
    (@Serialize $ty:ty) => {
        impl Serialize for $ty {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.to_value().serialize(serializer)
            }
        }
    };
    (@Deserialize $ty:ty) => {
        impl<'de> Deserialize<'de> for $ty {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::from_value(&Value::deserialize(deserializer)?).map_err(D::Error::custom)
            }
        }
    };
}

by_value!(Serialize for Json, Network);
by_value!(Deserialize for Json, Network, Number);

macro_rules! stand_ins {
    ($($name:ident),*) => {$(
        /// As null, since it holds nothing.
        impl<T> Serialize for $name<T> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_none()
            }
        }

        /// From anything, or from a field that is missing.
        impl<'de, T> Deserialize<'de> for $name<T> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Option::<IgnoredAny>::deserialize(deserializer).map(|_| Self::new())
            }
        }
    )*};
}

stand_ins!(Unreadable, WriteOnly, Local);
