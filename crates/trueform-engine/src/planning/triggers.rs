//! `replace_triggered_by`: whether a trigger fires in this plan, or has fired in an earlier apply.

use trueform_config::{Repetition, Resolved};
use trueform_lang::Expr;
use trueform_state::{InstanceAddress, InstanceKey, Triggered};
use trueform_value::{Code, Diagnostic, Path, Severity, Step, Value};

use super::Planner;
use crate::cause::Cause;
use crate::plan::Change;
use crate::program::{NodeId, Referent};
use crate::secrets::is_equally_sensitive;
use crate::selection::Selection;
use crate::walk::{EvalContext, Outcome, ResourceInstance, strictly_at, with_keys};

/// What one trigger names.
pub(super) struct Source {
    pub(super) node: NodeId,
    pub(super) address: InstanceAddress,
    /// It is every instance of a resource that has `count` or `for_each`.
    pub(super) is_every_instance: bool,
    /// Empty for the whole object.
    path: Path,
}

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
        let Some(source) = self.source_of(scope, trigger)? else { return Ok(None) };
        self.check_source(scope, trigger, &source)?;
        if !self.fires(&source) {
            return Ok(None);
        }
        let attribute = source.path.steps().first().and_then(Step::name).map(Into::into);
        Ok(Some((source.node, Cause { resource: source.address.into(), attribute })))
    }

    /// Whether the `note` of an earlier apply still asks for the instance to be replaced.
    /// Terraform does not read it.
    pub(super) fn is_owed(
        &self,
        instance: &ResourceInstance<'_>,
        note: Option<&Triggered>,
    ) -> bool {
        let triggers = &instance.resource.config.lifecycle.replace_triggered_by;
        let Some(note) = note else { return false };
        if triggers.is_empty() || self.walk.context.as_terraform {
            return false;
        }
        let sources = triggers.iter().map(|it| self.source_of(instance.eval_context(), it));
        !note.is_in_doubt || sources.flatten().flatten().any(|source| self.has_drifted(&source))
    }

    pub(super) fn source_of(
        &self,
        scope: EvalContext<'_>,
        trigger: &Expr,
    ) -> Outcome<Option<Source>> {
        let program = self.walk.program;
        let reference =
            with_keys(scope, trigger).ok_or_else(|| invalid(trigger, "Its key is not known."))?;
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
        Ok(Some(Source {
            node,
            address: InstanceAddress { module, resource: named.config.name.clone(), key },
            is_every_instance: is_repeated && rest.is_empty(),
            path: path.iter().cloned().collect(),
        }))
    }

    /// Whether this plan updates or replaces `source`.
    pub(super) fn fires(&self, source: &Source) -> bool {
        let draft = self.draft.borrow();
        if source.is_every_instance {
            return draft.work.alters_in(source.node, &source.address.module);
        }
        let Some(change) = draft.changes.get(&source.address) else { return false };
        let path = source.path.steps();
        let as_terraform = self.walk.context.as_terraform;
        let differs = || {
            if as_terraform {
                differs_for_terraform(change, path)
            } else {
                differs_at(change, path)
            }
        };
        change.action.alters() && (path.is_empty() || differs())
    }

    /// Whether the refresh has found `source` gone, or with other arguments than were stored. If it
    /// names an argument, only that one counts.
    pub(super) fn has_drifted(&self, source: &Source) -> bool {
        let draft = self.draft.borrow();
        let Some(changed) = draft.drifted.get(&source.address) else { return false };
        let Some(name) = source.path.steps().first().and_then(Step::name) else { return true };
        let resource = self.walk.program.resource(source.node);
        let attribute = resource.and_then(|it| it.schema.block.attributes().get(name));
        changed.contains(name) || attribute.is_some_and(|it| !it.presence.is_configurable())
    }

    /// Refuses a trigger that names nothing.
    fn check_source(&self, scope: EvalContext<'_>, trigger: &Expr, source: &Source) -> Outcome {
        let Source { node, address, .. } = source;
        let draft = self.draft.borrow();
        if source.is_every_instance {
            if scope.evaluate(trigger).is_ok_and(|all| all.children().next().is_none()) {
                let mut fault =
                    invalid(trigger, "It has no instances, which Terraform would refuse.");
                // Terraform is content while the last instances are still being deleted.
                if self.walk.context.as_terraform && !draft.work.has_any_in(*node, &address.module)
                {
                    return Err(fault.into());
                }
                fault.severity = Severity::Warning;
                self.walk.reporter.report(fault);
            }
        } else if let Some(change) = draft.changes.get(address) {
            if let Some((fault, _)) = self.walk.program.latent.at(scope.module.id, trigger.span())
                && change.action.alters()
            {
                return Err(fault.clone().into());
            }
        } else if self.options.selection == Selection::All {
            // A partial plan may have passed over it.
            return Err(invalid(trigger, &format!("There is no {address}.")).into());
        }
        Ok(())
    }
}

fn invalid(trigger: &Expr, detail: &str) -> Diagnostic {
    Diagnostic::error(Code::InvalidReference, "Invalid replace_triggered_by", detail)
        .at(trigger.span())
}

fn differs_at(change: &Change, path: &[Step]) -> bool {
    let part = |object: &Value| object.at(path).map(Value::unmarked);
    part(&change.before) != part(&change.after)
}

/// Terraform finds nothing at `map.key` or `object["key"]`, and counts a change of sensitivity.
fn differs_for_terraform(change: &Change, path: &[Step]) -> bool {
    match (strictly_at(&change.before, path), strictly_at(&change.after, path)) {
        (Some(before), Some(after)) => {
            before.unmarked() != after.unmarked() || !is_equally_sensitive(&before, &after)
        }
        (None, None) => false,
        _ => differs_at(change, path),
    }
}
