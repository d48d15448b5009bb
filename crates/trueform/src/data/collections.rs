//! Options, lists, sets and maps.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use super::{Data, Uses, must_be};
use crate::schema::Shape;
use crate::{Result, Value};

impl<T: Data> Data for Option<T> {
    type Input = Option<T::Input>;

    const USES: Uses = T::USES;

    fn shape() -> Shape {
        T::shape().nullable()
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn from_value(value: &Value) -> Result<Self> {
        if value.is_null() { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

macro_rules! sequence {
    ($collection:ident, $shape:ident $(, $($bound:tt)+)?) => {
        impl<T: Data> Data for $collection<T> $(where T: $($bound)+, T::Input: $($bound)+)? {
            type Input = $collection<T::Input>;

            const USES: Uses = T::USES;

            fn shape() -> Shape {
                Shape::$shape(T::shape())
            }

            fn to_value(&self) -> Value {
                Value::List(self.iter().map(T::to_value).collect())
            }

            fn from_value(value: &Value) -> Result<Self> {
                let Value::List(items) = value else { return Err(must_be("a list")) };
                let decode = |(at, item)| T::from_value(item).map_err(|error| error.at_index(at));
                items.iter().enumerate().map(decode).collect()
            }
        }
    };
}

sequence!(Vec, list);
sequence!(BTreeSet, set, Ord);
sequence!(HashSet, set, Eq + Hash);

macro_rules! maps {
    ($($map:ident)*) => {$(
        impl<T: Data> Data for $map<String, T> {
            type Input = $map<String, T::Input>;

            const USES: Uses = T::USES;

            fn shape() -> Shape {
                Shape::map(T::shape())
            }

            fn to_value(&self) -> Value {
                Value::map(self.iter().map(|(key, item)| (key, item.to_value())))
            }

            fn from_value(value: &Value) -> Result<Self> {
                let Value::Map(entries) = value else { return Err(must_be("a map")) };
                let decode = |(key, item): (&String, _)| {
                    Ok((key.clone(), T::from_value(item).map_err(|error| error.at_key(key))?))
                };
                entries.iter().map(decode).collect()
            }
        }
    )*};
}

maps!(BTreeMap HashMap);
