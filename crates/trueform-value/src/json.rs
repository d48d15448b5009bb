//! Values and types as JSON, in the form that state files and providers use.
//!
//! A value is shaped by a type. Where that type is dynamic, the value is wrapped as
//! `{"value": ..., "type": ...}`. Marks are not written, and unknowns cannot be.

use std::io::Write;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

pub use crate::document::Document;
use crate::shape::{self, part_type};
use crate::{Data, Fields, Number, PathError, Step, Type, Value};

fn invalid(error: impl ToString) -> PathError {
    PathError::new(error.to_string())
}

/// A parser's message, without the value that it quotes, since that may be a secret.
pub fn describe_error(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(", expected ") {
        Some((_, wanted)) if error.is_data() => format!("expected {wanted}"),
        _ => message,
    }
}

/// `value`, which must conform to `ty`, as compact JSON with sorted keys.
pub fn encode(value: &Value, ty: &Type) -> Result<Box<RawValue>, PathError> {
    let mut text = Vec::with_capacity(512);
    write(value, ty, &mut text)?;
    RawValue::from_string(String::from_utf8(text).map_err(invalid)?).map_err(invalid)
}

/// Whether [`encode`] would write a type that reaches more than `levels` below the top. The type of
/// a null or of an empty collection is deeper than the value.
pub fn writes_type_deeper_than(value: &Value, ty: &Type, levels: u32) -> bool {
    if *ty == Type::Dynamic {
        return value.ty().is_deeper_than(levels);
    }
    value.children().any(|(step, part)| {
        part_type(ty, &step)
            .is_ok_and(|ty| writes_type_deeper_than(part, ty, levels.saturating_sub(1)))
    })
}

fn write(value: &Value, ty: &Type, out: &mut Vec<u8>) -> Result<(), PathError> {
    if *ty == Type::Dynamic && *value.ty() != Type::Dynamic {
        out.extend(br#"{"type":"#);
        serde_json::to_writer(&mut *out, &encode_type(value.ty())).map_err(invalid)?;
        out.extend(br#","value":"#);
        return write(value, value.ty(), out).map(|()| out.push(b'}'));
    }
    shape::check_kind(value, ty)?;
    let [open, close] = match value.data() {
        Data::Null(_) => return out.write_all(b"null").map_err(invalid),
        Data::Unknown(_) => return Err(PathError::new("the value is not known yet")),
        Data::Bool(flag) => return write!(out, "{flag}").map_err(invalid),
        Data::Number(number) if number.is_infinite() => {
            return Err(PathError::new("JSON cannot hold an infinite number"));
        }
        Data::Number(number) => return write!(out, "{number}").map_err(invalid),
        Data::String(text) => return serde_json::to_writer(out, &**text).map_err(invalid),
        Data::List(_) | Data::Set(_) | Data::Tuple(_) => *b"[]",
        Data::Map(_) | Data::Object(_) => *b"{}",
    };
    out.push(open);
    let mut keys = value.as_entries().into_iter().flat_map(Fields::keys);
    for (at, (step, part)) in value.children().enumerate() {
        if at > 0 {
            out.push(b',');
        }
        if let Some(key) = keys.next() {
            serde_json::to_writer(&mut *out, &**key).map_err(invalid)?;
            out.push(b':');
        }
        let written = part_type(ty, &step).and_then(|ty| write(part, ty, out));
        written.map_err(|error| shape::under(error, ty, step))?;
    }
    out.push(close);
    Ok(())
}

/// The value of type `ty` that `json` holds. Primitives convert, and absent attributes are null;
/// an attribute that `ty` lacks is an error.
pub fn decode(json: &Document, ty: &Type) -> Result<Value, PathError> {
    match (json, ty) {
        (Document::Null, _) => Ok(Value::null(ty.without_optional())),
        (_, Type::Dynamic) => {
            if let Document::Object(entries) = json
                && let Some((value, ty)) = entries.get("value").zip(entries.get("type"))
            {
                decode(value, &decode_type(ty)?)
            } else {
                Err(PathError::new("an object with \"value\" and \"type\" is required"))
            }
        }
        (Document::Array(items), _) => {
            let parts = items.iter().enumerate().map(|(at, item)| {
                let step = Step::Index(Value::number(at));
                part_type(ty, &step).and_then(|ty| decode(item, ty)).map_err(|e| e.under(step))
            });
            shape::sequence(ty, parts.collect::<Result<_, _>>()?)
        }
        (Document::Object(entries), _) => {
            let parts = entries.iter().map(|(key, item)| {
                let (key, part) = shape::entry_type(ty, key)?;
                match decode(item, part) {
                    Ok(item) => Ok((key, item)),
                    Err(error) => Err(error.under(Step::Attr(key))),
                }
            });
            shape::mapping(ty, parts.collect::<Result<_, _>>()?)
        }
        _ => crate::convert(&infer(json)?, ty),
    }
}

/// The value that plain JSON stands for: arrays are tuples, and objects are objects.
pub fn infer(json: &Document) -> Result<Value, PathError> {
    Ok(match json {
        Document::Null => Value::null(Type::Dynamic),
        Document::Bool(flag) => Value::bool(*flag),
        Document::Number(number) => Value::number(
            (number.get().parse::<Number>())
                .map_err(|_| PathError::new("the number is out of range"))?,
        ),
        Document::String(text) => Value::string(text.as_str()),
        Document::Array(items) => {
            Value::tuple(items.iter().map(infer).collect::<Result<Vec<_>, _>>()?)
        }
        Document::Object(entries) => {
            let entries = entries.iter().map(|(key, item)| Ok((key.as_str(), infer(item)?)));
            Value::object(entries.collect::<Result<Vec<_>, PathError>>()?)
        }
    })
}

/// `ty` as JSON, such as `["list", "string"]`.
pub fn encode_type(ty: &Type) -> impl Serialize {
    TypeJson(ty)
}

struct TypeJson<'a>(&'a Type);

struct AttributesJson<'a>(&'a Fields<Type>);

impl Serialize for TypeJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Type::Dynamic => "dynamic".serialize(to),
            Type::Bool => "bool".serialize(to),
            Type::Number => "number".serialize(to),
            Type::String => "string".serialize(to),
            Type::List(element) => ("list", TypeJson(element)).serialize(to),
            Type::Set(element) => ("set", TypeJson(element)).serialize(to),
            Type::Map(element) => ("map", TypeJson(element)).serialize(to),
            Type::Tuple(elements) => {
                ("tuple", Vec::from_iter(elements.iter().map(TypeJson))).serialize(to)
            }
            Type::Object(object) if object.optional.is_empty() => {
                ("object", AttributesJson(&object.attributes)).serialize(to)
            }
            Type::Object(object) => {
                ("object", AttributesJson(&object.attributes), &object.optional).serialize(to)
            }
        }
    }
}

impl Serialize for AttributesJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(name, ty)| (name, TypeJson(ty))))
    }
}

/// The inverse of [`encode_type`].
pub fn decode_type(json: &Document) -> Result<Type, PathError> {
    let invalid = || PathError::new("a type is required, such as \"string\"");
    let (kind, arguments) = match json {
        Document::Array(parts) => parts.split_first().ok_or_else(invalid)?,
        _ => (json, &[][..]),
    };
    Ok(match (kind.as_str().ok_or_else(invalid)?, arguments) {
        ("dynamic", []) => Type::Dynamic,
        ("bool", []) => Type::Bool,
        ("number", []) => Type::Number,
        ("string", []) => Type::String,
        ("list", [element]) => Type::list(decode_type(element)?),
        ("set", [element]) => Type::set(decode_type(element)?),
        ("map", [element]) => Type::map(decode_type(element)?),
        ("tuple", [Document::Array(elements)]) => {
            Type::tuple(elements.iter().map(decode_type).collect::<Result<Vec<_>, _>>()?)
        }
        ("object", [Document::Object(attributes), rest @ ..]) => {
            let attributes = attributes.iter().map(|(name, ty)| Ok((&**name, decode_type(ty)?)));
            let optional = if let [Document::Array(names), ..] = rest { &names[..] } else { &[] };
            Type::object_with_optional(
                attributes.collect::<Result<_, PathError>>()?,
                optional.iter().filter_map(Document::as_str).map(Into::into).collect(),
            )
        }
        _ => return Err(invalid()),
    })
}
