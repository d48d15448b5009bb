//! Converting a value to a type constraint.

use crate::unify::parts_of;
use crate::{Data, Number, ObjectType, PathError, Refinements, Step, Type, Value, unify};

/// `value` as a value of `target`. Marks stay where they are, except that a set takes on those
/// of its elements. A null or an unknown converts if some value of its type could.
pub fn convert(value: &Value, target: &Type) -> Result<Value, PathError> {
    convert_within(value, target, false)
}

/// Inside a marked value, which is `secret`, an error's path has only steps that `target` names.
fn convert_within(value: &Value, target: &Type, secret: bool) -> Result<Value, PathError> {
    let secret = secret || !value.marks().is_empty();
    if *target == Type::Dynamic || value.ty() == target {
        return Ok(value.clone());
    }
    if !value.is_large() {
        return convert_unlike(value, target, secret);
    }
    value.derive((ConvertedTo(target.clone()), secret), || convert_unlike(value, target, secret))
}

#[derive(PartialEq)]
struct ConvertedTo(Type);

fn convert_unlike(value: &Value, target: &Type, secret: bool) -> Result<Value, PathError> {
    let converted = match (value.data(), target) {
        (Data::Null(ty), _) => Value::null(converted_type(ty, target)?),
        (Data::Unknown(unknown), _) => {
            let ty = converted_type(unknown.ty(), target)?;
            let refinements = converted_refinements(unknown.ty(), unknown.refinements(), &ty);
            Value::refined(ty, refinements)
        }
        (Data::Bool(flag), Type::String) => Value::string(flag.to_string()),
        (Data::Number(number), Type::String) => Value::string(number.to_string()),
        (Data::String(text), Type::Number) => Value::number(text.parse::<Number>()?),
        (Data::String(text), Type::Bool) => match &**text {
            "true" | "1" => Value::bool(true),
            "false" | "0" => Value::bool(false),
            _ => return Err(PathError::new("a bool is required: \"true\" or \"false\"")),
        },
        (Data::Set(items), Type::List(_)) if items.len() > 1 && !value.is_wholly_known() => {
            // Unknown elements may merge and will be reordered, so no position is certain.
            Value::unknown(converted_type(value.ty(), target)?)
        }
        (Data::List(_) | Data::Set(_) | Data::Tuple(_), Type::List(_)) => {
            let (element, items) = convert_parts(value, target, secret)?;
            Value::list(&element, items)
        }
        (Data::List(_) | Data::Set(_) | Data::Tuple(_), Type::Set(_)) => {
            let (element, items) = convert_parts(value, target, secret)?;
            Value::set(&element, items)
        }
        (Data::Map(entries) | Data::Object(entries), Type::Map(_)) => {
            let (element, items) = convert_parts(value, target, secret)?;
            Value::map(&element, entries.keys().cloned().zip(items))
        }
        (Data::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
            let parts = value.children().zip(types.iter());
            let parts = parts.map(|((step, item), ty)| convert_part(step, item, ty, secret));
            Value::tuple(parts.collect::<Result<Vec<_>, _>>()?)
        }
        (Data::Map(_) | Data::Object(_), Type::Object(object)) => {
            convert_to_object(value, object, secret)?
        }
        _ => return Err(mismatch(value.ty(), target)),
    };
    Ok(converted.with_marks(value.marks()))
}

/// Whether some value of type `from` converts to `target`.
pub fn can_convert(from: &Type, target: &Type) -> bool {
    converted_type(from, target).is_ok()
}

fn convert_part(step: Step, part: &Value, target: &Type, secret: bool) -> Result<Value, PathError> {
    convert_within(part, target, secret).map_err(|error| error.under(step))
}

/// Converts every part of `value` to the element type of `collection`. If that leaves them
/// different, a list or map converts them again to one type, and a set does not.
fn convert_parts(
    value: &Value,
    collection: &Type,
    secret: bool,
) -> Result<(Type, Vec<Value>), PathError> {
    // A set's element is its own key, and a marked value's keys are as secret as its contents.
    let hide_keys = matches!(value.data(), Data::Set(_)) || secret;
    let convert_at = |step, part: &Value, ty: &Type| {
        if hide_keys {
            convert_within(part, ty, secret)
        } else {
            convert_part(step, part, ty, secret)
        }
    };
    let element = &decided_element(value.ty(), collection.element().unwrap_or(&Type::Dynamic))?;
    let parts = value.children().map(|(step, part)| convert_at(step, part, element));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    if parts.is_empty() {
        return Ok((converted_element(value.ty(), element)?, parts));
    }
    let common = match collection {
        Type::Set(_) => element.without_optional(),
        _ => common_type(parts.iter().map(Value::ty))?,
    };
    let parts =
        value.children().zip(&parts).map(|((step, _), part)| convert_at(step, part, &common));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let mut decided = parts.iter().map(Value::ty).filter(|ty| **ty != Type::Dynamic);
    let element = decided.next().unwrap_or(&common).clone();
    if decided.any(|ty| *ty != element) {
        return Err(no_common_type());
    }
    let parts = parts.iter().map(|part| convert(part, &element)).collect::<Result<_, _>>()?;
    Ok((element, parts))
}

fn convert_to_object(value: &Value, target: &ObjectType, secret: bool) -> Result<Value, PathError> {
    let attributes = target.attributes.try_map(|name, ty| match value.get(name) {
        Some(part) => convert_part(Step::Attr(name.clone()), part, ty, secret),
        None if target.optional.contains(name) => Ok(Value::null(ty.without_optional())),
        None => Err(missing_attribute(name)),
    })?;
    Ok(Value::object(attributes))
}

/// The type that a value of type `from` has after conversion to `target`.
fn converted_type(from: &Type, target: &Type) -> Result<Type, PathError> {
    if *target == Type::Dynamic || from == target {
        return Ok(from.clone());
    }
    from.derive(ConvertedTo(target.clone()), || converted_unlike_type(from, target))
}

fn converted_unlike_type(from: &Type, target: &Type) -> Result<Type, PathError> {
    Ok(match (from, target) {
        (Type::Dynamic, _) => target.without_optional(),
        (Type::Bool | Type::Number, Type::String) | (Type::String, Type::Bool | Type::Number) => {
            target.clone()
        }
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), Type::List(element)) => {
            Type::list(converted_element(from, element)?)
        }
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), Type::Set(element)) => {
            Type::set(converted_element(from, element)?)
        }
        (Type::Map(_) | Type::Object(_), Type::Map(element)) => {
            Type::map(converted_element(from, element)?)
        }
        (Type::Tuple(from), Type::Tuple(target)) if from.len() == target.len() => {
            let parts = from.iter().zip(target.iter()).map(|(a, b)| converted_type(a, b));
            Type::tuple(parts.collect::<Result<Vec<_>, _>>()?)
        }
        (Type::Map(_) | Type::Object(_), Type::Object(target)) => {
            Type::object(target.attributes.try_map(|name, ty| {
                let optional = target.optional.contains(name);
                let part = from.element().or_else(|| from.attributes()?.get(name));
                match part.map(|part| converted_type(part, ty)) {
                    Some(Ok(converted)) => Ok(converted),
                    // A map may simply lack the key.
                    Some(Err(_)) if optional && from.element().is_some() => {
                        Ok(ty.without_optional())
                    }
                    Some(Err(error)) => Err(error.under(Step::Attr(name.clone()))),
                    None if optional => Ok(ty.without_optional()),
                    None => Err(missing_attribute(name)),
                }
            })?)
        }
        _ => return Err(mismatch(from, target)),
    })
}

/// What the parts of a tuple or object are converted to when `element` leaves that open. In a
/// tuple, a part of undecided type cannot stand beside a compound one.
fn decided_element(collection: &Type, element: &Type) -> Result<Type, PathError> {
    let parts = parts_of(collection);
    if *element != Type::Dynamic || parts.iter().all(|part| **part == Type::Dynamic) {
        return Ok(element.clone());
    }
    match (common_type(parts.into_iter())?, collection) {
        (Type::Dynamic, Type::Tuple(_)) => Err(no_common_type()),
        (common, _) => Ok(common),
    }
}

fn converted_element(collection: &Type, element: &Type) -> Result<Type, PathError> {
    let element = &decided_element(collection, element)?;
    let parts = parts_of(collection).into_iter().map(|part| converted_type(part, element));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    if parts.is_empty() { Ok(element.without_optional()) } else { common_type(parts.iter()) }
}

fn converted_refinements(from: &Type, known: &Refinements, to: &Type) -> Refinements {
    let (min_length, max_length) = match from {
        _ if to.element().is_none() => (0, None),
        Type::Tuple(_) | Type::Object(_) => (parts_of(from).len(), Some(parts_of(from).len())),
        _ => (known.min_length, known.max_length),
    };
    let min_length = if matches!(to, Type::Set(_)) { min_length.min(1) } else { min_length };
    Refinements { not_null: known.not_null, min_length, max_length, ..Refinements::default() }
}

fn common_type<'a>(types: impl Iterator<Item = &'a Type>) -> Result<Type, PathError> {
    unify(types).ok_or_else(no_common_type)
}

fn no_common_type() -> PathError {
    PathError::new("all elements must have the same type")
}

fn missing_attribute(name: &str) -> PathError {
    PathError::new(format!("attribute {name:?} is required"))
}

fn mismatch(found: &Type, wanted: &Type) -> PathError {
    PathError::new(match (found, wanted) {
        (Type::Tuple(found), Type::Tuple(wanted)) => {
            format!("{} elements are required, not {}", wanted.len(), found.len())
        }
        _ => format!("{} is required, not {}", wanted.describe(), found.describe()),
    })
}
