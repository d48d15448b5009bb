//! One object and one output as a version 4 state file holds them. The journal uses them too.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::to_raw_value;
use serde_json::{Value as Json, json};
use trueform_value::json::Document;
use trueform_value::{Path, PathError, Step, Text, Type, json as value_json};

use crate::{Attributes, BlockAddress, Identity, InstanceKey, ObjectAddress, Output};
use crate::{Guard, Notes, ProviderAddress, Record, Released, RepeatNote, Target, Triggered};

/// Added to the schema version of a [released](Notes::released) object. The API no longer protects
/// it, and other tools do not know which objects must be held before it is deleted. They refuse to
/// plan an object of a later version, and they keep the number when they drop the note.
const RELEASED_VERSION: u64 = 1_000_000_000;

/// Why one stored object cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// Ignoring this could destroy the object.
    #[error("it uses OpenTofu's skip_destroy, which trueform does not support")]
    SkipDestroy,
    /// Ignoring this would hand the object to another configuration of its provider.
    #[error(
        "it has a provider of its own, from OpenTofu's provider for_each, which trueform does not \
         support"
    )]
    OwnProvider,
    /// The status is neither absent nor `tainted`.
    #[error("its status {0:?} is not known")]
    UnknownStatus(String),
    /// There is neither form of attributes.
    #[error("it has no attributes")]
    NoAttributes,
    /// Its resource names no provider.
    #[error("it has no provider")]
    NoProvider,
    /// The provider's own data does not decode.
    #[error("its private data is not base64")]
    PrivateData,
    /// The dependencies are not a list of addresses.
    #[error("in its dependencies, {0}")]
    Dependencies(serde_json::Error),
    /// Another object has its address.
    #[error("it is listed twice")]
    ListedTwice,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredInstance<Dependencies = Arc<[BlockAddress]>> {
    #[serde(default, skip_serializing_if = "InstanceKey::is_none")]
    pub(crate) index_key: InstanceKey,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    status: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) deposed: Option<Text>,
    #[serde(default)]
    schema_version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    attributes: Option<CompactJson>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    attributes_flat: Option<BTreeMap<String, String>>,
    #[serde(default)]
    sensitive_attributes: Option<Vec<StoredPath>>,
    #[serde(default)]
    identity_schema_version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<CompactJson>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    private: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dependencies: Option<Dependencies>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    create_before_destroy: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trueform_taken_over_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trueform_released: Option<Box<Released>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    trueform_concealed: Vec<StoredPath>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    trueform_triggered: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trueform_triggered_by: Option<Target>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    trueform_before_update: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    trueform_put_off: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    trueform_repeats: Vec<RepeatNote>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    trueform_guards: Vec<Guard>,
    // OpenTofu's own fields are read only to be refused: ignoring them could destroy things.
    #[serde(default, skip_serializing)]
    provider: Option<String>,
    #[serde(default, skip_serializing)]
    skip_destroy: bool,
}

impl StoredInstance {
    pub(crate) fn new(address: &ObjectAddress, record: &Record) -> Self {
        let (attributes, attributes_flat) = match &record.attributes {
            Attributes::Json(json) => (Some(CompactJson(json.clone())), None),
            Attributes::Flat(flat) => (None, Some(flat.clone())),
        };
        Self {
            index_key: address.instance.key.clone(),
            status: if record.tainted { "tainted".into() } else { String::new() },
            deposed: address.deposed.clone(),
            schema_version: match record.notes.released {
                Some(_) => record.schema_version.saturating_add(RELEASED_VERSION),
                None => record.schema_version,
            },
            attributes,
            attributes_flat,
            sensitive_attributes: Some(record.sensitive.iter().cloned().map(StoredPath).collect()),
            identity_schema_version: record.identity.as_ref().map_or(0, |id| id.version),
            identity: record.identity.as_ref().map(|id| CompactJson(id.json.clone())),
            private: if record.private.is_empty() {
                None
            } else {
                Some(BASE64_STANDARD.encode(&record.private))
            },
            dependencies: Some(record.dependencies.clone()).filter(|list| !list.is_empty()),
            create_before_destroy: record.create_before_destroy,
            trueform_taken_over_by: record.notes.taken_over_by.clone(),
            trueform_released: record.notes.released.clone(),
            trueform_concealed: record.notes.concealed.iter().cloned().map(StoredPath).collect(),
            trueform_triggered: record.notes.triggered.as_ref().is_some_and(|it| !it.is_in_doubt),
            trueform_triggered_by: record.notes.triggered.as_ref().and_then(|it| it.by.clone()),
            trueform_before_update: record.notes.before_update.clone(),
            trueform_put_off: record.notes.is_put_off,
            trueform_repeats: record.notes.repeats.clone(),
            trueform_guards: record.notes.guards.clone(),
            provider: None,
            skip_destroy: false,
        }
    }
}

impl<Dependencies> StoredInstance<Dependencies> {
    /// `read` gives the dependencies in order.
    pub(crate) fn into_record(
        self,
        provider: Option<&ProviderAddress>,
        read: impl FnOnce(Dependencies) -> Result<Arc<[BlockAddress]>, RecordError>,
    ) -> Result<Record, RecordError> {
        if self.skip_destroy {
            return Err(RecordError::SkipDestroy);
        }
        if self.provider.is_some() {
            return Err(RecordError::OwnProvider);
        }
        let tainted = match self.status.as_str() {
            "" => false,
            "tainted" => true,
            other => return Err(RecordError::UnknownStatus(other.into())),
        };
        let attributes = match (self.attributes, self.attributes_flat) {
            (Some(json), _) => Attributes::Json(json.0),
            (None, Some(flat)) => Attributes::Flat(flat),
            (None, None) => return Err(RecordError::NoAttributes),
        };
        let mut sensitive: Vec<_> =
            self.sensitive_attributes.into_iter().flatten().map(|path| path.0).collect();
        sensitive.sort_by(Path::order);
        let dependencies = self.dependencies.map(read).transpose()?.unwrap_or_default();
        let version = self.identity_schema_version;
        let (schema_version, released) = match self.schema_version.checked_sub(RELEASED_VERSION) {
            Some(own) => (own, Some(self.trueform_released.unwrap_or_default())),
            None => (self.schema_version, self.trueform_released),
        };
        let triggered = match (self.trueform_triggered, self.trueform_triggered_by) {
            (false, None) => None,
            (has_fired, by) => Some(Box::new(Triggered { by, is_in_doubt: !has_fired })),
        };
        Ok(Record {
            provider: provider.ok_or(RecordError::NoProvider)?.clone(),
            tainted,
            schema_version,
            attributes,
            sensitive,
            identity: self.identity.map(|json| Identity { version, json: json.0 }),
            private: (BASE64_STANDARD.decode(self.private.unwrap_or_default()))
                .map_err(|_| RecordError::PrivateData)?,
            dependencies,
            create_before_destroy: self.create_before_destroy,
            notes: Notes {
                triggered,
                before_update: self.trueform_before_update,
                is_put_off: self.trueform_put_off,
                repeats: self.trueform_repeats,
                guards: self.trueform_guards,
                concealed: self.trueform_concealed.into_iter().map(|path| path.0).collect(),
                taken_over_by: self.trueform_taken_over_by,
                released,
            },
        })
    }
}

/// JSON that is held as compact text, since a tree of it takes many times the memory.
struct CompactJson(Text);

impl Serialize for CompactJson {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<Document>(&self.0).map_err(ser::Error::custom)?.serialize(to)
    }
}

impl<'de> Deserialize<'de> for CompactJson {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text =
            serde_json::to_string(&Document::deserialize(from)?).map_err(de::Error::custom)?;
        Ok(Self(text.into()))
    }
}

/// A path in the JSON form that state files give it.
#[derive(Clone, Debug)]
pub struct StoredPath(pub Path);

impl Serialize for StoredPath {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let steps = self.0.steps().iter().map(|step| match step {
            Step::Attr(name) => Ok(json!({ "type": "get_attr", "value": name })),
            Step::Index(key) => value_json::encode(&key.unknown_as_null(), &Type::Dynamic)
                .map(|key| json!({ "type": "index", "value": key })),
        });
        steps.collect::<Result<Vec<_>, _>>().map_err(ser::Error::custom)?.serialize(to)
    }
}

impl<'de> Deserialize<'de> for StoredPath {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let steps = Vec::<Json>::deserialize(from)?.into_iter().map(|step| {
            match (step["type"].as_str(), &step["value"]) {
                (Some("get_attr"), Json::String(name)) => Ok(Step::Attr(name.as_str().into())),
                (Some("index"), key) => Document::deserialize(key)
                    .map_err(|error| PathError::new(error.to_string()))
                    .and_then(|key| value_json::decode(&key, &Type::Dynamic))
                    .map(Step::Index),
                _ => Err(PathError::new("a step of a path is get_attr or index")),
            }
        });
        steps.collect::<Result<_, _>>().map(Self).map_err(de::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
struct StoredOutput {
    value: Document,
    #[serde(rename = "type")]
    ty: Document,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    sensitive: bool,
    #[serde(default, rename = "trueform_concealed", skip_serializing_if = "std::ops::Not::not")]
    concealed: bool,
}

impl Serialize for Output {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let ty = self.value.ty();
        let value = value_json::encode(&self.value, ty).map_err(ser::Error::custom)?;
        // As documents, they are indented like the rest of the file.
        let value = Document::deserialize(&*value).map_err(ser::Error::custom)?;
        let ty = to_raw_value(&value_json::encode_type(ty)).map_err(ser::Error::custom)?;
        let ty = Document::deserialize(&*ty).map_err(ser::Error::custom)?;
        StoredOutput { value, ty, sensitive: self.sensitive, concealed: self.concealed }
            .serialize(to)
    }
}

impl<'de> Deserialize<'de> for Output {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let StoredOutput { value, ty, sensitive, concealed } = StoredOutput::deserialize(from)?;
        let value = value_json::decode_type(&ty).and_then(|ty| value_json::decode(&value, &ty));
        // The keys in the error's path may be secret.
        let value = value.map_err(|error| de::Error::custom(&error.message))?;
        Ok(Output { value, sensitive, concealed })
    }
}
