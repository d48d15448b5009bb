//! Tracing a replacement back to the change in another resource that sets it off.

use trueform_value::Path;

use super::Planner;
use crate::cause::Cause;
use crate::plan::Change;
use crate::walk::{ResourceInstance, trace};

impl Planner<'_> {
    /// The other resource whose change reaches one of the attributes at `paths`.
    pub(super) fn cause_of(
        &self,
        instance: &ResourceInstance<'_>,
        paths: &[Path],
    ) -> Option<Cause> {
        if self.walk.program.upstream[instance.node].is_empty() {
            return None;
        }
        let scope = instance.eval_context();
        let changes = &self.draft.borrow().changes;
        let has_changed = |cause: &Cause| {
            let Some(Change { before, after, .. }) = changes.behind(cause) else { return false };
            match &cause.attribute {
                Some(name) => before.get(name) != after.get(name),
                None => before != after,
            }
        };
        let mut cause = None;
        for name in paths.iter().filter_map(|path| path.steps().first()?.name()) {
            instance.resource.template.visit_member(name, &mut |expr, iterators| {
                if cause.is_none() {
                    cause = trace(scope, expr, iterators, |it| !it.is_wholly_known(), |_| true);
                }
                if cause.is_none() {
                    cause = trace(scope, expr, iterators, |it| it.depth() == 0, has_changed);
                }
            });
        }
        cause
    }

    /// What set off `cause`, if it is itself a replacement that something else set off.
    pub(super) fn first_cause(&self, cause: Cause) -> Cause {
        let changes = &self.draft.borrow().changes;
        changes.behind(&cause).and_then(|change| change.cause.clone()).unwrap_or(cause)
    }
}
