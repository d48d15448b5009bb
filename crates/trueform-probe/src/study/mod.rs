//! The experiments on one example, and what they have shown so far.

mod events;
mod imports;
mod inquiry;
mod moves;
mod queue;
mod repair;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use trueform_value::{Text, Value};

use crate::examples::Example;
use crate::examples::naming::{Naming, as_written_advice};
use crate::findings::{Severity, Suspect};
use crate::inputs::{Flavour, Policy, Variation, Varier};
use crate::lab::{Failure, ImportForm, Lab, Rig, Site, Stage, Trial};
use crate::report::Coverage;
use crate::term::{Arguments, Member, Term, with};
use events::{Deletion, SLOW_CREATE};
use inquiry::{Inquiry, Went};
use moves::{Control, Tried};
use queue::{Experiment, Queue};

/// How often an example may be amended before it is given up.
const MAX_ATTEMPTS: usize = 8;
/// No more objects of an example are made once this many could not be destroyed.
const MAX_STRANDED: usize = 4;
/// A call may take this many times as long as the example's create did.
const PATIENCE_FACTOR: u32 = 20;

/// What has been learnt of a type's habits.
#[derive(Default)]
struct Knowledge {
    control: Control,
    /// The longest first.
    import_forms: Vec<ImportForm>,
    create_took: Duration,
    has_unique_names: bool,
    /// The objects are known to exist somewhere other than in the state.
    is_remote: bool,
    /// A read says the same after a delete as before, and nothing else tells if it took effect.
    hides_deletes: bool,
    /// Members that the example itself never settles on, which would hide everything else.
    restless: BTreeSet<Text>,
    /// The values, other than zero, that an import has given back for each member.
    shown_by_import: BTreeMap<Text, BTreeSet<String>>,
    /// Outputs that change by themselves.
    volatile: BTreeSet<Text>,
    /// The members that have been changed outside, and whether from a value that was set.
    edited: BTreeSet<(Text, bool)>,
}

pub(crate) struct Study {
    pub(crate) example: Example,
    pub(crate) site: Option<Site>,
    queue: Queue,
    known: Knowledge,
    /// For each path, the first plain variation that worked.
    accepted: BTreeMap<String, (Variation, Arguments)>,
    taught: BTreeSet<String>,
    pub(crate) coverage: Coverage,
    pub(crate) spent: Duration,
    /// An earlier example is of the same type, and will find most of what this one would.
    pub(crate) is_repeat: bool,
}

/// What a study needs for one experiment.
pub(crate) struct Bench<'a> {
    pub(crate) lab: &'a Lab<'a>,
    pub(crate) policy: &'a Policy,
    pub(crate) rig: &'a mut Rig,
    /// Another type of the same provider has been seen to have remote objects.
    pub(crate) has_remote_sibling: bool,
}

impl Study {
    pub(crate) fn new(example: Example, seed: u64) -> Self {
        Self {
            coverage: Coverage::new(example.name.to_string()),
            example,
            site: None,
            queue: Queue::new(seed),
            known: Knowledge::default(),
            accepted: BTreeMap::new(),
            taught: BTreeSet::new(),
            spent: Duration::ZERO,
            is_repeat: false,
        }
    }

    /// How promising the next experiment is, if there is one: 0 is best.
    pub(crate) fn rank(&self) -> Option<u8> {
        self.queue.rank().map(|rank| rank + 2 * u8::from(self.is_repeat && rank > 0))
    }

    pub(crate) fn remaining(&self) -> usize {
        self.queue.len()
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.known.is_remote
    }

    /// Runs the next experiment. The example that is returned is the one that it was run on.
    pub(crate) async fn advance(&mut self, bench: Bench<'_>) -> (Example, Vec<Suspect>) {
        let example = self.example.clone();
        let Bench { lab, policy, rig, has_remote_sibling } = bench;
        let site = match self.site.take() {
            Some(site) => Ok(site),
            None => Site::build(lab, rig, &example).await,
        };
        let (site, experiment) = match (site, self.queue.pop()) {
            (Ok(site), Some(experiment)) => (site, experiment),
            (site, _) => {
                self.site = site.map_err(|why| self.give_up(why)).ok();
                return (example, Vec::new());
            }
        };
        let mut known = std::mem::take(&mut self.known);
        let mut inquiry = Inquiry {
            trial: Trial::new(lab, rig, &site, &example),
            example: &example,
            known: &mut known,
            focus: None,
            route: Vec::new(),
            suspects: Vec::new(),
            unsettled: None,
        };
        let is_baseline = matches!(experiment, Experiment::Baseline(_));
        match experiment {
            Experiment::Baseline(attempt) => {
                if self.baseline(&mut inquiry, lab, policy, attempt).await {
                    self.plan_experiments(inquiry.known, lab, policy, &site);
                }
            }
            Experiment::Uniqueness => inquiry.learn_uniqueness().await,
            Experiment::OutsideDelete => match inquiry.delete_outside().await {
                Deletion::Noticed => site.notices_deletes.set(true),
                Deletion::Unnoticed => {
                    inquiry.known.hides_deletes = true;
                    self.queue.push(2, Experiment::MissedDelete);
                }
                Deletion::NotDone => self.give_up("its delete leaves the object in place".into()),
                Deletion::Unclear => {}
            },
            Experiment::MissedDelete if has_remote_sibling && example.names().next().is_some() => {
                inquiry.missed_delete(Severity::Medium);
            }
            Experiment::MissedDelete => {
                self.coverage.gap("changes outside: a read shows nothing beyond the state");
            }
            Experiment::Move { variation, from, to, repairs } => {
                inquiry.focus = Some(variation.path.clone());
                let from = from.unwrap_or_else(|| self.origin(&variation));
                let tried = inquiry.round_trip(&from, &to, variation.flavour).await;
                let is_sound =
                    inquiry.suspects.iter().all(|suspect| suspect.severity == Severity::Low);
                match tried {
                    Tried::Accepted { is_reachable } => {
                        self.accept(lab, (variation, to), is_reachable.then_some(from), is_sound);
                    }
                    Tried::Refused(failure) => {
                        self.learn(policy, (variation, to), &failure, repairs)
                    }
                    Tried::Spoiled => drop(self.coverage.varied.insert(variation.path)),
                    Tried::CutOff if lab.is_over() => self.coverage.untried += 1,
                    Tried::CutOff => self
                        .coverage
                        .gap(&format!("{}: a call hung, and was cut off", variation.path)),
                }
            }
            Experiment::Unknown { path, from, later } => {
                inquiry.focus = Some(path);
                inquiry.with_unknown(from.as_ref(), &later).await;
            }
            Experiment::Upgrade(arguments) => {
                if !inquiry.upgrade(&arguments).await && arguments == example.arguments {
                    self.coverage.gap("upgrades: the older release cannot apply the example");
                }
            }
            Experiment::Interrupt => inquiry.interrupt_create().await,
            Experiment::Mixes => self.queue.add_mixes(&example.arguments, &self.accepted),
        }
        let suspects = inquiry.conclude().await;
        if site.stranded.get() >= if is_baseline { 1 } else { MAX_STRANDED } {
            self.give_up("it makes objects that cannot be destroyed".into());
        }
        self.coverage.experiments += 1;
        self.known = known;
        self.site = Some(site);
        (example, suspects)
    }

    /// Destroys the fixtures, once there are no more experiments or no more time.
    pub(crate) async fn end(&mut self, lab: &Lab<'_>, rig: &mut Rig) {
        let Some(site) = self.site.take() else { return };
        if self.known.hides_deletes {
            site.doubt_deletes(lab, &self.example);
        }
        site.clear(lab, rig).await;
    }

    fn give_up(&mut self, why: String) {
        self.coverage.failure = Some(why);
        self.queue.clear();
    }

    /// Applies the example as it is. It is false if that must be tried again, or cannot be done.
    async fn baseline(
        &mut self,
        inquiry: &mut Inquiry<'_>,
        lab: &Lab<'_>,
        policy: &Policy,
        attempt: usize,
    ) -> bool {
        let why = match inquiry.go(&inquiry.example.arguments).await {
            Went::Settled(_) => {
                inquiry.learn_import().await;
                inquiry.known.control = inquiry.control(&inquiry.example.arguments).await;
                return true;
            }
            Went::CutOff => "its create did not end in time".to_owned(),
            Went::Faulty => {
                let is_usable = !inquiry.route.is_empty();
                match inquiry.unsettled.take() {
                    Some((member, got)) if self.adopt(inquiry, policy, &member, &got) => {}
                    Some((member, _)) if is_usable => drop(inquiry.known.restless.insert(member)),
                    _ => {
                        return self
                            .stop("the example itself meets a fault, which hides any others");
                    }
                }
                return self.retry(attempt, "the example never settles".into());
            }
            Went::Refused(failure) => {
                let why =
                    format!("the example failed: {}", inquiry.trial.publishable(&failure.text()));
                let amended = repair::amend(&self.example, policy, &failure, attempt);
                if let Some(amended) = amended.filter(|_| self.example.is_built) {
                    self.example.arguments = amended;
                    return self.retry(attempt, why);
                }
                if self.example.is_built || !matches!(self.example.naming, Naming::Own(_)) {
                    return self.stop(&why);
                }
                if lab.setting.allows_as_written(&self.example) {
                    self.example.restore_name(None);
                    self.coverage.gap("a name of its own was refused, so it had the example's");
                    return self.retry(attempt, why);
                }
                let remedy = as_written_advice([&self.example]);
                format!("{why} (if only the example's own name will do, {remedy})")
            }
        };
        self.stop(&why)
    }

    fn stop(&mut self, why: &str) -> bool {
        self.give_up(why.into());
        false
    }

    fn retry(&mut self, attempt: usize, why: String) -> bool {
        if attempt < MAX_ATTEMPTS {
            self.queue.push(0, Experiment::Baseline(attempt + 1))
        } else {
            self.give_up(why)
        }
        false
    }

    /// Writes a member as the server has it, so that a fault in the example hides no other.
    fn adopt(&mut self, inquiry: &Inquiry<'_>, policy: &Policy, name: &Text, got: &Value) -> bool {
        let example = inquiry.example;
        let Some(member) = Member::inputs(&example.schema.block).find(|member| member.name == name)
        else {
            return false;
        };
        let term = Some(Term::of(got).with_strings(&|text| inquiry.trial.general(text)));
        let term = term.filter(|_| !got.is_null() && !member.is_secret());
        let restraint = Varier::new(example, policy).restraint(member, name);
        let is_allowed = match &term {
            _ if member.nested().is_some() || restraint == Some("held") => false,
            // The server's spelling of a secret is a secret that the probe does not know as one.
            Some(_) => got.deep_marks().is_empty() && !inquiry.trial.has_secret_in(name),
            None => !member.is_required() && restraint.is_none(),
        };
        let is_reference =
            example.arguments.get(name).is_some_and(|term| !term.references().is_empty());
        let adopted = with(&example.arguments, name, term);
        let can = is_allowed
            && !is_reference
            && adopted != example.arguments
            && example.keeps_name(&adopted);
        if can {
            self.example.arguments = adopted;
        }
        can
    }

    fn plan_experiments(&mut self, known: &Knowledge, lab: &Lab<'_>, policy: &Policy, site: &Site) {
        let example = &self.example;
        let setting = lab.setting;
        let patience = (known.create_took * PATIENCE_FACTOR).max(setting.shortest_limit());
        site.patience.set(patience.min(setting.longest_call()));
        if example.names().next().is_some() {
            self.queue.push(0, Experiment::Uniqueness);
        }
        self.queue.push(0, Experiment::OutsideDelete);
        if known.import_forms.is_empty() {
            self.coverage.gap("import: no id that was tried finds the object");
        }
        if setting.previous.is_some() {
            self.queue.push(1, Experiment::Upgrade(example.arguments.clone()));
        }
        if policy.aggressive && known.create_took >= SLOW_CREATE {
            self.queue.push(1, Experiment::Interrupt);
        } else if policy.aggressive {
            self.coverage.gap("interrupts: its create is too quick to stop");
        }
        let varier = Varier::new(example, policy);
        for member in Member::inputs(&example.schema.block).filter(|member| &**member.name != "id")
        {
            if let Some(why) = varier.restraint(member, member.name) {
                self.coverage.restrained.entry(why).or_default().push(member.name.to_string());
            }
        }
        self.queue.add_variations(&example.arguments, varier.all());
    }

    /// Where a move begins: at another value of the attribute, if one is known to work.
    fn origin(&self, variation: &Variation) -> Arguments {
        let set = self.accepted.get(&variation.path).map(|(_, arguments)| &arguments);
        let is_omitted = self.example.arguments.get(&variation.member).is_none_or(Term::is_zero)
            || (variation.path.contains('.') && variation.flavour == Flavour::Zero);
        set.filter(|_| is_omitted).unwrap_or(&self.example.arguments).clone()
    }

    fn accept(
        &mut self,
        lab: &Lab<'_>,
        (variation, to): (Variation, Arguments),
        from: Option<Arguments>,
        is_sound: bool,
    ) {
        self.coverage.varied.insert(variation.path.clone());
        if variation.flavour != Flavour::Other || self.accepted.contains_key(&variation.path) {
            return;
        }
        self.queue.add_unknowns(&variation, from.filter(|_| is_sound), &to, 2);
        if lab.setting.previous.is_some() {
            self.queue.push(3, Experiment::Upgrade(to.clone()));
        }
        self.accepted.insert(variation.path.clone(), (variation, to));
    }

    /// Takes other values, or other arguments to go with this one, from a refusal.
    fn learn(
        &mut self,
        policy: &Policy,
        (variation, to): (Variation, Arguments),
        failure: &Failure,
        repairs: u8,
    ) {
        let example = &self.example;
        let error = failure.text();
        let path = variation.path.clone();
        self.coverage.refused.insert(path.clone());
        let offered = Varier::new(example, policy).taught(&path, &error);
        if !offered.is_empty() && self.taught.insert(path.clone()) {
            self.queue.add_variations(&example.arguments, offered);
        }
        let repaired = repair::companions(example, policy, (&to, &variation.member), failure);
        if let Some(to) = repaired.filter(|_| failure.stage == Stage::Plan && repairs < 2) {
            let rank = variation.rank;
            self.queue.push_first(
                rank,
                Experiment::Move { variation, from: None, to, repairs: repairs + 1 },
            );
        }
    }
}
