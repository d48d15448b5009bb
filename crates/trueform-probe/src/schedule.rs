//! Running the studies side by side, the most promising experiments first.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;
use trueform_state::ProviderSource;
use trueform_value::Text;

use crate::Progress;
use crate::examples::Example;
use crate::findings::{Cases, Suspect, confirm};
use crate::inputs::Policy;
use crate::lab::{Lab, Rig};
use crate::study::{Bench, Study};

/// A symptom that this many trials have failed to show again is not tried any more.
const MAX_DISAPPOINTMENTS: usize = 2;

/// A study, and its place in the run.
struct Lane {
    /// Absent while a worker has it.
    study: Option<Study>,
    /// The types of which it makes objects under names that are not its own.
    claims: BTreeSet<Text>,
    waiting: usize,
}

pub(crate) struct Schedule<'a> {
    lab: &'a Lab<'a>,
    policy: &'a Policy,
    progress: &'a dyn Fn(Progress),
    began: Instant,
    lanes: RefCell<Vec<Lane>>,
    cases: RefCell<Cases>,
    remote: RefCell<BTreeSet<ProviderSource>>,
    /// The type and cause of each suspect that was not confirmed.
    disappointments: RefCell<Vec<(Text, String)>>,
    done: Cell<usize>,
}

impl<'a> Schedule<'a> {
    pub(crate) async fn run(
        (lab, policy): (&'a Lab<'a>, &'a Policy),
        studies: Vec<Study>,
        progress: &'a dyn Fn(Progress),
    ) -> (Vec<Study>, Cases) {
        let lane = |study: Study| {
            let fixtures = lab.folder.closure(&study.example.needs).unwrap_or_default();
            let all = fixtures.into_iter().chain([&study.example]);
            let fixed = all.filter(|example| example.is_as_written());
            let claims = fixed.map(|example| example.name.type_name.clone()).collect();
            Lane { claims, waiting: study.remaining(), study: Some(study) }
        };
        let workers = lab.setting.parallelism.min(studies.len());
        let schedule = Self {
            lab,
            policy,
            progress,
            began: Instant::now(),
            lanes: RefCell::new(studies.into_iter().map(lane).collect()),
            cases: RefCell::default(),
            remote: RefCell::default(),
            disappointments: RefCell::default(),
            done: Cell::new(0),
        };
        join_all((0..workers).map(|_| schedule.work())).await;
        let studies = schedule.lanes.take().into_iter().filter_map(|lane| lane.study);
        (studies.collect(), schedule.cases.take())
    }

    async fn work(&self) {
        let lab = self.lab;
        let mut rig = Rig::new(self.lab.setting);
        while let Some((at, mut study)) = self.take() {
            let began = Instant::now();
            if !lab.is_over() {
                let has_remote_sibling = self.remote.borrow().contains(&study.example.source);
                let bench = Bench { lab, policy: self.policy, rig: &mut rig, has_remote_sibling };
                let (example, suspects) = study.advance(bench).await;
                for suspect in suspects {
                    self.examine(&mut rig, &mut study, &example, suspect).await;
                }
                self.remote.borrow_mut().extend(study.is_remote().then_some(example.source));
                self.done.set(self.done.get() + 1);
            }
            if lab.is_over() || study.rank().is_none() {
                study.end(lab, &mut rig).await;
            }
            study.spent += began.elapsed();
            self.put_back(at, study);
        }
        rig.close().await;
    }

    /// The study to advance next or, once the run is over, one that has fixtures to destroy.
    fn take(&self) -> Option<(usize, Study)> {
        let mut lanes = self.lanes.borrow_mut();
        let is_over = self.lab.is_over();
        let key = |(at, lane): (usize, &Lane)| -> Option<(u8, Duration, usize)> {
            let study = lane.study.as_ref()?;
            if is_over {
                return study.site.as_ref().map(|_| (0, study.spent, at));
            }
            let is_in_way =
                |other: &Lane| other.waiting > 0 && !other.claims.is_disjoint(&lane.claims);
            Some((study.rank()?, study.spent, at)).filter(|_| !lanes[..at].iter().any(is_in_way))
        };
        let (.., at) = lanes.iter().enumerate().filter_map(key).min()?;
        Some((at, lanes[at].study.take()?))
    }

    fn put_back(&self, at: usize, study: Study) {
        let mut lanes = self.lanes.borrow_mut();
        lanes[at].waiting = study.remaining();
        lanes[at].study = Some(study);
        (self.progress)(Progress {
            done: self.done.get(),
            waiting: lanes.iter().map(|lane| lane.waiting).sum(),
            findings: self.cases.borrow().len(),
            elapsed: self.began.elapsed(),
        });
    }

    async fn examine(&self, rig: &mut Rig, study: &mut Study, example: &Example, suspect: Suspect) {
        let type_name = &example.name.type_name;
        let attribute = suspect.attribute.as_deref();
        let label =
            format!("{} {}", suspect.kind.name(), attribute.unwrap_or("")).trim_end().to_owned();
        if self.lab.setting.waivers.cover(type_name, suspect.kind, attribute) {
            study.coverage.waived.insert(label);
            return;
        }
        let key = (type_name.clone(), suspect.cause.clone());
        let is_stale = self.disappointments.borrow().iter().filter(|other| **other == key).count()
            >= MAX_DISAPPOINTMENTS;
        let Some(site) = study.site.as_ref().filter(|_| !is_stale) else { return };
        if self.cases.borrow().cover(example, &suspect) {
            return;
        }
        let leads = self.cases.borrow().would_lead(example, &suspect);
        match confirm((self.lab, rig, site), example, suspect, leads).await {
            Some(confirmed) => {
                study.coverage.unconfirmed.remove(&label);
                self.cases.borrow_mut().add(example, confirmed);
            }
            None => {
                study.coverage.unconfirmed.insert(label);
                self.disappointments.borrow_mut().push(key);
            }
        }
    }
}
