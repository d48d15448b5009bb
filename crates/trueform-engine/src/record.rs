//! Objects between the form that a state stores and the form that providers see.

use std::collections::BTreeMap;
use std::sync::Arc;

use trueform_contract::{Object, Schema, Stored, StoredAttributes};
use trueform_state::{Attributes, BlockAddress, Identity, MAX_STORED_DEPTH};
use trueform_state::{Guard, Notes, Output, ProviderAddress, Record, RepeatNote, Triggered};
use trueform_value::{Code, Diagnostic, Number, PathError, Text, Type, Value, json};

use crate::secrets::SecretPaths;

/// A record's attributes, with their sensitive parts marked. It must be of the schema's version.
pub fn decode_record(schema: &Schema, record: &Record) -> Result<Value, Diagnostic> {
    let value = match &record.attributes {
        Attributes::Json(text) if record.schema_version == schema.version => {
            decode_json(text, schema.block.ty())
        }
        _ => Err(PathError::new("it was stored under another version of the schema")),
    };
    let value = value.map_err(|error| {
        let detail = format!("The state does not fit the provider: {error}. Refresh it first.");
        Diagnostic::error(Code::StateUnreadable, "Cannot decode a stored object", detail)
    })?;
    Ok(SecretPaths::stored_in(record).mark(&record.provider, schema, &value))
}

fn decode_json(text: &str, ty: &Type) -> Result<Value, PathError> {
    let document = serde_json::from_str(text).map_err(|error| PathError::new(error.to_string()))?;
    json::decode(&document, ty)
}

/// Like [`decode_record`], but an object that cannot be decoded is unknown.
pub(crate) fn decode_or_unknown(schema: &Schema, record: &Record) -> Value {
    decode_record(schema, record).unwrap_or_else(|_| Value::unknown(schema.block.ty().clone()))
}

/// The `id` attribute, unless it is empty. It may be secret.
pub(crate) fn id_of(object: &Value) -> Option<&str> {
    object.get("id")?.as_str().filter(|id| !id.is_empty())
}

/// The `id` attribute, if it may be shown.
pub(crate) fn visible_id(value: &Value) -> Option<&str> {
    value.get("id").filter(|id| (value.marks() | id.marks()).is_empty())?.as_str()
}

pub(crate) fn stored_attributes(record: &Record) -> Stored {
    let attributes = match &record.attributes {
        Attributes::Json(text) => StoredAttributes::Json(text.clone()),
        Attributes::Flat(flat) => StoredAttributes::Flat(flat.clone().into_iter().collect()),
    };
    Stored { version: record.schema_version, attributes }
}

pub(crate) fn stored_identity(record: &Record) -> Option<Stored> {
    let Identity { version, json } = record.identity.clone()?;
    Some(Stored { version, attributes: StoredAttributes::Json(json) })
}

/// The identity of a record that is of the schema's own version.
pub(crate) fn decode_identity(schema: &Schema, record: &Record) -> Option<Value> {
    let schema = schema.identity.as_ref()?;
    let stored = record.identity.as_ref()?;
    if stored.version != schema.version {
        return None;
    }
    decode_json(&stored.json, schema.block.ty()).ok()
}

/// The object of a record that is of the schema's own version, given its decoded `value`.
pub(crate) fn object_of(schema: &Schema, record: &Record, value: Value) -> Object {
    Object { value, private: record.private.clone(), identity: decode_identity(schema, record) }
}

fn encode_identity(schema: &Schema, object: &Object) -> Option<Identity> {
    let schema = schema.identity.as_ref()?;
    let identity = object.identity.as_ref().filter(|identity| !identity.is_null())?;
    let json = encode_json(&identity.unknown_as_null(), schema.block.ty()).ok()?;
    Some(Identity { version: schema.version, json })
}

/// What a record says of an object that does not come from its provider.
#[derive(Clone)]
pub(crate) struct RecordMetadata {
    pub(crate) provider: ProviderAddress,
    pub(crate) dependencies: Arc<[BlockAddress]>,
    pub(crate) create_before_destroy: bool,
    pub(crate) tainted: bool,
    pub(crate) triggered: Option<Box<Triggered>>,
    pub(crate) before_update: BTreeMap<String, String>,
    pub(crate) repeats: Vec<RepeatNote>,
    pub(crate) guards: Vec<Guard>,
}

impl RecordMetadata {
    /// For an object that depends on nothing.
    pub(crate) fn new(provider: ProviderAddress) -> Self {
        Self {
            provider,
            dependencies: Arc::default(),
            create_before_destroy: false,
            tainted: false,
            triggered: None,
            before_update: BTreeMap::new(),
            repeats: Vec::new(),
            guards: Vec::new(),
        }
    }

    pub(crate) fn of(record: &Record) -> Self {
        Self {
            provider: record.provider.clone(),
            dependencies: record.dependencies.clone(),
            create_before_destroy: record.create_before_destroy,
            tainted: record.tainted,
            triggered: record.notes.triggered.clone(),
            before_update: record.notes.before_update.clone(),
            repeats: record.notes.repeats.clone(),
            guards: record.notes.guards.clone(),
        }
    }

    /// Keeps `others` as dependencies too, for an object that may still use them.
    pub(crate) fn also_depending_on(mut self, others: &Arc<[BlockAddress]>) -> Self {
        if self.dependencies != *others {
            let mut all = [&self.dependencies[..], &others[..]].concat();
            all.sort();
            all.dedup();
            self.dependencies = all.into();
        }
        self
    }

    /// The record of `object`, whose value is marked. What a state cannot hold is stored as null,
    /// since an incomplete record is better than a lost object.
    pub(crate) fn record(
        self,
        schema: &Schema,
        object: &Object,
    ) -> Result<Arc<Record>, Diagnostic> {
        let value = storable(&object.value, MAX_STORED_DEPTH);
        let attributes = encode_json(&value, schema.block.ty()).map_err(|error| {
            let detail = format!("The provider's object does not fit its own schema: {error}.");
            Diagnostic::error(Code::StateNotSaved, "Cannot store an object", detail)
        })?;
        let SecretPaths { sensitive, concealed } = SecretPaths::to_store(&self.provider, &value);
        Ok(Arc::new(Record {
            provider: self.provider,
            tainted: self.tainted,
            schema_version: schema.version,
            attributes: Attributes::Json(attributes),
            sensitive,
            identity: encode_identity(schema, object),
            private: object.private.clone(),
            dependencies: self.dependencies,
            create_before_destroy: self.create_before_destroy,
            notes: Notes {
                concealed,
                triggered: self.triggered,
                before_update: self.before_update,
                repeats: self.repeats,
                guards: self.guards,
                ..Notes::default()
            },
        }))
    }
}

fn encode_json(value: &Value, ty: &Type) -> Result<Text, PathError> {
    Ok(json::encode(value, ty)?.get().into())
}

/// `value` with null in place of each part that a state cannot hold.
fn storable(value: &Value, depth: u32) -> Value {
    if value.is_wholly_known() && value.depth() <= depth && !has_infinity(value) {
        value.clone()
    } else if value.depth() == 0 || depth == 0 {
        let ty = if value.depth() == 0 { value.ty().clone() } else { Type::Dynamic };
        Value::null(ty).with_marks(value.marks())
    } else {
        value.map_children(|_, child| storable(child, depth - 1))
    }
}

/// Fails if a state could not hold `value`, which conforms to `ty`, once it is known.
pub(crate) fn check_storable(value: &Value, ty: &Type) -> Result<(), Diagnostic> {
    let problem = if value.depth() > MAX_STORED_DEPTH {
        format!("A state holds values nested at most {MAX_STORED_DEPTH} levels deep.")
    } else if has_infinity(value) {
        "A state cannot hold an infinite number. Look for a division by zero.".into()
    } else if json::writes_type_deeper_than(value, ty, MAX_STORED_DEPTH) {
        format!("A state holds types nested at most {MAX_STORED_DEPTH} levels deep.")
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(Code::InvalidValue, "Value cannot be stored", problem))
}

fn has_infinity(value: &Value) -> bool {
    value.as_number().is_some_and(Number::is_infinite)
        || value.as_elements().is_some_and(|items| items.iter().any(has_infinity))
        || value.as_entries().is_some_and(|entries| entries.values().any(has_infinity))
}

/// An output as a state holds it. A null one is not held.
pub(crate) fn stored_output(value: &Value, config: &trueform_config::Output) -> Option<Output> {
    let stored = value.unmarked().unknown_as_null();
    if stored.is_null() {
        return None;
    }
    let concealed = !config.sensitive && value.deep_marks().is_concealed();
    Some(Output { value: stored, sensitive: config.sensitive, concealed })
}
