//! Applies whose result is not what was planned, or that break another rule.

use trueform_contract::Presence;
use trueform_value::{Code, Value};

use super::clues::remarked;
use super::run::{ApplyOutcome, ExperimentRun};
use crate::findings::{Mismatch, mismatches};
use crate::report::{Behaviour, Kind, Severity};
use crate::term::{Arguments, Term};
use crate::trials::{Breach, Check, Config, ErrorPattern, Failure, Script, Stage, Write};

impl ExperimentRun<'_> {
    /// Judges an apply of `to` that has failed. `before` is the object that it was to update.
    pub(super) fn failed(
        &mut self,
        to: &Arguments,
        failure: Failure,
        before: Option<&Value>,
    ) -> ApplyOutcome {
        let Some(breach) = failure.breach() else { return ApplyOutcome::Refused(failure) };
        let write = if failure.stage == Stage::Apply { self.trial.last_write() } else { None };
        // A replacement's write is a create.
        let before = before.filter(|_| write.as_ref().is_none_or(|write| write.is_update));
        if breach == Breach::InconsistentResult
            && let Some(write) = &write
            && self.note_departures(to, write, before)
        {
            return ApplyOutcome::Faulty;
        }

        let is_not_updated = failure.diagnostics.has_code(Code::NotUpdated);
        let (kind, severity) = match breach {
            Breach::NoObject => (Kind::ObjectLost, Severity::High),
            Breach::LeftUnknown => (Kind::UnknownMishandled, Severity::Medium),
            Breach::Mismatch if is_not_updated => (Kind::UpdateIgnored, Severity::Medium),
            Breach::Mismatch => (Kind::ReplyMisfit, Severity::High),
            _ if has_unknown(to) => (Kind::UnknownMishandled, Severity::Medium),
            Breach::InvalidPlan | Breach::ChangedPlan => (Kind::InvalidPlan, Severity::Medium),
            Breach::InconsistentResult | Breach::InvalidReply | Breach::Crash => {
                (Kind::NeverSettles, Severity::Medium)
            }
        };
        let route = self.route.clone();
        let script = |pattern| Script::after(&route, Check::ApplyFails(to.into(), pattern));
        let what = format!("{}, the apply fails", self.summary_start(Some(to)));
        let symptom = self.note_error(kind, severity, what, &failure, script);
        let Some(write) = &write else { return ApplyOutcome::Faulty };
        if is_not_updated {
            symptom.behaviour = Some(Behaviour::IgnoresUpdate);
        } else if breach == Breach::LeftUnknown {
            symptom.attribute = left_unknown(write).or(symptom.attribute.take());
        } else if let Some(path) = remarked(write, Code::ApiMismatch).next() {
            let is_remarked = |code| remarked(write, code).any(|other| other == path);
            symptom.behaviour = match (is_remarked(Code::NotReturned), is_remarked(Code::ShownOnce))
            {
                (true, true) => Some(Behaviour::ShowsOnce),
                (true, false) => Some(Behaviour::Withholds),
                (false, _) => None,
            };
            symptom.attribute = Some(path);
        }
        ApplyOutcome::Faulty
    }

    /// Notes each attribute that `write` did not leave as planned. It is false if there is none.
    fn note_departures(&mut self, to: &Arguments, write: &Write, before: Option<&Value>) -> bool {
        let departures = self.departures_from_plan(to, write, before);
        let Some(result) = write.result.as_ref().filter(|_| !departures.is_empty()) else {
            return false;
        };
        self.known.has_waited_in_vain = true;
        self.learn_read_back(result);
        let lead = self.summary_start(Some(to));
        let check = Check::ApplyFails(to.into(), ErrorPattern::Breach(Breach::InconsistentResult));
        let script = Script::after(&self.route, check);
        for mismatch in departures {
            let got = result.get(&mismatch.member);
            self.unsettled.extend(got.map(|got| (mismatch.member.clone(), got.clone())));
            let path = mismatch.path.clone();
            let (wanted, got) = self.contrast(&mismatch);
            let summary = format!(
                "{lead}, the apply fails: {path} was planned as {wanted}, but came back as {got}."
            );
            let behaviour = self.behaviour(&mismatch, to, Some(write));
            self.note_symptom(
                mismatch.kind(),
                Severity::Medium,
                Some(path),
                summary,
                script.clone(),
            )
            .behaviour = behaviour;
        }
        true
    }

    /// Where a result departs from its plan.
    pub(super) fn departures_from_plan(
        &self,
        to: &Arguments,
        write: &Write,
        before: Option<&Value>,
    ) -> Vec<Mismatch> {
        let Some(result) = &write.result else { return Vec::new() };
        let schema = self.schema();
        let mut found =
            mismatches(schema, &write.planned, result, before.unwrap_or(&schema.null()));
        for mismatch in found.iter_mut().filter(|mismatch| !to.contains_key(&mismatch.member)) {
            if mismatch.presence == Presence::OptionalComputed {
                mismatch.presence = Presence::Computed;
            }
        }
        found
    }

    /// The older Go SDK may return other outputs than it planned. Only a dependent then fails.
    pub(super) fn check_tolerated(
        &mut self,
        to: &Arguments,
        write: &Write,
        before: Option<&Value>,
    ) {
        let found = self.departures_from_plan(to, write, before).into_iter();
        for mismatch in found
            .filter(|mismatch| mismatch.presence == Presence::Computed && !mismatch.is_trivial())
        {
            let path = mismatch.path.clone();
            let (wanted, got) = self.contrast(&mismatch);
            let summary = format!(
                "{}, {path} is planned as {wanted} but comes back as {got}, so a resource that uses it fails.",
                self.summary_start(Some(to))
            );
            let config = Config { arguments: to.clone(), dependent: Some(mismatch.member.clone()) };
            let check = Check::ApplyFails(config, ErrorPattern::Breach(Breach::ChangedPlan));
            let script = Script::after(&self.route, check);
            self.note_symptom(mismatch.kind(), Severity::Medium, Some(path), summary, script);
        }
    }
}

fn left_unknown(write: &Write) -> Option<String> {
    let entries = write.result.as_ref()?.as_entries()?;
    let (name, _) = entries.iter().find(|(_, value)| !value.is_wholly_known())?;
    Some(name.to_string())
}

fn has_unknown(arguments: &Arguments) -> bool {
    fn is_unknown(term: &Term) -> bool {
        match term {
            Term::Later(_) => true,
            Term::List(items) => items.iter().any(is_unknown),
            Term::Map(members) => has_unknown(members),
            _ => false,
        }
    }
    arguments.values().any(is_unknown)
}
