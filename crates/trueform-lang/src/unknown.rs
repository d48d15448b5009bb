//! Building unknowns, and reading what is certain about any value.

use trueform_value::{Bound, Data, Number, Refinements, Type, Value, normalize};

use crate::graphemes::graphemes;

/// A list this long or shorter is spelled out when only its length is certain.
const LONGEST_SPELLED_OUT: usize = 1 << 16;

/// An unknown whose type is unknown too.
pub(crate) fn dynamic() -> Value {
    Value::unknown(Type::Dynamic)
}

/// An unknown that will not be null.
pub(crate) fn present(ty: Type) -> Value {
    Value::refined(ty, Refinements::not_null())
}

/// `value`, which if unknown is now certain not to be null.
pub(crate) fn not_null(value: Value) -> Value {
    match value.refinements() {
        Some(known) if !known.not_null => {
            let known = Refinements { not_null: true, ..known.clone() };
            settled(value.ty().clone(), known).with_marks(value.marks())
        }
        _ => value,
    }
}

/// An unknown within limits, or the known value that is all they allow.
pub(crate) fn settled(ty: Type, known: Refinements) -> Value {
    let length = known.max_length.filter(|&max| max == known.min_length);
    let blanks = |element: &Type, count| vec![Value::unknown(element.clone()); count];
    match (&ty, length, &known.lower) {
        _ if !known.not_null => Value::refined(ty, known),
        (Type::Number, _, Some(only)) if only.inclusive && known.lower == known.upper => {
            Value::number(only.value.clone())
        }
        (Type::List(element), Some(count @ ..=LONGEST_SPELLED_OUT), _) => {
            Value::list(element, blanks(element, count))
        }
        (Type::Set(element), Some(count @ ..=1), _) => Value::set(element, blanks(element, count)),
        (Type::Map(element), Some(0), _) => Value::map::<&str>(element, []),
        _ => Value::refined(ty, known),
    }
}

/// A collection that is not null and has from `min_length` to `max_length` elements.
pub(crate) fn sized(ty: Type, min_length: usize, max_length: Option<usize>) -> Value {
    settled(ty, Refinements { min_length, max_length, ..Refinements::not_null() })
}

/// A count from `least` to `most`.
pub(crate) fn count(least: usize, most: Option<usize>) -> Value {
    let bound = |count: usize| Bound { value: Number::from(count), inclusive: true };
    let lower = Some(bound(least));
    let upper = most.map(bound);
    settled(Type::Number, Refinements { lower, upper, ..Refinements::not_null() })
}

/// A string that is `start` with more text after it. That text could combine with the last
/// character of `start`, so the character is certain only if it is a delimiter.
pub(crate) fn starting_with(start: &str) -> Value {
    let start = normalize(start);
    let last = graphemes(&start).last().unwrap_or_default();
    let is_delimiter = last.len() == 1 && "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'".contains(last);
    let certain = if is_delimiter { &start } else { &start[..start.len() - last.len()] };
    let prefix = if certain.is_empty() { None } else { Some(certain.into()) };
    Value::refined(Type::String, Refinements { prefix, ..Refinements::not_null() })
}

/// What is certain about `value`, whether or not it is known.
pub(crate) fn range(value: &Value) -> Refinements {
    let present = Refinements::not_null();
    let sized =
        |min_length, max| Refinements { min_length, max_length: Some(max), ..present.clone() };
    match value.data() {
        Data::Unknown(unknown) => unknown.refinements().clone(),
        Data::Null(_) => Refinements { max_length: Some(0), ..Refinements::default() },
        Data::Bool(_) => present,
        Data::Number(number) => {
            let bound = Some(Bound { value: number.clone(), inclusive: true });
            Refinements { lower: bound.clone(), upper: bound, ..present }
        }
        Data::String(text) => Refinements { prefix: Some(text.clone()), ..present },
        // Unknown elements may turn out to be equal.
        Data::Set(items) if !value.is_wholly_known() => sized(1, items.len()),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            sized(items.len(), items.len())
        }
        Data::Map(entries) | Data::Object(entries) => sized(entries.len(), entries.len()),
    }
}

/// Whether it is certain how many elements `value` has.
pub(crate) fn has_known_length(value: &Value) -> bool {
    let known = range(value);
    !value.is_unknown() && known.max_length == Some(known.min_length)
}

/// How many elements a sequence has or will have, if that is certain.
pub(crate) fn certain_length(sequence: &Value) -> Option<usize> {
    let known = range(sequence);
    match sequence.ty() {
        Type::Tuple(types) => Some(types.len()),
        _ => known.max_length.filter(|&most| most == known.min_length),
    }
}
