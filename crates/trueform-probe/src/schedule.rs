//! Running the suites side by side, the most promising experiments first.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;
use trueform_state::ProviderSource;
use trueform_value::Text;

use crate::examples::Example;
use crate::experiments::{Suite, Worker};
use crate::findings::{Confirmer, Faults, Symptom};
use crate::policy::Policy;
use crate::report::Progress;
use crate::trials::{Script, Session, WatchedEngine};

/// A symptom that this many trials have failed to show again is not tried any more.
const MAX_FAILED_REPEATS: usize = 2;

/// A suite, and its place in the run.
struct ScheduledSuite {
    /// Absent while a worker has it.
    suite: Option<Suite>,
    /// The types of which it makes objects under names that are not its own.
    claims: BTreeSet<Text>,
    waiting: usize,
}

pub(crate) struct Schedule<'a> {
    session: &'a Session<'a>,
    policy: &'a Policy,
    progress: &'a dyn Fn(Progress),
    began: Instant,
    scheduled_suites: RefCell<Vec<ScheduledSuite>>,
    faults: RefCell<Faults>,
    remote: RefCell<BTreeSet<ProviderSource>>,
    /// How often a symptom was not confirmed, by its type and its cause.
    failed_repeats: RefCell<BTreeMap<(Text, String), usize>>,
    done: Cell<usize>,
}

impl<'a> Schedule<'a> {
    pub(crate) async fn run(
        session: &'a Session<'a>,
        policy: &'a Policy,
        suites: Vec<Suite>,
        progress: &'a dyn Fn(Progress),
    ) -> (Vec<Suite>, Faults) {
        let scheduled = |suite: Suite| {
            let fixtures = session.folder.closure(&suite.example.needs).unwrap_or_default();
            let all = fixtures.into_iter().chain([&suite.example]);
            let fixed = all.filter(|example| example.is_as_written());
            let claims = fixed.map(|example| example.name.type_name.clone()).collect();
            ScheduledSuite { claims, waiting: suite.remaining(), suite: Some(suite) }
        };
        let workers = session.options.parallelism.min(suites.len());
        let schedule = Self {
            session,
            policy,
            progress,
            began: Instant::now(),
            scheduled_suites: RefCell::new(suites.into_iter().map(scheduled).collect()),
            faults: RefCell::default(),
            remote: RefCell::default(),
            failed_repeats: RefCell::default(),
            done: Cell::new(0),
        };
        join_all((0..workers).map(|worker| schedule.work(worker))).await;
        let suites =
            schedule.scheduled_suites.take().into_iter().filter_map(|scheduled| scheduled.suite);
        (suites.collect(), schedule.faults.take())
    }

    async fn work(&self, worker: usize) {
        let session = self.session;
        let mut watched_engine =
            WatchedEngine::of_worker(session.options, session.interception, worker);
        while let Some((at, mut suite)) = self.take() {
            let began = Instant::now();
            if !session.is_over() {
                let has_remote_sibling = self.remote.borrow().contains(&suite.example.source);
                let worker = Worker {
                    session,
                    policy: self.policy,
                    watched_engine: &mut watched_engine,
                    has_remote_sibling,
                };
                // An experiment may amend the example, and its symptoms are of the one that it ran on.
                let example = suite.example.clone();
                let symptoms = suite.advance(worker, &example).await;
                let mut shown = Vec::new();
                for symptom in symptoms {
                    self.examine(&mut watched_engine, &mut suite, &example, symptom, &mut shown)
                        .await;
                }
                if suite.is_remote() {
                    self.remote.borrow_mut().insert(example.source);
                }
                self.done.set(self.done.get() + 1);
            }
            if session.is_over() || suite.rank().is_none() {
                suite.end(session, &mut watched_engine).await;
            }
            suite.spent += began.elapsed();
            self.put_back(at, suite);
        }
        watched_engine.close().await;
    }

    /// The suite to advance next or, once the run is over, one that has fixtures to destroy.
    fn take(&self) -> Option<(usize, Suite)> {
        let mut scheduled_suites = self.scheduled_suites.borrow_mut();
        let is_over = self.session.is_over();
        let key = |(at, scheduled): (usize, &ScheduledSuite)| -> Option<(u8, Duration, usize)> {
            let suite = scheduled.suite.as_ref()?;
            if is_over {
                return if suite.fixtures.is_some() { Some((0, suite.spent, at)) } else { None };
            }
            let is_in_way = |other: &ScheduledSuite| {
                other.waiting > 0 && !other.claims.is_disjoint(&scheduled.claims)
            };
            if scheduled_suites[..at].iter().any(is_in_way) {
                return None;
            }
            Some((suite.rank()?, suite.spent, at))
        };
        let (.., at) = scheduled_suites.iter().enumerate().filter_map(key).min()?;
        Some((at, scheduled_suites[at].suite.take()?))
    }

    fn put_back(&self, at: usize, suite: Suite) {
        let mut scheduled_suites = self.scheduled_suites.borrow_mut();
        scheduled_suites[at].waiting = suite.remaining();
        scheduled_suites[at].suite = Some(suite);
        (self.progress)(Progress {
            done: self.done.get(),
            waiting: scheduled_suites.iter().map(|scheduled| scheduled.waiting).sum(),
            findings: self.faults.borrow().len(),
            elapsed: self.began.elapsed(),
        });
    }

    /// `shown` has the scripts of the same experiment that have been confirmed. One apply can show
    /// a symptom in each of several attributes.
    async fn examine(
        &self,
        watched_engine: &mut WatchedEngine,
        suite: &mut Suite,
        example: &Example,
        mut symptom: Symptom,
        shown: &mut Vec<Script>,
    ) {
        let type_name = &example.name.type_name;
        let attribute = symptom.attribute.as_deref();
        let label =
            format!("{} {}", symptom.kind.name(), attribute.unwrap_or("")).trim_end().to_owned();
        if self.session.options.waivers.cover(type_name, symptom.kind, attribute) {
            suite.coverage.waived.insert(label);
            return;
        }
        let key = (type_name.clone(), symptom.cause.clone());
        let failed_repeats = self.failed_repeats.borrow().get(&key).copied().unwrap_or(0);
        if failed_repeats >= MAX_FAILED_REPEATS || self.faults.borrow().cover(example, &symptom) {
            return;
        }
        let Some(fixtures) = &suite.fixtures else { return };
        let example = &self.session.folder.with_spares(example, &symptom.script.configs());
        let mut confirmer = Confirmer { session: self.session, watched_engine, fixtures, example };
        let leads = self.faults.borrow().would_lead(example, &symptom);
        let script = symptom.script.clone();
        let is_confirmed = if shown.contains(&script) {
            true
        } else if leads && self.session.options.out.is_some() {
            confirmer.shrink_and_show(&mut symptom).await
        } else {
            confirmer.shows(&symptom.script).await
        };
        if is_confirmed {
            shown.push(script);
            suite.coverage.unconfirmed.remove(&label);
            self.faults.borrow_mut().add(example, symptom);
        } else {
            suite.coverage.unconfirmed.insert(label);
            *self.failed_repeats.borrow_mut().entry(key).or_default() += 1;
        }
    }
}
