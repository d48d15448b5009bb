//! The steps that show a fault. The probe runs them to confirm it, and writes them out as shell.

use std::time::Duration;

use trueform_engine::{Action, Change};
use trueform_value::{Path, Text, Value};

use super::{Breach, Disturbance, Failure, Harm, ImportForm, Trial};
use crate::compare::{changed_members, is_withheld};
use crate::examples::Example;
use crate::hcl::Writer;
use crate::term::{Arguments, Term};

/// A plan that depends on the order in which an API lists things gets this many chances.
pub(crate) const PLAN_TRIES: usize = 3;

/// One of the states of a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Slot {
    Main,
    Copy,
    Imported,
}

/// What one `main.tf` says.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Config {
    pub(crate) arguments: Arguments,
    /// An attribute that another resource takes as its input.
    pub(crate) dependent: Option<Text>,
}

impl Config {
    /// The block of `example` with these arguments, and the resource that depends on it.
    pub(crate) fn to_hcl(&self, example: &Example, writer: Writer<'_>) -> String {
        let mut text = example.block_with(writer, &self.arguments, "");
        if let Some(attribute) = &self.dependent {
            let input = format!("input = {}.{attribute}", example.name);
            text += &format!("resource \"terraform_data\" \"dependent\" {{\n{input}\n}}\n");
        }
        text
    }
}

impl From<&Arguments> for Config {
    fn from(arguments: &Arguments) -> Self {
        Self { arguments: arguments.clone(), dependent: None }
    }
}

/// A step that must go as it says.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    Apply(Slot, Config),
    /// To the main state, with the older release of the provider.
    ApplyPrevious(Config),
    ApplyFails(Config),
    /// An apply that is interrupted this long after its create begins.
    Interrupt(Config, Duration),
    Refresh(Slot),
    Destroy(Slot),
    /// From this state into [`Slot::Copy`].
    Copy(Slot),
    /// The main state's object, into [`Slot::Imported`].
    Import(ImportForm),
}

/// The text by which an error is known again.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ErrorPattern {
    Breach(Breach),
    Phrase(String),
}

impl ErrorPattern {
    fn matches(&self, failure: &Failure) -> bool {
        match self {
            Self::Breach(breach) => failure.breach() == Some(*breach),
            Self::Phrase(phrase) => failure.text().contains(phrase),
        }
    }
}

/// What a plan does to an object that it changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Updates,
    Replaces,
}

impl Effect {
    pub(crate) fn of(change: &Change) -> Self {
        if change.action.replaces() { Self::Replaces } else { Self::Updates }
    }
}

/// What is true after the steps while the fault exists.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Check {
    ApplyFails(Config, ErrorPattern),
    PlanFails(Slot, Config, ErrorPattern),
    DestroyFails(ErrorPattern),
    /// The destroy has not ended after this long.
    DestroyHangs(Duration),
    /// An apply of this updates the object in place, and succeeds.
    Updates(Config),
    /// The plan changes this attribute, and so does this to the object.
    Changes(Slot, Config, Text, Effect),
    /// The plan creates the object.
    Creates(Config),
    PlansNothing(Config),
    /// The plan has this attribute unknown, and applying it leaves the attribute as it was.
    NeedlessUnknown(Config, Text),
    /// This attribute is not the same in this state as in [`Slot::Copy`].
    Differs(Slot, Text),
    /// This output is null, empty or a mask in the main state.
    Lacks(Text),
    /// The example is a data source, and gives `""` at this path.
    ReadsBlank(Config, Path),
    /// The main state does not hold the object.
    Untracked,
    /// An operation during which the API misbehaves does this harm.
    Disturbed(Box<Disturbance>, Harm),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Script {
    pub(crate) steps: Vec<Step>,
    pub(crate) check: Check,
}

impl Script {
    /// Applies each of `route` in turn.
    pub(crate) fn after(route: &[Arguments], check: Check) -> Self {
        Self {
            steps: route
                .iter()
                .map(|arguments| Step::Apply(Slot::Main, arguments.into()))
                .collect(),
            check,
        }
    }

    pub(crate) fn then(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.steps.extend(steps);
        self
    }

    pub(crate) fn configs(&mut self) -> Vec<&mut Arguments> {
        let of_steps = self.steps.iter_mut().filter_map(|step| match step {
            Step::Apply(_, config)
            | Step::ApplyPrevious(config)
            | Step::ApplyFails(config)
            | Step::Interrupt(config, _) => Some(config),
            Step::Refresh(_) | Step::Destroy(_) | Step::Copy(_) | Step::Import(_) => None,
        });
        let of_check = match &mut self.check {
            Check::ApplyFails(config, _)
            | Check::PlanFails(_, config, _)
            | Check::Changes(_, config, ..)
            | Check::NeedlessUnknown(config, _)
            | Check::Creates(config)
            | Check::Updates(config)
            | Check::ReadsBlank(config, _)
            | Check::PlansNothing(config) => Some(config),
            Check::Disturbed(disturbance, _) => Some(&mut disturbance.config),
            Check::DestroyFails(_)
            | Check::DestroyHangs(_)
            | Check::Differs(..)
            | Check::Lacks(_)
            | Check::Untracked => None,
        };
        of_steps.chain(of_check).map(|config| &mut config.arguments).collect()
    }
}

impl Trial<'_> {
    /// Whether every step goes as it says, and the check then holds.
    pub(crate) async fn shows(&mut self, script: &Script) -> bool {
        for step in &script.steps {
            if !self.step(step).await {
                return false;
            }
        }
        self.check(&script.check).await
    }

    async fn step(&mut self, step: &Step) -> bool {
        match step {
            Step::Apply(slot, config) => self.apply(*slot, config).await.is_ok(),
            Step::ApplyPrevious(config) => self.apply_previous(config).await.is_ok(),
            Step::ApplyFails(config) => {
                self.apply(Slot::Main, config).await.is_err_and(|failure| !failure.is_cut_off())
            }
            Step::Interrupt(config, delay) => self.interrupt(config, *delay).await,
            Step::Refresh(slot) => self.refresh(*slot).await.is_ok(),
            Step::Destroy(slot) => self.destroy(*slot).await.is_ok(),
            Step::Copy(from) => {
                self.copy(*from);
                true
            }
            Step::Import(form) => self.import(form).await.is_ok(),
        }
    }

    async fn check(&mut self, check: &Check) -> bool {
        let does =
            |plan: Result<Change, _>, action| plan.is_ok_and(|change| change.action == action);
        match check {
            Check::ApplyFails(config, error_pattern) => self
                .apply(Slot::Main, config)
                .await
                .is_err_and(|failure| error_pattern.matches(&failure)),
            Check::PlanFails(slot, config, error_pattern) => {
                self.plan(*slot, config).await.is_err_and(|failure| error_pattern.matches(&failure))
            }
            Check::DestroyFails(error_pattern) => {
                self.destroy(Slot::Main).await.is_err_and(|failure| error_pattern.matches(&failure))
            }
            Check::DestroyHangs(_) => {
                self.delete(Slot::Main).await.is_err_and(|failure| failure.is_hung())
            }
            Check::Updates(config) => does(self.apply(Slot::Main, config).await, Action::Update),
            Check::Changes(slot, config, name, effect) => {
                for _ in 0..PLAN_TRIES {
                    let change = self.plan(*slot, config).await;
                    if change.is_ok_and(|change| {
                        Effect::of(&change) == *effect && changed_members(&change).contains(name)
                    }) {
                        return true;
                    }
                }
                false
            }
            Check::Creates(config) => {
                let is_lost = does(self.plan(Slot::Main, config).await, Action::Create);
                self.doubt(super::Doubt::Lost);
                is_lost
            }
            Check::PlansNothing(config) => does(self.plan(Slot::Main, config).await, Action::NoOp),
            Check::NeedlessUnknown(config, name) => {
                let change = self.apply(Slot::Main, config).await;
                change.is_ok_and(|change| {
                    change.action == Action::Update
                        && change.after.get(name).is_some_and(Value::is_unknown)
                        && change.before.get(name).map(Term::of) == self.member(Slot::Main, name)
                })
            }
            Check::Differs(slot, name) => {
                let one = self.member(*slot, name);
                let other = self.member(Slot::Copy, name);
                one.is_some() && other.is_some() && one != other
            }
            Check::Lacks(name) => self
                .object(Slot::Main)
                .is_some_and(|object| object.get(name).is_some_and(is_withheld)),
            Check::ReadsBlank(config, path) => (self.read(config).await)
                .is_ok_and(|read| read.at(path.steps()).and_then(Value::as_str) == Some("")),
            Check::Untracked => self.object(Slot::Main).is_none(),
            Check::Disturbed(disturbance, harm) => {
                self.disturb(disturbance).await.is_some_and(|it| it.harm.as_ref() == Some(harm))
            }
        }
    }

    pub(super) fn member(&self, slot: Slot, name: &str) -> Option<Term> {
        self.object(slot)?.get(name).map(Term::of)
    }
}
