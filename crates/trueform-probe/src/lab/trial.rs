//! One object's life, in steps that are each journalled first.

use std::collections::BTreeMap;
use std::time::Duration;

use sha2::{Digest, Sha256};
use trueform_engine::{Change, Plan, PlanMode, PlanOptions, decode_record};
use trueform_project::memory::{self, Loaded};
use trueform_state::{InstanceAddress, InstanceKey, Mode, State};
use trueform_value::{Code, Diagnostic, Value};

use super::{Config, Doubt, Entry, Failure, ImportForm, Lab, Rig, Site, Slot, Stage, Write};
use crate::examples::Example;
use crate::findings::generalise;
use crate::hcl::{Writer, fill};
use crate::term::{Arguments, MARK, Term};

/// Every trial must end with [`Trial::finish`], or be handed to a [`Site`].
pub(crate) struct Trial<'a> {
    pub(super) lab: &'a Lab<'a>,
    pub(super) rig: &'a mut Rig,
    pub(super) site: &'a Site,
    pub(super) held: Held,
}

/// What a trial has made, apart from the means of working on it.
pub(super) struct Held {
    pub(super) example: Example,
    pub(super) number: usize,
    word: String,
    pub(super) names: Vec<String>,
    pub(super) states: BTreeMap<Slot, State>,
    /// The state that was last written to, and so knows the object best.
    pub(super) latest: Slot,
    /// The main state as the last plan refreshed it, which the next apply need not do again.
    pub(super) refreshed: Option<State>,
    last_applied: Option<Config>,
    /// The older release made the object, and may be the only one that can destroy it.
    pub(super) is_of_previous: bool,
    pub(super) has_written: bool,
    pub(super) doubt: Option<Doubt>,
}

impl Held {
    pub(super) fn new(example: &Example, number: usize, word: String) -> Self {
        Self {
            example: example.clone(),
            number,
            word,
            names: Vec::new(),
            states: BTreeMap::new(),
            latest: Slot::Main,
            refreshed: None,
            last_applied: None,
            is_of_previous: false,
            has_written: false,
            doubt: None,
        }
    }

    /// What an earlier run left. It is `None` if its state cannot be read.
    pub(super) fn recovered(example: &Example, number: usize, entry: &Entry) -> Option<Self> {
        let mut held = Self::new(example, number, MARK.into());
        let state = entry.state.as_ref().map(|text| State::from_json(text.as_bytes()));
        held.states.extend(state.transpose().ok()?.map(|state| (Slot::Main, state)));
        held.names.clone_from(&entry.names);
        held.doubt = entry.doubt.as_ref().map(|_| Doubt::Unanswered);
        Some(held)
    }

    /// The object as a state has it, with its secrets marked.
    pub(super) fn object(&self, slot: Slot) -> Option<Value> {
        let record = self.states.get(&slot)?.objects.get(&self.address().current())?;
        decode_record(&self.example.schema, record).ok()
    }

    fn address(&self) -> InstanceAddress {
        let resource = self.example.name.clone();
        InstanceAddress { module: Default::default(), resource, key: InstanceKey::None }
    }
}

impl<'a> Trial<'a> {
    pub(crate) fn new(lab: &'a Lab<'a>, rig: &'a mut Rig, site: &'a Site, of: &Example) -> Self {
        Self::resume(lab, rig, site, Held::new(of, lab.journal.reserve(), lab.word()))
    }

    pub(super) fn resume(lab: &'a Lab<'a>, rig: &'a mut Rig, site: &'a Site, held: Held) -> Self {
        Self { lab, rig, site, held }
    }

    /// A trial whose object has the same name as this one's.
    pub(crate) fn twin(&mut self) -> Trial<'_> {
        let held =
            Held::new(&self.held.example, self.lab.journal.reserve(), self.held.word.clone());
        Trial::resume(self.lab, self.rig, self.site, held)
    }

    /// `text` with [`MARK`] for the words of this run.
    pub(crate) fn general(&self, text: &str) -> String {
        generalise(text, self.lab.stem)
    }

    /// As [`Trial::general`], and without any secret.
    pub(crate) fn publishable(&self, text: &str) -> String {
        self.lab.redact(&self.general(text))
    }

    /// Whether the example's argument of this name holds a secret, or is made from one.
    pub(crate) fn has_secret_in(&self, name: &str) -> bool {
        let Some(term) = self.held.example.arguments.get(name) else { return false };
        let resolved = self.site.resolved(self.lab, &[(name.into(), term.clone())].into());
        let mut texts = resolved.values().flat_map(Term::leaves).filter_map(Term::as_str);
        term.leaves().iter().any(|leaf| matches!(leaf, Term::Secret(_)))
            || texts.any(|text| self.lab.redactor.borrow().finds_any(text))
    }

    pub(crate) fn last_write(&self) -> Option<Write> {
        self.rig.last_write()
    }

    /// The object as a state has it, with its secrets marked.
    pub(crate) fn object(&self, slot: Slot) -> Option<Value> {
        self.held.object(slot)
    }

    pub(crate) fn doubt(&mut self, doubt: Doubt) {
        self.held.doubt = self.held.doubt.max(Some(doubt));
    }

    /// Notes that a create which failed is known to have made nothing.
    pub(crate) fn reassure(&mut self) {
        self.held.doubt.take_if(|doubt| *doubt == Doubt::Refused);
    }

    pub(crate) fn copy(&mut self, from: Slot) {
        self.held.states.insert(Slot::Copy, self.state(from));
    }

    pub(crate) async fn plan(&mut self, slot: Slot, config: &Config) -> Result<Change, Failure> {
        self.may_go_on()?;
        let plan = self.make_plan(Some(config), &self.state(slot), false).await?;
        if slot == Slot::Main {
            self.held.refreshed = Some(plan.prior_state.clone());
        }
        self.change_in(&plan).ok_or_else(unplanned)
    }

    pub(crate) async fn refresh(&mut self, slot: Slot) -> Result<(), Failure> {
        let config = self.held.last_applied.clone();
        let plan = self.make_plan(config.as_ref(), &self.state(slot), false).await?;
        self.held.states.insert(slot, plan.prior_state);
        Ok(())
    }

    /// Makes or reads the example's object as it stands.
    pub(super) async fn provide(&mut self) -> Result<(), Failure> {
        self.may_go_on()?;
        let config = Config::from(&self.held.example.arguments);
        self.write(Slot::Main, Some(&config), None).await.map(drop)
    }

    /// Gives the change as it was planned.
    pub(crate) async fn apply(&mut self, slot: Slot, config: &Config) -> Result<Change, Failure> {
        self.may_go_on()?;
        self.write(slot, Some(config), None).await?.ok_or_else(unplanned)
    }

    pub(crate) async fn apply_previous(&mut self, config: &Config) -> Result<Change, Failure> {
        self.held.is_of_previous = true;
        self.with_previous(async |trial| trial.apply(Slot::Main, config).await).await
    }

    /// It is false if the apply ended before the interrupt came.
    pub(crate) async fn interrupt(&mut self, config: &Config, delay: Duration) -> bool {
        let outcome = self.write(Slot::Main, Some(config), Some(delay)).await;
        outcome.is_err_and(|failure| failure.stage == Stage::Apply && !failure.is_cut_off())
    }

    pub(crate) async fn destroy(&mut self, slot: Slot) -> Result<(), Failure> {
        self.held.refreshed = None;
        self.write(slot, None, None).await.map(drop)
    }

    /// Destroys the object so that the trial can begin again. It is false if that failed.
    pub(crate) async fn discard(&mut self) -> bool {
        self.held.refreshed = None;
        let is_gone = self.delete(Slot::Main).await.is_ok();
        self.held.last_applied.take_if(|_| is_gone);
        is_gone
    }

    /// Drops an object that is known to be gone from the main state.
    pub(crate) fn forget(&mut self) {
        self.held.states.remove(&Slot::Main);
    }

    /// Imports the main state's object into a state of its own.
    pub(crate) async fn import(&mut self, form: &ImportForm) -> Result<Value, Failure> {
        self.may_go_on()?;
        let id = self.object(Slot::Main).and_then(|object| form.fill(&object));
        let id = id.ok_or(Failure::cut_off("There is no id to import."))?;
        let state = self.find(&id).await?;
        if let Some((before, after)) = self.held.names.first().and_then(|name| id.split_once(name))
        {
            self.site.around_name.get_or_init(|| (before.into(), after.into()));
        }
        self.held.states.insert(Slot::Imported, state);
        self.object(Slot::Imported).ok_or(Failure::cut_off("The import gave no object."))
    }

    pub(super) fn address(&self) -> InstanceAddress {
        self.held.address()
    }

    pub(super) fn state(&self, slot: Slot) -> State {
        self.held.states.get(&slot).cloned().unwrap_or_default()
    }

    pub(super) async fn with_previous<T>(&mut self, work: impl AsyncFnOnce(&mut Self) -> T) -> T {
        let mut previous = Rig::previous(self.lab.setting, &self.held.example.source);
        std::mem::swap(self.rig, &mut previous);
        let outcome = work(self).await;
        std::mem::swap(self.rig, &mut previous);
        previous.close().await;
        outcome
    }

    fn may_go_on(&self) -> Result<(), Failure> {
        if self.lab.is_over() { Err(Failure::cut_off("The run has ended.")) } else { Ok(()) }
    }

    /// Deletes are not hurried by the end of the run: it is better late than with objects left.
    pub(super) fn patience(&self, config: Option<&Config>) -> Duration {
        let patience = self.site.patience.get();
        if config.is_some() { self.lab.limit(patience) } else { patience }
    }

    fn load(&self, config: Option<&Config>) -> Result<Loaded, Failure> {
        let example = &self.held.example;
        let mut text = self.lab.folder.preamble([example]);
        if let Some(config) = config.filter(|_| !self.lab.folder.is_in_preamble(&text, example)) {
            text += &Writer::pinned(&self.held.word, &self.site.pins).config(example, config);
        }
        self.lab.load(&text).map_err(Failure::planning)
    }

    /// With no configuration, it plans to destroy.
    pub(super) async fn make_plan(
        &mut self,
        config: Option<&Config>,
        state: &State,
        skip_refresh: bool,
    ) -> Result<Plan, Failure> {
        let mode = if config.is_some() { PlanMode::Normal } else { PlanMode::Destroy };
        let options = PlanOptions { mode, skip_refresh, ..PlanOptions::default() };
        let loaded = self.load(config)?;
        let engine = self.rig.engine(self.patience(config));
        let plan = loaded.plan(engine, state, &options).await.map_err(Failure::planning);
        self.rig.mend(plan.as_ref().err()).await;
        plan
    }

    pub(super) fn change_in(&self, plan: &Plan) -> Option<Change> {
        let address = self.address().current();
        plan.changes.iter().find(|change| change.address == address).cloned()
    }

    pub(super) async fn write(
        &mut self,
        slot: Slot,
        config: Option<&Config>,
        interrupt: Option<Duration>,
    ) -> Result<Option<Change>, Failure> {
        // Variations, repairs and shrinking all edit arguments, and all end here.
        if config.is_some_and(|config| !self.held.example.keeps_name(&config.arguments)) {
            let error = Diagnostic::error(Code::Probe, "The object would lose its own name", "");
            return Err(Failure::planning(error.into()));
        }
        let refreshed = self.held.refreshed.take().filter(|_| slot == Slot::Main);
        let is_fresh = refreshed.is_some();
        let mut state = refreshed.unwrap_or_else(|| self.state(slot));
        let had_object = self.object(slot).is_some();
        let plan = self.make_plan(config, &state, is_fresh).await?;
        if had_object && !plan.prior_state.objects.contains_key(&self.address().current()) {
            self.doubt(Doubt::Lost);
        }
        let is_renamed = config.is_some_and(|config| self.learn_names(&config.arguments));
        let change = self.change_in(&plan);
        let creates = change.as_ref().is_some_and(|change| change.action.creates());
        let risk = (creates || is_renamed).then_some("the run ended in the middle of a write");
        if config.is_some() && !self.record(slot, risk) {
            return Err(Failure::cut_off("The journal cannot be written."));
        }

        let engine = self.rig.engine(self.patience(config));
        let stop = async {
            match interrupt {
                Some(delay) => self.rig.interrupt_after(delay).await,
                None => std::future::pending().await,
            }
        };
        let applied = memory::meanwhile(memory::apply(engine, &plan, &mut state), stop).await;
        let failure = applied.err().map(|said| Failure { stage: Stage::Apply, said });
        self.held.states.insert(slot, state);
        self.held.latest = slot;
        self.held.has_written |= self.rig.has_written();
        if creates && let Err(foreign) = self.check_id(slot) {
            self.rig.mend(failure.as_ref()).await;
            return Err(foreign);
        }
        if let Some(failure) = failure.as_ref().filter(|_| self.rig.has_written()) {
            let is_refusal = failure.breach().is_none() && !failure.is_cut_off();
            let is_unheld = creates && self.object(slot).is_none();
            let has_failed = self.rig.last_write().is_some_and(|write| write.has_failed);
            if is_unheld || (is_renamed && !creates && has_failed) {
                let is_refusal = is_refusal && interrupt.is_none();
                self.doubt(if is_refusal { Doubt::Refused } else { Doubt::Unanswered });
            }
        }
        if config.is_some() {
            self.record(slot, None);
        }
        self.rig.mend(failure.as_ref()).await;
        if failure.is_none() && config.is_some() {
            self.held.last_applied = config.cloned();
        }
        failure.map_or(Ok(change), Err)
    }

    /// Lets go of a new object whose id shows that it may have been there before.
    fn check_id(&mut self, slot: Slot) -> Result<(), Failure> {
        const REASON: &str = "its id is a value of the example, so it may not be the probe's";
        let example = &self.held.example;
        let object = self.object(slot);
        let Some(id) = object.as_ref().and_then(|object| object.get("id")?.as_str()) else {
            return Ok(());
        };
        // Only the first id counts. A later one may be a counter that has reached a port or a size.
        let is_own = self.lab.with_own_ids.borrow().contains(&example.name)
            || self.lab.setting.allows_as_written(example)
            || !self.lab.folder.is_id_as_written(example, id);
        if is_own {
            self.lab.with_own_ids.borrow_mut().insert(example.name.clone());
            return Ok(());
        }
        self.leave(object.as_ref(), REASON, false);
        self.held.states.remove(&slot);
        self.record(slot, None);
        Err(Failure::planning(
            Diagnostic::error(Code::Probe, "The object has no name of its own", REASON).into(),
        ))
    }

    /// It is true if the object is about to be called something else.
    fn learn_names(&mut self, arguments: &Arguments) -> bool {
        let names = self.own_names(arguments);
        let before =
            self.held.last_applied.as_ref().map(|config| self.own_names(&config.arguments));
        for name in &names {
            if !self.held.names.contains(name) {
                self.held.names.push(name.clone());
            }
        }
        before.is_some_and(|before| before != names)
    }

    /// The names that `arguments` give the object, with this trial's word in them.
    pub(super) fn own_names(&self, arguments: &Arguments) -> Vec<String> {
        let resolved = self.lab.folder.resolved(arguments, Some(&self.site.pins));
        let names = self.held.example.own_names(&resolved);
        names.iter().map(|name| fill(name, &self.held.word)).collect()
    }

    pub(super) fn record(&self, slot: Slot, risk: Option<&str>) -> bool {
        let example = &self.held.example;
        let state = self.state(slot);
        if example.name.mode != Mode::Managed {
            return true;
        }
        let holds_it = state.objects.contains_key(&self.address().current());
        let text = state.to_json().ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let entry = Entry {
            address: example.name.to_string(),
            settings: settings_digest(self.lab, example),
            names: self.held.names.clone(),
            state: text.filter(|_| holds_it),
            doubt: risk.or(self.held.doubt.map(Doubt::reason)).map(Into::into),
        };
        let is_nothing = entry.state.is_none() && entry.doubt.is_none();
        self.lab.journal.note(self.held.number, Some(entry).filter(|_| !is_nothing))
    }

    pub(super) async fn find(&mut self, id: &str) -> Result<State, Failure> {
        let example = Config::from(&self.held.example.arguments);
        let bare = Config::from(&Arguments::new());
        let config = self.held.last_applied.as_ref();
        let config = config.unwrap_or(if self.site.is_bare { &bare } else { &example });
        let loaded = self.load(Some(config))?;
        let address = self.address();
        let engine = self.rig.engine(self.site.patience.get());
        let found = loaded.import(engine, &State::default(), &address, id).await;
        let found = found.map_err(Failure::planning);
        self.rig.mend(found.as_ref().err()).await;
        found
    }
}

fn unplanned() -> Failure {
    Failure::planning(Diagnostic::error(Code::Probe, "The plan lacks the object", "").into())
}

/// Tells whether the provider is still configured as it was when an object was made.
pub(super) fn settings_digest(lab: &Lab<'_>, example: &Example) -> String {
    format!("{:x}", Sha256::digest(lab.folder.settings_of(example)))
}
