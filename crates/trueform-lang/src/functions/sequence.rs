//! Functions that cut, join and reorder lists and tuples.

use trueform_value::{Marks, Number, Type, Value, convert, unify};

use super::signature::{ANY, Call, NUMBER, Outcome, Parameter, bad_argument, whole_number};
use super::{Library, is_sequence, strings};
use crate::limits;
use crate::unknown::{self, dynamic, has_known_length, sized};

/// Terraform's own limit on `range`.
const LONGEST_RANGE: usize = 1024;
const LIST_OR_TUPLE: &str = "a list or tuple is required";

pub(super) fn declare(library: &mut Library) {
    let chunks = |arguments: &[Value]| Ok(Type::list(arguments[0].ty().clone()));
    let list = Parameter::list(Type::Dynamic).marked();
    let texts = Type::list(Type::String);
    library.computed("chunklist", &[list, NUMBER], chunks, chunklist);
    library.computed("concat", &[], concat_type, concat).rest(ANY.marked());
    library
        .computed("element", &[ANY.marked(), NUMBER], element_type, element)
        .may_be_null()
        .selective();
    library.computed("flatten", &[ANY.marked()], flatten_type, flatten);
    library.fixed("range", &[], Type::list(Type::Number), range).rest(NUMBER);
    library.computed("reverse", &[ANY.marked()], reverse_type, reverse);
    library.computed("slice", &[ANY.marked(), NUMBER, NUMBER], slice_type, slice);
    library.fixed("sort", &[Parameter::of(texts.clone()).unknown()], texts, sort);
}

/// A list if the result's type is one, and otherwise a tuple.
fn sequence(call: &Call, items: impl IntoIterator<Item = Value>) -> Value {
    match &call.ty {
        Type::List(element) => Value::list(element, items),
        _ => Value::tuple(items),
    }
}

fn chunklist(call: &mut Call) -> Outcome {
    let size = usize::try_from(call.integer(1)?).map_err(|_| bad_argument(1, "it is negative"))?;
    let chunks = call.items(0).chunks(if size == 0 { usize::MAX } else { size });
    let element = call.values[0].ty().element().unwrap_or(&Type::Dynamic);
    let chunks = chunks.map(|chunk| Value::list(element, chunk.iter().cloned()));
    Ok(sequence(call, chunks).with_marks(call.values[0].marks()))
}

fn concat_type(arguments: &[Value]) -> Outcome<Type> {
    if arguments.is_empty() {
        return Err("it needs at least one argument".into());
    }
    let length = |value: &Value| match value.ty() {
        Type::Tuple(types) => types.len(),
        _ => value.as_elements().map_or(0, <[Value]>::len),
    };
    limits::check_count(arguments.iter().map(length).sum())?;
    if arguments.iter().all(|argument| matches!(argument.ty(), Type::List(_)))
        && let Some(list) = unify(arguments.iter().map(Value::ty))
    {
        return Ok(list);
    }
    let mut types = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        match (argument.ty(), argument.as_elements()) {
            (Type::Tuple(parts), _) => types.extend_from_slice(parts),
            (Type::List(_), Some(items)) => {
                types.extend(items.iter().map(|item| item.ty().clone()))
            }
            (Type::List(_), None) => return Ok(Type::Dynamic),
            _ => return Err(bad_argument(at, LIST_OR_TUPLE)),
        }
    }
    Ok(Type::tuple(types))
}

fn concat(call: &mut Call) -> Outcome {
    let mut items = Vec::new();
    let mut marks = Marks::NONE;
    for value in call.values {
        let value = if call.ty.element().is_some() { &convert(value, &call.ty)? } else { value };
        items.extend_from_slice(value.as_elements().unwrap_or_default());
        marks |= value.marks();
    }
    Ok(sequence(call, items).with_marks(marks))
}

/// The position that the index wraps around to.
fn wrapped(arguments: &[Value], length: usize) -> Outcome<usize> {
    let position = whole_number(arguments, 1)?.checked_rem_euclid(length as i64);
    Ok(position.ok_or_else(|| bad_argument(0, "it is empty"))? as usize)
}

fn element_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[0].ty() {
        Type::List(element) => Ok((**element).clone()),
        Type::Tuple(_) if arguments[1].is_unknown() => Ok(Type::Dynamic),
        Type::Tuple(types) => Ok(types[wrapped(arguments, types.len())?].clone()),
        _ => Err(bad_argument(0, LIST_OR_TUPLE)),
    }
}

fn element(call: &mut Call) -> Outcome {
    let items = call.items(0);
    Ok(items[wrapped(call.values, items.len())?].clone().with_marks(call.values[0].marks()))
}

fn flatten_type(arguments: &[Value]) -> Outcome<Type> {
    if arguments[0].is_unknown() || is_sequence(arguments[0].ty()) {
        Ok(Type::Dynamic)
    } else {
        Err(bad_argument(0, "a list, set or tuple is required"))
    }
}

fn flatten(call: &mut Call) -> Outcome {
    /// Whether it is certain what the leaves are.
    fn gather(value: &Value, leaves: &mut Vec<Value>, marks: &mut Marks) -> Outcome<bool> {
        if value.is_null() || !is_sequence(value.ty()) {
            leaves.push(value.clone());
            limits::check_count(leaves.len())?;
            return Ok(!value.is_unknown() || *value.ty() != Type::Dynamic);
        }
        *marks |= value.marks();
        let mut certain = has_known_length(value);
        for item in value.as_elements().unwrap_or_default() {
            certain &= gather(item, leaves, marks)?;
        }
        Ok(certain)
    }
    let mut leaves = Vec::new();
    let mut marks = Marks::NONE;
    let certain = gather(&call.values[0], &mut leaves, &mut marks)?;
    Ok(if certain { Value::tuple(leaves) } else { dynamic() }.with_marks(marks))
}

fn range(call: &mut Call) -> Outcome {
    let zero = Number::from(0);
    let toward = |start: &Number, end: &Number| Number::from(if end < start { -1 } else { 1 });
    let (start, end, step) = match call.values.len() {
        1 => (&zero, call.number(0)?, toward(&zero, call.number(0)?)),
        2 => (call.number(0)?, call.number(1)?, toward(call.number(0)?, call.number(1)?)),
        3 => (call.number(0)?, call.number(1)?, call.number(2)?.clone()),
        _ => return Err("it takes one, two or three arguments".into()),
    };
    let before = |a: &Number, b: &Number| if step < zero { a > b } else { a < b };
    if before(end, start) {
        return Err("the step leads away from the limit".into());
    }
    let mut items = Vec::new();
    let mut next = start.clone();
    while before(&next, end) {
        if items.len() == LONGEST_RANGE {
            return Err(format!("it would make more than {LONGEST_RANGE} numbers").into());
        }
        items.push(Value::number(next.clone()));
        next = next.plus(&step)?;
    }
    Ok(sequence(call, items))
}

fn reverse_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[0].ty() {
        Type::Tuple(types) => Ok(Type::tuple(types.iter().rev().cloned())),
        Type::List(element) | Type::Set(element) => Ok(Type::List(element.clone())),
        _ => Err(bad_argument(0, LIST_OR_TUPLE)),
    }
}

fn reverse(call: &mut Call) -> Outcome {
    Ok(sequence(call, call.items(0).iter().rev().cloned()).with_marks(call.values[0].marks()))
}

/// The start and end of a slice, each if it is known.
fn slice_bounds(arguments: &[Value]) -> Outcome<(Option<usize>, Option<usize>)> {
    let length = match arguments[0].ty() {
        Type::Tuple(types) => Some(types.len()),
        _ => arguments[0].as_elements().map(<[Value]>::len),
    };
    let bound = |at: usize| {
        if arguments[at].is_unknown() {
            return Ok(None);
        }
        let index = usize::try_from(whole_number(arguments, at)?).ok();
        let index = index.filter(|&index| length.is_none_or(|length| index <= length));
        index.map(Some).ok_or_else(|| bad_argument(at, "it must be from 0 to the list's length"))
    };
    match (bound(1)?, bound(2)?) {
        (Some(start), Some(end)) if start > end => Err(bad_argument(1, "it is past the end index")),
        bounds => Ok(bounds),
    }
}

fn slice_type(arguments: &[Value]) -> Outcome<Type> {
    match (arguments[0].ty(), slice_bounds(arguments)?) {
        (list @ Type::List(_), _) => Ok(list.clone()),
        (Type::Tuple(types), (Some(start), Some(end))) => {
            Ok(Type::tuple(types[start..end].to_vec()))
        }
        (Type::Tuple(_), _) => Ok(Type::Dynamic),
        _ => Err(bad_argument(0, LIST_OR_TUPLE)),
    }
}

fn slice(call: &mut Call) -> Outcome {
    let (start, end) = slice_bounds(call.values)?;
    let items = &call.items(0)[start.unwrap_or(0)..end.unwrap_or(0)];
    Ok(sequence(call, items.iter().cloned()).with_marks(call.values[0].marks()))
}

fn sort(call: &mut Call) -> Outcome {
    if !call.values[0].is_wholly_known() {
        let known = unknown::range(&call.values[0]);
        return Ok(sized(call.ty.clone(), known.min_length, known.max_length));
    }
    let texts: Option<Vec<_>> = call.items(0).iter().map(|item| item.as_text().cloned()).collect();
    let mut texts = texts.ok_or_else(|| bad_argument(0, "an element is null"))?;
    texts.sort_unstable();
    Ok(strings(texts))
}
