//! From a stored record to the object as it is now.

use std::cmp::Ordering;
use std::sync::Arc;

use trueform_contract::{MoveRequest, Object, Provider, Schema, normalize_legacy};
use trueform_state::{ObjectAddress, Record, ResourceName};
use trueform_value::{Code, Diagnostic, Text, Value};

use super::Planner;
use super::draft::change_of;
use crate::digest;
use crate::plan::{Action, OwedTrigger, PlanMode};
use crate::record::{decode_identity, decode_record, stored_attributes, stored_identity};
use crate::secrets::SecretPaths;
use crate::walk::{Outcome, RemoteObject, redact_stored};

impl Planner<'_> {
    /// The object of `record`, marked, and `None` if it is gone. Any difference is noted as drift.
    pub(super) async fn load(
        &self,
        remote: &RemoteObject<'_>,
        record: &Record,
    ) -> Outcome<Option<Object>> {
        let known = self.decode(remote, record).await?;
        if let Some(other) = &record.notes.taken_over_by {
            self.walk.reporter.report(takeover_warning(&remote.address, other));
        }
        if self.options.skip_refresh || self.cannot_refresh(remote) {
            return Ok(Some(known));
        }
        let now = remote.refresh(&known).await?;
        let changed = changed_arguments(remote, record, &known.value, &now.value);
        if remote.address.deposed.is_none() && !changed.is_empty() {
            let drifted = &mut self.draft.borrow_mut().drifted;
            for name in OwedTrigger::causes_for(&remote.address.instance) {
                drifted.entry(name).or_default().extend(changed.iter().cloned());
            }
        }
        self.note_drift(remote, known.value, &now.value);
        Ok(if now.value.is_null() { None } else { Some(now) })
    }

    /// A plan that only refreshes has no later round. It passes over an object whose provider has
    /// settings from a resource that does not exist, and warns.
    fn cannot_refresh(&self, remote: &RemoteObject<'_>) -> bool {
        if self.options.mode != PlanMode::RefreshOnly || self.walk.context.as_terraform {
            return false;
        }
        let provider = remote.provider_address;
        let node = self.walk.program.providers.get(provider);
        let sources = node.and_then(|&node| self.walk.unknown_settings(node)).unwrap_or_default();
        let Some(cause) = sources.resources.into_values().next() else { return false };
        let detail = format!(
            "The settings of {provider} come from {cause}, which is known only after an apply."
        );
        let summary = "Some objects were not refreshed";
        self.walk.reporter.report(Diagnostic::warning(Code::Waiting, summary, detail));
        true
    }

    /// The object of `record` under the provider's present schema, marked.
    pub(super) async fn decode(
        &self,
        remote: &RemoteObject<'_>,
        record: &Record,
    ) -> Outcome<Object> {
        let moved_from = self.moved_from.get(&remote.address.instance);
        let object = match moved_from.map(|from| &from.resource.type_name) {
            Some(old_type) if old_type != remote.type_name() => {
                move_from_type(remote, old_type, record).await?
            }
            _ => upgrade(remote, record).await?,
        };
        if object.value.as_entries().is_none() || !object.value.is_wholly_known() {
            let fault = "decoded a stored object as null or unknown";
            return Err(remote.breach(Code::InvalidReply, fault).into());
        }
        let value = normalize_legacy(&remote.schema.block, &object.value);
        let secrets = SecretPaths::stored_in(record);
        Ok(Object {
            value: secrets.mark(remote.provider_address, &remote.schema, &value),
            ..object
        })
    }

    /// The object of `record` with its schema, if it can be read with no call to its provider.
    pub(super) fn decode_as_stored(
        &self,
        resource: &ResourceName,
        record: &Record,
    ) -> Option<(Arc<Schema>, Value)> {
        let pool = self.walk.context.pool;
        let schema = pool.resource_schema(&record.provider.source, resource).ok()?;
        let object = decode_record(&schema, record).ok()?;
        Some((schema, object))
    }

    fn note_drift(&self, remote: &RemoteObject<'_>, known: Value, now: &Value) {
        let action = if now.is_null() {
            Action::Delete
        } else if now.unmarked() != known.unmarked() {
            Action::Update
        } else {
            Action::NoOp
        };
        let moved_from = self.moved_from.get(&remote.address.instance);
        let is_worth_showing = match self.options.mode {
            PlanMode::Normal => action != Action::NoOp,
            PlanMode::RefreshOnly => action != Action::NoOp || moved_from.is_some(),
            PlanMode::Destroy => false,
        };
        if is_worth_showing && remote.address.deposed.is_none() {
            let mut drift = change_of(remote, action, known, now.clone());
            drift.previous_address = moved_from.cloned();
            self.draft.borrow_mut().drift.push(drift);
        }
    }
}

/// The arguments in which an object `now` differs from what it is `known` to have had: all, if it is
/// gone. After an update that failed, what it had is what it had before that.
fn changed_arguments(
    remote: &RemoteObject<'_>,
    record: &Record,
    known: &Value,
    now: &Value,
) -> Vec<Text> {
    let earlier = &record.notes.before_update;
    if earlier.is_empty() && now == known {
        return Vec::new();
    }
    let [known, now] = [known, now].map(|it| remote.schema.block.arguments_of(it).unmarked());
    let has_changed = |name: &str, known: &Value| match (now.get(name), earlier.get(name)) {
        (None, _) => true,
        (Some(now), Some(earlier)) => !digest::is_of(earlier, &[now]),
        (Some(now), None) => now != known,
    };
    let arguments = known.as_entries().into_iter().flat_map(|all| all.iter());
    arguments
        .filter(|(name, known)| has_changed(name, known))
        .map(|(name, _)| name.clone())
        .collect()
}

async fn upgrade(remote: &RemoteObject<'_>, record: &Record) -> Outcome<Object> {
    if record.schema_version > remote.schema.version {
        return Err(too_new().into());
    }
    // The Kubernetes provider asks its server even for this, so a failure may be one to wait out.
    let upgrade = async |provider: &dyn Provider| {
        let mut reply = provider.upgrade(remote.type_name(), stored_attributes(record)).await;
        redact_stored(&mut reply.diagnostics, record);
        reply
    };
    let value = remote.ask(&Value::empty_object(), upgrade).await?;
    let identity = upgrade_identity(remote, record).await?;
    Ok(Object { value, private: record.private.clone(), identity })
}

async fn upgrade_identity(remote: &RemoteObject<'_>, record: &Record) -> Outcome<Option<Value>> {
    let (Some(schema), Some(stored)) = (&remote.schema.identity, stored_identity(record)) else {
        return Ok(None);
    };
    match stored.version.cmp(&schema.version) {
        Ordering::Equal => Ok(decode_identity(&remote.schema, record)),
        Ordering::Greater => Err(too_new().into()),
        Ordering::Less => {
            let reply = remote.provider()?.upgrade_identity(remote.type_name(), stored).await;
            remote.accept(reply, &Value::empty_object()).map(Some)
        }
    }
}

/// Has the provider take over an object that a `moved` block brings from another type.
async fn move_from_type(
    remote: &RemoteObject<'_>,
    old_type: &str,
    record: &Record,
) -> Outcome<Object> {
    if !remote.capabilities()?.move_state {
        let new_type = remote.type_name();
        let detail = format!("The provider of {new_type} cannot take over a {old_type}.");
        return Err(Diagnostic::error(Code::Move, "Unsupported move", detail).into());
    }
    let request = MoveRequest {
        source_provider: record.provider.source.to_string(),
        source_type: old_type.into(),
        source: stored_attributes(record),
        source_private: record.private.clone(),
        source_identity: stored_identity(record),
        target_type: remote.type_name().clone(),
    };
    let mut reply = remote.provider()?.move_state(request).await;
    redact_stored(&mut reply.diagnostics, record);
    remote.accept(reply, &Value::empty_object())
}

fn too_new() -> Diagnostic {
    let detail = "A newer version of its provider has written it. Use that version or later.";
    Diagnostic::error(Code::StateUnreadable, "Object is too new for its provider", detail)
}

/// For an object that an earlier run could not delete, in case its delete would remove `other`.
fn takeover_warning(address: &ObjectAddress, other: &str) -> Diagnostic {
    let summary = "Two addresses may share one object";
    let detail = format!(
        "{other} may be the same remote object as {address}, and then deleting the one would \
         delete the other. If so, run: trueform state rm '{}'",
        address.instance
    );
    Diagnostic::warning(Code::DeleteInDoubt, summary, detail).about(address)
}
