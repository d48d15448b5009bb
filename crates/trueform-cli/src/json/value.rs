//! Values as plain JSON, with masks of the same shape for what JSON cannot say.

use serde_json::{Value as Json, json};
use trueform_state::Output;
use trueform_value::{Data, Type, Value, json as codec};

/// An unknown is left out of an object, and is null anywhere else.
pub(crate) fn plain(value: &Value) -> Json {
    match value.data() {
        Data::Null(_) | Data::Unknown(_) => Json::Null,
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            items.iter().map(plain).collect()
        }
        Data::Map(entries) | Data::Object(entries) => {
            let known = entries.iter().filter(|(_, item)| !item.is_unknown());
            known.map(|(key, item)| (key.to_string(), plain(item))).collect()
        }
        // JSON has no infinity, so that is written as text.
        Data::Number(number) => {
            let text = number.to_string();
            text.parse().map_or_else(|_| text.into(), Json::Number)
        }
        Data::Bool(flag) => (*flag).into(),
        Data::String(text) => (**text).into(),
    }
}

pub(super) fn unknown_mask(value: &Value) -> Json {
    mask(value, Value::is_unknown)
}

pub(super) fn sensitive_mask(value: &Value) -> Json {
    mask(value, |part| part.marks().is_sensitive())
}

/// True where `test` holds. False is left out of objects, and kept in arrays. An unknown
/// collection counts as an empty one.
fn mask(value: &Value, test: fn(&Value) -> bool) -> Json {
    if test(value) {
        true.into()
    } else if let Some(items) = value.as_elements() {
        items.iter().map(|item| mask(item, test)).collect()
    } else if let Some(entries) = value.as_entries() {
        let masks = entries.iter().map(|(key, item)| (key.to_string(), mask(item, test)));
        masks.filter(|(_, mask)| *mask != false).collect()
    } else {
        match value.ty() {
            _ if value.is_null() => false.into(),
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => json!([]),
            Type::Map(_) | Type::Object(_) => json!({}),
            _ => false.into(),
        }
    }
}

pub(crate) fn output(output: &Output) -> Json {
    let Output { value, sensitive, .. } = output;
    let mut entry = json!({ "sensitive": sensitive, "type": codec::encode_type(value.ty()) });
    entry["value"] = plain(value);
    entry
}
