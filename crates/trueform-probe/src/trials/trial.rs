//! One object's life, in steps that are each journalled first.
//!
//! The engine's futures are boxed. They are large, and every experiment would otherwise hold copies
//! of them on the stack of a test's thread.

use std::time::Duration;

use trueform_engine::{Change, Plan, PlanMode, PlanOptions};
use trueform_project::memory::{self, Loaded};
use trueform_state::{InstanceAddress, State};
use trueform_value::{Code, Diagnostic, Value};

use super::cleanup::Certainty;
use super::tracked::TrackedObject;
use super::{
    Config, Doubt, Failure, Fixtures, ImportForm, Session, Slot, Stage, WatchedEngine, Write,
};
use crate::examples::Example;
use crate::hcl::Writer;
use crate::mark::{fill, generalise};
use crate::term::{Arguments, Term};

/// Every trial must end with [`Trial::finish`], or be handed to a [`Fixtures`].
pub(crate) struct Trial<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) watched_engine: &'a mut WatchedEngine,
    pub(super) fixtures: &'a Fixtures,
    pub(super) tracked: TrackedObject,
}

/// Whether a plan reads the object before it compares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Refresh {
    First,
    Skip,
}

impl<'a> Trial<'a> {
    pub(crate) fn new(
        session: &'a Session<'a>,
        watched_engine: &'a mut WatchedEngine,
        fixtures: &'a Fixtures,
        of: &Example,
    ) -> Self {
        if let Some(proxy) = watched_engine.proxy() {
            proxy.reset(None);
        }
        Self::resume(
            session,
            watched_engine,
            fixtures,
            TrackedObject::new(of, session.journal.reserve(), session.word()),
        )
    }

    pub(super) fn resume(
        session: &'a Session<'a>,
        watched_engine: &'a mut WatchedEngine,
        fixtures: &'a Fixtures,
        tracked: TrackedObject,
    ) -> Self {
        Self { session, watched_engine, fixtures, tracked }
    }

    /// A trial whose object has the same name as this one's.
    pub(crate) fn twin(&mut self) -> Trial<'_> {
        let tracked = TrackedObject::new(
            &self.tracked.example,
            self.session.journal.reserve(),
            self.tracked.word.clone(),
        );
        Trial::resume(self.session, self.watched_engine, self.fixtures, tracked)
    }

    /// `text` with [`MARK`] for the words of this run.
    pub(crate) fn generalise(&self, text: &str) -> String {
        generalise(text, self.session.stem)
    }

    /// As [`Trial::generalise`], and without any secret.
    pub(crate) fn publishable(&self, text: &str) -> String {
        self.session.redact(&self.generalise(text))
    }

    /// Whether the example's argument of this name holds a secret, or is made from one.
    pub(crate) fn has_secret_in(&self, name: &str) -> bool {
        let Some(term) = self.tracked.example.arguments.get(name) else { return false };
        let resolved = self.fixtures.resolved(self.session, &[(name.into(), term.clone())].into());
        let mut texts = resolved.values().flat_map(Term::leaves).filter_map(Term::as_str);
        term.leaves().iter().any(|leaf| matches!(leaf, Term::Secret(_)))
            || texts.any(|text| self.session.redactor.borrow().finds_any(text))
    }

    pub(crate) fn last_write(&self) -> Option<Write> {
        self.watched_engine.last_write()
    }

    /// The object as a state has it, with its secrets marked.
    pub(crate) fn object(&self, slot: Slot) -> Option<Value> {
        self.tracked.object(slot)
    }

    pub(crate) fn doubt(&mut self, doubt: Doubt) {
        self.tracked.doubt = self.tracked.doubt.max(Some(doubt));
    }

    /// Notes that the object may be given the names of `named`, so that it is listed under them.
    pub(crate) fn expect_names(&mut self, named: &Example) {
        let names = named.own_names(&named.arguments);
        self.tracked.names.extend(names.iter().map(|name| fill(name, &self.tracked.word)));
    }

    /// Notes that a create which failed is known to have made nothing.
    pub(crate) fn note_nothing_made(&mut self) {
        if self.tracked.doubt == Some(Doubt::Refused) {
            self.tracked.doubt = None;
        }
    }

    pub(crate) fn copy(&mut self, from: Slot) {
        self.tracked.states.insert(Slot::Copy, self.state(from));
    }

    pub(crate) async fn plan(&mut self, slot: Slot, config: &Config) -> Result<Change, Failure> {
        self.may_go_on()?;
        let plan = self.make_plan(Some(config), &self.state(slot), Refresh::First).await?;
        if slot == Slot::Main {
            self.tracked.refreshed = Some(plan.prior_state.clone());
        }
        self.change_in(&plan).ok_or_else(unplanned)
    }

    /// What the example, which is a data source, gives.
    pub(crate) async fn read(&mut self, config: &Config) -> Result<Value, Failure> {
        self.may_go_on()?;
        let plan = self.make_plan(Some(config), &State::default(), Refresh::First).await?;
        self.tracked.object_in(&plan.prior_state).ok_or_else(unplanned)
    }

    pub(crate) async fn refresh(&mut self, slot: Slot) -> Result<(), Failure> {
        let config = self.tracked.last_applied.clone();
        let plan = self.make_plan(config.as_ref(), &self.state(slot), Refresh::First).await?;
        self.tracked.states.insert(slot, plan.prior_state);
        Ok(())
    }

    /// Makes or reads the example's object as it stands.
    pub(super) async fn create_as_fixture(&mut self) -> Result<(), Failure> {
        self.may_go_on()?;
        let config = Config::from(&self.tracked.example.arguments);
        self.write(Slot::Main, Some(&config), None).await.map(drop)
    }

    /// Gives the change as it was planned.
    pub(crate) async fn apply(&mut self, slot: Slot, config: &Config) -> Result<Change, Failure> {
        self.may_go_on()?;
        self.write(slot, Some(config), None).await?.ok_or_else(unplanned)
    }

    /// As [`Trial::apply`], but a provider on the SDK waits no longer than `patience` for the write
    /// to show. A script never does this, so whatever it suggests is confirmed at full length.
    pub(crate) async fn apply_hurried(
        &mut self,
        config: &Config,
        patience: Option<Duration>,
    ) -> Result<Change, Failure> {
        self.watched_engine.set_patience(patience);
        let applied = self.apply(Slot::Main, config).await;
        self.watched_engine.set_patience(None);
        applied
    }

    pub(crate) async fn apply_previous(&mut self, config: &Config) -> Result<Change, Failure> {
        self.tracked.is_of_previous = true;
        self.with_previous(async |trial| trial.apply(Slot::Main, config).await).await
    }

    /// It is false if the apply ended before the interrupt came.
    pub(crate) async fn interrupt(&mut self, config: &Config, delay: Duration) -> bool {
        let outcome = self.write(Slot::Main, Some(config), Some(delay)).await;
        outcome.is_err_and(|failure| failure.stage == Stage::Apply && !failure.is_cut_off())
    }

    pub(crate) async fn destroy(&mut self, slot: Slot) -> Result<(), Failure> {
        self.tracked.refreshed = None;
        self.write(slot, None, None).await.map(drop)
    }

    /// Destroys the object so that the trial can begin again. It is false if that failed.
    pub(crate) async fn discard(&mut self) -> bool {
        self.tracked.refreshed = None;
        let is_gone = self.delete(Slot::Main).await.is_ok();
        if is_gone {
            self.tracked.last_applied = None;
        }
        is_gone
    }

    /// Drops an object that is known to be gone from the main state.
    pub(crate) fn forget(&mut self) {
        self.tracked.states.remove(&Slot::Main);
    }

    /// Imports the main state's object into a state of its own.
    pub(crate) async fn import(&mut self, form: &ImportForm) -> Result<Value, Failure> {
        self.may_go_on()?;
        let id = self.object(Slot::Main).and_then(|object| form.fill(&object));
        let id = id.ok_or(Failure::cut_off("There is no id to import."))?;
        let state = self.find(&id).await?;
        if let Some((before, after)) =
            self.tracked.names.first().and_then(|name| id.split_once(name))
        {
            self.fixtures.around_name.get_or_init(|| (before.into(), after.into()));
        }
        self.tracked.states.insert(Slot::Imported, state);
        self.object(Slot::Imported).ok_or(Failure::cut_off("The import gave no object."))
    }

    /// The object that an import of `id` gives, which no state keeps.
    pub(crate) async fn look_up(&mut self, id: &str) -> Option<Value> {
        let state = self.find(id).await.ok()?;
        self.tracked.object_in(&state)
    }

    pub(super) fn address(&self) -> InstanceAddress {
        self.tracked.address()
    }

    pub(super) fn state(&self, slot: Slot) -> State {
        self.tracked.states.get(&slot).cloned().unwrap_or_default()
    }

    pub(super) async fn with_previous<T>(&mut self, work: impl AsyncFnOnce(&mut Self) -> T) -> T {
        let mut previous =
            WatchedEngine::previous(self.session.options, &self.tracked.example.source);
        std::mem::swap(self.watched_engine, &mut previous);
        let outcome = work(self).await;
        std::mem::swap(self.watched_engine, &mut previous);
        previous.close().await;
        outcome
    }

    fn may_go_on(&self) -> Result<(), Failure> {
        if self.session.is_over() { Err(Failure::cut_off("The run has ended.")) } else { Ok(()) }
    }

    /// How long a call may take. The end of the run does not hurry a delete, which has no `config`.
    pub(crate) fn timeout(&self, config: Option<&Config>) -> Duration {
        let timeout = self.fixtures.timeout.get();
        if config.is_some() { self.session.limit(timeout) } else { timeout }
    }

    fn load(&self, config: Option<&Config>) -> Result<Loaded, Failure> {
        let example = &self.tracked.example;
        let mut text = self.session.folder.preamble([example]);
        if let Some(config) = config
            && !self.session.folder.is_in_preamble(&text, example)
        {
            text +=
                &config.to_hcl(example, Writer::pinned(&self.tracked.word, &self.fixtures.pins));
        }
        self.session.load(&text).map_err(Failure::planning)
    }

    /// With no configuration, it plans to destroy.
    pub(super) async fn make_plan(
        &mut self,
        config: Option<&Config>,
        state: &State,
        refresh: Refresh,
    ) -> Result<Plan, Failure> {
        let mode = if config.is_some() { PlanMode::Normal } else { PlanMode::Destroy };
        let skip_refresh = refresh == Refresh::Skip;
        let plan_options = PlanOptions { mode, skip_refresh, ..PlanOptions::default() };
        let loaded = self.load(config)?;
        let engine = self.watched_engine.with_timeout(self.timeout(config));
        let plan =
            Box::pin(loaded.plan(engine, state, &plan_options)).await.map_err(Failure::planning);
        self.watched_engine.restart_if_broken(plan.as_ref().err()).await;
        plan
    }

    pub(super) fn change_in(&self, plan: &Plan) -> Option<Change> {
        let address = self.address().current();
        plan.changes.iter().find(|change| change.address == address).cloned()
    }

    /// Applies `config` to a state, or destroys its object if there is none. With `interrupt`, the
    /// apply is stopped that long after the provider is asked to write.
    pub(super) async fn write(
        &mut self,
        slot: Slot,
        config: Option<&Config>,
        interrupt: Option<Duration>,
    ) -> Result<Option<Change>, Failure> {
        // Variations, repairs and shrinking all edit arguments, and all end here.
        if config.is_some_and(|config| !self.tracked.example.keeps_name(&config.arguments)) {
            return Err(own_failure("The object would lose its own name", ""));
        }
        let (plan, mut state) = self.plan_write(slot, config).await?;
        let change = self.change_in(&plan);
        let creates = change.as_ref().is_some_and(|change| change.action.creates());
        let mut renames = false;
        if let Some(config) = config {
            renames = self.learn_names(&config.arguments);
            let risk = if creates || renames {
                Some("the run ended in the middle of a write")
            } else {
                None
            };
            if !self.record(slot, risk) {
                return Err(Failure::cut_off("The journal cannot be written."));
            }
        }

        let engine = self.watched_engine.with_timeout(self.timeout(config));
        let stop = async {
            match interrupt {
                Some(delay) => self.watched_engine.interrupt_after(delay).await,
                None => std::future::pending().await,
            }
        };
        let earlier_exchanges = self.exchange_count();
        let sightings = change.as_ref().filter(|_| creates).map(|it| self.look_out(&it.after));
        let beside = async { _ = tokio::join!(stop, self.keep_watch(sightings.as_ref())) };
        let applied =
            memory::meanwhile(Box::pin(memory::apply(engine, &plan, &mut state)), beside).await;
        let failure = applied.err().map(Failure::applying);
        self.tracked.states.insert(slot, state);
        self.tracked.latest = slot;
        self.tracked.has_written |= self.watched_engine.has_written();
        let is_all_seen = match sightings {
            Some(sightings) => self.sort_sightings(sightings, slot, failure.is_none()),
            None => self.is_unwritten_since(earlier_exchanges),
        };

        if creates && let Err(foreign) = self.check_id(slot) {
            self.watched_engine.restart_if_broken(failure.as_ref()).await;
            return Err(foreign);
        }
        if let Some(failure) = &failure
            && self.watched_engine.has_written()
            && !is_all_seen
        {
            let may_be_untracked = if creates {
                let is_refused = |write: Write| write.diagnostics.has_code(Code::CreateRefused);
                self.object(slot).is_none()
                    && !self.watched_engine.last_write().is_some_and(is_refused)
            } else {
                // The SDK reports a mismatch of an object that it has just read.
                let is_unread = |write: Write| {
                    write.has_failed && !write.diagnostics.has_code(Code::InconsistentResult)
                };
                renames && self.watched_engine.last_write().is_some_and(is_unread)
            };
            if may_be_untracked {
                let is_refusal =
                    failure.breach().is_none() && !failure.is_cut_off() && interrupt.is_none();
                self.doubt(if is_refusal { Doubt::Refused } else { Doubt::Unanswered });
            }
        }
        if config.is_some() {
            self.record(slot, None);
        }
        self.watched_engine.restart_if_broken(failure.as_ref()).await;
        if let Some(failure) = failure {
            return Err(failure);
        }
        if let Some(config) = config {
            self.tracked.last_applied = Some(config.clone());
        }
        Ok(change)
    }

    /// The plan for a write, and the state that it was made from.
    async fn plan_write(
        &mut self,
        slot: Slot,
        config: Option<&Config>,
    ) -> Result<(Plan, State), Failure> {
        let (state, refresh) = match self.tracked.refreshed.take() {
            Some(refreshed) if slot == Slot::Main => (refreshed, Refresh::Skip),
            _ => (self.state(slot), Refresh::First),
        };
        let had_object = self.object(slot).is_some();
        let plan = self.make_plan(config, &state, refresh).await?;
        if had_object && !plan.prior_state.objects.contains_key(&self.address().current()) {
            self.doubt(Doubt::Lost);
        }
        Ok((plan, state))
    }

    /// Lets go of a new object whose id shows that it may have been there before.
    fn check_id(&mut self, slot: Slot) -> Result<(), Failure> {
        const REASON: &str = "its id is a value of the example, so it may not be the probe's";
        let example = &self.tracked.example;
        let object = self.object(slot);
        let Some(id) = object.as_ref().and_then(|object| object.get("id")?.as_str()) else {
            return Ok(());
        };
        // Only the first id counts. A later one may be a counter that has reached a port or a size.
        let is_own = self.session.with_own_ids.borrow().contains(&example.name)
            || self.session.options.allows_as_written(example)
            || !self.session.folder.is_id_as_written(example, id);
        if is_own {
            self.session.with_own_ids.borrow_mut().insert(example.name.clone());
            return Ok(());
        }
        self.report_leftover(object.as_ref(), REASON, Certainty::MayExist);
        self.tracked.states.remove(&slot);
        self.record(slot, None);
        Err(own_failure("The object has no name of its own", REASON))
    }

    /// It is true if the object is about to be called something else.
    fn learn_names(&mut self, arguments: &Arguments) -> bool {
        let names = self.own_names(arguments);
        let before =
            self.tracked.last_applied.as_ref().map(|config| self.own_names(&config.arguments));
        for name in &names {
            if !self.tracked.names.contains(name) {
                self.tracked.names.push(name.clone());
            }
        }
        before.is_some_and(|before| before != names)
    }

    /// The names that `arguments` give the object, with this trial's word in them.
    pub(super) fn own_names(&self, arguments: &Arguments) -> Vec<String> {
        let resolved = self.session.folder.resolved(arguments, Some(&self.fixtures.pins));
        let names = self.tracked.example.own_names(&resolved);
        names.iter().map(|name| fill(name, &self.tracked.word)).collect()
    }

    /// Journals the object as the state in `slot` has it. `risk` says why it may exist otherwise.
    /// It is false if the journal cannot be written.
    pub(super) fn record(&self, slot: Slot, risk: Option<&str>) -> bool {
        self.tracked.record(self.session, slot, risk)
    }

    pub(super) async fn find(&mut self, id: &str) -> Result<State, Failure> {
        let example = Config::from(&self.tracked.example.arguments);
        let bare = Config::from(&Arguments::new());
        let config = self.tracked.last_applied.as_ref();
        let config = config.unwrap_or(if self.fixtures.is_bare { &bare } else { &example });
        let loaded = self.load(Some(config))?;
        let address = self.address();
        let engine = self.watched_engine.with_timeout(self.fixtures.timeout.get());
        let found = Box::pin(loaded.import(engine, &State::default(), &address, id)).await;
        let found = found.map_err(Failure::planning);
        self.watched_engine.restart_if_broken(found.as_ref().err()).await;
        found
    }
}

fn unplanned() -> Failure {
    own_failure("The plan lacks the object", "")
}

/// A failure that the probe itself finds, and no provider reports.
fn own_failure(summary: &str, detail: &str) -> Failure {
    Failure::planning(Diagnostic::error(Code::Probe, summary, detail))
}
