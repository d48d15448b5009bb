//! Planning one instance of a managed resource.

use trueform_contract::{ImportKey, Object};
use trueform_lang::Expr;
use trueform_state::{InstanceAddress, InstanceKey};
use trueform_value::{Code, Diagnostic, Marks, Path, Step, Value};

use super::Planner;
use crate::config::Repetition;
use crate::object::Bookkeeping;
use crate::program::Referent;
use crate::run::{Outcome, Site};
use crate::{Action, Cause, Change, PlanMode, Reason};

/// An instance's current object, refreshed or just imported.
struct Current {
    object: Object,
    bookkeeping: Bookkeeping,
    importing: Option<ImportKey>,
}

impl Planner<'_> {
    pub(super) async fn plan_managed(&self, site: &Site<'_>) -> Outcome<Option<Value>> {
        let _permit = self.run.permit().await?;
        let mut current = self.current(site).await?;
        let value = match self.options.mode {
            PlanMode::Normal => {
                site.preconditions()?;
                let mut change = self.decide(site, current.as_ref()).await?;
                let after = change.after.clone();
                if change.action.creates() {
                    site.note_provisioners_files(&after);
                }
                // An object that is left as it is still learns which of its parts are concealed.
                if let (Action::NoOp, Some(current)) = (change.action, &mut current) {
                    current.object.value = after.clone();
                    change.before = after.clone();
                }
                self.remember(site, current, change.action == Action::NoOp)?;
                self.add_change(site.node, change);
                after
            }
            PlanMode::RefreshOnly => {
                let Some(value) = self.remember(site, current, false)? else { return Ok(None) };
                site.preconditions()?;
                value
            }
            PlanMode::Destroy => {
                if let Some(Current { object, .. }) = &current
                    && self.scope.covers(site.node, &site.address)
                {
                    self.plan_delete(site.node, site, object, None).await?;
                }
                return self.remember(site, current, false);
            }
        };
        site.postconditions(&value)?;
        Ok(Some(value))
    }

    async fn current(&self, site: &Site<'_>) -> Outcome<Option<Current>> {
        let request = self.imports.borrow_mut().remove(&site.address.instance);
        Ok(match (self.state.objects.get(&site.address), request) {
            (Some(record), _) => self.load(site, record).await?.map(|object| Current {
                object,
                bookkeeping: Bookkeeping::of(record),
                importing: None,
            }),
            (None, Some((key, span))) => Some(Current {
                object: self.import(site, &key, span.as_ref()).await?,
                bookkeeping: site.bookkeeping(),
                importing: Some(key),
            }),
            (None, None) => None,
        })
    }

    /// Puts the refreshed object in the plan's state, and gives back its value. One that is
    /// `settled` matches its block, so it no longer has the dependencies of an earlier one.
    fn remember(
        &self,
        site: &Site<'_>,
        current: Option<Current>,
        settled: bool,
    ) -> Outcome<Option<Value>> {
        let Some(Current { object, bookkeeping: old, .. }) = current else {
            self.keep(&site.address, None);
            return Ok(None);
        };
        let mut new = Bookkeeping { tainted: old.tainted, ..site.bookkeeping() };
        if !settled {
            new.is_triggered = old.is_triggered;
            new = new.also_depending_on(&old.dependencies);
        }
        self.keep(&site.address, Some(new.record(&site.schema, &object)?));
        Ok(Some(object.value))
    }

    async fn decide(&self, site: &Site<'_>, current: Option<&Current>) -> Outcome<Change> {
        let nothing = Object::new(site.schema.block.null());
        let before = current.map_or(&nothing, |current| &current.object);
        let is_tainted = current.is_some_and(|current| current.bookkeeping.tainted);
        let arguments = site.arguments()?;
        site.validate(&*site.provider()?, &arguments).await?;
        let proposal = site.propose(if is_tainted { &nothing } else { before }, &arguments).await?;

        let trigger = self.fired_trigger(site)?;
        let was_triggered = current.is_some_and(|current| current.bookkeeping.is_triggered)
            && !site.resource.config.lifecycle.replace_triggered_by.is_empty();
        let reason = match current {
            None => None,
            Some(_) if is_tainted => Some(Reason::ReplaceBecauseTainted),
            Some(_) if trigger.is_some() || was_triggered => Some(Reason::ReplaceByTriggers),
            Some(_) if self.replace.contains(&site.address.instance) => {
                Some(Reason::ReplaceByRequest)
            }
            Some(_) if proposal.replace_paths.is_empty() || proposal.leaves(&before.value) => None,
            Some(_) => Some(Reason::ReplaceBecauseCannotUpdate),
        };
        let sensitive = |value: &Value| value.marked_paths(Marks::SENSITIVE);
        let action = match (current, reason) {
            (None, _) => Action::Create,
            (_, Some(_)) if site.resource.create_before_destroy => Action::CreateThenDelete,
            (_, Some(_)) => Action::DeleteThenCreate,
            _ if !proposal.leaves(&before.value) => Action::Update,
            // What is secret is part of the state, so a change to that alone is an update.
            _ if sensitive(&proposal.object.value) != sensitive(&before.value) => Action::Update,
            _ => Action::NoOp,
        };
        if action.replaces() && site.resource.config.lifecycle.prevent_destroy {
            return Err(prevented(&site.address.instance, "replace").into());
        }
        let after = if action.replaces() && !is_tainted {
            site.propose(&nothing, &arguments).await?.object
        } else {
            proposal.object
        };
        // Of two equal values, one copy will do.
        let value = if after.value == before.value { before.value.clone() } else { after.value };
        let (address, provider) = (site.address.clone(), site.provider_address.clone());
        let mut change = Change::new(address, provider, action, before.value.clone(), value)
            .identified(before.identity.clone(), after.identity);
        change.importing = current.and_then(|current| current.importing.clone());
        if reason.is_some() {
            let cause = trigger.or_else(|| self.cause_of(site, &proposal.replace_paths));
            change.cause = cause.map(|cause| self.first_cause(cause));
            (change.reason, change.replace_paths) = (reason, proposal.replace_paths);
        }
        Ok(change)
    }

    /// The first entry of `replace_triggered_by` that is being updated or replaced.
    fn fired_trigger(&self, site: &Site<'_>) -> Outcome<Option<Cause>> {
        let triggers = site.resource.config.lifecycle.replace_triggered_by.iter();
        triggers.map(|trigger| self.fired(site, trigger)).find_map(Result::transpose).transpose()
    }

    fn fired(&self, site: &Site<'_>, trigger: &Expr) -> Outcome<Option<Cause>> {
        let (program, place, found) = (self.run.program, site.place(), self.found.borrow());
        let invalid = |detail: &str| {
            Diagnostic::error(Code::InvalidConfiguration, "Invalid replace_triggered_by", detail)
                .at(trigger.span())
        };
        let reference = place.with_keys(trigger).ok_or_else(|| invalid("Its key is not known."))?;
        let (Referent::Node(node), used) = program.lookup(place.instance.module, &reference)?
        else {
            return Ok(None);
        };
        let Some(resource) = program.resource(node).map(|found| found.config) else {
            return Ok(None);
        };
        let module = place.instance.address.clone();
        let mut instance =
            InstanceAddress { module, resource: resource.name.clone(), key: InstanceKey::None };
        let mut path = &reference.steps[used..];
        let has_fired = match (&resource.repetition, path) {
            (Repetition::Count(_) | Repetition::ForEach(_), []) => {
                found.busy.get(&node).and_then(|busy| busy.get(&instance.module)) == Some(&true)
            }
            (repetition, _) => {
                if let (Some(_), [Step::Index(key), rest @ ..]) = (repetition.expr(), path) {
                    (instance.key, path) = (InstanceKey::from_value(key).unwrap_or_default(), rest);
                }
                let Some(change) = found.changes.get(&instance.current()) else {
                    let is_passed_over = self.options.selection != crate::Selection::All;
                    let missing = invalid(&format!("There is no {instance}."));
                    return if is_passed_over { Ok(None) } else { Err(missing.into()) };
                };
                let part = |value: &Value| value.at(path).map(Value::unmarked);
                (change.action == Action::Update || change.action.replaces())
                    && (path.is_empty() || part(&change.before) != part(&change.after))
            }
        };
        let attribute = path.first().and_then(Step::name).map(Into::into);
        Ok(has_fired.then(|| Cause { resource: instance.into(), attribute }))
    }

    /// The other resource whose change reaches one of the attributes at `paths`.
    fn cause_of(&self, site: &Site<'_>, paths: &[Path]) -> Option<Cause> {
        let (place, found) = (site.place(), self.found.borrow());
        let has_changed = |cause: &Cause| {
            let change = cause.resource.instance().and_then(|at| found.changes.get(&at.current()));
            change.is_some_and(|Change { before, after, .. }| match &cause.attribute {
                Some(name) => before.get(name) != after.get(name),
                None => before != after,
            })
        };
        let mut cause = None;
        for name in paths.iter().filter_map(|path| path.steps().first()?.name()) {
            site.resource.template.visit_member(name, &mut |expr, bound| {
                if cause.is_none() && !self.run.program.upstream[site.node].is_empty() {
                    cause = (place.trace(expr, bound, |value| !value.is_wholly_known(), |_| true))
                        .or_else(|| {
                            place.trace(expr, bound, |value| value.depth() == 0, has_changed)
                        });
                }
            });
        }
        cause
    }

    /// What set off `cause`, if it is itself a replacement that something else set off.
    fn first_cause(&self, cause: Cause) -> Cause {
        let found = self.found.borrow();
        let change = cause.resource.instance().and_then(|at| found.changes.get(&at.current()));
        change.and_then(|change| change.cause.clone()).unwrap_or(cause)
    }
}

pub(super) fn prevented(instance: &InstanceAddress, verb: &str) -> Diagnostic {
    let detail = format!(
        "The plan would {verb} {instance}, which has prevent_destroy set. Remove that setting, or \
         leave the instance out of the plan."
    );
    Diagnostic::error(Code::DestroyPrevented, "Instance may not be destroyed", detail)
}
