//! An engine's calls about a managed resource.

use std::sync::{Arc, Mutex, PoisonError};

use trueform_contract::{
    Applied, ApplyRequest, ImportKey, Imported, MoveRequest, Object, PlanRequest, Planned, Reply,
    Stored, check_plan,
};
use trueform_value::Value as Raw;

use super::definition::ResourceType;
use super::job::{Job, Outcome};
use super::service::{Service, run};
use super::stored::Attributes;
use crate::error::caught;
use crate::location::Location;
use crate::operation::Operation;
use crate::planning::hook::Hook;
use crate::planning::inputs;
use crate::planning::memo::{Memo, Pending};
use crate::planning::plan::{Draft, as_compared};
use crate::schema::{Phase, Schema, Use};
use crate::wire::value::to_raw;
use crate::wire::{self, identity};
use crate::{Error, Plan, Result, Value};

const NOT_REVIEWED: &str = "\
the provider's configuration is not known until apply, so this change has not been checked with the \
API. The apply checks it first, and fails without making it if the plan was wrong.";

impl Service {
    async fn job<'a>(
        &self,
        kind: &'a ResourceType,
        operation: &'a Arc<Operation>,
    ) -> Result<Job<'a>> {
        let checkpoints = self.connection()?.checkpoints.of_type(&kind.schema);
        let context_parts = self.context_parts(operation).await?;
        Ok(Job {
            kind,
            schema: &kind.schema,
            operation,
            context_parts,
            checkpoints,
            written: Value::Null,
            is_under_test: self.definition.is_under_test,
        })
    }

    pub(super) fn upgrade_state(&self, name: &str, stored: &Stored) -> Reply<Raw> {
        let schema = &or_return!(self.resource(name)).schema;
        // A conversion may log or quote a secret. Most upgrades run none, and are spared the search.

        let learn = || self.operation(schema, None, &[&Attributes::peek(stored)]);
        let operation = if stored.version < schema.version { Some(learn()) } else { None };
        match caught(|| Attributes::upgraded(schema, stored)?.decode(schema)) {
            Ok(upgraded) => Reply::ok(upgraded),
            Err(error) => {
                let operation = operation.unwrap_or_else(learn);
                operation.fail("read the state of", &error);
                operation.take_diagnostics().into()
            }
        }
    }

    pub(super) async fn take_over(&self, request: MoveRequest) -> Reply<Object> {
        let MoveRequest { source_type, source, source_private, target_type, .. } = request;
        let schema = &or_return!(self.resource(&target_type)).schema;
        let attributes = Attributes::peek(&source);
        let operation = self.operation(schema, None, &[&attributes]);
        let work = async {
            let own = self.definition.resources.get(&*source_type).map(|kind| &kind.schema);
            if let Some(own) = own {
                operation.learn_secrets(own, &attributes);
            }
            let version = if own.is_some() { 0 } else { source.version };
            let conversion = schema.moves.get(&(source_type.to_string(), version));
            let conversion =
                conversion.ok_or_else(|| no_such_move(schema, &source_type, version))?;
            let mut attributes = match own {
                Some(own) => Attributes::upgraded(own, &source)?,
                None => Attributes::parse(&source)?,
            };
            attributes.convert(conversion)?;
            let raw = attributes.decode(schema)?;
            let state = Value::from_raw(&raw);
            if let Some(id) =
                schema.ids().find(|id| !id.shape.nullable && state.get(&id.name).is_null())
            {
                return Err(Error::new("the provider's conversion gave no value").at(&id.name));
            }
            let memo = Memo { imported: true, ..Memo::decode(&source_private)? };
            operation.set_stored(&state, &memo);
            Ok(operation.object(&state, &memo, &[&raw]))
        };
        run(&operation, "move an object to", work).await
    }

    pub(super) async fn refresh(&self, name: &str, stored: Object) -> Reply<Object> {
        let kind = or_return!(self.resource(name));
        let prior = Value::from_raw(&stored.value);
        let operation = self.operation(&kind.schema, None, &[&prior]);
        operation.begin(Phase::Read, &prior);
        let work = async {
            if prior.is_null() {
                return Ok(stored.clone());
            }
            if self.awaits_configuration() {
                let detail = "The provider's configuration is not known until apply, so the plan \
                              uses what the state last recorded.";
                operation.warn(&format!("{name} was not refreshed"), detail);
                return Ok(stored.clone());
            }
            let memo = Memo::decode(&stored.private)?;
            operation.set_stored(&prior, &memo);
            let outcome = self.job(kind, &operation).await?.refresh(prior, memo).await?;
            Ok(operation.object(&outcome.state, &outcome.memo, &[&stored.value]))
        };
        run(&operation, "read", work).await
    }

    pub(super) async fn plan_change(&self, request: PlanRequest) -> Reply<Planned> {
        let kind = or_return!(self.resource(&request.type_name));
        let schema = &kind.schema;
        let before = &request.prior.value;
        let config = Value::from_raw(&request.config);
        let prior = Value::from_raw(before);
        let operation = self.operation(schema, None, &[&config, &prior]);
        let work = async {
            // Private state passes through: when this is a replacement, the delete is given it.
            let value = request.config.clone();
            let identity = identity::of(schema, &prior);
            let object = Object { value, identity, ..request.prior.clone() };
            let mut planned =
                Planned { object, requires_replace: Vec::new(), legacy_type_system: false };
            if config.is_null() {
                return Ok(planned);
            }
            let memo = Memo::decode(&request.prior.private)?;
            let config = inputs::completed(schema, config, &prior, &memo);
            let mut draft = kind.plan(&config, &prior, &memo)?;
            if draft.writes && kind.handler.reviews_plans() {
                draft =
                    Box::pin(self.review(kind, &operation, draft, &config, &prior, &memo)).await?;
            }
            if !draft.adopted.is_empty() {
                // A default is nothing that the user has said about the object.
                let written = Value::from_raw(&request.config);
                draft.adopted.retain(|at| !written.at(at).is_null());
            }
            if memo.doubt.in_create && !draft.resent.is_empty() {
                draft.show_resent(schema, &prior)?;
            }
            explain_gaps(schema, &mut draft);
            for warning in &draft.warnings {
                operation.warn_at(&format!("About the plan for {}", schema.name), warning);
            }
            planned.object.value = to_raw(schema, &draft.planned, &[&request.config, before]);
            planned.requires_replace = draft.replace.iter().map(Location::to_path).collect();
            if differs_only_in_spelling(schema, &draft, &prior, &memo) {
                let block = wire::schema::describe(schema, Use::Resource).block;
                let is_allowed = check_plan(&block, before, &request.config, before).is_empty();
                if is_allowed || memo.inherited {
                    // SDKv2's zeros are tolerated only with this flag. No apply follows such a plan.
                    planned.object.value = before.clone();
                    planned.legacy_type_system = !is_allowed;
                }
            }
            Ok(planned)
        };
        run(&operation, "plan", work).await
    }

    /// `draft` as the author's `review_plan` leaves it.
    ///
    /// An apply's own plans leave this out. They ask only what is still to be sent, which a review
    /// cannot alter, and the engine's plan already holds the outputs that it set.
    async fn review(
        &self,
        kind: &ResourceType,
        operation: &Arc<Operation>,
        mut draft: Draft,
        config: &Value,
        prior: &Value,
        memo: &Memo,
    ) -> Result<Draft> {
        let is_create = prior.is_null();
        // A failed object is replaced, and the engine asks for the plan of its successor next.
        let has_failed = memo.lacks_once || matches!(memo.pending, Some(Pending::Failed(_)));
        if has_failed && !is_create {
            return Ok(draft);
        }
        if self.awaits_configuration() {
            if !is_create {
                draft.warnings.push(Error::new(NOT_REVIEWED));
            }
            return Ok(draft);
        }
        // The server moves a plan that waits off the connection's thread, before the API is called.
        tokio::task::yield_now().await;
        operation.begin(Phase::Read, config);
        if !is_create {
            operation.set_stored(prior, memo);
        }
        let context_parts = self.context_parts(operation).await?;
        let prior = &*as_compared(&kind.schema, config, prior, memo);
        let hook = Hook::Review { may_lapse: !is_create && !config.is_known() };
        let attempt = || async {
            let copy = Mutex::new(draft.for_review());
            let plan = Plan::root(&copy, hook, &kind.schema, config, prior);
            kind.handler.review_plan(context_parts.clone(), plan).await?;
            Ok(copy.into_inner().unwrap_or_else(PoisonError::into_inner))
        };
        let reviewed = operation.retry_read(attempt).await?;
        draft.planned = reviewed.planned;
        draft.warnings.extend(reviewed.warnings);
        if !is_create {
            draft.replace = reviewed.replace;
        }
        Ok(draft)
    }

    pub(super) async fn apply_change(&self, request: ApplyRequest) -> Reply<Applied> {
        let kind = or_return!(self.resource(&request.type_name));
        let schema = &kind.schema;
        let config = Value::from_raw(&request.config);
        let prior = Value::from_raw(&request.prior);
        let planned = Value::from_raw(&request.planned.value);
        let objects = [&config, &prior, &planned];
        let operation = self.operation(schema, request.observer.clone(), &objects);
        let phase = match (prior.is_null(), planned.is_null()) {
            (_, true) => Phase::Delete,
            (true, _) => Phase::Create,
            _ => Phase::Update,
        };
        operation.begin(phase, if phase == Phase::Delete { &prior } else { &config });
        operation.set_scrutiny(request.scrutiny);
        let work = async {
            if !config.is_known() {
                return Err(Error::new("the engine sent a configuration that is not wholly known"));
            }
            let job = self.job(kind, &operation).await?;
            let prior = prior.clone();
            operation.set_planned(&planned);
            if phase == Phase::Create {
                operation.set_stored(&planned, &Memo::default());
                let outcome = job.create(&inputs::with_defaults(schema, &config), &planned).await;
                operation.report_remarks(&outcome.state);
                return Ok(outcome);
            }
            let memo = Memo::decode(&request.planned.private)?;
            let config = inputs::completed(schema, config, &prior, &memo);
            operation.set_stored(&prior, &memo);
            Ok(match phase {
                Phase::Delete => job.delete(prior, memo).await,
                _ => Job { written: config, ..job }.update(prior, memo, &planned).await,
            })
        };
        let Reply { value, diagnostics, .. } = run(&operation, phase.name(), work).await;
        let sources = [&request.planned.value, &request.prior];
        let outcome = match value {
            Some(outcome) => Some(outcome),
            None => salvage(&operation).await,
        };
        let applied = Applied {
            setback: outcome.as_ref().and_then(|outcome| outcome.setback),
            object: match &outcome {
                Some(outcome) => operation.object(&outcome.state, &outcome.memo, &sources),
                None => Object { value: request.prior.clone(), ..request.planned.clone() },
            },
            // Only with this flag does an engine take a null for a value that was promised. Any
            // other stand-in would pass for the real thing in outputs.
            legacy_type_system: outcome.is_some_and(|outcome| outcome.is_partial),
        };
        Reply::with(applied, diagnostics)
    }

    pub(super) async fn find_existing(&self, name: &str, key: &ImportKey) -> Reply<Vec<Imported>> {
        let kind = or_return!(self.resource(name));
        let operation = self.operation(&kind.schema, None, &[]);
        operation.begin(Phase::Read, &Value::Null);
        let work = async {
            let outcome = self.job(kind, &operation).await?.import(key).await?;
            let object = operation.object(&outcome.state, &outcome.memo, &[]);
            Ok(vec![Imported { type_name: name.into(), object }])
        };
        run(&operation, "import", work).await
    }
}

/// What is known to exist after a panic outside the author's calls.
async fn salvage(operation: &Operation) -> Option<Outcome> {
    let in_flight = operation.in_flight.lock().await;
    if !in_flight.identified {
        return None;
    }
    Some(Outcome::new(in_flight.object.with_nulls(), in_flight.memo.clone()))
}

/// Says why a plan records or sends inputs that the user has not edited.
fn explain_gaps(schema: &Schema, draft: &mut Draft) {
    let adopted = "the API does not show this and cannot change it in place, so the configured \
                   value is recorded without being sent. If the object has another, replace it.";
    let resent = "an earlier write did not finish, and the API does not show whether it changed \
                  this. The next write sends it again.";
    for (places, message) in [(&draft.adopted, adopted), (&draft.resent, resent)] {
        for at in places {
            if schema.field_at(at).is_some_and(|field| field.shape.unreadable) {
                draft.warnings.push(Error::new(message).under(at.steps()));
            }
        }
    }
}

/// Whether the plan for an imported or inherited state differs from it only in spelling or order,
/// and so should be empty. An adopted input must reach the state all the same, or a later edit to
/// it would go unnoticed.
fn differs_only_in_spelling(schema: &Schema, draft: &Draft, prior: &Value, memo: &Memo) -> bool {
    let mut locals = schema.fields.iter().filter(|field| field.is_local());
    // SDKv2 stores an empty `timeouts` block as an object of nulls, and an unset flag as false.
    let is_nothing = |value: &Value| match value {
        Value::Map(_) => value.children().all(Value::is_null),
        _ => [Value::Null, false.into(), 0.into(), "".into()].contains(value),
    };
    (memo.imported || memo.inherited)
        && !prior.is_null()
        && memo.pending.is_none()
        && !draft.writes
        && draft.adopted.is_empty()
        && draft.planned.is_known()
        && locals.all(|field| {
            let planned = draft.planned.get(&field.name);
            let prior = prior.get(&field.name);
            planned == prior || planned.is_null() && is_nothing(prior)
        })
}

fn no_such_move(schema: &Schema, source: &str, version: u64) -> Error {
    let name = |(name, version): &(String, u64)| match version {
        0 => name.clone(),
        _ => format!("version {version} of {name}"),
    };
    let known: Vec<_> = schema.moves.keys().map(name).collect();
    let known = if known.is_empty() { "no other type".to_owned() } else { known.join(", ") };
    let source = name(&(source.to_owned(), version));
    Error::new(format!(
        "it takes over {known}, and this object is of {source}. Use a `removed` block and an \
         import instead."
    ))
}
