//! Values as plain JSON, with masks of the same shape for what JSON cannot say.

use serde::{Serialize, Serializer};
use trueform_state::Output;
use trueform_value::{Data, Number, Type, Value, json as codec};

/// A value without its type. An unknown is left out of an object, and is null anywhere else.
pub(crate) struct Plain(pub(crate) Value);

impl Plain {
    pub(super) fn unless_null(value: &Value) -> Option<Self> {
        if value.is_null() { None } else { Some(Self(value.clone())) }
    }
}

impl Serialize for Plain {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.data() {
            Data::Null(_) | Data::Unknown(_) => serializer.serialize_unit(),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                serializer.collect_seq(items.iter().cloned().map(Plain))
            }
            Data::Map(entries) | Data::Object(entries) => {
                let known = entries.iter().filter(|(_, item)| !item.is_unknown());
                serializer.collect_map(known.map(|(key, item)| (key, Plain(item.clone()))))
            }
            Data::Number(number) => serialize_number(number, serializer),
            Data::Bool(flag) => serializer.serialize_bool(*flag),
            Data::String(text) => serializer.serialize_str(text),
        }
    }
}

fn serialize_number<S: Serializer>(number: &Number, serializer: S) -> Result<S::Ok, S::Error> {
    if let Some(small) = number.to_i64() {
        return serializer.serialize_i64(small);
    }
    let text = number.to_string();
    match text.parse::<serde_json::Number>() {
        Ok(exact) => exact.serialize(serializer),
        // JSON has no infinity, so that is written as text.
        Err(_) => serializer.serialize_str(&text),
    }
}

/// A type, as a state file writes it.
pub(super) struct JsonType(pub(super) Type);

impl Serialize for JsonType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        codec::encode_type(&self.0).serialize(serializer)
    }
}

/// The shape of a value, with true for each part that passes a test. False is left out of objects,
/// and kept in arrays. An unknown collection counts as an empty one.
pub(super) struct Mask {
    value: Value,
    test: fn(&Value) -> bool,
}

impl Mask {
    pub(super) fn unknown(value: &Value) -> Self {
        Self { value: value.clone(), test: Value::is_unknown }
    }

    pub(super) fn sensitive(value: &Value) -> Self {
        Self { value: value.clone(), test: |part| part.marks().is_sensitive() }
    }

    /// As [`Mask::sensitive`], but a part that is null does not count.
    pub(super) fn sensitive_unless_null(value: &Value) -> Self {
        Self { value: value.clone(), test: |part| part.marks().is_sensitive() && !part.is_null() }
    }

    /// Written as `true` or `false`.
    pub(super) fn whole(flag: bool) -> Self {
        Self { value: Value::bool(flag), test: |flag| flag.as_bool() == Some(true) }
    }

    fn of_part(&self, part: &Value) -> Self {
        Self { value: part.clone(), test: self.test }
    }

    fn shape(&self, value: &Value) -> Shape {
        if (self.test)(value) {
            return Shape::Flag(true);
        }
        match value.data() {
            Data::List(_) | Data::Set(_) | Data::Tuple(_) => Shape::Array,
            Data::Map(_) | Data::Object(_) => Shape::Object,
            Data::Unknown(_) => match value.ty() {
                Type::List(_) | Type::Set(_) | Type::Tuple(_) => Shape::Array,
                Type::Map(_) | Type::Object(_) => Shape::Object,
                _ => Shape::Flag(false),
            },
            _ => Shape::Flag(false),
        }
    }
}

#[derive(PartialEq)]
enum Shape {
    Flag(bool),
    Array,
    Object,
}

impl Serialize for Mask {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.shape(&self.value) {
            Shape::Flag(flag) => serializer.serialize_bool(flag),
            Shape::Array => {
                let items = self.value.as_elements().unwrap_or_default();
                serializer.collect_seq(items.iter().map(|item| self.of_part(item)))
            }
            Shape::Object => {
                let entries = self.value.as_entries().into_iter().flat_map(|all| all.iter());
                let shown = entries.filter(|(_, item)| self.shape(item) != Shape::Flag(false));
                serializer.collect_map(shown.map(|(key, item)| (key, self.of_part(item))))
            }
        }
    }
}

/// A root output. One that is not known yet has neither a type nor a value.
#[derive(Serialize)]
pub(super) struct OutputValue {
    pub(super) sensitive: bool,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub(super) ty: Option<JsonType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) value: Option<Plain>,
}

impl OutputValue {
    pub(super) fn new(value: &Value, sensitive: bool) -> Self {
        if !value.is_wholly_known() {
            return Self { sensitive, ty: None, value: None };
        }
        let ty = Some(JsonType(value.ty().clone()));
        Self { sensitive, ty, value: Some(Plain(value.clone())) }
    }

    pub(super) fn stored(output: &Output) -> Self {
        Self::new(&output.value, output.sensitive)
    }
}
