//! The language's `==`, which may not be decided yet.

use trueform_value::{Bound, Data, Number, Type, Value};

use crate::unknown::range;

/// Whether the values are equal, or `None` if that depends on an unknown. Nothing is converted,
/// but all nulls are equal. Marks are ignored.
pub(crate) fn equal(a: &Value, b: &Value) -> Option<bool> {
    match (a.data(), b.data()) {
        (Data::Unknown(_), Data::Unknown(_)) => None,
        (Data::Unknown(_), _) if could_be(a, b) => None,
        (_, Data::Unknown(_)) if could_be(b, a) => None,
        (Data::Unknown(_), _) | (_, Data::Unknown(_)) => Some(false),
        (Data::Null(_), _) | (_, Data::Null(_)) => Some(a.is_null() && b.is_null()),
        _ if has_untyped_unknown(a) || has_untyped_unknown(b) => {
            let could_match = a.ty().conforms_to(b.ty()) || b.ty().conforms_to(a.ty());
            if could_match { None } else { Some(false) }
        }
        _ if a.ty() != b.ty() => Some(false),
        _ if a.is_wholly_known() && b.is_wholly_known() => Some(a.order(b).is_eq()),
        (Data::List(a), Data::List(b)) | (Data::Tuple(a), Data::Tuple(b)) => {
            if a.len() != b.len() {
                return Some(false);
            }
            all_equal(a.iter().zip(b.iter()))
        }
        (Data::Map(a), Data::Map(b)) | (Data::Object(a), Data::Object(b)) => {
            if !a.keys().eq(b.keys()) {
                return Some(false);
            }
            all_equal(a.values().zip(b.values()))
        }
        _ => None,
    }
}

/// The first pair that is not certainly equal decides.
fn all_equal<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Option<bool> {
    pairs.map(|(a, b)| equal(a, b)).find(|same| *same != Some(true)).unwrap_or(Some(true))
}

fn has_untyped_unknown(value: &Value) -> bool {
    #[derive(PartialEq)]
    struct HasUntypedUnknown;
    match value.data() {
        _ if value.is_wholly_known() => false,
        Data::Unknown(unknown) => unknown.ty().has_dynamic(),
        _ => value.derive(HasUntypedUnknown, || {
            value.children().any(|(_, part)| has_untyped_unknown(part))
        }),
    }
}

/// Whether `unknown` may turn out to be `known`.
fn could_be(unknown: &Value, known: &Value) -> bool {
    let limits = range(unknown);
    let within = |bound: &Option<Bound>, number: &Number, side| {
        bound.as_ref().is_none_or(|bound| {
            number.exact_cmp(&bound.value) == side || (bound.inclusive && *number == bound.value)
        })
    };
    match known.data() {
        Data::Null(_) => !limits.not_null,
        _ if !known.ty().conforms_to(unknown.ty()) => {
            has_untyped_unknown(known) && unknown.ty().conforms_to(known.ty())
        }
        Data::String(text) => limits.prefix.is_none_or(|prefix| text.starts_with(&*prefix)),
        Data::Number(number) => {
            within(&limits.lower, number, std::cmp::Ordering::Greater)
                && within(&limits.upper, number, std::cmp::Ordering::Less)
        }
        _ if matches!(unknown.ty(), Type::List(_) | Type::Set(_) | Type::Map(_)) => {
            let length = range(known);
            length.max_length.is_none_or(|most| most >= limits.min_length)
                && limits.max_length.is_none_or(|most| most >= length.min_length)
        }
        _ => true,
    }
}
