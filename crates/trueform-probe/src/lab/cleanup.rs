//! The end of a trial: destroying its object, or else listing it.

use trueform_engine::{Action, decode_record};
use trueform_project::memory;
use trueform_state::State;
use trueform_value::Value;

use super::{Config, Failure, Slot, Stage, Trial};
use crate::Leftover;
use crate::examples::identity::{is_file, is_name};
use crate::examples::naming::Naming;
use crate::term::{Term, has_mark};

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

impl Trial<'_> {
    /// Destroys what the trial has made, and lists whatever it cannot be sure of.
    ///
    /// The error is that of the first delete, whether or not another way then worked.
    pub(crate) async fn finish(&mut self) -> Result<(), Failure> {
        let slot = self.held.latest;
        let lab = self.lab;
        let object = self.object(slot);
        let state = self.state(slot);
        let deleted = if self.held.is_of_previous {
            self.with_previous(async |trial| trial.delete(slot).await).await
        } else {
            self.delete(slot).await
        };
        let mut left = deleted.clone().err();
        if left.as_ref().is_some_and(|failure| !failure.is_cut_off()) {
            left = self.delete_otherwise(slot).await.err();
        }
        let mut left = left.map(|failure| format!("the delete failed: {}", failure.text()));
        if deleted.is_ok() && object.is_some() && self.site.notices_deletes.get() {
            let after = self.make_plan(None, &state, false).await;
            if after
                .is_ok_and(|plan| plan.prior_state.objects.contains_key(&self.address().current()))
            {
                left = Some("the provider still finds it after deleting it".into());
            }
        }
        if left.is_none() && self.held.doubt.is_some() {
            self.rescue().await;
        }
        let example = &self.held.example;
        let doubt = self.held.doubt.map(Doubt::reason);
        // An object that has no name and no account is a value in a state, and no more.
        let doubt = doubt.filter(|_| match example.naming {
            Naming::Needless => false,
            Naming::Inherited => self.held.doubt > Some(Doubt::Refused),
            Naming::Own(_) | Naming::Fixed(_) => true,
        });
        let Some(reason) = left.clone().or(doubt.map(Into::into)) else {
            lab.journal.note(self.held.number, None);
            let names = self.held.names.iter().filter(|_| self.held.has_written);
            self.site.deleted.borrow_mut().extend(names.cloned());
            return deleted;
        };
        self.site.stranded.update(|count| count + usize::from(left.is_some()));
        self.leave(object.as_ref(), &reason, left.is_some());
        self.record(slot, Some(&reason));
        deleted
    }

    pub(super) fn leave(&self, object: Option<&Value>, reason: &str, is_certain: bool) {
        let id = object.and_then(|object| object.get("id")).filter(|id| id.marks().is_empty());
        let mut names = self.held.names.clone();
        if names.is_empty() {
            names = self.names_as_written();
        }
        // With no id to go by, it may have to be looked for as an API would respell it.
        for name in self.held.names.iter().filter(|_| !is_certain) {
            let plain = name.trim().to_lowercase();
            if !names.contains(&plain) {
                names.push(plain);
            }
        }
        self.lab.journal.leave(Leftover {
            resource_type: self.held.example.name.type_name.to_string(),
            names: names.iter().map(|name| self.lab.redact(name)).collect(),
            id: id.and_then(Value::as_str).map(|id| self.lab.redact(id)),
            is_certain,
            reason: self.lab.redact(reason),
        });
    }

    /// What the example calls an object that has no name of its own. These are only for the report:
    /// an object that is found by one of them need not be the trial's.
    fn names_as_written(&self) -> Vec<String> {
        let example = &self.held.example;
        let says_which = |name: &str| is_name(&example.name.type_name, name) || is_file(name);
        let terms = example.arguments.iter().filter(|(name, _)| says_which(name));
        let texts = terms.filter_map(|(_, term)| match term {
            Term::Reference(it) => {
                self.site.pins.get(it).filter(|value| value.marks().is_empty())?.as_str()
            }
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
        let plan = self.make_plan(None, &state, true).await?;
        let engine = self.rig.engine(self.patience(None));
        let mut state = state;
        let deleted = memory::apply(engine, &plan, &mut state).await;
        let deleted = deleted.map_err(|said| Failure { stage: Stage::Apply, said });
        self.held.states.insert(slot, state);
        self.rig.mend(deleted.as_ref().err()).await;
        deleted
    }

    /// After a refresh, and then as the example has it, in case a varied value stands in the way.
    async fn delete_otherwise(&mut self, slot: Slot) -> Result<(), Failure> {
        let refused = self.destroy(slot).await;
        if refused.is_ok() || self.site.is_bare {
            return refused;
        }
        let mut state = self.state(slot);
        let example = Config::from(&self.held.example.arguments);
        for record in state.objects.values_mut() {
            std::sync::Arc::make_mut(record).tainted = false;
        }
        let plan = self.make_plan(Some(&example), &state, true).await?;
        if self.change_in(&plan).is_some_and(|change| change.action == Action::Update) {
            self.held.refreshed = Some(state);
            drop(self.write(Slot::Main, Some(&example), None).await);
            return self.delete(self.held.latest).await;
        }
        refused
    }

    /// Imports by each name that the trial has used, and destroys whatever that finds.
    async fn rescue(&mut self) {
        let (before, after) = self.site.around_name.get().cloned().unwrap_or_default();
        let mut destroyed = 0;
        for name in self.held.names.clone() {
            let found = self.find(&format!("{before}{name}{after}")).await;
            let Some(state) = found.ok().filter(|state| self.holds(state, &name)) else { continue };
            self.held.states.insert(Slot::Imported, state);
            if self.delete(Slot::Imported).await.is_err() {
                return self.doubt(Doubt::Lost);
            }
            destroyed += 1;
        }
        // An import that fails on an odd name may only be unable to take the name apart.
        let plain = self.own_names(&self.held.example.arguments);
        let is_plain = self.held.names.iter().all(|name| plain.contains(name));
        if destroyed > 0 && destroyed == self.held.names.len() {
            self.held.doubt = None;
        } else if is_plain && self.site.around_name.get().is_some() {
            self.reassure();
        }
    }

    fn holds(&self, state: &State, name: &str) -> bool {
        let record = state.objects.get(&self.address().current());
        let object =
            record.and_then(|record| decode_record(&self.held.example.schema, record).ok());
        object.is_some_and(|object| has_name(&object, &[name.into()]))
    }
}

pub(super) fn has_name(value: &Value, names: &[String]) -> bool {
    let term = Term::of(value);
    let mut texts = term.leaves().into_iter().filter_map(Term::as_str).map(str::to_lowercase);
    texts.any(|text| names.iter().any(|name| text.contains(&name.trim().to_lowercase())))
}
