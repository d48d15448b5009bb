//! Experiments in which something happens to an object: a delete outside, an upgrade, an interrupt.

use std::time::Duration;

use trueform_engine::Action;

use super::run::{ApplyOutcome, ExperimentRun};
use crate::compare::changed_members;
use crate::examples::naming::Naming;
use crate::findings::mismatches;
use crate::report::{Kind, Severity};
use crate::term::Arguments;
use crate::trials::{Check, Config, Doubt, Effect, Script, Slot, Step};

/// A create that is quicker than this cannot be caught part-way by a CLI.
pub(super) const SLOW_CREATE: Duration = Duration::from_millis(300);

/// What a plan says of an object that has been deleted through a copy of the state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Deletion {
    /// It is gone.
    Noticed,
    /// Nothing has changed, though it may be that there never was anything to delete.
    Unnoticed,
    /// It really is still there.
    NotDone,
    Unclear,
}

impl ExperimentRun<'_> {
    /// Finds out whether the API refuses a second object of the same name.
    pub(super) async fn learn_uniqueness(&mut self) {
        let example = &self.example.arguments;
        if matches!(self.apply_and_replan(example).await, ApplyOutcome::Settled(_)) {
            self.known.has_unique_names = self.is_name_taken().await == Some(true);
            self.known.is_remote |= self.known.has_unique_names;
            // The twin may have been the same object, which is then gone already.
            if self
                .trial
                .plan(Slot::Main, &example.into())
                .await
                .is_ok_and(|change| change.action == Action::Create)
            {
                self.known.takes_over_namesakes = true;
                self.trial.forget();
            }
            self.route.clear();
        }
    }

    async fn is_name_taken(&mut self) -> Option<bool> {
        let mut twin = self.trial.twin();
        let made = twin.apply(Slot::Main, &(&self.example.arguments).into()).await;
        twin.note_nothing_made();
        drop(twin.finish().await);
        match made {
            Err(failure) if failure.is_cut_off() || failure.breach().is_some() => None,
            made => Some(made.is_err()),
        }
    }

    pub(super) async fn delete_outside(&mut self) -> Deletion {
        let config = Config::from(&self.example.arguments);
        if !matches!(self.apply_and_replan(&config.arguments).await, ApplyOutcome::Settled(_)) {
            return Deletion::Unclear;
        }
        self.trial.copy(Slot::Main);
        if self.trial.destroy(Slot::Copy).await.is_err() {
            return Deletion::Unclear;
        }
        let next = self.trial.plan(Slot::Main, &config).await;
        self.known.is_remote |= next.as_ref().map_or(true, |change| change.action != Action::NoOp);
        match next {
            Ok(next) if next.action == Action::Create => Deletion::Noticed,
            Ok(next) if next.action == Action::NoOp && self.known.has_unique_names => {
                match self.is_name_taken().await {
                    Some(true) => {
                        self.trial.doubt(Doubt::Lost);
                        return Deletion::NotDone;
                    }
                    Some(false) => self.missed_delete(Severity::High),
                    None => {}
                }
                Deletion::Unclear
            }
            Ok(next) if next.action == Action::NoOp => Deletion::Unnoticed,
            Err(failure) if !failure.is_cut_off() => {
                let what =
                    "After the object is deleted through a copy of the state, the plan fails";
                let before = self.deleted_outside(Check::Untracked);
                let script = |error_pattern| Script {
                    check: Check::PlanFails(Slot::Main, config, error_pattern),
                    ..before
                };
                self.note_error(Kind::OutsideMissed, Severity::High, what.into(), &failure, script);
                Deletion::Unclear
            }
            _ => Deletion::Unclear,
        }
    }

    pub(super) fn missed_delete(&mut self, severity: Severity) {
        let summary = "After the object is deleted through a copy of the state, the plan is empty.";
        let script = self.deleted_outside(Check::PlansNothing((&self.example.arguments).into()));
        self.note_symptom(Kind::OutsideMissed, severity, None, summary.into(), script);
    }

    fn deleted_outside(&self, check: Check) -> Script {
        Script::after(std::slice::from_ref(&self.example.arguments), check)
            .then([Step::Copy(Slot::Main), Step::Destroy(Slot::Copy)])
    }

    /// Applies with the older release and plans with this one. It is false if the older refused.
    pub(super) async fn upgrade(&mut self, arguments: &Arguments) -> bool {
        let config = Config::from(arguments);
        if self.trial.apply_previous(&config).await.is_err() {
            return false;
        }
        let lead = "After an apply with the older release";
        let step = Step::ApplyPrevious(config.clone());
        let script = |check| Script { steps: vec![step], check };
        let next = match self.trial.plan(Slot::Main, &config).await {
            Ok(next) => next,
            Err(failure) if failure.is_cut_off() => return true,
            Err(failure) => {
                let script =
                    |error_pattern| script(Check::PlanFails(Slot::Main, config, error_pattern));
                let what = format!("{lead}, the plan fails");
                self.note_error(Kind::UpgradeBreaks, Severity::High, what, &failure, script);
                return true;
            }
        };
        let mut members = changed_members(&next).into_iter();
        if next.action == Action::Create {
            let summary = format!("{lead}, the plan creates the object again.");
            self.note_symptom(
                Kind::UpgradeBreaks,
                Severity::High,
                None,
                summary,
                script(Check::Creates(config)),
            );
        } else if let Some(member) = members.find(|name| !self.known.never_settling.contains(name))
        {
            let (verb, severity) = if next.action.replaces() {
                ("replaces", Severity::High)
            } else {
                ("updates", Severity::Medium)
            };
            let found = mismatches(self.schema(), &next.after, &next.before, &self.schema().null());
            let values = found
                .iter()
                .find(|mismatch| mismatch.member == member)
                .map(|mismatch| self.contrast(mismatch));
            let detail = values.map(|(wanted, got)| format!(" is {got} where {wanted} is wanted"));
            let summary = format!(
                "{lead}, the plan {verb} the object: {member}{}.",
                detail.unwrap_or(" changes".into())
            );
            let script =
                script(Check::Changes(Slot::Main, config, member.clone(), Effect::of(&next)));
            self.note_symptom(
                Kind::UpgradeBreaks,
                severity,
                Some(member.to_string()),
                summary,
                script,
            );
        }
        true
    }

    /// Stops a create half-way, and applies again.
    pub(super) async fn interrupt_create(&mut self) {
        let config = Config::from(&self.example.arguments);
        let delay = self.known.create_took / 2;
        let was_stopped = self.trial.interrupt(&config, delay).await;
        if !was_stopped || self.example.naming == Naming::Needless {
            return;
        }
        self.trial.doubt(Doubt::Unanswered);
        if self.trial.object(Slot::Main).is_some() {
            return;
        }
        let lead = "After a create is interrupted, the state holds no id";
        let step = Step::Interrupt(config.clone(), delay);
        let script = |check| Script { steps: vec![step], check };
        match self.trial.apply(Slot::Main, &config).await {
            Err(failure) if failure.is_cut_off() => {}
            Err(failure) => {
                let script = |error_pattern| script(Check::ApplyFails(config, error_pattern));
                let what = format!("{lead}, and the next apply fails");
                self.note_error(Kind::IdLost, Severity::High, what, &failure, script);
            }
            // The name was free, so nothing had been made.
            Ok(_) if self.known.has_unique_names => {}
            Ok(_) => {
                let summary =
                    format!("{lead}. If the API had begun, the next apply makes a second object.");
                self.note_symptom(
                    Kind::IdLost,
                    Severity::Low,
                    None,
                    summary,
                    script(Check::Untracked),
                );
            }
        }
    }
}
