//! Writes that were refused: what they must have left, and when a refusal is itself a fault.

use trueform_engine::Action;
use trueform_value::Code;

use super::moves::steers_provider;
use super::run::{ApplyOutcome, ExperimentRun};
use crate::examples::Example;
use crate::findings::{is_collision, is_own_bug};
use crate::inputs::explains;
use crate::report::{Behaviour, Kind, Severity};
use crate::term::{Arguments, Member, mentioned, term_at};
use crate::trials::{Check, Doubt, Failure, Script, Slot, Stage, Step};

/// An update in place, to a configuration that a create takes.
pub(super) struct RefusedUpdate {
    /// What had been applied before it.
    route: Vec<Arguments>,
    to: Arguments,
    /// The start of its summary.
    lead: String,
    failure: Failure,
}

impl ExperimentRun<'_> {
    /// A create has failed. It must have left nothing, and the same value must fail an update too
    /// without being recorded.
    pub(super) async fn after_refusal(&mut self, to: &Arguments, refusal: &Failure) {
        let example = &self.example.arguments;
        let was_saved = self.trial.object(Slot::Main).is_some();
        if was_saved && !self.trial.discard().await {
            return;
        }
        let has_same_name = self.example.own_names(to) == self.example.own_names(example);
        if !has_same_name && !was_saved && self.collides_with_itself(to, refusal).await {
            return;
        }
        let lead = self.summary_start(Some(to));
        match self.apply_and_replan(example).await {
            ApplyOutcome::Settled(_) => {
                // The name was free, or else whatever had it is now this trial's object.
                let is_telling = self.known.has_unique_names || self.known.takes_over_namesakes;
                if has_same_name && is_telling {
                    self.trial.note_nothing_made();
                }
                match self.apply_and_replan(to).await {
                    ApplyOutcome::Refused(failure) => self.check_failed_write(to, &failure).await,
                    ApplyOutcome::Settled(change) if change.action == Action::Update => {
                        self.check_unsent(to).await;
                    }
                    _ => {}
                }
            }
            ApplyOutcome::Refused(collision) if has_same_name && !was_saved => {
                self.trial.doubt(Doubt::Lost);
                let what = format!(
                    "{lead}, the apply fails and saves no id, and a corrected one then fails"
                );
                let script = |error_pattern| {
                    Script::after(&[], Check::ApplyFails(example.into(), error_pattern))
                        .then([Step::ApplyFails(to.into())])
                };
                self.note_error(Kind::IdLost, Severity::High, what, &collision, script);
            }
            _ => {}
        }
    }

    /// An update to `to` has succeeded, though a create refuses it. If an import does not show the
    /// new value either, the API has most likely never been sent it.
    async fn check_unsent(&mut self, to: &Arguments) -> Option<()> {
        let member = self.focused_member()?.to_owned();
        if steers_provider(Member::find(self.schema(), &member)?) || !to.contains_key(&*member) {
            return None;
        }
        // Of any other input, an import says nothing because no API has it.
        if !self.is_declared_unreadable(&member)
            && !self.known.shown_by_import.contains_key(&*member)
        {
            return None;
        }
        let stored = self.compared(self.trial.object(Slot::Main).as_ref(), &member)?;
        let imported = self.import().await;
        if stored.is_empty() || self.compared(imported.as_ref(), &member)? == stored {
            return None;
        }
        let summary = format!(
            "{}, the update succeeds, though a create refuses that value and no import shows it.",
            self.summary_start(None)
        );
        let example = Step::Apply(Slot::Main, (&self.example.arguments).into());
        let script = Script::after(&[], Check::Updates(to.into())).then([
            Step::ApplyFails(to.into()),
            Step::Destroy(Slot::Main),
            example,
        ]);
        self.note_symptom(Kind::UpdateIgnored, Severity::Low, self.focus.clone(), summary, script);
        Some(())
    }

    /// A plan has refused `to`. That is a fault if the description gives the value a meaning.
    pub(super) fn check_documented(&mut self, to: &Arguments, failure: &Failure) -> Option<()> {
        let path = self.focus.as_deref()?;
        let member = Member::at(self.schema(), path)?;
        let value = term_at(self.schema(), to, path)?.as_plain()?;
        let written = value.as_str().map_or_else(|| value.to_string(), Into::into);
        // It may only be refused beside another argument.
        let is_alone = mentioned(self.schema(), &failure.text())
            .all(|other| Some(&**other.name) == self.focused_member());
        if is_alone && explains(member.description(), &written) {
            let lead = self.summary_start(Some(to));
            let what = format!("{lead}, which its description explains, the plan fails");
            let script =
                |pattern| Script::after(&[], Check::PlanFails(Slot::Main, to.into(), pattern));
            self.note_error(Kind::DocumentedRefused, Severity::Low, what, failure, script);
        }
        Some(())
    }

    /// No other name is known to work, so an update to the one that a create refused, which `named`
    /// has, is all that can show what a change of name does. It reaches nothing new.
    pub(super) async fn rename_as_written(&mut self, named: &Example) {
        let (from, to) = (&self.example.arguments, &named.arguments);
        self.focus = named.names().next().map(ToString::to_string);
        if !matches!(self.apply_and_replan(from).await, ApplyOutcome::Settled(_)) {
            return;
        }
        let planned = self.trial.plan(Slot::Main, &to.into()).await;
        if !planned.is_ok_and(|change| change.action == Action::Update) {
            return;
        }
        self.trial.expect_names(named);
        if let ApplyOutcome::Refused(failure) = self.apply_and_replan(to).await {
            self.check_failed_write(to, &failure).await;
        }
    }

    /// Tries a refused create again, to see if the first has taken the name. It is true if the
    /// trial cannot go on.
    async fn collides_with_itself(&mut self, to: &Arguments, refusal: &Failure) -> bool {
        let ApplyOutcome::Refused(second) = self.apply_and_replan(to).await else { return true };
        if is_collision(&refusal.text()) || !is_collision(&second.text()) {
            // Had the first made an object, the second would have failed in other words.
            if self.known.has_unique_names && second.text() == refusal.text() {
                self.trial.note_nothing_made();
            }
            return self.trial.object(Slot::Main).is_some();
        }
        self.trial.doubt(Doubt::Lost);
        let what = format!(
            "{}, the apply fails and saves no id, and the next fails",
            self.summary_start(Some(to))
        );
        let script = |error_pattern| {
            Script::after(&[], Check::ApplyFails(to.into(), error_pattern))
                .then([Step::ApplyFails(to.into())])
        };
        self.note_error(Kind::IdLost, Severity::High, what, &second, script);
        true
    }

    /// An apply of `to` over the present object has been refused.
    pub(super) async fn after_refused_update(&mut self, to: &Arguments, failure: Failure) {
        let lead = self.summary_start(Some(to));
        let is_in_place = failure.stage == Stage::Apply
            && !failure.diagnostics.has_code(Code::NotMoved)
            && self.trial.last_write().is_some_and(|write| write.is_update);
        self.check_failed_write(to, &failure).await;
        let refused = RefusedUpdate { route: self.route.clone(), to: to.clone(), lead, failure };
        if is_own_bug(&refused.failure.text()) {
            self.note_refused_update(&refused, None);
        } else if is_in_place {
            self.refused_updates.push(refused);
        }
    }

    /// Judges the refusals of one move. An API may well refuse one direction, such as a disk that
    /// shrinks. If it refuses both, or the argument's removal, the plan should not have offered it.
    pub(super) fn check_refused_updates(&mut self) {
        let Some(member) = self.focused_member().map(String::from) else { return };
        match &std::mem::take(&mut self.refused_updates)[..] {
            [_, second] => self.note_refused_update(second, Some(Behaviour::RefusesUpdate)),
            [only] if !only.to.contains_key(&*member) => {
                self.note_refused_update(only, Some(Behaviour::ResistsClearing));
            }
            _ => {}
        }
    }

    fn note_refused_update(&mut self, refused: &RefusedUpdate, behaviour: Option<Behaviour>) {
        let RefusedUpdate { route, to, lead, failure } = refused;
        let what = format!("{lead}, the apply fails");
        let script = |pattern| Script::after(route, Check::ApplyFails(to.into(), pattern));
        self.note_error(Kind::UpdateFails, Severity::Medium, what, failure, script).behaviour =
            behaviour;
    }

    /// An update has failed, so its change must still be to do, unless it is seen to be done.
    async fn check_failed_write(&mut self, to: &Arguments, failure: &Failure) {
        if failure.stage != Stage::Apply || self.trial.object(Slot::Main).is_none() {
            return;
        }
        let next = match self.trial.plan(Slot::Main, &to.into()).await {
            Ok(next) => next,
            Err(blocked) => return self.check_blocked_after_failure(to, &blocked),
        };
        if next.action == Action::Create {
            return self.trial.doubt(Doubt::Lost);
        }
        if next.action != Action::NoOp {
            if next.action == Action::Update && self.is_rename(to) {
                // The object is found under its old name, so the server refuses the new one.
                self.trial.note_nothing_made();
            }
            return;
        }
        let Some(member) = &self.focused_member().map(String::from) else { return };
        let imported = self.import().await;
        let is_done =
            self.compared(imported.as_ref(), member) == self.compared(Some(&next.before), member);
        if !is_done {
            let summary = format!(
                "{}, the apply fails, but the next plan is empty.",
                self.summary_start(Some(to))
            );
            let script = Script::after(&self.route, Check::PlansNothing(to.into()))
                .then([Step::ApplyFails(to.into())]);
            let kind = Kind::FailedWriteRecorded;
            self.note_symptom(kind, Severity::High, self.focus.clone(), summary, script).cause =
                kind.name().into();
        }
    }

    fn check_blocked_after_failure(&mut self, to: &Arguments, blocked: &Failure) {
        if blocked.breach().is_none() {
            return;
        }
        let what =
            format!("{}, the apply fails, and so does the next plan", self.summary_start(Some(to)));
        let route = self.route.clone();
        let script = |pattern| {
            Script::after(&route, Check::PlanFails(Slot::Main, to.into(), pattern))
                .then([Step::ApplyFails(to.into())])
        };
        self.note_error(Kind::PlanBlocked, Severity::High, what, blocked, script);
    }

    fn is_rename(&self, to: &Arguments) -> bool {
        self.route
            .last()
            .is_some_and(|from| self.example.own_names(from) != self.example.own_names(to))
    }
}
