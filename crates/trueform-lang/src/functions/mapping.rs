//! Functions on maps and objects.

use std::collections::BTreeMap;

use trueform_value::{Fields, Marks, Text, Type, Value, convert};

use super::signature::{ANY, Call, Outcome, Parameter, STRING, bad_argument};
use super::{Failure, Library, strings};
use crate::limits;

const MAP_OR_OBJECT: &str = "a map or object is required";

pub(super) fn declare(library: &mut Library) {
    let lists = Type::map(Type::list(Type::String));
    let keys_list = Parameter::list(Type::String).marked();
    let source = ANY.unknown().marked();
    library.computed("keys", &[ANY.unknown().marked()], keys_type, keys);
    library
        .computed("lookup", &[source, STRING.unknown().marked()], lookup_type, lookup)
        .rest(ANY.raw())
        .selective()
        .may_be_null();
    library.computed("merge", &[], merge_type, merge).rest(ANY.null().marked());
    library.fixed("transpose", &[Parameter::of(lists.clone())], lists, transpose);
    library.computed("values", &[ANY.marked()], values_type, values);
    library.computed("zipmap", &[keys_list, ANY.marked()], zipmap_type, zipmap);
}

/// A map if the result's type is one, and otherwise an object.
fn mapping(call: &Call, entries: Vec<(Text, Value)>) -> Value {
    match &call.ty {
        Type::Map(element) => Value::map(element, entries),
        _ => Value::object(entries),
    }
}

fn keys_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[0].ty() {
        Type::Map(_) => Ok(Type::list(Type::String)),
        Type::Object(object) => Ok(Type::tuple(object.attributes.keys().map(|_| Type::String))),
        _ => Err(bad_argument(0, MAP_OR_OBJECT)),
    }
}

fn keys(call: &mut Call) -> Outcome {
    let source = &call.values[0];
    let keys = match (source.ty().attributes(), source.as_entries()) {
        (Some(attributes), _) => Value::tuple(attributes.keys().cloned().map(Value::string)),
        (None, Some(entries)) => strings(entries.keys().cloned()),
        (None, None) => call.unknown(),
    };
    Ok(keys.with_marks(source.marks()))
}

fn values_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[0].ty() {
        Type::Map(element) => Ok(Type::List(element.clone())),
        Type::Object(object) => Ok(Type::tuple(object.attributes.values().cloned())),
        _ => Err(bad_argument(0, MAP_OR_OBJECT)),
    }
}

fn values(call: &mut Call) -> Outcome {
    let items = call.entries(0)?.values().cloned();
    let values = match &call.ty {
        Type::List(element) => Value::list(element, items),
        _ => Value::tuple(items),
    };
    Ok(values.with_marks(call.values[0].marks()))
}

fn missing_key(key: &Value) -> Failure {
    format!("there is no key {key}, and no default was given").into()
}

fn lookup_type(arguments: &[Value]) -> Outcome<Type> {
    if arguments.len() > 3 {
        return Err("it takes two or three arguments".into());
    }
    let key = &arguments[1];
    let default = arguments.get(2);
    match (arguments[0].ty(), key.as_str()) {
        (Type::Object(_), None) => Ok(Type::Dynamic),
        (Type::Object(object), Some(name)) => {
            let found = object.attributes.get(name).or(default.map(Value::ty));
            found.cloned().ok_or_else(|| missing_key(key))
        }
        (Type::Map(element), _) => match default.map(|default| convert(default, element)) {
            Some(Err(why)) => {
                let ordinary = bad_argument(2, "the default must have the type of the elements");
                Err(Failure::unless_past_limit(&why, ordinary))
            }
            _ => Ok((**element).clone()),
        },
        _ => Err(bad_argument(0, MAP_OR_OBJECT)),
    }
}

fn lookup(call: &mut Call) -> Outcome {
    let source = &call.values[0];
    let key = &call.values[1];
    let found = match (source.get(call.text(1)), call.values.get(2)) {
        _ if source.is_unknown() || key.is_unknown() => call.unknown(),
        (Some(found), _) => found.clone(),
        (None, Some(default)) => convert(default, &call.ty)?,
        (None, None) => return Err(missing_key(key)),
    };
    Ok(found.with_marks(source.marks() | key.marks()))
}

fn merge_type(arguments: &[Value]) -> Outcome<Type> {
    for (at, argument) in arguments.iter().enumerate() {
        match argument.ty() {
            Type::Dynamic => return Ok(Type::Dynamic),
            Type::Map(_) | Type::Object(_) => {}
            _ => return Err(bad_argument(at, MAP_OR_OBJECT)),
        }
    }
    let length = |value: &Value| match value.ty().attributes() {
        Some(types) => types.len(),
        None => value.as_entries().map_or(0, Fields::len),
    };
    limits::check_count(arguments.iter().map(length).sum())?;
    if let [first, rest @ ..] = arguments
        && rest.iter().all(|argument| argument.ty() == first.ty())
    {
        return Ok(first.ty().clone());
    }
    let mut attributes = Vec::new();
    for argument in arguments.iter().filter(|argument| !argument.is_null()) {
        match (argument.as_entries(), argument.ty().attributes()) {
            (Some(entries), _) => attributes.extend(entries.map(|_, value| value.ty().clone())),
            (None, Some(types)) => attributes.extend(types.clone()),
            (None, None) => return Ok(Type::Dynamic),
        }
    }
    Ok(Type::object(attributes))
}

fn merge(call: &mut Call) -> Outcome {
    let mut entries = Vec::new();
    let mut marks = Marks::NONE;
    for (at, value) in call.values.iter().enumerate().filter(|(_, value)| !value.is_null()) {
        entries.extend(call.entries(at)?.clone());
        marks |= value.marks();
    }
    Ok(mapping(call, entries).with_marks(marks))
}

fn transpose(call: &mut Call) -> Outcome {
    if !call.values[0].is_wholly_known() {
        return Ok(call.unknown());
    }
    let mut keys_of: BTreeMap<Text, Vec<Text>> = BTreeMap::new();
    for (key, list) in call.entries(0)?.iter() {
        for item in list.as_elements().ok_or_else(|| bad_argument(0, "a list is null"))? {
            let item = item.as_text().ok_or_else(|| bad_argument(0, "a list holds a null"))?;
            keys_of.entry(item.clone()).or_default().push(key.clone());
        }
    }
    Ok(mapping(call, keys_of.into_iter().map(|(item, keys)| (item, strings(keys))).collect()))
}

/// The keys, which must be known, if there is one for each of `count` values.
fn zip_keys(keys: &Value, count: usize) -> Outcome<Vec<Text>> {
    let keys = keys.as_elements().unwrap_or_default();
    if keys.len() != count {
        return Err("there must be as many keys as values".into());
    }
    let names = keys.iter().map(|key| key.as_text().cloned());
    names.collect::<Option<_>>().ok_or_else(|| bad_argument(0, "a key is null"))
}

fn zipmap_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[1].ty() {
        Type::List(element) => Ok(Type::Map(element.clone())),
        Type::Tuple(_) if !arguments[0].is_wholly_known() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            let keys = zip_keys(&arguments[0], types.len())?;
            Ok(Type::object(keys.into_iter().zip(types.iter().cloned())))
        }
        _ => Err(bad_argument(1, "a list or tuple is required")),
    }
}

fn zipmap(call: &mut Call) -> Outcome {
    let keys = &call.values[0];
    let values = &call.values[1];
    if !keys.is_wholly_known() {
        return Ok(call.unknown().with_marks(keys.marks() | values.marks()));
    }
    let entries = zip_keys(keys, call.items(1).len())?.into_iter().zip(call.items(1).to_vec());
    Ok(mapping(call, entries.collect()).with_marks(keys.deep_marks() | values.marks()))
}
