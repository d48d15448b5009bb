//! Asking a provider what it would make of one instance. A plan does this, and an apply does it
//! again once everything is known.

use std::cell::LazyCell;

use trueform_contract::{Object, PlanRequest, check_plan, propose};
use trueform_value::{Code, Path, Value};

use super::{Outcome, Site, ignore, unmarked};
use crate::config::IgnoreChanges;

pub(crate) struct Proposal {
    /// Its value is marked.
    pub(crate) object: Object,
    /// The attributes that change and cannot be changed in place.
    pub(crate) replace_paths: Vec<Path>,
    pub(crate) is_legacy: bool,
}

impl Proposal {
    /// Whether the provider has nothing to do. Marks do not count.
    pub(crate) fn leaves(&self, prior: &Value) -> bool {
        self.object.value.unmarked() == prior.unmarked()
    }
}

impl Site<'_> {
    /// `prior`, which is null for a create, and `arguments` are marked.
    pub(crate) async fn propose(&self, prior: &Object, arguments: &Value) -> Outcome<Proposal> {
        let (block, ignored) = (&self.schema.block, &self.resource.config.lifecycle.ignore_changes);
        let wanted = ignore::apply(ignored, block, &prior.value, arguments);
        let (config, before) = (wanted.unmarked(), unmarked(prior));
        let request = PlanRequest {
            type_name: self.type_name().clone(),
            proposed: propose(block, &before.value, &config),
            config: config.clone(),
            prior: before.clone(),
        };
        let planned = self.accept(self.provider()?.plan(request).await, &wanted)?;
        let mut value = planned.object.value;
        if value.as_entries().is_none() {
            return Err(self.fault(Code::InvalidPlan, "planned no object", [""; 0]).into());
        }
        if !planned.legacy_type_system {
            let violations = check_plan(block, &prior.value, &wanted, &value);
            if !violations.is_empty() {
                return Err(self
                    .fault(
                        Code::InvalidPlan,
                        "planned what the configuration rules out",
                        violations,
                    )
                    .into());
            }
        } else if !prior.value.is_null() {
            // The older Go SDK can plan a change to an attribute whose configuration did not change.
            value = match ignored {
                IgnoreChanges::All => before.value.clone(),
                IgnoreChanges::Paths(_) => ignore::apply(ignored, block, &before.value, &value),
            };
        }

        let mut replace_paths = planned.requires_replace;
        let write_only = LazyCell::new(|| {
            let mut paths = block.paths_where(&value, &|a| a.write_only);
            paths.sort_by(Path::order);
            paths
        });
        replace_paths.retain(|path| {
            let is_write_only = || write_only.binary_search_by(|other| other.order(path)).is_ok();
            !prior.value.is_null() && (differs_at(path, &before.value, &value) || is_write_only())
        });
        replace_paths.sort_by(Path::order);
        replace_paths.dedup();
        let identity = planned.object.identity.or_else(|| prior.identity.clone());
        let value = self.marked_like(&value, &wanted);
        let object = Object { value, private: planned.object.private, identity };
        Ok(Proposal { object, replace_paths, is_legacy: planned.legacy_type_system })
    }
}

/// A part that is absent counts as null, and one inside an unknown as changed.
fn differs_at(path: &Path, before: &Value, after: &Value) -> bool {
    let steps = path.steps();
    match [before, after].map(|value| value.at(steps).filter(|part| !part.is_null())) {
        [None, None] => {
            (0..steps.len()).any(|n| after.at(&steps[..n]).is_some_and(Value::is_unknown))
        }
        [before, after] => before != after,
    }
}
