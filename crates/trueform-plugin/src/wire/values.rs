//! Values, paths and diagnostics, in both directions.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use trueform_contract::{Catalog, Lease, Object, Schema, Scrutiny, Stored, StoredAttributes};
use trueform_value::{
    Code, Diagnostic, Diagnostics, Path, PathError, Severity, Step, Type, Value, json, msgpack,
};

use super::messages as pb;

const ERROR: i32 = 1;
const WARNING: i32 = 2;

/// The error for a message that breaks the protocol or does not fit its schema.
pub(crate) fn malformed(cause: impl Display) -> Diagnostic {
    let detail = format!("A message to or from the provider does not fit its schema: {cause}.");
    Diagnostic::error(Code::ProviderCallFailed, "Invalid provider message", detail)
}

pub(crate) fn lookup<T: Send + Sync + 'static>(
    catalog: &Catalog<T>,
    name: &str,
) -> Result<Arc<T>, Diagnostic> {
    catalog.get(name).unwrap_or_else(|| Err(malformed(format!("nothing is named {name:?}"))))
}

pub(crate) fn encode(value: &Value, ty: &Type) -> Result<Option<pb::DynamicValue>, Diagnostic> {
    let msgpack = msgpack::encode(value, ty).map_err(malformed)?.into();
    Ok(Some(pb::DynamicValue { msgpack, json: Bytes::new() }))
}

/// An absent value is null.
pub(crate) fn decode(value: Option<pb::DynamicValue>, ty: &Type) -> Result<Value, Diagnostic> {
    let value = value.unwrap_or_default();
    if !value.msgpack.is_empty() {
        msgpack::decode(&value.msgpack, ty).map_err(undecodable)
    } else if !value.json.is_empty() {
        let parsed = serde_json::from_slice(&value.json).map_err(malformed)?;
        json::decode(&parsed, ty).map_err(undecodable)
    } else {
        Ok(Value::null(ty.clone()))
    }
}

fn undecodable(cause: PathError) -> Diagnostic {
    let mut error = malformed(&cause);
    if cause.is_past_limit {
        error.code = Code::NumberOutOfRange;
    }
    error
}

pub(crate) fn encode_identity(
    identity: Option<&Value>,
    schema: &Schema,
) -> Result<Option<pb::Identity>, Diagnostic> {
    let (Some(value), Some(schema)) = (identity, &schema.identity) else { return Ok(None) };
    if value.is_null() {
        return Ok(None);
    }
    Ok(Some(pb::Identity { data: encode(value, schema.block.ty())? }))
}

pub(crate) fn decode_identity(
    identity: Option<pb::Identity>,
    schema: &Schema,
) -> Result<Option<Value>, Diagnostic> {
    let (Some(wire), Some(schema)) = (identity, &schema.identity) else { return Ok(None) };
    let value = decode(wire.data, schema.block.ty())?;
    Ok(if value.is_null() { None } else { Some(value) })
}

/// The three fields in which messages carry an [`Object`]: state, private data and identity.
pub(crate) type Parts = (Option<pb::DynamicValue>, Bytes, Option<pb::Identity>);

pub(crate) fn encode_object(object: Object, schema: &Schema) -> Result<Parts, Diagnostic> {
    let identity = encode_identity(object.identity.as_ref(), schema)?;
    Ok((encode(&object.value, schema.block.ty())?, object.private.into(), identity))
}

pub(crate) fn decode_object(parts: Parts, schema: &Schema) -> Result<Object, Diagnostic> {
    let (state, private, identity) = parts;
    Ok(Object {
        value: decode(state, schema.block.ty())?,
        private: private.into(),
        identity: decode_identity(identity, schema)?,
    })
}

pub(crate) fn encode_stored(stored: Stored) -> (i64, Option<pb::RawState>) {
    let mut raw = pb::RawState::default();
    match stored.attributes {
        StoredAttributes::Json(text) => raw.json = Bytes::copy_from_slice(text.as_bytes()),
        StoredAttributes::Flat(pairs) => {
            raw.flatmap = pairs.into_iter().map(|(key, value)| (key, value.into())).collect();
        }
    }
    (stored.version.cast_signed(), Some(raw))
}

pub(crate) fn decode_stored(version: i64, raw: Option<pb::RawState>) -> Result<Stored, Diagnostic> {
    let raw = raw.unwrap_or_default();
    let text = |bytes: Bytes| String::from_utf8(bytes.into()).map_err(malformed);
    let attributes = if raw.json.is_empty() {
        let pairs = raw.flatmap.into_iter().map(|(key, value)| Ok((key, text(value)?)));
        StoredAttributes::Flat(pairs.collect::<Result<_, Diagnostic>>()?)
    } else {
        StoredAttributes::Json(text(raw.json)?.into())
    };
    Ok(Stored { version: version.cast_unsigned(), attributes })
}

pub(crate) fn encode_lease(lease: Lease) -> (Bytes, Option<pb::Timestamp>) {
    let renew_at = lease.renew_at.map(|time| {
        let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        pb::Timestamp {
            seconds: since.as_secs().cast_signed(),
            nanos: since.subsec_nanos().cast_signed(),
        }
    });
    (lease.private.into(), renew_at)
}

/// Go's zero time, which lies before 1970, means no renewal.
pub(crate) fn decode_lease(private: Bytes, renew_at: Option<pb::Timestamp>) -> Lease {
    let renew_at = renew_at.and_then(|time| {
        let since = Duration::new(time.seconds.try_into().ok()?, time.nanos.try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(since)
    });
    Lease { private: private.into(), renew_at }
}

/// The protocol cannot name an element of a set of objects, so the path ends at the set.
pub(crate) fn encode_path(path: &Path) -> pb::Path {
    let steps = path.steps().iter().map_while(|step| {
        let mut wire = pb::Step::default();
        match (step, step.name()) {
            (Step::Attr(name), _) => wire.attribute = Some(name.to_string()),
            (Step::Index(_), Some(key)) => wire.key = Some(key.to_owned()),
            (Step::Index(index), None) => wire.index = Some(index.as_number()?.to_i64()?),
        }
        Some(wire)
    });
    pb::Path { steps: steps.collect() }
}

pub(crate) fn decode_path(path: pb::Path) -> Path {
    let step = |step: pb::Step| match (step.attribute, step.key) {
        (Some(name), _) => Some(Step::Attr(name.into())),
        (None, Some(key)) => Some(Step::Index(Value::string(key))),
        (None, None) => step.index.map(|index| Step::Index(Value::number(index))),
    };
    path.steps.into_iter().map_while(step).collect()
}

pub(crate) fn encode_duration(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

pub(crate) fn decode_duration(milliseconds: i64) -> Duration {
    Duration::from_millis(milliseconds.try_into().unwrap_or_default())
}

pub(crate) fn encode_scrutiny(scrutiny: Scrutiny) -> pb::Scrutiny {
    pb::Scrutiny { patience_ms: scrutiny.patience.map(encode_duration) }
}

pub(crate) fn decode_scrutiny(wire: pb::Scrutiny) -> Scrutiny {
    Scrutiny { patience: wire.patience_ms.map(decode_duration) }
}

pub(crate) fn encode_diagnostics(diagnostics: Diagnostics) -> Vec<pb::Diagnostic> {
    diagnostics.iter().map(encode_diagnostic).collect()
}

pub(crate) fn encode_diagnostic(diagnostic: &Diagnostic) -> pb::Diagnostic {
    let code = if diagnostic.code == Code::Provider { "" } else { diagnostic.code.name() };
    pb::Diagnostic {
        severity: if diagnostic.is_error() { ERROR } else { WARNING },
        summary: diagnostic.summary.clone(),
        detail: diagnostic.detail.clone(),
        path: diagnostic.path.as_ref().map(encode_path),
        code: code.into(),
    }
}

pub(crate) fn decode_diagnostics(diagnostics: Vec<pb::Diagnostic>) -> Diagnostics {
    diagnostics.into_iter().map(decode_diagnostic).collect()
}

pub(crate) fn decode_diagnostic(wire: pb::Diagnostic) -> Diagnostic {
    let severity = if wire.severity == WARNING { Severity::Warning } else { Severity::Error };
    let code = Code::from_name(&wire.code).unwrap_or(Code::Provider);
    let mut diagnostic = Diagnostic::new(severity, code, wire.summary, wire.detail);
    diagnostic.path = wire.path.map(decode_path).filter(|path| !path.is_empty());
    diagnostic
}
