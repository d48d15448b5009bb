//! The end of a trial: destroying its object, or else listing it.

use trueform_engine::Action;
use trueform_project::memory;
use trueform_state::State;
use trueform_value::Value;

use super::trial::Refresh;
use super::{Config, Failure, Slot, Trial};
use crate::examples::naming::Naming;
use crate::mark::has_mark;
use crate::meaning::identity::{is_file, is_name};
use crate::report::Leftover;
use crate::term::Term;

const OUTLIVES: &str = "a read finds it after its delete, as its type declares that one may";

/// Why an object may exist that no state holds. The later is the graver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Doubt {
    Refused,
    Unanswered,
    Lost,
    Missing,
}

impl Doubt {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::Refused => "a write failed, perhaps after the API had carried it out",
            Self::Unanswered => "a call was stopped or crashed before it gave an id",
            Self::Lost => "the provider lost track of it",
            Self::Missing => "an earlier run made it, and it is not found as it was",
        }
    }
}

/// Whether an object that is listed as left behind is known to exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Certainty {
    Exists,
    MayExist,
}

impl Trial<'_> {
    /// Destroys what the trial has made, and lists whatever it cannot be sure of.
    ///
    /// The error is that of the first delete, whether or not another way then worked.
    pub(crate) async fn finish(&mut self) -> Result<(), Failure> {
        let slot = self.tracked.latest;
        let object = self.object(slot);
        let state = self.state(slot);
        let deleted = if self.tracked.is_of_previous {
            self.with_previous(async |trial| trial.delete(slot).await).await
        } else {
            self.delete(slot).await
        };
        self.clear_strays().await;
        let why_it_stays = match &deleted {
            Err(failure) if failure.is_cut_off() => Some(delete_failed(failure)),
            Err(_) => self.delete_otherwise(slot).await.err().as_ref().map(delete_failed),
            Ok(()) if object.is_some() && self.is_still_found(&state).await => {
                if self.tracked.example.schema.declared.outlives_delete {
                    self.report_leftover(object.as_ref(), OUTLIVES, Certainty::MayExist);
                    None
                } else {
                    Some("the provider still finds it after deleting it".into())
                }
            }
            Ok(()) => None,
        };
        if let Some(reason) = why_it_stays {
            self.fixtures.undeletable.update(|count| count + 1);
            self.report_leftover(object.as_ref(), &reason, Certainty::Exists);
            self.record(slot, Some(&reason));
            return deleted;
        }

        if self.tracked.doubt.is_some() {
            self.destroy_by_name().await;
        }
        if let Some(doubt) = self.doubt_worth_listing() {
            self.report_leftover(object.as_ref(), doubt.reason(), Certainty::MayExist);
            self.record(slot, Some(doubt.reason()));
            return deleted;
        }
        self.session.journal.note(self.tracked.number, None);
        if self.tracked.has_written {
            self.fixtures.deleted.borrow_mut().extend(self.tracked.names.iter().cloned());
        }
        deleted
    }

    /// Whether a read that is known to notice deletes still finds the object of `state`.
    async fn is_still_found(&mut self, state: &State) -> bool {
        if !self.fixtures.notices_deletes.get() {
            return false;
        }
        let plan = self.make_plan(None, state, Refresh::First).await;
        plan.is_ok_and(|plan| plan.prior_state.objects.contains_key(&self.address().current()))
    }

    fn doubt_worth_listing(&self) -> Option<Doubt> {
        match (&self.tracked.example.naming, self.tracked.doubt?) {
            // An object that has no name and no account is a value in a state, and no more.
            (Naming::Needless, _) | (Naming::Inherited, Doubt::Refused) => None,
            (_, doubt) => Some(doubt),
        }
    }

    /// Lists the object in the report as one that is left behind.
    pub(super) fn report_leftover(
        &self,
        object: Option<&Value>,
        reason: &str,
        certainty: Certainty,
    ) {
        let is_certain = certainty == Certainty::Exists;
        let id = object.and_then(|object| object.get("id")).filter(|id| id.marks().is_empty());
        let mut names = self.tracked.names.clone();
        if names.is_empty() {
            names = self.names_as_written();
        }
        // With no id to go by, it may have to be looked for as an API would respell it.
        if !is_certain {
            for name in &self.tracked.names {
                let plain = name.trim().to_lowercase();
                if !names.contains(&plain) {
                    names.push(plain);
                }
            }
        }
        self.session.journal.report_leftover(Leftover {
            resource_type: self.tracked.example.name.type_name.to_string(),
            names: names.iter().map(|name| self.session.redact(name)).collect(),
            id: id
                .and_then(Value::as_str)
                .or(self.public_seen_id())
                .map(|id| self.session.redact(id)),
            is_certain,
            reason: self.session.redact(reason),
        });
    }

    /// What the example calls an object that has no name of its own. These are only for the report:
    /// an object that is found by one of them need not be the trial's.
    fn names_as_written(&self) -> Vec<String> {
        let example = &self.tracked.example;
        let says_which = |name: &str| is_name(&example.name.type_name, name) || is_file(name);
        let terms = example.arguments.iter().filter(|(name, _)| says_which(name));
        let texts = terms.filter_map(|(_, term)| match term {
            Term::Reference(expression) => self
                .fixtures
                .pins
                .get(expression)
                .filter(|value| value.marks().is_empty())?
                .as_str(),
            _ => term.as_str(),
        });
        texts.filter(|text| !has_mark(text)).map(Into::into).collect()
    }

    /// Without a refresh, since a faulty read may say that the object is gone.
    pub(super) async fn delete(&mut self, slot: Slot) -> Result<(), Failure> {
        let state = self.state(slot);
        if !state.objects.contains_key(&self.address().current()) {
            return Ok(());
        }
        let plan = self.make_plan(None, &state, Refresh::Skip).await?;
        let engine = self.watched_engine.with_timeout(self.timeout(None));
        let mut state = state;
        let deleted = Box::pin(memory::apply(engine, &plan, &mut state)).await;
        let deleted = deleted.map_err(Failure::applying);
        self.tracked.states.insert(slot, state);
        self.watched_engine.restart_if_broken(deleted.as_ref().err()).await;
        deleted
    }

    /// After a refresh, and then as the example has it, in case a varied value stands in the way.
    async fn delete_otherwise(&mut self, slot: Slot) -> Result<(), Failure> {
        let refused = self.destroy(slot).await;
        if refused.is_ok() || self.fixtures.is_bare {
            return refused;
        }
        let mut state = self.state(slot);
        let example = Config::from(&self.tracked.example.arguments);
        for record in state.objects.values_mut() {
            std::sync::Arc::make_mut(record).tainted = false;
        }
        let plan = self.make_plan(Some(&example), &state, Refresh::Skip).await?;
        if self.change_in(&plan).is_some_and(|change| change.action == Action::Update) {
            self.tracked.refreshed = Some(state);
            drop(self.write(Slot::Main, Some(&example), None).await);
            return self.delete(self.tracked.latest).await;
        }
        refused
    }

    /// Imports by each name that the trial has used, and destroys whatever that finds.
    async fn destroy_by_name(&mut self) {
        let (before, after) = self.fixtures.around_name.get().cloned().unwrap_or_default();
        let mut destroyed = 0;
        for name in self.tracked.names.clone() {
            let found = self.find(&format!("{before}{name}{after}")).await;
            let Some(state) = found.ok().filter(|state| self.holds(state, &name)) else { continue };
            self.tracked.states.insert(Slot::Imported, state);
            if self.delete(Slot::Imported).await.is_err() {
                return self.doubt(Doubt::Lost);
            }
            destroyed += 1;
        }
        // An import that fails on an odd name may only be unable to take the name apart.
        let plain = self.own_names(&self.tracked.example.arguments);
        let is_plain = self.tracked.names.iter().all(|name| plain.contains(name));
        if destroyed > 0 && destroyed == self.tracked.names.len() {
            self.tracked.doubt = None;
        } else if is_plain && self.fixtures.around_name.get().is_some() {
            self.note_nothing_made();
        }
    }

    fn holds(&self, state: &State, name: &str) -> bool {
        self.tracked.object_in(state).is_some_and(|object| has_name(&object, &[name.into()]))
    }
}

pub(super) fn has_name(value: &Value, names: &[String]) -> bool {
    let term = Term::of(value);
    let mut texts = term.leaves().into_iter().filter_map(Term::as_str).map(str::to_lowercase);
    texts.any(|text| names.iter().any(|name| text.contains(&name.trim().to_lowercase())))
}

fn delete_failed(failure: &Failure) -> String {
    format!("the delete failed: {}", failure.text())
}
