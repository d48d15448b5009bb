//! The objects that an example refers to, made once for all its trials.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use trueform_engine::PlanOptions;
use trueform_project::memory::Loaded;
use trueform_state::{Mode, State};
use trueform_value::{Text, Value};

use super::trial::Held;
use super::{Lab, Rig, Slot, Trial};
use crate::Leftover;
use crate::examples::naming::{Naming, as_written_advice, unnamed};
use crate::examples::{Example, used_variables};
use crate::findings::generalise;
use crate::hcl::{Pins, Writer};
use crate::outcome::Outcome;
use crate::term::{Arguments, Term};

/// Where the trials of one example take place.
#[derive(Default)]
pub(crate) struct Site {
    pub(super) pins: Pins,
    fixtures: Vec<Held>,
    /// What the example refers to does not exist, so its configuration cannot be planned.
    pub(super) is_bare: bool,
    /// How long one call may take.
    pub(crate) patience: Cell<Duration>,
    /// A read has been seen to say that a deleted object is gone.
    pub(crate) notices_deletes: Cell<bool>,
    /// The names of the objects whose delete reported success.
    pub(super) deleted: RefCell<BTreeSet<String>>,
    /// How many objects could not be destroyed.
    pub(crate) stranded: Cell<usize>,
    /// What comes before and after an object's own name in an id that has imported it.
    pub(super) around_name: OnceCell<(String, String)>,
}

impl Site {
    /// One with no fixtures, for the objects of an earlier run.
    pub(super) fn bare(lab: &Lab<'_>) -> Self {
        Self { is_bare: true, patience: lab.setting.longest_call().into(), ..Self::default() }
    }

    /// Makes everything that `example` needs. If that fails, it is destroyed again.
    pub(crate) async fn build(
        lab: &Lab<'_>,
        rig: &mut Rig,
        example: &Example,
    ) -> Result<Self, String> {
        let mut site = Self::default();
        site.patience.set(lab.setting.longest_call());
        match site.furnish(lab, rig, example).await {
            Ok(()) => Ok(site),
            Err(why) => {
                site.clear(lab, rig).await;
                Err(lab.redact(&why))
            }
        }
    }

    async fn furnish(&mut self, lab: &Lab<'_>, rig: &mut Rig, of: &Example) -> Result<(), String> {
        let needed = lab.folder.closure(&of.needs)?;
        if let Some(it) = needed.iter().find(|it| it.name.mode == Mode::Ephemeral) {
            return Err(format!("it needs {}, whose value lasts for one command", it.name));
        }
        for (at, fixture) in needed.iter().enumerate() {
            self.pin(lab, rig, &needed[..at], fixture).await?;
            let mut trial = Trial::new(lab, rig, self, fixture);
            let made = trial.provide().await.map_err(|failure| trial.publishable(&failure.text()));
            let held = trial.held;
            self.fixtures.push(held);
            made.map_err(|why| format!("it needs {}, which failed: {why}", fixture.name))?;
        }
        self.pin(lab, rig, &needed, of).await
    }

    /// Finds the value of each reference in `user`, now that the objects of `made` exist.
    async fn pin(
        &mut self,
        lab: &Lab<'_>,
        rig: &Rig,
        made: &[&Example],
        user: &Example,
    ) -> Result<(), String> {
        self.learn_credentials(lab, rig, user).await;
        let references = references(&user.arguments);
        if references.is_empty() {
            return Ok(());
        }
        let mut text = lab.folder.preamble(made.iter().copied().chain([user]));
        for example in made {
            if !lab.folder.is_in_preamble(&text, example) {
                text += &Writer::pinned("", &self.pins).block(example, &example.arguments, "");
            }
        }
        let mut state = State::default();
        let states = self.fixtures.iter().filter_map(|held| held.states.get(&Slot::Main));
        state.objects.extend(states.flat_map(|state| state.objects.clone()));
        let loaded = load_with(lab, &text, &references).map_err(|errors| errors.to_string())?;
        let values = loaded.evaluate(rig.engine(self.patience.get()), &state, &references).await;
        for (text, value) in references.iter().zip(values.map_err(|errors| errors.to_string())?) {
            let Some(value) = value.ok().filter(Value::is_wholly_known) else {
                let mut arguments = user.arguments.iter();
                let holder = arguments.find(|(_, term)| {
                    term.references().iter().any(|reference| ***reference == **text)
                });
                let name = holder.map_or("", |(name, _)| name);
                return Err(format!("the expression for the {name} of {} has no value", user.name));
            };
            learn_pin(lab, text, &value);
            self.pins.insert(Text::from(*text), value);
        }
        let resolved = self.resolved(lab, &user.arguments);
        lab.redactor.borrow_mut().learn_arguments(&user.schema.block, &resolved);
        self.check_ownership(lab, user, &resolved)
    }

    /// Learns the secrets that data sources give to the provider of `user`, which may quote them.
    async fn learn_credentials(&self, lab: &Lab<'_>, rig: &Rig, user: &Example) {
        let Some(settings) = lab.folder.provider_of(user) else { return };
        let references = references(&settings.arguments);
        if references.is_empty() {
            return;
        }
        let read = async {
            let loaded = load_with(lab, &lab.folder.preamble([user]), &references)?;
            let engine = rig.engine(self.patience.get());
            let plan = loaded.plan(engine, &State::default(), &PlanOptions::default()).await?;
            loaded.evaluate(engine, &plan.prior_state, &references).await
        };
        // A failure here is met again, and reported, by the first trial.
        let values = references.iter().zip(read.await.unwrap_or_default());
        let pins: Pins =
            values.filter_map(|(text, value)| Some(((*text).into(), value.ok()?))).collect();
        pins.iter().for_each(|(text, value)| learn_pin(lab, text, value));
        let resolved = lab.folder.resolved(&settings.arguments, Some(&pins));
        lab.redactor.borrow_mut().learn_settings(&settings.schema.block, &resolved);
    }

    /// The values of `arguments`, with the mark for each word of the run.
    pub(super) fn resolved(&self, lab: &Lab<'_>, arguments: &Arguments) -> Arguments {
        let mut resolved = lab.folder.resolved(arguments, Some(&self.pins));
        for term in resolved.values_mut() {
            *term = term.with_strings(&|text| generalise(text, lab.stem));
        }
        resolved
    }

    /// An expression may lead anywhere, even from the name of one of the probe's objects.
    fn check_ownership(
        &self,
        lab: &Lab<'_>,
        user: &Example,
        resolved: &Arguments,
    ) -> Result<(), String> {
        if user.name.mode != Mode::Managed || lab.setting.allows_as_written(user) {
            return Ok(());
        }
        let is_ours =
            |fixture: &&Held| matches!(fixture.example.naming, Naming::Own(_) | Naming::Inherited);
        let ours = self.fixtures.iter().filter(is_ours);
        let parents: Vec<_> = ours
            .filter_map(|fixture| Some((&fixture.example, fixture.object(Slot::Main)?)))
            .collect();
        let checked = lab.folder.check_ownership(user, resolved, &parents);
        checked.map_err(|risk| {
            format!("{}; {}", unnamed(user, Some(&risk)), as_written_advice([user]))
        })
    }

    /// Takes over what trials at another site of the same example have shown.
    pub(crate) fn learn_from(&self, other: &Site) {
        self.patience.set(other.patience.get());
        self.notices_deletes.set(other.notices_deletes.get());
    }

    /// Lists all that has been deleted so far, for a type whose delete may do nothing.
    pub(crate) fn doubt_deletes(&self, lab: &Lab<'_>, of: &Example) {
        let names: Vec<_> = self.deleted.take().iter().map(|name| lab.redact(name)).collect();
        if !names.is_empty() {
            lab.journal.leave(Leftover {
                resource_type: of.name.type_name.to_string(),
                names,
                id: None,
                is_certain: false,
                reason: "no read shows whether its delete does anything".into(),
            });
        }
    }

    /// Destroys the fixtures, each before what it needs.
    pub(crate) async fn clear(mut self, lab: &Lab<'_>, rig: &mut Rig) {
        // That was learnt of the example's type, and says nothing of theirs.
        self.notices_deletes.set(false);
        while let Some(held) = self.fixtures.pop() {
            if held.example.name.mode == Mode::Managed {
                // A failure is listed as a leftover, and is found by that example's own trials.
                drop(Trial::resume(lab, rig, &self, held).finish().await);
            }
        }
    }
}

fn references(arguments: &Arguments) -> Vec<&str> {
    arguments.values().flat_map(Term::references).map(|text| &**text).collect()
}

/// Loads `text` with the secrets that `references` use declared.
fn load_with(lab: &Lab<'_>, text: &str, references: &[&str]) -> Outcome<Loaded> {
    lab.load(&format!("{text}locals {{\nwanted = [{}]\n}}\n", references.join(", ")))
}

/// The engine is given the user's secrets unmarked, so what is made of one comes back unmarked.
fn learn_pin(lab: &Lab<'_>, expression: &str, value: &Value) {
    let mut redactor = lab.redactor.borrow_mut();
    if used_variables(&lab.folder.secrets, expression).is_empty() {
        redactor.learn_marked(value)
    } else {
        redactor.learn_value(value)
    }
}
