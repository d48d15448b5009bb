//! What a state holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use trueform_value::{Path, Text, Value};

use crate::{BlockAddress, Notes, ObjectAddress, ProviderAddress};

/// The deepest nesting of a value that a state file can be read back with.
pub const MAX_STORED_DEPTH: u32 = 50;

/// Everything known about the objects of one workspace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// Names this state for life. Empty until it is first written.
    pub lineage: String,
    /// Rises with each write that changes anything.
    pub serial: u64,
    /// The root module's outputs.
    pub outputs: BTreeMap<Text, Output>,
    /// Every object.
    pub objects: BTreeMap<ObjectAddress, Arc<Record>>,
    /// How the conditions stood after the last run.
    pub checks: Vec<CheckResult>,
}

impl State {
    /// An empty state with a lineage of its own.
    pub fn fresh() -> State {
        State { lineage: uuid::Uuid::new_v4().to_string(), ..State::default() }
    }

    pub(crate) fn ensure_lineage(&mut self) {
        if self.lineage.is_empty() {
            self.lineage = State::fresh().lineage;
        }
    }

    /// Whether the two differ in nothing but lineage and serial.
    pub fn same_contents(&self, other: &State) -> bool {
        self.objects == other.objects
            && self.outputs == other.outputs
            && self.checks == other.checks
    }
}

/// The value of a root output.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Wholly known, with no marks.
    pub value: Value,
    /// It is shown only on request.
    pub sensitive: bool,
    /// It is not declared sensitive, but holds a secret. Other tools drop this note.
    pub concealed: bool,
}

impl Output {
    /// Whether a listing leaves its value out.
    pub fn is_secret(&self) -> bool {
        self.sensitive || self.concealed
    }
}

/// What is stored about one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The configuration of the provider that manages it.
    pub provider: ProviderAddress,
    /// It may be broken, so the next apply replaces it.
    pub tainted: bool,
    /// The version of the schema that the attributes follow.
    pub schema_version: u64,
    /// The attributes, which only the provider's schema can decode.
    pub attributes: Attributes,
    /// The parts of the attributes that are never shown, in order.
    pub sensitive: Vec<Path>,
    /// Its identity, for a type that declares one.
    pub identity: Option<Identity>,
    /// The provider's own data.
    pub private: Vec<u8>,
    /// Every block that it depends on, directly or not. This orders its deletion.
    pub dependencies: Arc<[BlockAddress]>,
    /// It is deleted only after whatever replaces it, or used it, has been applied.
    pub create_before_destroy: bool,
    /// What trueform has noted about it. Other tools drop this when they write the state.
    pub notes: Notes,
}

impl Record {
    /// The `id` attribute, for messages. Absent if there is none, or it is sensitive.
    pub fn id(&self) -> Option<String> {
        let mut secrets = self.sensitive.iter().chain(&self.notes.concealed);
        if secrets.any(|path| Path::root().attr("id").starts_with(path)) {
            return None;
        }
        self.stored_id()
    }

    /// Every string among its attributes, secret ones included.
    pub fn strings(&self) -> BTreeSet<String> {
        let mut pending = match &self.attributes {
            Attributes::Json(json) => Vec::from_iter(serde_json::from_str(json).ok()),
            Attributes::Flat(flat) => return flat.values().cloned().collect(),
        };
        let mut strings = BTreeSet::new();
        while let Some(value) = pending.pop() {
            match value {
                Json::String(text) => {
                    // A string may be a document of its own, as the body of a request is.
                    let document = serde_json::from_str::<Json>(&text).ok();
                    pending.extend(document.filter(|it| it.is_object() || it.is_array()));
                    strings.insert(text);
                }
                Json::Array(elements) => pending.extend(elements),
                Json::Object(members) => pending.extend(members.into_values()),
                Json::Null | Json::Bool(_) | Json::Number(_) => {}
            }
        }
        strings
    }

    /// The `id` attribute, even if it is sensitive.
    pub fn stored_id(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct WithId {
            id: Json,
        }
        match &self.attributes {
            Attributes::Json(json) => match serde_json::from_str::<WithId>(json).ok()?.id {
                Json::String(id) => Some(id),
                Json::Number(id) => Some(id.to_string()),
                _ => None,
            },
            Attributes::Flat(flat) => flat.get("id").cloned(),
        }
    }
}

/// An object's attributes, undecoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attributes {
    /// Compact JSON with sorted keys, so that equal attributes are equal text.
    Json(Text),
    /// The dotted keys of Terraform 0.11 and earlier.
    Flat(BTreeMap<String, String>),
}

/// An object's identity, undecoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The version of the identity schema that it follows.
    pub version: u64,
    /// Compact JSON with sorted keys.
    pub json: Text,
}

/// How the conditions of one block stand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// The kind of block.
    #[serde(rename = "object_kind")]
    pub kind: CheckKind,
    /// The block, with no keys.
    #[serde(rename = "config_addr")]
    pub block: String,
    /// The worst status among its objects.
    pub status: CheckStatus,
    /// Its instances; absent if they were never worked out.
    #[serde(default)]
    pub objects: Option<Vec<CheckedObject>>,
}

/// How the conditions of one instance stand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckedObject {
    /// The instance.
    #[serde(rename = "object_addr")]
    pub address: String,
    /// The worst status among its conditions.
    pub status: CheckStatus,
    /// The message of each that failed.
    #[serde(rename = "failure_messages", default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
}

/// The kinds of block that have conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckKind {
    /// A `check`.
    Check,
    /// An `output`.
    Output,
    /// A resource of any mode.
    Resource,
    /// A `variable`.
    Var,
}

/// The outcome of a condition, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    /// It holds.
    Pass,
    /// It cannot be told yet.
    Unknown,
    /// It does not hold.
    Fail,
    /// It could not be evaluated.
    Error,
}
