//! Common rules, for `#[tf(validate = ...)]`.
//!
//! ```
//! use std::collections::BTreeMap;
//! use trueform::{Hostname, Object, validate};
//!
//! #[derive(Object)]
//! struct Site {
//!     #[tf(validate = validate::none_of(["admin", "root"]))]
//!     owner: String,
//!     #[tf(ordered, validate = validate::unique)]
//!     aliases: Vec<Hostname>,
//!     #[tf(validate = validate::multiple_of(64))]
//!     memory_mb: u32,
//!     #[tf(validate = validate::keys_match("[a-z]{1,63}"))]
//!     labels: BTreeMap<String, String>,
//! }
//! ```
//!
//! Generated documentation does not show a `validate` function, so state the rule in the field's
//! doc comment. No message repeats the user's value.

use std::collections::BTreeMap;

use super::{Data, must_be};
use crate::schema::meaning::{Scope, meaning};
use crate::schema::{Kind, Rule, Shape};
use crate::{Error, Result, Value};

/// The value, or each element of a collection, is none of these. They are compared as its type
/// compares, so a [`Hostname`](crate::Hostname) is refused in any case.
pub fn none_of<T: Data>(
    refused: impl IntoIterator<Item = impl Into<Value>>,
) -> impl Fn(&T) -> Result<()> {
    let refused: Vec<Value> = refused.into_iter().map(Into::into).collect();
    move |value| {
        let shape = T::shape();
        let meaning_of = |value: &Value| meaning(shape.leaf(), value, Scope::Everything);
        let meanings: Vec<_> = refused.iter().map(meaning_of).collect();
        each(&shape, &value.to_value(), &|leaf| {
            if !meanings.contains(&meaning_of(leaf)) {
                return Ok(());
            }
            let list: Vec<_> = refused.iter().map(Value::to_string).collect();
            Err(Error::new(format!("must not be {}", list.join(" or "))))
        })
    }
}

/// No two elements of the list mean the same, as their type compares them.
pub fn unique<T: Data>(elements: &[T]) -> Result<()> {
    let shape = T::shape();
    let mut seen = BTreeMap::new();
    for (index, element) in elements.iter().enumerate() {
        let meaning = meaning(&shape, &element.to_value(), Scope::Everything);
        if let Some(first) = seen.insert(meaning, index) {
            return Err(Error::new(format!("must not repeat element {first}")).at_index(index));
        }
    }
    Ok(())
}

/// The string, or each string in a collection, has something besides white space.
pub fn not_blank<T: Data>(value: &T) -> Result<()> {
    each(&T::shape(), &value.to_value(), &|leaf| match leaf.as_str() {
        Some(text) if text.trim().is_empty() => Err(Error::new("must not be blank")),
        Some(_) => Ok(()),
        None => Err(misapplied("not_blank", "strings")),
    })
}

/// The whole number is a multiple of `step`.
pub fn multiple_of<T: Copy + Into<i128>>(step: u64) -> impl Fn(&T) -> Result<()> {
    move |&number| {
        if number.into().unsigned_abs().is_multiple_of(step.into()) {
            return Ok(());
        }
        Err(must_be(&format!("a multiple of {step}")))
    }
}

/// The whole of each key of the map matches a regular expression, as with the `pattern` option.
pub fn keys_match<T: Data>(pattern: &str) -> impl Fn(&T) -> Result<()> + use<T> {
    let rule = Rule::pattern(pattern);
    move |map| {
        let Value::Map(entries) = map.to_value() else {
            return Err(misapplied("keys_match", "maps"));
        };
        for key in entries.keys() {
            let about_key =
                |error: Error| error.reworded(|why| format!("the key {why}")).at_key(key);
            (rule.check)(&key.as_str().into()).map_err(about_key)?;
        }
        Ok(())
    }
}

/// Checks `value`, or each innermost element of it that is not null.
fn each(shape: &Shape, value: &Value, check: &impl Fn(&Value) -> Result<()>) -> Result<()> {
    match &shape.kind {
        _ if value.is_null() => {}
        Kind::List(element, arrangement) => {
            for (index, item) in value.items().iter().enumerate() {
                each(element, item, check)
                    .map_err(|error| error.under(&[arrangement.step(index)]))?;
            }
        }
        Kind::Map(element) => {
            for (key, item) in value.entries() {
                each(element, item, check).map_err(|error| error.at_key(key))?;
            }
        }
        _ => check(value)?,
    }
    Ok(())
}

fn misapplied(rule: &str, to: &str) -> Error {
    Error::new(format!("the provider checks this with `{rule}`, which is only for {to}"))
}
