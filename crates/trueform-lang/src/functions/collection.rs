//! Functions that ask something of a collection, or choose among values.

use std::collections::BTreeSet;

use trueform_value::{Type, Value, convert, unify};

use super::search::{Index, Search};
use super::signature::{ANY, Call, Outcome, Parameter, bad_argument};
use super::{ByContent, Library, is_sequence, strings};
use crate::graphemes::graphemes;
use crate::unknown::{count, has_known_length, range};

pub(super) fn declare(library: &mut Library) {
    let bools = Parameter::list(Type::Bool);
    let list = Parameter::list(Type::Dynamic);
    let first_type = |arguments: &[Value]| Ok(arguments[0].ty().clone());
    library.fixed("alltrue", std::slice::from_ref(&bools), Type::Bool, alltrue);
    library.fixed("anytrue", &[bools], Type::Bool, anytrue);
    library.computed("coalesce", &[], coalesce_type, coalesce).rest(ANY.null().unknown());
    library
        .computed("coalescelist", &[], coalescelist_type, coalescelist)
        .rest(ANY.null().unknown());
    library.fixed("compact", &[Parameter::list(Type::String)], Type::list(Type::String), compact);
    library.fixed("contains", &[ANY, ANY], Type::Bool, contains).selective();
    library.computed("distinct", std::slice::from_ref(&list), first_type, distinct);
    library.fixed("index", &[ANY, ANY], Type::Number, index).selective();
    library.fixed("length", &[ANY.untyped().unknown().marked()], Type::Number, length);
    library.computed("matchkeys", &[list.clone(), list.clone(), list], matchkeys_type, matchkeys);
    library.computed("one", &[ANY], one_type, one).may_be_null();
}

fn alltrue(call: &mut Call) -> Outcome {
    Ok(match call.items(0).iter().find(|item| item.as_bool() != Some(true)) {
        Some(item) if item.is_unknown() => call.unknown(),
        other => Value::bool(other.is_none()),
    })
}

fn anytrue(call: &mut Call) -> Outcome {
    let found = call.items(0).iter().any(|item| item.as_bool() == Some(true));
    Ok(if found || call.values[0].is_wholly_known() { Value::bool(found) } else { call.unknown() })
}

fn coalesce_type(arguments: &[Value]) -> Outcome<Type> {
    Ok(unify(arguments.iter().map(Value::ty)).ok_or("the arguments must convert to one type")?)
}

fn coalesce(call: &mut Call) -> Outcome {
    for value in call.values {
        let value = convert(value, &call.ty)?;
        if value.is_unknown() {
            return Ok(call.unknown());
        }
        if !value.is_null() && value.as_str() != Some("") {
            return Ok(value);
        }
    }
    Err("every argument is null or an empty string".into())
}

fn coalescelist_type(arguments: &[Value]) -> Outcome<Type> {
    let first = arguments.first().ok_or("it needs at least one argument")?.ty();
    for (at, argument) in arguments.iter().enumerate() {
        if argument.is_unknown() {
            return Ok(Type::Dynamic);
        }
        if !matches!(argument.ty(), Type::List(_) | Type::Tuple(_)) {
            return Err(bad_argument(at, "a list or tuple is required"));
        }
    }
    Ok(if arguments.iter().all(|argument| argument.ty() == first) {
        first.clone()
    } else {
        Type::Dynamic
    })
}

fn coalescelist(call: &mut Call) -> Outcome {
    let has_elements = |value: &Value| value.as_elements().is_some_and(|items| !items.is_empty());
    match call.values.iter().find(|argument| argument.is_unknown() || has_elements(argument)) {
        Some(found) if found.is_unknown() => Ok(call.unknown()),
        Some(found) => Ok(found.clone()),
        None => Err("every argument is null or empty".into()),
    }
}

fn compact(call: &mut Call) -> Outcome {
    if !call.values[0].is_wholly_known() {
        return Ok(call.unknown());
    }
    Ok(strings(
        call.items(0).iter().filter_map(Value::as_text).filter(|text| !text.is_empty()).cloned(),
    ))
}

fn contains(call: &mut Call) -> Outcome {
    if !is_sequence(call.values[0].ty()) {
        return Err(bad_argument(0, "a list, set or tuple is required"));
    }
    let collection = &call.values[0];
    let wanted = &call.values[1];
    // A set of primitives is in order already.
    let is_sorted = matches!(collection.ty(), Type::Set(element) if element.is_primitive());
    if is_sorted && collection.is_wholly_known() && wanted.is_wholly_known() {
        return Ok(Value::bool(call.items(0).binary_search_by(|item| item.order(wanted)).is_ok()));
    }
    let search = Search::new(collection, wanted);
    if search.first_equal.is_none() && search.first_undecided(usize::MAX).is_some() {
        return Ok(call.unknown());
    }
    Ok(Value::bool(search.first_equal.is_some()))
}

fn distinct(call: &mut Call) -> Outcome {
    if !call.values[0].is_wholly_known() {
        return Ok(call.unknown());
    }
    let mut seen = BTreeSet::new();
    let firsts = call.items(0).iter().filter(|item| seen.insert(ByContent(item)));
    Ok(Value::list(call.element_type(), firsts.cloned()))
}

fn index(call: &mut Call) -> Outcome {
    if !matches!(call.values[0].ty(), Type::List(_) | Type::Tuple(_)) {
        return Err(bad_argument(0, "a list or tuple is required"));
    }
    let search = Search::new(&call.values[0], &call.values[1]);
    if search.first_undecided(search.first_equal.unwrap_or(usize::MAX)).is_some() {
        return Ok(call.unknown());
    }
    Ok(Value::number(search.first_equal.ok_or("the value is not in the list")?))
}

fn length(call: &mut Call) -> Outcome {
    let value = &call.values[0];
    let known = range(value);
    let length = match value.ty() {
        Type::Bool | Type::Number => {
            return Err(bad_argument(0, "a string or a collection is required"));
        }
        Type::Dynamic => call.unknown(),
        Type::Tuple(types) => Value::number(types.len()),
        Type::Object(object) => Value::number(object.attributes.len()),
        Type::String => {
            let certain = graphemes(&known.prefix.unwrap_or_default()).count();
            if value.is_unknown() { count(certain, None) } else { Value::number(certain) }
        }
        _ => count(known.min_length, known.max_length),
    };
    Ok(length.with_marks(value.marks()))
}

fn key_type(arguments: &[Value]) -> Outcome<Type> {
    let common = unify([arguments[1].ty(), arguments[2].ty()]);
    Ok(common.ok_or("the keys and the keys to search for must convert to one type")?)
}

fn matchkeys_type(arguments: &[Value]) -> Outcome<Type> {
    key_type(arguments).map(|_| arguments[0].ty().clone())
}

fn matchkeys(call: &mut Call) -> Outcome {
    if call.items(0).len() != call.items(1).len() {
        return Err("there must be as many keys as values".into());
    }
    if !call.items(2).is_empty() && !call.values.iter().all(Value::is_wholly_known) {
        return Ok(call.unknown());
    }
    let ty = key_type(call.values)?;
    let keys = convert(&call.values[1], &ty)?;
    let wanted = convert(&call.values[2], &ty)?;
    let wanted: BTreeSet<_> = wanted.as_elements().into_iter().flatten().map(ByContent).collect();
    let index = Index::of(&keys);
    let mut matching: Vec<_> = wanted.iter().flat_map(|key| index.matches(key.0)).collect();
    matching.sort_unstable();
    Ok(Value::list(call.element_type(), matching.into_iter().map(|&at| call.items(0)[at].clone())))
}

const AT_MOST_ONE: &str = "a list, set or tuple of at most one element is required";

fn one_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[0].ty() {
        Type::List(element) | Type::Set(element) => Ok((**element).clone()),
        Type::Tuple(types) if types.len() < 2 => {
            Ok(types.first().cloned().unwrap_or(Type::Dynamic))
        }
        _ => Err(bad_argument(0, AT_MOST_ONE)),
    }
}

fn one(call: &mut Call) -> Outcome {
    match call.items(0) {
        [] => Ok(Value::null(call.ty.clone())),
        [only] => Ok(only.clone()),
        _ if !has_known_length(&call.values[0]) => Ok(call.unknown()),
        _ => Err(bad_argument(0, AT_MOST_ONE)),
    }
}
