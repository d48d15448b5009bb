//! The objects that an example refers to, made once for all its trials.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use trueform_engine::PlanOptions;
use trueform_project::memory::Loaded;
use trueform_state::{Mode, ResourceName, State};
use trueform_value::{Diagnostics, Text, Value};

use super::tracked::TrackedObject;
use super::{Session, Slot, Trial, WatchedEngine};
use crate::examples::naming::{as_written_advice, unnamed};
use crate::examples::{Example, Reparented, Unusable, used_variables};
use crate::hcl::{Pins, Writer};
use crate::mark::generalise;
use crate::references::pins_of_spellings;
use crate::report::Leftover;
use crate::term::{Arguments, Term};

/// The objects that one example needs, and what its trials have shown that cleaning up relies on.
#[derive(Default)]
pub(crate) struct Fixtures {
    pub(crate) pins: Pins,
    objects: Vec<TrackedObject>,
    /// What the example refers to does not exist, so its configuration cannot be planned.
    pub(super) is_bare: bool,
    /// How long one call may take.
    pub(crate) timeout: Cell<Duration>,
    /// A read has been seen to say that a deleted object is gone.
    pub(crate) notices_deletes: Cell<bool>,
    /// The names of the objects whose delete reported success.
    pub(super) deleted: RefCell<BTreeSet<String>>,
    /// How many objects could not be destroyed.
    pub(crate) undeletable: Cell<usize>,
    /// What comes before and after an object's own name in an id that has imported it.
    pub(super) around_name: OnceCell<(String, String)>,
}

/// Why the objects that an example needs could not be made. It may quote a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FixtureError {
    #[error(transparent)]
    Unusable(#[from] Unusable),
    #[error("it needs {0}, whose value lasts for one command")]
    Ephemeral(ResourceName),
    #[error("it needs {fixture}, which failed: {error}")]
    Failed { fixture: ResourceName, error: String },
    #[error(transparent)]
    Evaluation(#[from] Diagnostics),
    #[error("the expression for the {argument} of {block} has no value")]
    NoValue { argument: String, block: ResourceName },
    #[error("{reason}; {advice}")]
    NotOwned { reason: String, advice: String },
}

impl Fixtures {
    /// One with no fixtures, for the objects of an earlier run.
    pub(super) fn bare(session: &Session<'_>) -> Self {
        Self { is_bare: true, timeout: session.options.longest_call().into(), ..Self::default() }
    }

    /// Makes everything that `example` needs. If that fails, it is destroyed again.
    pub(crate) async fn build(
        session: &Session<'_>,
        watched_engine: &mut WatchedEngine,
        example: &Example,
    ) -> Result<Self, FixtureError> {
        let mut fixtures = Self::default();
        fixtures.timeout.set(session.options.longest_call());
        match fixtures.create_all(session, watched_engine, example).await {
            Ok(()) => Ok(fixtures),
            Err(why) => {
                fixtures.clear(session, watched_engine).await;
                Err(why)
            }
        }
    }

    async fn create_all(
        &mut self,
        session: &Session<'_>,
        watched_engine: &mut WatchedEngine,
        of: &Example,
    ) -> Result<(), FixtureError> {
        let needed = session.folder.closure(&of.needs)?;
        if let Some(ephemeral) = needed.iter().find(|block| block.name.mode == Mode::Ephemeral) {
            return Err(FixtureError::Ephemeral(ephemeral.name.clone()));
        }
        for (at, fixture) in needed.iter().enumerate() {
            self.pin(session, watched_engine, &needed[..at], fixture).await?;
            self.create(session, watched_engine, fixture).await?;
        }
        self.pin(session, watched_engine, &needed, of).await?;
        for moved in session.folder.reparentings(of) {
            if of.needs.contains(&moved.spare.name) {
                self.pin_move(session, watched_engine, of, &moved).await?;
            }
        }
        Ok(())
    }

    /// Makes the spare that `of` is to move to. What the spare needs is there already.
    pub(crate) async fn add_spare(
        &mut self,
        session: &Session<'_>,
        watched_engine: &mut WatchedEngine,
        of: &Example,
        moved: &Reparented<'_>,
    ) -> Result<(), FixtureError> {
        self.create(session, watched_engine, moved.spare).await?;
        self.pin_move(session, watched_engine, of, moved).await
    }

    async fn create(
        &mut self,
        session: &Session<'_>,
        watched_engine: &mut WatchedEngine,
        fixture: &Example,
    ) -> Result<(), FixtureError> {
        let mut trial = Trial::new(session, watched_engine, self, fixture);
        let made = trial.create_as_fixture().await;
        let made = made.map_err(|failure| trial.publishable(&failure.text()));
        let tracked = trial.tracked;
        self.objects.push(tracked);
        made.map_err(|error| FixtureError::Failed { fixture: fixture.name.clone(), error })
    }

    async fn pin_move(
        &mut self,
        session: &Session<'_>,
        watched_engine: &WatchedEngine,
        of: &Example,
        moved: &Reparented<'_>,
    ) -> Result<(), FixtureError> {
        let mut user = Example { arguments: moved.arguments.clone(), ..of.clone() };
        user.needs.insert(moved.spare.name.clone());
        let needed = session.folder.closure(&user.needs)?;
        self.pin(session, watched_engine, &needed, &user).await
    }

    /// Finds the value of each reference in `user`, now that the objects of `made` exist.
    async fn pin(
        &mut self,
        session: &Session<'_>,
        watched_engine: &WatchedEngine,
        made: &[&Example],
        user: &Example,
    ) -> Result<(), FixtureError> {
        self.learn_credentials(session, watched_engine, user).await;
        let references = references(&user.arguments);
        if references.is_empty() {
            return Ok(());
        }
        let mut text = session.folder.preamble(made.iter().copied().chain([user]));
        for example in made {
            if !session.folder.is_in_preamble(&text, example) {
                text += &example.block(Writer::pinned("", &self.pins));
            }
        }
        let mut state = State::default();
        let is_declared = |tracked: &&TrackedObject| {
            made.iter().any(|example| example.name == tracked.example.name)
        };
        let declared = self.objects.iter().filter(is_declared);
        let states = declared.filter_map(|tracked| tracked.states.get(&Slot::Main));
        state.objects.extend(states.flat_map(|state| state.objects.clone()));
        let loaded = load_with(session, &text, &references)?;
        let values = loaded
            .evaluate(watched_engine.with_timeout(self.timeout.get()), &state, &references)
            .await;
        for (text, value) in references.iter().zip(values?) {
            let Some(value) = value.ok().filter(Value::is_wholly_known) else {
                let mut arguments = user.arguments.iter();
                let holder = arguments.find(|(_, term)| {
                    term.references().iter().any(|reference| ***reference == **text)
                });
                let argument = holder.map(|(name, _)| name.to_string()).unwrap_or_default();
                return Err(FixtureError::NoValue { argument, block: user.name.clone() });
            };
            learn_pin(session, text, &value);
            let spellings = pins_of_spellings(text, &value, |address| self.own_object(address));
            self.pins.extend(spellings);
            self.pins.insert(Text::from(*text), value);
        }
        let resolved = self.resolved(session, &user.arguments);
        session.redactor.borrow_mut().learn_arguments(&user.schema.block, &resolved);
        self.check_ownership(session, user, &resolved)
    }

    /// The object of the block at `address`, if it is one of the probe's own.
    fn own_object(&self, address: &str) -> Option<Value> {
        let mut ours = self.objects.iter().filter(|fixture| fixture.example.is_probes_own());
        ours.find(|fixture| fixture.example.name.to_string() == address)?.object(Slot::Main)
    }

    /// Each of the probe's own objects, with its block.
    pub(crate) fn own_objects(&self) -> impl Iterator<Item = (&Example, Value)> {
        let ours = self.objects.iter().filter(|fixture| fixture.example.is_probes_own());
        ours.filter_map(|fixture| Some((&fixture.example, fixture.object(Slot::Main)?)))
    }

    /// Learns the secrets that data sources give to the provider of `user`, which may quote them.
    async fn learn_credentials(
        &self,
        session: &Session<'_>,
        watched_engine: &WatchedEngine,
        user: &Example,
    ) {
        let Some(settings) = session.folder.provider_of(user) else { return };
        let references = references(&settings.arguments);
        if references.is_empty() {
            return;
        }
        let read = async {
            let loaded = load_with(session, &session.folder.preamble([user]), &references)?;
            let engine = watched_engine.with_timeout(self.timeout.get());
            let plan = loaded.plan(engine, &State::default(), &PlanOptions::default()).await?;
            loaded.evaluate(engine, &plan.prior_state, &references).await
        };
        // A failure here is met again, and reported, by the first trial.
        let values = references.iter().zip(read.await.unwrap_or_default());
        let pins: Pins =
            values.filter_map(|(text, value)| Some(((*text).into(), value.ok()?))).collect();
        for (text, value) in &pins {
            learn_pin(session, text, value);
        }
        let resolved = session.folder.resolved(&settings.arguments, Some(&pins));
        session.redactor.borrow_mut().learn_settings(&settings.schema.block, &resolved);
    }

    /// The values of `arguments`, with the mark for each word of the run.
    pub(super) fn resolved(&self, session: &Session<'_>, arguments: &Arguments) -> Arguments {
        let mut resolved = session.folder.resolved(arguments, Some(&self.pins));
        for term in resolved.values_mut() {
            *term = term.with_strings(&|text| generalise(text, session.stem));
        }
        resolved
    }

    /// An expression may lead anywhere, even from the name of one of the probe's objects.
    fn check_ownership(
        &self,
        session: &Session<'_>,
        user: &Example,
        resolved: &Arguments,
    ) -> Result<(), FixtureError> {
        if user.name.mode != Mode::Managed || session.options.allows_as_written(user) {
            return Ok(());
        }
        let parents: Vec<_> = self.own_objects().collect();
        let checked = session.folder.check_ownership(user, resolved, &parents);
        checked.map_err(|risk| FixtureError::NotOwned {
            reason: unnamed(user, Some(&risk)),
            advice: as_written_advice([user]),
        })
    }

    /// Takes over what trials on other fixtures of the same example have shown.
    pub(crate) fn learn_from(&self, other: &Fixtures) {
        self.timeout.set(other.timeout.get());
        self.notices_deletes.set(other.notices_deletes.get());
    }

    /// Lists all that has been deleted so far, for a type whose delete may do nothing.
    pub(crate) fn doubt_deletes(&self, session: &Session<'_>, of: &Example) {
        let names: Vec<_> = self.deleted.take().iter().map(|name| session.redact(name)).collect();
        if !names.is_empty() {
            session.journal.report_leftover(Leftover {
                resource_type: of.name.type_name.to_string(),
                names,
                id: None,
                is_certain: false,
                reason: "no read shows whether its delete does anything".into(),
            });
        }
    }

    /// Destroys the fixtures, each before what it needs.
    pub(crate) async fn clear(mut self, session: &Session<'_>, watched_engine: &mut WatchedEngine) {
        // That was learnt of the example's type, and says nothing of theirs.
        self.notices_deletes.set(false);
        while let Some(tracked) = self.objects.pop() {
            if tracked.example.name.mode == Mode::Managed {
                // A failure is listed as a leftover, and is found by that example's own trials.
                drop(Trial::resume(session, watched_engine, &self, tracked).finish().await);
            }
        }
    }
}

fn references(arguments: &Arguments) -> Vec<&str> {
    arguments.values().flat_map(Term::references).map(|text| &**text).collect()
}

/// Loads `text` with the secrets that `references` use declared.
fn load_with(
    session: &Session<'_>,
    text: &str,
    references: &[&str],
) -> Result<Loaded, Diagnostics> {
    session.load(&format!("{text}locals {{\nwanted = [{}]\n}}\n", references.join(", ")))
}

/// The engine is given the user's secrets unmarked, so what is made of one comes back unmarked.
fn learn_pin(session: &Session<'_>, expression: &str, value: &Value) {
    let mut redactor = session.redactor.borrow_mut();
    if used_variables(&session.folder.secrets, expression).is_empty() {
        redactor.learn_marked(value)
    } else {
        redactor.learn_value(value)
    }
}
