//! Asking a provider what it would make of one instance. A plan does this, and an apply does it
//! again once everything is known.

use std::cell::LazyCell;

use trueform_config::IgnoreChanges;
use trueform_contract::{Block, Object, PlanRequest, check_plan};
use trueform_value::{Code, Path, Value};

use super::{Outcome, ResourceInstance, ignore, unmarked};
use crate::secrets::{SecretPaths, is_equally_sensitive};

pub(crate) struct Proposal {
    /// Its value is marked.
    pub(crate) object: Object,
    /// The arguments that it was made from, with whatever was kept of the object. They are marked.
    pub(super) arguments: Value,
    /// The attributes that change and cannot be changed in place.
    pub(crate) replace_paths: Vec<Path>,
    pub(crate) is_legacy: bool,
}

impl Proposal {
    /// Whether it changes `before`. What is sensitive is part of the state, so that counts too.
    pub(crate) fn updates(&self, before: &Value) -> bool {
        !self.is_same_as(before) || !is_equally_sensitive(&self.object.value, before)
    }

    /// Whether the provider has nothing to do. Marks do not count.
    pub(crate) fn is_same_as(&self, prior: &Value) -> bool {
        self.object.value.unmarked() == prior.unmarked()
    }

    /// Whether the provider cannot bring `prior` to this in place.
    pub(crate) fn replaces(&self, prior: &Value) -> bool {
        !self.replace_paths.is_empty() && !self.is_same_as(prior)
    }
}

/// `prior`, which is null for a create, and `arguments` are marked.
pub(crate) async fn propose(
    instance: &ResourceInstance<'_>,
    prior: &Object,
    arguments: &Value,
) -> Outcome<Proposal> {
    propose_keeping(instance, prior, arguments, &[]).await
}

/// Like [`propose`], with the arguments at `kept` as `prior` has them.
pub(crate) async fn propose_keeping(
    instance: &ResourceInstance<'_>,
    prior: &Object,
    arguments: &Value,
    kept: &[Path],
) -> Outcome<Proposal> {
    let remote = &instance.remote;
    let block = &remote.schema.block;
    let ignored = &instance.resource.config.lifecycle.ignore_changes;
    let as_terraform = instance.eval_context().evaluator.context.as_terraform;
    let keep_ignored = if as_terraform { ignore::apply_as_terraform } else { ignore::apply };
    let mut wanted = keep_ignored(ignored, block, &prior.value, arguments);
    if !kept.is_empty() {
        let with_kept = ignore::keep_paths(kept, &block.arguments_of(&prior.value), &wanted);
        wanted = SecretPaths::of(&wanted).mark(remote.provider_address, &remote.schema, &with_kept);
    }
    let config = wanted.unmarked();
    let before = unmarked(prior);
    let request = PlanRequest {
        type_name: remote.type_name().clone(),
        proposed: trueform_contract::propose(block, &before.value, &config),
        config,
        prior: before.clone(),
    };
    let planned =
        remote.ask(&wanted, async |provider| provider.plan(request.clone()).await).await?;

    let mut value = planned.object.value;
    if value.as_entries().is_none() {
        return Err(remote.breach(Code::InvalidPlan, "planned no object").into());
    }
    if !planned.legacy_type_system {
        let violations = check_plan(block, &prior.value, &wanted, &value);
        if !violations.is_empty() {
            let fault = "planned what the configuration rules out";
            return Err(remote.breach_with(Code::InvalidPlan, fault, &violations).into());
        }
    } else if !prior.value.is_null() {
        // The older Go SDK can plan a change to an attribute whose configuration did not change.
        value = match ignored {
            IgnoreChanges::All => before.value.clone(),
            IgnoreChanges::Paths(_) => keep_ignored(ignored, block, &before.value, &value),
        };
        value = ignore::keep_paths(kept, &before.value, &value);
    }

    Ok(Proposal {
        replace_paths: changed_paths(planned.requires_replace, block, &before.value, &value),
        object: Object {
            value: remote.marked_like(&value, &wanted),
            private: planned.object.private,
            identity: planned.object.identity.or_else(|| prior.identity.clone()),
        },
        arguments: wanted,
        is_legacy: planned.legacy_type_system,
    })
}

/// Those of `paths` at which an existing object changes, in order. Only the provider can tell
/// whether a write-only attribute does, so such a path always counts.
fn changed_paths(mut paths: Vec<Path>, block: &Block, before: &Value, after: &Value) -> Vec<Path> {
    if before.is_null() {
        return Vec::new();
    }
    let write_only = LazyCell::new(|| {
        let mut paths = block.paths_where(after, &|attribute| attribute.write_only);
        paths.sort_by(Path::order);
        paths
    });
    let is_write_only = |path: &Path| write_only.binary_search_by(|it| it.order(path)).is_ok();
    paths.retain(|path| differs_at(path, before, after) || is_write_only(path));
    paths.sort_by(Path::order);
    paths.dedup();
    paths
}

/// A part that is absent counts as null, and one inside an unknown as changed.
fn differs_at(path: &Path, before: &Value, after: &Value) -> bool {
    let steps = path.steps();
    match [before, after].map(|value| value.at(steps).filter(|part| !part.is_null())) {
        [None, None] => {
            (0..steps.len()).any(|length| after.at(&steps[..length]).is_some_and(Value::is_unknown))
        }
        [before, after] => before != after,
    }
}
