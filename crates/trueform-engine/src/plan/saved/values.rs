//! Values and bytes, as a saved plan holds them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use trueform_state::StoredPath;
use trueform_value::{Marks, Path, Type, Value, msgpack};

/// Bytes, in Base64.
pub(super) struct SavedBytes(pub(super) Vec<u8>);

impl Serialize for SavedBytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for SavedBytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64_STANDARD.decode(text).map(Self).map_err(de::Error::custom)
    }
}

/// A value with its marks. One that is ephemeral is refused.
pub(super) struct SavedValue(pub(super) Value);

/// A value's MessagePack, type included; its sensitive paths; and its concealed paths.
#[derive(Serialize, Deserialize)]
struct Parts(SavedBytes, Vec<StoredPath>, #[serde(default)] Vec<StoredPath>);

impl Serialize for SavedValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = &self.0;
        if value.deep_marks().is_ephemeral() {
            return Err(ser::Error::custom("an ephemeral value cannot be stored"));
        }
        let packed = msgpack::encode(value, &Type::Dynamic).map_err(ser::Error::custom)?;
        let sensitive = saved_paths(value.marked_paths(Marks::SENSITIVE));
        let concealed = saved_paths(value.marked_paths(Marks::CONCEALED));
        Parts(SavedBytes(packed), sensitive, concealed).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SavedValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Parts(SavedBytes(packed), sensitive, concealed) = Parts::deserialize(deserializer)?;
        let value = msgpack::decode(&packed, &Type::Dynamic).map_err(de::Error::custom)?;
        let value = value.mark_paths(&paths(sensitive), Marks::SENSITIVE);
        Ok(Self(value.mark_paths(&paths(concealed), Marks::CONCEALED)))
    }
}

pub(super) fn saved_paths(paths: Vec<Path>) -> Vec<StoredPath> {
    paths.into_iter().map(StoredPath).collect()
}

pub(super) fn paths(saved: Vec<StoredPath>) -> Vec<Path> {
    saved.into_iter().map(|StoredPath(path)| path).collect()
}
