//! From a stored record to the object as it is now.

use std::cmp::Ordering;

use trueform_contract::{MoveRequest, Object, normalize_legacy};
use trueform_state::Record;
use trueform_value::{Code, Diagnostic, Value};

use super::Planner;
use crate::object::{decode_identity, decode_record, stored_attributes, stored_identity};
use crate::run::{Outcome, Site, Subject, redact_stored};
use crate::secrets::SecretPaths;
use crate::{Action, Change, PlanMode};

impl Planner<'_> {
    /// The value of an instance that the plan passes over, if it has one that can be read.
    pub(super) fn stored_value(&self, site: &Site<'_>) -> Option<Value> {
        let decoded = decode_record(&site.schema, self.state.objects.get(&site.address)?);
        Some(decoded.unwrap_or_else(|_| Value::unknown(site.schema.block.ty().clone())))
    }

    /// The object of `record`, marked, and `None` if it is gone. Any difference is noted as drift.
    pub(super) async fn load(
        &self,
        subject: &Subject<'_>,
        record: &Record,
    ) -> Outcome<Option<Object>> {
        let moved_from = self.moved_from.get(&subject.address.instance);
        let mut known = match moved_from.map(|from| &from.resource.type_name) {
            Some(from) if from != subject.type_name() => convert(subject, from, record).await?,
            _ => upgrade(subject, record).await?,
        };
        if known.value.as_entries().is_none() || !known.value.is_wholly_known() {
            return Err(subject
                .fault(Code::InvalidReply, "decoded a stored object as null or unknown", [""; 0])
                .into());
        }
        let normal = normalize_legacy(&subject.schema.block, &known.value);
        known.value =
            SecretPaths::stored_in(record).mark(subject.provider_address, &subject.schema, &normal);
        if let Some(other) = &record.notes.taken_over_by {
            let warning = crate::applying::takeover_warning(&subject.address, other);
            self.run.report(warning);
        }
        if self.options.skip_refresh {
            return Ok(Some(known));
        }

        let now = subject.refresh(&known).await?;
        let action = match &now.value {
            gone if gone.is_null() => Action::Delete,
            value if value.unmarked() != known.value.unmarked() => Action::Update,
            _ => Action::NoOp,
        };
        let is_news = match self.options.mode {
            PlanMode::Normal => action != Action::NoOp,
            PlanMode::RefreshOnly => action != Action::NoOp || moved_from.is_some(),
            PlanMode::Destroy => false,
        };
        if is_news && subject.address.deposed.is_none() {
            let (address, provider) = (subject.address.clone(), subject.provider_address.clone());
            let drift = Change::new(address, provider, action, known.value, now.value.clone());
            self.found
                .borrow_mut()
                .drift
                .push(Change { previous_address: moved_from.cloned(), ..drift });
        }
        Ok(Some(now).filter(|_| action != Action::Delete))
    }
}

async fn upgrade(subject: &Subject<'_>, record: &Record) -> Outcome<Object> {
    let (schema, provider, nothing) = (&subject.schema, subject.provider()?, Value::empty_object());
    let too_new = || {
        let detail = "A newer version of its provider has written it. Use that version or later.";
        Diagnostic::error(Code::StateUnreadable, "Object is too new for its provider", detail)
            .into()
    };
    if record.schema_version > schema.version {
        return Err(too_new());
    }
    let mut reply = provider.upgrade(subject.type_name(), stored_attributes(record)).await;
    redact_stored(&mut reply.diagnostics, record);
    let value = subject.accept(reply, &nothing)?;
    let identity =
        match schema.identity.as_ref().zip(stored_identity(record)) {
            None => None,
            Some((wanted, stored)) => match stored.version.cmp(&wanted.version) {
                Ordering::Equal => decode_identity(schema, record),
                Ordering::Greater => return Err(too_new()),
                Ordering::Less => Some(subject.accept(
                    provider.upgrade_identity(subject.type_name(), stored).await,
                    &nothing,
                )?),
            },
        };
    Ok(Object { value, private: record.private.clone(), identity })
}

/// Has the provider take over an object that a `moved` block brings from another type.
async fn convert(subject: &Subject<'_>, from: &str, record: &Record) -> Outcome<Object> {
    let started = subject.run.engine.pool.require(&subject.provider_address.source)?;
    if !started.schema.capabilities.move_state {
        let detail = format!("The provider of {} cannot take over a {from}.", subject.type_name());
        return Err(Diagnostic::error(Code::Move, "Unsupported move", detail).into());
    }
    let request = MoveRequest {
        source_provider: record.provider.source.to_string(),
        source_type: from.into(),
        source: stored_attributes(record),
        source_private: record.private.clone(),
        source_identity: stored_identity(record),
        target_type: subject.type_name().clone(),
    };
    let mut reply = subject.provider()?.move_state(request).await;
    redact_stored(&mut reply.diagnostics, record);
    subject.accept(reply, &Value::empty_object())
}
