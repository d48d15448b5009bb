//! The first experiment, which applies the example as it is and amends it if that fails.

use std::fmt::Display;

use trueform_value::{Text, Value};

use super::queue::Experiment;
use super::run::{ApplyOutcome, ExperimentRun};
use super::{Suite, repair};
use crate::examples::naming::{Naming, as_written_advice};
use crate::inputs::{Restraint, Varier};
use crate::policy::Policy;
use crate::term::{Member, Term, with};
use crate::trials::{Failure, Session};

/// How often an example may be amended before it is given up.
const MAX_ATTEMPTS: usize = 8;

/// What became of one attempt to apply the example.
enum Baseline {
    Works,
    /// The example has been amended. The reason is reported if there is no attempt left.
    TryAgain(String),
    GiveUp(String),
}

impl Suite {
    /// Applies the example as it is, and says whether the other experiments can begin. If not,
    /// another attempt has been queued or the example has been given up.
    pub(super) async fn baseline(
        &mut self,
        run: &mut ExperimentRun<'_>,
        session: &Session<'_>,
        policy: &Policy,
        attempt: usize,
    ) -> bool {
        let baseline = match run.apply_and_replan(&run.example.arguments).await {
            ApplyOutcome::Settled(_) => {
                run.learn_import().await;
                run.known.control = run.control(&run.example.arguments).await;
                Baseline::Works
            }
            ApplyOutcome::CutOff => Baseline::GiveUp("its create did not end in time".into()),
            ApplyOutcome::Faulty => self.work_around_fault(run, policy),
            ApplyOutcome::Refused(failure) => {
                self.amend_refused(run, session, policy, &failure, attempt)
            }
        };
        match baseline {
            Baseline::Works => return true,
            Baseline::TryAgain(_) if attempt < MAX_ATTEMPTS => {
                self.queue.push(0, Experiment::Baseline(attempt + 1));
            }
            Baseline::TryAgain(why) | Baseline::GiveUp(why) => self.give_up(why),
        }
        false
    }

    pub(super) fn give_up(&mut self, why: impl Display) {
        self.coverage.failure = Some(why.to_string());
        self.queue.clear();
    }

    fn work_around_fault(&mut self, run: &mut ExperimentRun<'_>, policy: &Policy) -> Baseline {
        let hides_others =
            || Baseline::GiveUp("the example itself meets a fault, which hides any others".into());
        let unsettled = std::mem::take(&mut run.unsettled);
        if unsettled.is_empty() {
            return hides_others();
        }
        for (member, got) in unsettled {
            if self.adopt(run, policy, &member, &got) {
                continue;
            }
            let has_applied = !run.route.is_empty();
            if !has_applied {
                return hides_others();
            }
            run.known.never_settling.insert(member);
        }
        Baseline::TryAgain("the example never settles".into())
    }

    fn amend_refused(
        &mut self,
        run: &ExperimentRun<'_>,
        session: &Session<'_>,
        policy: &Policy,
        failure: &Failure,
        attempt: usize,
    ) -> Baseline {
        let why = format!("the example failed: {}", run.trial.publishable(&failure.text()));
        if self.example.is_built {
            let Some(amended) = repair::amend(&self.example, policy, failure, attempt) else {
                return Baseline::GiveUp(why);
            };
            self.example.arguments = amended;
            return Baseline::TryAgain(why);
        }
        if !matches!(self.example.naming, Naming::Own(_)) {
            return Baseline::GiveUp(why);
        }
        if session.options.allows_as_written(&self.example) {
            self.queue.push(3, Experiment::Rename(Box::new(self.example.clone())));
            self.example.restore_name(None);
            self.coverage.gap("a name of its own was refused, so it had the example's");
            return Baseline::TryAgain(why);
        }
        let remedy = as_written_advice([&self.example]);
        Baseline::GiveUp(format!("{why} (if only the example's own name will do, {remedy})"))
    }

    /// Writes a member as the server has it, so that a fault in the example hides no other. It is
    /// false if that is not safe, or would change nothing.
    fn adopt(
        &mut self,
        run: &ExperimentRun<'_>,
        policy: &Policy,
        name: &Text,
        got: &Value,
    ) -> bool {
        let example = run.example;
        let Some(member) = Member::inputs(&example.schema.block).find(|input| input.name == name)
        else {
            return false;
        };
        let restraint = Varier::new(example, policy).restraint(member, name);
        let is_reference =
            example.arguments.get(name).is_some_and(|term| !term.references().is_empty());
        if is_reference || member.nested().is_some() || restraint == Some(Restraint::Held) {
            return false;
        }
        let term = if got.is_null() || member.is_secret() {
            if member.is_required() || restraint.is_some() {
                return false;
            }
            None
        } else {
            // The server's spelling of a secret is a secret that the probe does not know as one.
            if !got.deep_marks().is_empty() || run.trial.has_secret_in(name) {
                return false;
            }
            Some(Term::of(got).with_strings(&|text| run.trial.generalise(text)))
        };
        let adopted = with(&self.example.arguments, name, term);
        if adopted == self.example.arguments || !example.keeps_name(&adopted) {
            return false;
        }
        self.example.arguments = adopted;
        true
    }
}
