//! A saved plan: trueform's own format, in JSON. Like a state, it holds secrets in the clear.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;
use trueform_state::{CheckResult, State, StoredPath};
use trueform_value::{
    Code, Diagnostic, Diagnostics, Marks, Source, Text, Type, Value, json, msgpack,
};

use super::stored_files::StoredFile;
use super::{Change, OutputChange, Plan, PlanMode, ProviderPackage, Selection};
use crate::config::{Hosts, Snapshot};
use crate::{Configuration, Variables};

/// Version 1 lacks `providers`, `files` and the paths of concealed values.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct File<'a> {
    trueform_plan: u32,
    mode: PlanMode,
    selection: Cow<'a, Selection>,
    workspace: Cow<'a, str>,
    state_location: Cow<'a, str>,
    #[serde(default)]
    providers: Cow<'a, BTreeMap<String, Option<ProviderPackage>>>,
    #[serde(default)]
    files: Vec<StoredFile>,
    timestamp: SystemTime,
    /// The name and text of each file, by folder.
    folders: BTreeMap<String, Vec<[Cow<'a, str>; 2]>>,
    /// The folder of each module that is not local, by call path.
    installed: Cow<'a, BTreeMap<String, String>>,
    hosts: Cow<'a, Hosts>,
    variables: BTreeMap<Text, StoredValue>,
    ephemeral_variables: Cow<'a, [Text]>,
    prior_state: Box<RawValue>,
    changes: Cow<'a, [Change]>,
    drift: Cow<'a, [Change]>,
    outputs: Cow<'a, [OutputChange]>,
    checks: Cow<'a, [CheckResult]>,
}

#[derive(Deserialize)]
struct Versioned {
    trueform_plan: u32,
}

impl Plan {
    /// Whether `bytes` begin as a saved plan does.
    pub fn is_saved_plan(bytes: &[u8]) -> bool {
        bytes.starts_with(br#"{"trueform_plan":"#)
    }

    /// The plan as a file. No ephemeral value is in it.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Diagnostic> {
        self.encode().map_err(|cause| {
            Diagnostic::error(Code::PlanFile, "Cannot save the plan", format!("{cause}."))
        })
    }

    fn encode(&self) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let Snapshot { folders, installed, hosts, .. } = self.configuration.snapshot();
        let folders = folders.iter().map(|(folder, files)| {
            (folder.clone(), files.iter().map(|f| [f.name().into(), f.text().into()]).collect())
        });
        let declared = &self.configuration.root().variables;
        let variables = (self.variables.iter())
            .filter(|(name, _)| declared.get(*name).is_some_and(|variable| !variable.ephemeral))
            .map(|(name, value)| (name.clone(), StoredValue(value.clone())));
        Ok(serde_json::to_vec(&File {
            trueform_plan: VERSION,
            mode: self.mode,
            selection: Cow::Borrowed(&self.selection),
            workspace: Cow::Borrowed(&self.workspace),
            state_location: Cow::Borrowed(&self.state_location),
            providers: Cow::Borrowed(&self.providers),
            files: self.files.iter().map(Into::into).collect(),
            timestamp: self.timestamp,
            folders: folders.collect(),
            installed: Cow::Borrowed(installed),
            hosts: Cow::Borrowed(hosts),
            variables: variables.collect(),
            ephemeral_variables: Cow::Borrowed(&self.ephemeral_variables),
            prior_state: serde_json::from_slice(&self.prior_state.to_json()?)?,
            changes: Cow::Borrowed(&self.changes),
            drift: Cow::Borrowed(&self.drift),
            outputs: Cow::Borrowed(&self.outputs),
            checks: Cow::Borrowed(&self.checks),
        })?)
    }

    /// Reads what [`Plan::to_bytes`] wrote. `name` is for messages.
    pub fn from_bytes(bytes: &[u8], name: &str) -> Result<Plan, Diagnostics> {
        let refuse = |cause: &dyn std::fmt::Display| {
            let detail = format!("{name}: {cause}. Make a new one with `trueform plan -out`.");
            Diagnostic::error(Code::PlanFile, "Cannot read the saved plan", detail)
        };
        match serde_json::from_slice(bytes) {
            Ok(Versioned { trueform_plan: 1..=VERSION }) => {}
            Ok(_) => return Err(refuse(&"it was saved by a newer trueform").into()),
            Err(_) => return Err(refuse(&"it is damaged, or was not saved by trueform").into()),
        }
        let file: File<'_> =
            serde_json::from_slice(bytes).map_err(|error| refuse(&json::describe_error(&error)))?;
        let folders = file.folders.into_iter().map(|(folder, files)| {
            (folder, files.into_iter().map(|[name, text]| Source::new(name, text)).collect())
        });
        let snapshot = Snapshot {
            folders: folders.collect(),
            installed: file.installed.into_owned(),
            constants: file.variables.iter().map(|(k, v)| (k.clone(), v.0.clone())).collect(),
            hosts: file.hosts.into_owned(),
        };
        let (configuration, diagnostics) = Configuration::load(&snapshot);
        let prior_state = State::from_json(file.prior_state.get().as_bytes());
        diagnostics.into_result(Plan {
            mode: file.mode,
            selection: file.selection.into_owned(),
            changes: file.changes.into_owned(),
            drift: file.drift.into_owned(),
            outputs: file.outputs.into_owned(),
            checks: file.checks.into_owned(),
            prior_state: prior_state.map_err(|error| refuse(&error))?,
            generated_config: String::new(),
            configuration,
            variables: Variables::from_values(file.variables.into_iter().map(|(k, v)| (k, v.0))),
            ephemeral_variables: file.ephemeral_variables.into_owned(),
            workspace: file.workspace.into_owned(),
            state_location: file.state_location.into_owned(),
            providers: file.providers.into_owned(),
            files: file.files.into_iter().map(Into::into).collect(),
            timestamp: file.timestamp,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct StoredValue(#[serde(with = "stored_value")] Value);

/// A value as its MessagePack, type included, and the paths of its sensitive and concealed parts.
pub(super) mod stored_value {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Parts(String, Vec<StoredPath>, #[serde(default)] Vec<StoredPath>);

    pub(crate) fn serialize<S: Serializer>(value: &Value, to: S) -> Result<S::Ok, S::Error> {
        if value.deep_marks().is_ephemeral() {
            return Err(ser::Error::custom("an ephemeral value cannot be stored"));
        }
        let packed = msgpack::encode(value, &Type::Dynamic).map_err(ser::Error::custom)?;
        let paths = |mark| value.marked_paths(mark).into_iter().map(StoredPath).collect();
        Parts(BASE64_STANDARD.encode(packed), paths(Marks::SENSITIVE), paths(Marks::CONCEALED))
            .serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Value, D::Error> {
        let Parts(packed, sensitive, concealed) = Parts::deserialize(from)?;
        let packed = BASE64_STANDARD.decode(packed).map_err(de::Error::custom)?;
        let value = msgpack::decode(&packed, &Type::Dynamic).map_err(de::Error::custom)?;
        let paths = |all: Vec<StoredPath>| Vec::from_iter(all.into_iter().map(|path| path.0));
        let value = value.mark_paths(&paths(sensitive), Marks::SENSITIVE);
        Ok(value.mark_paths(&paths(concealed), Marks::CONCEALED))
    }
}

pub(super) mod stored_paths {
    use trueform_value::Path;

    use super::*;

    pub(crate) fn serialize<S: Serializer>(paths: &[Path], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(paths.iter().cloned().map(StoredPath))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Path>, D::Error> {
        Ok(Vec::<StoredPath>::deserialize(from)?.into_iter().map(|path| path.0).collect())
    }
}

pub(super) mod stored_bytes {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map_err(de::Error::custom)
    }
}

/// An id is a string, and an identity is an object.
pub(super) mod stored_import {
    use trueform_contract::ImportKey;

    use super::*;

    pub(crate) fn serialize<S: Serializer>(
        key: &Option<ImportKey>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let value = key.as_ref().map(|key| match key {
            ImportKey::Id(id) => StoredValue(Value::string(id.as_str())),
            ImportKey::Identity(identity) => StoredValue(identity.clone()),
        });
        value.serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<ImportKey>, D::Error> {
        Ok(Option::deserialize(from)?.map(|StoredValue(key)| match key.as_str() {
            Some(id) => ImportKey::Id(id.into()),
            None => ImportKey::Identity(key),
        }))
    }
}
