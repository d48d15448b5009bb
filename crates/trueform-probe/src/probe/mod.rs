//! A whole run: reading the examples, running their experiments, and reporting.

mod intention;

use tokio::time::Instant;
use trueform_config::{Configuration, Variables};
use trueform_engine::{Engine, Interrupt};
use trueform_project::memory;
use trueform_state::{Mode, ResourceName};
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::examples::{Example, Folder};
use crate::experiments::Suite;
use crate::findings::{self, Fault};
use crate::inputs::ExampleBuilder;
use crate::interception::Interception;
use crate::mark::new_stem;
use crate::options::Options;
use crate::policy::Policy;
use crate::report::{Coverage, Progress, Report};
use crate::schedule::Schedule;
use crate::trials::{Journal, Session, WatchedEngine, recover};

pub use intention::Intention;

/// A run that is ready, and has made nothing yet.
pub struct Probe {
    options: Options,
    policy: Policy,
    folder: Folder,
    journal: Journal,
    stem: String,
    interception: Option<Interception>,
}

impl Probe {
    /// Reads the examples and the journal. No provider is configured.
    pub async fn prepare(
        options: Options,
        configuration: &Configuration,
        variables: &Variables,
    ) -> Result<Self, Diagnostics> {
        let journal = Journal::open(options.journal.as_deref())?;
        if let Some(out) = &options.out {
            findings::check_apart(out, &options)?;
        }
        let mut probe = Self {
            policy: Policy { aggressive: options.aggressive, held: options.held.clone() },
            folder: Folder::default(),
            stem: new_stem(),
            interception: None,
            options,
            journal,
        };
        let watched_engine = WatchedEngine::new(&probe.options);
        let engine = watched_engine.with_timeout(probe.options.longest_call());
        let folder = probe.read_examples(engine, configuration, variables).await;
        watched_engine.close().await;
        probe.folder = folder?;

        probe.check_as_written()?;
        probe.check_held()?;
        probe.check_previous().await?;
        if probe.intentions().is_empty() && probe.earlier_objects() == 0 {
            let detail = "Write a resource block as an example, or name a type with -type.";
            return Err(Diagnostic::error(Code::Probe, "Nothing to probe", detail).into());
        }
        probe.interception = Interception::start(&probe.options, &probe.folder, &probe.stem)?;
        Ok(probe)
    }

    async fn read_examples(
        &self,
        engine: &Engine,
        configuration: &Configuration,
        variables: &Variables,
    ) -> Result<Folder, Diagnostics> {
        memory::validate(engine, configuration).await?;
        let mut folder = Folder::read(engine, configuration, variables).await?;
        let builder = ExampleBuilder { engine, configuration, policy: &self.policy };
        // An earlier run's objects can only be destroyed as a type that is known.
        for (_, entry) in self.journal.entries() {
            builder.ensure_block(&mut folder, entry.type_name());
        }
        for type_name in &self.options.types {
            let is_data_source =
                |name: &ResourceName| name.mode == Mode::Data && *name.type_name == **type_name;
            if builder.ensure_block(&mut folder, type_name).is_none()
                && !folder.blocks.keys().any(is_data_source)
            {
                let detail =
                    format!("No provider of this folder has a resource type {type_name:?}.");
                return Err(Diagnostic::error(Code::Probe, "Unknown resource type", detail).into());
            }
        }
        for (name, value) in &self.options.environment {
            folder.redactor.learn_named(name, value);
        }
        folder.give_names(engine, &self.policy);
        Ok(folder)
    }

    /// What every name of this run holds.
    pub fn stem(&self) -> &str {
        &self.stem
    }

    /// The origin of the API that will be made to misbehave, if one will.
    pub fn intercepted(&self) -> Option<String> {
        Some(self.interception.as_ref()?.origin().to_string())
    }

    /// How many objects of an earlier run will be destroyed or listed first.
    pub fn earlier_objects(&self) -> usize {
        self.journal.entries().len()
    }

    /// Runs the experiments, and destroys what they made. An interrupt ends it early.
    pub async fn run(self, interrupt: &Interrupt, progress: &dyn Fn(Progress)) -> Report {
        let session = &self.start_session(interrupt);
        let mut watched_engine = WatchedEngine::new(&self.options);
        recover(session, &mut watched_engine).await;
        watched_engine.close().await;

        let mut report = Report::default();
        let suites = self.suites(&mut report);
        let (suites, faults) = Schedule::run(session, &self.policy, suites, progress).await;
        let faults = faults.ranked();
        // Beside resources that have all failed, the read of a data source is too little to count.
        let is_resource = |example: &Example| example.name.mode == Mode::Managed;
        let has_resources =
            self.picked().iter().any(|(_, example)| example.is_none_or(is_resource));
        let counts = |suite: &&Suite| !has_resources || is_resource(&suite.example);
        let all_failed = suites.iter().filter(counts).all(|suite| suite.coverage.failure.is_some());
        report.coverage.extend(suites.into_iter().map(Suite::into_coverage));
        report.coverage.sort_by(|a, b| a.example.cmp(&b.example));

        // A run that has probed nothing is no reason to remove the findings of the last.
        let has_probed = !all_failed || !faults.is_empty();
        if has_probed {
            self.publish(&faults, session, &mut report);
        } else if !self.intentions().is_empty() {
            let detail = "Every example was skipped, or failed. The report says why.";
            report.errors.push(Diagnostic::error(Code::NotProbed, "Nothing was probed", detail));
        }

        if let Some(interception) = &self.interception {
            interception.account_for(&mut report);
        }
        report.leftovers = self.journal.leftovers();
        report.errors.take(self.journal.close());
        if interrupt.is_triggered() {
            let detail = "The report covers only what had been tried by then.";
            report.errors.push(Diagnostic::error(Code::Interrupted, "Interrupted", detail));
        }
        if has_probed && let Some(out) = &self.options.out {
            let written = findings::write_page(&report, &out.findings);
            report.page = report.errors.take(written);
        }
        report
    }

    fn start_session<'a>(&'a self, interrupt: &'a Interrupt) -> Session<'a> {
        // The rest of the time is for the experiments under way, and for destroying.
        let deadline =
            self.options.time.and_then(|time| Instant::now().checked_add(time - time / 12));
        Session {
            options: &self.options,
            folder: &self.folder,
            journal: &self.journal,
            interrupt,
            deadline,
            stem: &self.stem,
            words: Default::default(),
            redactor: self.folder.redactor.clone().into(),
            with_own_ids: Default::default(),
            interception: self.interception.as_ref(),
            likenesses: Default::default(),
        }
    }

    /// The experiments for each example that is to be probed. The others go into `report`.
    fn suites(&self, report: &mut Report) -> Vec<Suite> {
        let mut suites: Vec<Suite> = Vec::new();
        for (intention, example) in self.picked() {
            let (Some(example), None) = (example, &intention.skipped) else {
                let coverage = Coverage::new(intention.example);
                report.coverage.push(Coverage { skipped: intention.skipped, ..coverage });
                continue;
            };
            let is_alike = |other: &ResourceName| {
                (other.mode, &other.type_name) == (example.name.mode, &example.name.type_name)
            };
            let mut suite = Suite::new(example.clone(), self.options.seed);
            suite.is_repeat = suites.iter().map(|other| &other.example.name).any(is_alike);
            suites.push(suite);
        }
        suites
    }

    /// Adds the findings to `report`, and writes their folders if there is a place for them.
    fn publish(&self, faults: &[Fault], session: &Session<'_>, report: &mut Report) {
        let mut folders = Vec::new();
        if let Some(out) = &self.options.out {
            folders =
                report.errors.take(findings::write_all(faults, session, out)).unwrap_or_default();
        }
        let mut folders = folders.into_iter();
        report.findings = faults.iter().map(|fault| fault.finding(folders.next())).collect();
    }
}
