//! Internal to trueform: finds lifecycle faults in any provider, by experiment.
//!
//! A folder's resource blocks are read as `examples`, and `inputs` says how each may be varied. A
//! `study` of an example runs experiments in the `lab`, which journals every object. A symptom
//! becomes a script of plain steps, which `findings` shrinks, runs again and writes out as shell.
//! Every step goes through the engine, so the probe holds a provider to the engine's own rules.

mod credentials;
mod examples;
mod findings;
mod hcl;
mod inputs;
mod intention;
mod lab;
mod outcome;
mod redactor;
pub mod relay;
mod report;
mod schedule;
mod setting;
mod spelling;
mod study;
mod term;

use std::cell::{Cell, RefCell};

use tokio::time::Instant;
use trueform_engine::{Configuration, Interrupt, Variables};
use trueform_value::{Code, Diagnostic, Diagnostics};

use examples::Folder;
pub use findings::{Advice, Finding, Kind, Severity, Waivers};
use inputs::Policy;
pub use intention::Intention;
use lab::{Journal, Lab, Rig};
use outcome::Outcome;
pub use report::{Coverage, Leftover, Progress, Report};
use schedule::Schedule;
pub use setting::{Output, Setting};
use study::Study;

/// A run that is ready, and has made nothing yet.
pub struct Probe {
    setting: Setting,
    policy: Policy,
    folder: Folder,
    journal: Journal,
    stem: String,
}

impl Probe {
    /// Reads the examples and the journal. No provider is configured.
    pub async fn prepare(
        setting: Setting,
        configuration: &Configuration,
        variables: &Variables,
    ) -> Outcome<Self> {
        let journal = Journal::open(setting.journal.as_deref())?;
        setting.out.as_ref().map_or(Ok(()), |out| findings::check_apart(out, &setting))?;
        let policy = Policy { aggressive: setting.aggressive, held: setting.held.clone() };
        let rig = Rig::new(&setting);
        let folder = async {
            let engine = rig.engine(setting.longest_call());
            let mut said = Diagnostics::new();
            engine.validate(configuration, &mut said).await;
            engine.load_schemas(configuration.providers().into_keys(), &mut said).await;
            outcome::conclude(Some(()), said)?;
            let mut folder = Folder::read(engine, configuration, variables).await?;
            // An earlier run's objects can only be destroyed as a type that is known.
            let earlier = journal.entries().into_iter().map(|(_, entry)| entry.address);
            for address in earlier {
                folder.provide(
                    address.split('.').next().unwrap_or(""),
                    (engine, configuration, &policy),
                );
            }
            for type_name in &setting.types {
                if !folder.provide(type_name, (engine, configuration, &policy)) {
                    let detail =
                        format!("No provider of this folder has a resource type {type_name:?}.");
                    return Err(Diagnostic::error(
                        Code::InvalidConfiguration,
                        "Unknown resource type",
                        detail,
                    )
                    .into());
                }
            }
            for (name, value) in &setting.environment {
                folder.redactor.learn_named(name, value);
            }
            folder.give_names(engine, &policy);
            Outcome::Ok(folder)
        };
        let folder = folder.await;
        rig.close().await;
        let probe = Self { folder: folder?, setting, policy, journal, stem: lab::new_stem() };
        probe.check_as_written()?;
        probe.check_held()?;
        probe.check_previous().await?;
        if probe.intentions().is_empty() && probe.earlier_objects() == 0 {
            let detail = "Write a resource block as an example, or name a type with -type.";
            return Err(Diagnostic::error(Code::Probe, "Nothing to probe", detail).into());
        }
        Ok(probe)
    }

    /// What every name of this run holds.
    pub fn stem(&self) -> &str {
        &self.stem
    }

    /// How many objects of an earlier run will be destroyed or listed first.
    pub fn earlier_objects(&self) -> usize {
        self.journal.entries().len()
    }

    /// Runs the experiments, and destroys what they made. An interrupt ends it early.
    pub async fn run(self, interrupt: &Interrupt, progress: &dyn Fn(Progress)) -> Report {
        let setting = &self.setting;
        let folder = &self.folder;
        let journal = &self.journal;
        // The rest of the time is for the experiments under way, and for destroying.
        let deadline = setting.time.and_then(|time| Instant::now().checked_add(time - time / 12));
        let stem = &self.stem;
        let words = Cell::new(0);
        let redactor = RefCell::new(folder.redactor.clone());
        let lab = &Lab {
            setting,
            folder,
            journal,
            interrupt,
            deadline,
            stem,
            words,
            redactor,
            with_own_ids: RefCell::default(),
        };
        let mut rig = Rig::new(setting);
        lab::recover(lab, &mut rig).await;
        rig.close().await;

        let mut report = Report::default();
        let mut studies = Vec::new();
        for (intention, example) in self.picked() {
            match example.filter(|_| intention.skipped.is_none()) {
                Some(example) => {
                    let mut study = Study::new(example.clone(), setting.seed);
                    let is_alike =
                        |other: &Study| other.example.name.type_name == example.name.type_name;
                    study.is_repeat = studies.iter().any(is_alike);
                    studies.push(study);
                }
                None => {
                    let coverage = Coverage::new(intention.example);
                    report.coverage.push(Coverage { skipped: intention.skipped, ..coverage });
                }
            }
        }
        let (studies, cases) = Schedule::run((lab, &self.policy), studies, progress).await;
        let all_failed = studies.iter().all(|study| study.coverage.failure.is_some());
        let is_fruitless = all_failed && cases.len() == 0;
        if is_fruitless && self.picked().next().is_some() {
            let detail = "Every example was skipped, or failed. The report says why.";
            report.errors.push(Diagnostic::error(Code::Probe, "Nothing was probed", detail));
        }
        report.coverage.extend(studies.into_iter().map(|study| Coverage {
            untried: study.coverage.untried + study.remaining(),
            ..study.coverage
        }));
        report.coverage.sort_by(|a, b| a.example.cmp(&b.example));

        let cases = cases.ranked();
        let written = match &setting.out {
            // A run that has probed nothing is no reason to remove the findings of the last.
            Some(out) if !is_fruitless => Some(findings::write_all(&cases, lab, out)),
            _ => None,
        };
        let mut folders =
            written.and_then(|written| report.errors.take(written)).unwrap_or_default().into_iter();
        report.findings = cases.iter().map(|case| case.finding(folders.next())).collect();
        let (leftovers, failure) = journal.outcome();
        report.leftovers = leftovers;
        report.errors.extend(failure.or(self.journal.close().err()));
        if interrupt.is_triggered() {
            let detail = "The report covers only what had been tried by then.";
            report.errors.push(Diagnostic::error(Code::Interrupted, "Interrupted", detail));
        }
        report
    }
}
