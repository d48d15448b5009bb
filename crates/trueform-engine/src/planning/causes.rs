//! What in other resources sets off a replacement: `replace_triggered_by`, and changed arguments.

use trueform_config::{Repetition, Resolved};
use trueform_lang::Expr;
use trueform_state::{InstanceAddress, InstanceKey};
use trueform_value::{Code, Diagnostic, Path, Severity, Step, Value};

use super::Planner;
use crate::cause::Cause;
use crate::plan::Change;
use crate::program::{NodeId, Referent};
use crate::secrets::{is_equally_sensitive, part_at};
use crate::selection::Selection;
use crate::walk::{EvalContext, Outcome, ResourceInstance, trace, with_keys};

impl Planner<'_> {
    /// The first entry of `replace_triggered_by` that is being updated or replaced.
    pub(super) fn fired_trigger(&self, instance: &ResourceInstance<'_>) -> Outcome<Option<Cause>> {
        for trigger in &instance.resource.config.lifecycle.replace_triggered_by {
            if let Some((_, cause)) = self.fired(instance.eval_context(), trigger)? {
                return Ok(Some(cause));
            }
        }
        Ok(None)
    }

    /// What `trigger` names, with its node, if that is being updated or replaced.
    pub(super) fn fired(
        &self,
        scope: EvalContext<'_>,
        trigger: &Expr,
    ) -> Outcome<Option<(NodeId, Cause)>> {
        let invalid = |detail: &str| {
            let summary = "Invalid replace_triggered_by";
            Diagnostic::error(Code::InvalidReference, summary, detail).at(trigger.span())
        };
        let program = self.walk.program;
        let reference =
            with_keys(scope, trigger).ok_or_else(|| invalid("Its key is not known."))?;
        let Resolved { referent: Referent::Node(node), rest } =
            program.resolve(scope.module.id, &reference)?
        else {
            return Ok(None);
        };
        let Some(named) = program.resource(node) else { return Ok(None) };
        let is_repeated = !matches!(named.config.repetition, Repetition::Single);
        let (key, path) = match rest {
            [Step::Index(key), path @ ..] if is_repeated => {
                (InstanceKey::from_value(key).unwrap_or_default(), path)
            }
            _ => (InstanceKey::None, rest),
        };
        let module = scope.module.address.clone();
        let address = InstanceAddress { module, resource: named.config.name.clone(), key };

        let as_terraform = self.walk.context.as_terraform;
        let draft = self.draft.borrow();
        let has_fired = if is_repeated && rest.is_empty() {
            if scope.evaluate(trigger).is_ok_and(|all| all.children().next().is_none()) {
                let mut fault = invalid("It has no instances, which Terraform would refuse.");
                // Terraform is content while the last instances are still being deleted.
                if as_terraform && !draft.work.has_any_in(node, &address.module) {
                    return Err(fault.into());
                }
                fault.severity = Severity::Warning;
                self.walk.reporter.report(fault);
            }
            draft.work.alters_in(node, &address.module)
        } else if let Some(change) = draft.changes.get(&address) {
            if let Some((fault, _)) = program.latent.at(scope.module.id, trigger.span())
                && change.action.alters()
            {
                return Err(fault.clone().into());
            }
            let differs = || {
                differs_at(change, path) || (as_terraform && changes_sensitivity_at(change, path))
            };
            change.action.alters() && (path.is_empty() || differs())
        } else if self.options.selection == Selection::All {
            return Err(invalid(&format!("There is no {address}.")).into());
        } else {
            // A partial plan may have passed over it.
            false
        };
        if !has_fired {
            return Ok(None);
        }
        let attribute = path.first().and_then(Step::name).map(Into::into);
        Ok(Some((node, Cause { resource: address.into(), attribute })))
    }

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

fn differs_at(change: &Change, path: &[Step]) -> bool {
    let part = |object: &Value| object.at(path).map(Value::unmarked);
    part(&change.before) != part(&change.after)
}

fn changes_sensitivity_at(change: &Change, path: &[Step]) -> bool {
    let parts = part_at(&change.before, path).zip(part_at(&change.after, path));
    parts.is_some_and(|(before, after)| !is_equally_sensitive(&before, &after))
}
