//! The experiments on one example, and what they have shown so far.

mod baseline;
mod breaches;
mod clues;
mod data_sources;
mod dependents;
mod disturbances;
mod events;
mod import_ids;
mod imports;
mod moves;
mod parents;
mod queue;
mod refusals;
mod repair;
mod run;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use trueform_state::Mode;
use trueform_value::Text;

use crate::examples::Example;
use crate::findings::Symptom;
use crate::inputs::{Variation, VariationKind, Varier};
use crate::policy::Policy;
use crate::report::{Coverage, Severity};
use crate::term::{Arguments, Member, Term};
use crate::trials::{Failure, Fixtures, ImportForm, Session, Stage, Trial, WatchedEngine};
use events::{Deletion, SLOW_CREATE};
use moves::{Control, MoveOutcome};
use queue::{Experiment, Move, Queue};
use run::ExperimentRun;

/// How often the other arguments of a refused move are amended.
const MAX_REPAIRS: u8 = 2;
/// No more objects of an example are made once this many could not be destroyed.
const MAX_UNDELETABLE: usize = 4;
/// A call may take this many times as long as the example's create did.
const TIMEOUT_FACTOR: u32 = 20;

/// What has been learnt of a type's habits.
#[derive(Default)]
struct Observations {
    control: Control,
    /// The longest first.
    import_forms: Vec<ImportForm>,
    create_took: Duration,
    has_unique_names: bool,
    /// A create under a name that is taken gives the object that has it.
    takes_over_namesakes: bool,
    /// The objects are known to exist somewhere other than in the state.
    is_remote: bool,
    /// A read says the same after a delete as before, and nothing else tells if it took effect.
    hides_deletes: bool,
    /// Members that the example itself never settles on, which would hide everything else.
    never_settling: BTreeSet<Text>,
    /// The values, other than zero, that an import has given back for each member.
    shown_by_import: BTreeMap<Text, BTreeSet<String>>,
    /// Outputs that change by themselves.
    volatile: BTreeSet<Text>,
    /// The members that have been changed outside, and whether from a value that was set.
    edited: BTreeSet<(Text, bool)>,
    surveys: disturbances::Surveys,
    /// The longest that a write which went as planned has taken.
    longest_write: Duration,
    /// The SDK has given a write all its time to show, and it did not.
    has_waited_in_vain: bool,
    read_back: BTreeSet<String>,
    updated: BTreeSet<String>,
}

/// All the experiments on one example.
pub(crate) struct Suite {
    pub(crate) example: Example,
    pub(crate) fixtures: Option<Fixtures>,
    queue: Queue,
    known: Observations,
    /// For each path, the first plain variation that worked.
    accepted: BTreeMap<String, (Variation, Arguments)>,
    /// The paths whose values have been taken from a validation error.
    paths_with_suggestions: BTreeSet<String>,
    pub(crate) coverage: Coverage,
    pub(crate) spent: Duration,
    /// An earlier example is of the same type, and will find most of what this one would.
    pub(crate) is_repeat: bool,
}

/// What a worker of the schedule lends to one experiment.
pub(crate) struct Worker<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) policy: &'a Policy,
    pub(crate) watched_engine: &'a mut WatchedEngine,
    /// Another type of the same provider has been seen to have remote objects.
    pub(crate) has_remote_sibling: bool,
}

impl Suite {
    pub(crate) fn new(example: Example, seed: u64) -> Self {
        Self {
            coverage: Coverage::new(example.name.to_string()),
            example,
            fixtures: None,
            queue: Queue::new(seed),
            known: Observations::default(),
            accepted: BTreeMap::new(),
            paths_with_suggestions: BTreeSet::new(),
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

    /// What was and was not tried.
    pub(crate) fn into_coverage(self) -> Coverage {
        Coverage {
            untried: self.coverage.untried + self.remaining(),
            read_back: self.known.read_back,
            updated: self.known.updated,
            ..self.coverage
        }
    }

    /// Runs the next experiment on `example`, which is a copy of this one's.
    pub(crate) async fn advance(&mut self, worker: Worker<'_>, example: &Example) -> Vec<Symptom> {
        let Worker { session, policy, watched_engine, has_remote_sibling } = worker;
        let mut fixtures = match self.fixtures.take() {
            Some(fixtures) => fixtures,
            None => match Fixtures::build(session, watched_engine, example).await {
                Ok(fixtures) => fixtures,
                Err(why) => {
                    self.give_up(session.redact(&why.to_string()));
                    self.coverage.lacks_fixture = true;
                    return Vec::new();
                }
            },
        };
        let Some(experiment) = self.queue.pop() else {
            self.fixtures = Some(fixtures);
            return Vec::new();
        };
        let max_undeletable =
            if matches!(experiment, Experiment::Baseline(_)) { 1 } else { MAX_UNDELETABLE };
        let reparenting = match &experiment {
            Experiment::Reparent(spare) => {
                self.prepare_reparenting(session, watched_engine, &mut fixtures, spare).await
            }
            _ => None,
        };
        let mut known = std::mem::take(&mut self.known);
        let mut run = ExperimentRun::new(
            Trial::new(session, watched_engine, &fixtures, example),
            example,
            &mut known,
        );
        match experiment {
            Experiment::Baseline(_) if example.name.mode == Mode::Data => {
                self.read_data_source(&mut run, &fixtures).await;
            }
            Experiment::Baseline(attempt) => {
                if self.baseline(&mut run, session, policy, attempt).await {
                    self.plan_experiments(run.known, session, policy, &fixtures);
                }
            }
            Experiment::Uniqueness => run.learn_uniqueness().await,
            Experiment::OutsideDelete => self.delete_outside(&mut run, &fixtures).await,
            Experiment::MissedDelete if has_remote_sibling && example.names().next().is_some() => {
                run.missed_delete(Severity::Medium);
            }
            Experiment::MissedDelete => {
                self.coverage.gap("changes outside: a read shows nothing beyond the state");
            }
            Experiment::Move(next) => self.try_move(&mut run, session, policy, next).await,
            Experiment::Reparent(_) => {
                if let Some((to, member)) = &reparenting {
                    self.reparent(&mut run, to, member).await;
                }
            }
            Experiment::Rename(named) => run.rename_as_written(&named).await,
            Experiment::Unknown { path, from, later } => {
                run.focus = Some(path);
                run.with_unknown(from.as_ref(), &later).await;
            }
            Experiment::Upgrade(arguments) => {
                if !run.upgrade(&arguments).await && arguments == example.arguments {
                    self.coverage.gap("upgrades: the older release cannot apply the example");
                }
            }
            Experiment::Interrupt => run.interrupt_create().await,
            Experiment::Survey(subject) => self.survey(&mut run, session, subject).await,
            Experiment::Disturb(subject, fault) => {
                self.try_fault(&mut run, session, subject, fault).await
            }
            Experiment::Mixes => self.queue.add_mixes(&example.arguments, &self.accepted),
        }
        let symptoms = run.conclude().await;
        if fixtures.undeletable.get() >= max_undeletable {
            self.give_up("it makes objects that cannot be destroyed");
        }
        self.coverage.experiments += 1;
        self.known = known;
        self.fixtures = Some(fixtures);
        symptoms
    }

    async fn delete_outside(&mut self, run: &mut ExperimentRun<'_>, fixtures: &Fixtures) {
        match run.delete_outside().await {
            Deletion::Noticed => fixtures.notices_deletes.set(true),
            Deletion::Unnoticed => {
                run.known.hides_deletes = true;
                self.queue.push(2, Experiment::MissedDelete);
            }
            Deletion::NotDone => self.give_up("its delete leaves the object in place"),
            Deletion::Unclear => {}
        }
    }

    async fn try_move(
        &mut self,
        run: &mut ExperimentRun<'_>,
        session: &Session<'_>,
        policy: &Policy,
        next: Move,
    ) {
        let path = next.variation.path.clone();
        run.focus = Some(path.clone());
        let from = next.from.clone().unwrap_or_else(|| self.origin(&next.variation));
        match run.round_trip(&from, &next.to, next.variation.kind).await {
            MoveOutcome::Accepted { is_reachable } => {
                let is_sound = run.symptoms.iter().all(|symptom| symptom.severity == Severity::Low);
                let sound_origin = if is_reachable && is_sound { Some(from) } else { None };
                self.accept(session, next, sound_origin);
            }
            MoveOutcome::Refused(failure) => self.learn_from_refusal(policy, next, &failure),
            MoveOutcome::Faulty => {
                self.coverage.varied.insert(path);
            }
            MoveOutcome::CutOff if session.is_over() => self.coverage.untried += 1,
            MoveOutcome::CutOff => {
                self.coverage.gap(&format!("{path}: a call hung, and was cut off"))
            }
        }
    }

    /// Destroys the fixtures, once there are no more experiments or no more time.
    pub(crate) async fn end(&mut self, session: &Session<'_>, watched_engine: &mut WatchedEngine) {
        let Some(fixtures) = self.fixtures.take() else { return };
        if self.known.hides_deletes {
            fixtures.doubt_deletes(session, &self.example);
        }
        fixtures.clear(session, watched_engine).await;
    }

    fn plan_experiments(
        &mut self,
        known: &Observations,
        session: &Session<'_>,
        policy: &Policy,
        fixtures: &Fixtures,
    ) {
        let example = &self.example;
        let options = session.options;
        let timeout = (known.create_took * TIMEOUT_FACTOR).max(options.shortest_limit());
        fixtures.timeout.set(timeout.min(options.longest_call()) + example.schema.declared.lag * 2);
        if example.names().next().is_some() {
            self.queue.push(0, Experiment::Uniqueness);
        }
        self.queue.push(0, Experiment::OutsideDelete);
        if known.import_forms.is_empty() {
            self.coverage.gap("import: no id that was tried finds the object");
        }
        if options.previous.is_some() {
            self.queue.push(1, Experiment::Upgrade(example.arguments.clone()));
        }
        if policy.aggressive && known.create_took >= SLOW_CREATE {
            self.queue.push(1, Experiment::Interrupt);
        } else if policy.aggressive {
            self.coverage.gap("interrupts: its create is too quick to stop");
        }
        let varier = Varier::new(example, policy).with_pins(&fixtures.pins);
        for member in Member::inputs(&example.schema.block).filter(|member| &**member.name != "id")
        {
            if let Some(why) = varier.restraint(member, member.name) {
                self.coverage
                    .restrained
                    .entry(why.label())
                    .or_default()
                    .push(member.name.to_string());
            }
        }
        let mut variations = varier.all();
        variations.retain(|variation| options.varies(example, &variation.member));
        self.queue.add_variations(&example.arguments, variations);
        self.plan_reparentings(session, policy);
        if session.interception.is_some() {
            self.plan_surveys();
        }
    }

    /// Where a move begins: at another value of the attribute, if one is known to work.
    fn origin(&self, variation: &Variation) -> Arguments {
        let set = self.accepted.get(&variation.path).map(|(_, arguments)| arguments);
        let is_omitted = self.example.arguments.get(&variation.member).is_none_or(Term::is_zero)
            || (variation.path.contains('.') && variation.kind == VariationKind::Zero);
        match set {
            Some(arguments) if is_omitted => arguments.clone(),
            _ => self.example.arguments.clone(),
        }
    }

    /// Builds on a move that worked. `from` is where it began, if an update from there is sound.
    fn accept(
        &mut self,
        session: &Session<'_>,
        Move { variation, to, .. }: Move,
        from: Option<Arguments>,
    ) {
        self.coverage.varied.insert(variation.path.clone());
        if let (Some(from), Some(_)) = (&from, session.interception) {
            self.plan_update_survey(&variation, from, &to);
        }
        if variation.kind != VariationKind::Other || self.accepted.contains_key(&variation.path) {
            return;
        }
        self.queue.add_unknowns(&variation, from, &to, 2);
        if session.options.previous.is_some() {
            self.queue.push(3, Experiment::Upgrade(to.clone()));
        }
        self.accepted.insert(variation.path.clone(), (variation, to));
    }

    /// Takes other values, or other arguments to go with this one, from a refusal.
    fn learn_from_refusal(&mut self, policy: &Policy, refused: Move, failure: &Failure) {
        let Move { variation, to, repairs, .. } = refused;
        let example = &self.example;
        self.coverage.refused.insert(variation.path.clone());
        let suggested = Varier::new(example, policy).suggested_by(&variation.path, &failure.text());
        if !suggested.is_empty() && self.paths_with_suggestions.insert(variation.path.clone()) {
            self.queue.add_variations(&example.arguments, suggested);
        }
        if failure.stage == Stage::Plan
            && repairs < MAX_REPAIRS
            && let Some(to) = repair::companions(example, policy, &to, &variation.member, failure)
        {
            let rank = variation.rank;
            let repaired = Move { variation, from: None, to, repairs: repairs + 1 };
            self.queue.push_first(rank, Experiment::Move(repaired));
        }
    }
}
