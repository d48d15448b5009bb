//! Changes that rest only on data sources which have not been read, and so may come to nothing.
//!
//! Such an update goes ahead, since the apply skips one that turns out to change nothing. Such a
//! replacement would delete its object before the value is known, so it waits.

use trueform_contract::check_result;
use trueform_lang::Expr;
use trueform_value::{Path, Text};

use super::Needs;
use crate::plan::{Action, Change, Reason};
use crate::planning::Planner;
use crate::walk::{ResourceInstance, Sources};

impl Planner<'_> {
    /// Whether `change` is a replacement that waits for unread data. The draft keeps what is found,
    /// for the block and for those that depend on it.
    pub(in crate::planning) fn waits_for_data(
        &self,
        instance: &ResourceInstance<'_>,
        change: &Change,
    ) -> bool {
        if !self.walk.may_wait() || change.action == Action::NoOp {
            return false;
        }
        let needs = self.unread_behind(instance, change);
        let waits = match needs {
            Some(_) if change.action == Action::Update => return false,
            Some(_) if self.hurried.has(instance.node) => None,
            Some(needs) if self.can_come_first(&needs) => Some(needs),
            _ => None,
        };
        let mut draft = self.draft.borrow_mut();
        let Some(needs) = waits else {
            draft.certain.insert(instance.node);
            return false;
        };
        draft.needless.entry(instance.node).or_default().extend(needs);
        true
    }

    /// The reads, and the updates that rest on them, which alone cause `change`.
    fn unread_behind(&self, instance: &ResourceInstance<'_>, change: &Change) -> Option<Needs> {
        if !self.draft.borrow().work.has_reads() || !change.action.alters() {
            return None;
        }
        let mut sources = Sources::default();
        match change.reason {
            None => self.trace_update(instance, change, &mut sources)?,
            Some(Reason::ReplaceBecauseCannotUpdate) => {
                self.trace_replacement(instance, change, &mut sources)?;
            }
            Some(Reason::ReplaceByTriggers) => {
                self.trace_triggers(instance, &mut sources)?;
                self.trace_replacement(instance, change, &mut sources)?;
            }
            Some(_) => return None,
        }
        let draft = self.draft.borrow();
        let is_uncertain = |node| draft.work.writes(node) && !draft.certain.contains(&node);
        // In doubt, a round too many is better than a needless replacement.
        if sources.are_incomplete {
            let behind = self.changes_behind(&[instance.node]).into_iter();
            sources.resources.extend(behind.filter(|(node, _)| is_uncertain(*node)));
        }
        let has_other_source =
            sources.are_impure || !sources.resources.keys().copied().all(is_uncertain);
        if has_other_source || sources.resources.is_empty() {
            return None;
        }
        Some(sources.resources)
    }

    /// `None` if the update changes something that is known.
    fn trace_update(
        &self,
        instance: &ResourceInstance<'_>,
        change: &Change,
        sources: &mut Sources,
    ) -> Option<()> {
        if !known_differences(instance, change).is_empty() {
            return None;
        }
        instance.resource.template.visit(&mut tracer(instance, sources));
        Some(())
    }

    /// `None` if something that is known forces the replacement.
    fn trace_replacement(
        &self,
        instance: &ResourceInstance<'_>,
        change: &Change,
        sources: &mut Sources,
    ) -> Option<()> {
        let differences = known_differences(instance, change);
        let mut names = Vec::new();
        for path in &change.replace_paths {
            let name = path.steps().first()?.name()?;
            let overlaps = |other: &Path| other.starts_with(path) || path.starts_with(other);
            if change.after.get(name)?.is_wholly_known() || differences.iter().any(overlaps) {
                return None;
            }
            names.push(name);
        }
        names.dedup();
        for name in names {
            instance.resource.template.visit_member(name, &mut tracer(instance, sources));
        }
        Some(())
    }

    /// `None` if the object is to be replaced whatever its triggers do.
    fn trace_triggers(&self, instance: &ResourceInstance<'_>, sources: &mut Sources) -> Option<()> {
        let record = self.state.objects.get(&instance.remote.address)?;
        if self.is_owed(instance, record.notes.triggered.as_deref())
            || self.replace.contains(instance.address())
        {
            return None;
        }
        for trigger in &instance.resource.config.lifecycle.replace_triggered_by {
            sources.resources.extend(self.fired(instance.eval_context(), trigger).ok()?);
        }
        Some(())
    }
}

/// Where the object cannot turn out as it is now, whatever the unknown values are.
fn known_differences(instance: &ResourceInstance<'_>, change: &Change) -> Vec<Path> {
    let violations = check_result(&instance.remote.schema.block, &change.after, &change.before);
    violations.into_iter().map(|violation| violation.path).collect()
}

/// A visitor of the instance's expressions, which adds the sources of each to `sources`.
fn tracer<'t>(
    instance: &'t ResourceInstance<'_>,
    sources: &'t mut Sources,
) -> impl FnMut(&Expr, &[Text]) + 't {
    let scope = instance.eval_context();
    let for_each = instance.resource.config.repetition.expr();
    move |expr, iterators| sources.add(scope, expr, iterators, for_each)
}
