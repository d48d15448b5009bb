//! One operation during which the API misbehaves, and the harm that comes of it.
//!
//! An error is no harm by itself, unless waiting for a second would have avoided it. Otherwise
//! only a state that is wrong about the API counts.

use std::sync::Arc;

use trueform_engine::Action;
use trueform_intercept::{Exchange, Fault, FaultKind, Tally};
use trueform_value::Text;

use super::likeness::text_of;
use super::{Breach, Config, Doubt, Failure, Slot, Trial};
use crate::mark::fill;
use crate::term::Term;

/// What a provider is asked to do. All but a create are done to the main state's object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operation {
    Create,
    Read,
    /// Of this attribute.
    Update(Text),
    /// Through a copy of the state.
    Delete,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Disturbance {
    pub(crate) operation: Operation,
    /// What is applied or planned.
    pub(crate) config: Config,
    pub(crate) fault: Fault,
}

/// What a provider could have avoided.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Harm {
    Crashes,
    /// The operation fails, though the API asked only for a second's patience.
    GivesUp,
    /// A create has made more than one object.
    Duplicates,
    /// A create has made an object that the provider knew of, and the next plan creates another.
    LosesId,
    /// An object that a state held is taken for gone.
    Forgets,
    /// A write that the API never got is reported as done.
    HidesRefusal,
    /// A write fails and the API never gets it, but the next plan is empty.
    RecordsRefusal,
    /// After an update, the state has the old value of this attribute.
    StoresStale(Text),
    /// No plan can be made afterwards.
    BlocksPlan,
}

/// What came of a fault that met its request.
pub(crate) struct Outcome {
    pub(crate) harm: Option<Harm>,
    pub(crate) failure: Option<Failure>,
}

/// The requests of an operation that went well.
pub(crate) struct Rehearsal {
    pub(crate) exchanges: Vec<Arc<Exchange>>,
    /// How many of them are of the refresh and the plan that come before a write.
    pub(crate) before: usize,
    /// The position of the one that makes the object, in a create.
    pub(crate) create: Option<usize>,
    /// After a delete, those of a read.
    pub(crate) afterwards: Vec<Arc<Exchange>>,
}

/// What the proxy and the engine saw of one operation.
struct Attempt {
    result: Result<Action, Failure>,
    exchanges: Vec<Arc<Exchange>>,
    tally: Tally,
}

impl Trial<'_> {
    /// Does `operation` with nothing going wrong. It is `None` if it fails or is not what is planned.
    pub(crate) async fn rehearse(
        &mut self,
        operation: &Operation,
        config: &Config,
    ) -> Option<Rehearsal> {
        let Attempt { result, exchanges, .. } = self.attempt(operation, config, None).await?;
        let before = self.watched_engine.exchanges_before_write();
        let action = result.ok()?;
        let mut rehearsal = Rehearsal { exchanges, before, create: None, afterwards: Vec::new() };
        match operation {
            Operation::Create => {
                let all = &rehearsal.exchanges;
                let create = self.creates_among(all).first().copied();
                rehearsal.create =
                    create.and_then(|create| all.iter().position(|it| std::ptr::eq(&**it, create)));
            }
            Operation::Read if action == Action::Create => return None,
            Operation::Update(_) if action != Action::Update => return None,
            Operation::Read | Operation::Update(_) => {}
            Operation::Delete => {
                drop(self.plan(Slot::Main, config).await);
                rehearsal.afterwards = self.exchanges_since(0);
                self.tracked.refreshed = None;
                self.forget();
            }
        }
        Some(rehearsal)
    }

    /// It is `None` if the fault met no request, or a call was cut off.
    pub(crate) async fn disturb(&mut self, disturbance: &Disturbance) -> Option<Outcome> {
        let Disturbance { operation, config, fault } = disturbance;
        let old = match (operation, fault.kind) {
            (Operation::Update(member), FaultKind::Stale) => self.member(Slot::Main, member),
            _ => None,
        };
        let attempt = self.attempt(operation, config, Some(fault.clone())).await?;
        let failure = attempt.result.as_ref().err().cloned();
        // These also tell the cleanup what exists, so they come before any verdict.
        let to_state = match operation {
            Operation::Create => self.harm_of_create(&attempt, config).await,
            Operation::Read => {
                matches!(attempt.result, Ok(Action::Create)).then_some(Harm::Forgets)
            }
            Operation::Update(member) => self.harm_of_update(&attempt, config, member, old).await,
            Operation::Delete => self.harm_of_delete(&attempt, config).await,
        };
        let hit = attempt.exchanges.iter().find(|exchange| exchange.is_disturbed)?;
        let asks_patience =
            matches!(fault.kind, FaultKind::Throttled | FaultKind::Stale | FaultKind::Missing);
        // An empty object is an answer that a provider has every right to believe.
        let is_credible =
            fault.kind == FaultKind::Emptied && (!hit.is_write() || *operation == Operation::Read);
        let harm = match &failure {
            Some(failure) if failure.is_cut_off() => return None,
            Some(failure) if failure.breach() == Some(Breach::Crash) => Some(Harm::Crashes),
            _ if is_credible => None,
            Some(_) if asks_patience => to_state.or(Some(Harm::GivesUp)),
            _ => to_state,
        };
        Some(Outcome { harm, failure })
    }

    /// Each attempt begins with a refresh, as a CLI's would.
    async fn attempt(
        &mut self,
        operation: &Operation,
        config: &Config,
        fault: Option<Fault>,
    ) -> Option<Attempt> {
        let proxy = self.watched_engine.proxy()?.clone();
        self.tracked.refreshed = None;
        proxy.reset(fault);
        let result = match operation {
            Operation::Read => self.plan(Slot::Main, config).await.map(|change| change.action),
            Operation::Create | Operation::Update(_) => {
                self.apply(Slot::Main, config).await.map(|change| change.action)
            }
            Operation::Delete => {
                self.copy(Slot::Main);
                self.destroy(Slot::Copy).await.map(|()| Action::Delete)
            }
        };
        let attempt = Attempt { result, exchanges: proxy.exchanges(0), tally: proxy.tally() };
        proxy.reset(None);
        self.tracked.refreshed = None;
        Some(attempt)
    }

    async fn harm_of_create(&mut self, attempt: &Attempt, config: &Config) -> Option<Harm> {
        let Attempt { result, exchanges, tally } = attempt;
        let is_reported = match result {
            Ok(_) => false,
            Err(failure) => failure.breach() != Some(Breach::NoObject),
        };
        let writes = Vec::from_iter(exchanges.iter().filter(|exchange| exchange.is_write()));
        if result.is_ok() && !writes.is_empty() && writes.iter().all(|write| !write.is_forwarded) {
            self.forget();
            return Some(Harm::HidesRefusal);
        }
        let has_stray = tally.deleted == 0 && self.has_live_stray().await;
        if has_stray && tally.ids > 1 {
            return Some(Harm::Duplicates);
        }
        let was_told = self.creates_among(exchanges).iter().any(|create| !create.is_disturbed);
        match self.plan(Slot::Main, config).await {
            Ok(next) if next.action == Action::Create && has_stray => {
                (was_told || !is_reported).then_some(Harm::LosesId)
            }
            Ok(_) => None,
            Err(failure) => blocked(&failure),
        }
    }

    /// `old` is what the state had for `member` before, if reads were stale.
    async fn harm_of_update(
        &mut self,
        attempt: &Attempt,
        config: &Config,
        member: &Text,
        old: Option<Term>,
    ) -> Option<Harm> {
        let stored = self.member(Slot::Main, member);
        let next = match self.plan(Slot::Main, config).await {
            Ok(next) => next,
            Err(failure) => return blocked(&failure),
        };
        if next.action == Action::Create {
            self.doubt(Doubt::Lost);
            return Some(Harm::Forgets);
        }
        // The object is found, so only a rename that is half done has left one under another name.
        let has_refused_write =
            attempt.exchanges.iter().any(|it| it.is_write() && !it.is_forwarded);
        if attempt.tally.written == 0 || !has_refused_write {
            self.tracked.doubt = None;
        }
        let changes = attempt.exchanges.iter().filter(|it| self.carries(it, config, member));
        let (sent, refused): (Vec<_>, Vec<_>) = changes.partition(|write| write.is_forwarded);
        let is_unsent = sent.is_empty() && !refused.is_empty();
        let is_stale =
            old.is_some() && stored == old && stored != next.before.get(member).map(Term::of);
        match attempt.result {
            Ok(_) if is_unsent => Some(Harm::HidesRefusal),
            Err(_) if is_unsent && next.action == Action::NoOp => Some(Harm::RecordsRefusal),
            Ok(_) if is_stale => Some(Harm::StoresStale(member.clone())),
            _ => None,
        }
    }

    /// Whether `exchange` is a write of what `config` has for `member`. An argument that only steers
    /// the provider is in none, and loses nothing if an update fails.
    fn carries(&self, exchange: &Exchange, config: &Config, member: &str) -> bool {
        let leaves = config.arguments.get(member).into_iter().flat_map(Term::leaves);
        let values = leaves.filter_map(|leaf| text_of(leaf.as_plain()?));
        // A short value is in many a request by chance.
        let values = values.filter(|value| value.len() > 3).map(|it| fill(&it, &self.tracked.word));
        let names = [member.to_owned(), member.replace('_', ""), member.replace('_', "-")];
        exchange.is_write() && values.chain(names).any(|text| exchange.mentions(&text))
    }

    async fn harm_of_delete(&mut self, attempt: &Attempt, config: &Config) -> Option<Harm> {
        attempt.result.as_ref().ok()?;
        if !self.fixtures.notices_deletes.get() {
            let is_refused = |it: &Arc<Exchange>| it.is_write() && !it.is_forwarded;
            if attempt.exchanges.iter().any(is_refused) && attempt.tally.written == 0 {
                self.tracked.latest = Slot::Main;
            }
            return None;
        }
        let next = self.plan(Slot::Main, config).await;
        self.tracked.refreshed = None;
        if next.as_ref().is_ok_and(|next| next.action == Action::Create) {
            return None;
        }
        self.tracked.latest = Slot::Main;
        // A delete that the API has taken may only be slow.
        (next.is_ok() && attempt.tally.deleted == 0).then_some(Harm::Forgets)
    }
}

fn blocked(failure: &Failure) -> Option<Harm> {
    if failure.is_cut_off() { None } else { Some(Harm::BlocksPlan) }
}
