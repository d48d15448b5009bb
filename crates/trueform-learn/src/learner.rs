//! The rounds: build, probe, edit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use trueform_probe::{Coverage, Intention, Leftover, Options, Probe, Report, Waivers};
use trueform_project::Project;
use trueform_project::probe::ProviderBuild;
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::cargo::{self, Built};
use crate::examples::Examples;
use crate::lesson::Scope;
use crate::notebook::{Edit, Notebook, Step, Unexplained};

/// What the user has decided about a run. Each is as in the probe's [`Options`], unless it says more.
pub struct Settings {
    /// The providers' environment variables.
    pub environment: Vec<(String, String)>,
    /// The types to learn about. With none, it is all that have an example.
    pub types: Vec<String>,
    /// The types whose examples may be made as they are written.
    pub as_written: Vec<String>,
    /// Each `TYPE.ATTRIBUTE` that stays as the example has it.
    pub held: Vec<String>,
    /// Whether to try large values, guarded attributes and interrupts.
    pub aggressive: bool,
    /// How long the probing of one round may take.
    pub time: Option<Duration>,
    /// How many types are probed at once. It is at least 1.
    pub parallelism: usize,
    /// The findings that are neither reported nor acted on.
    pub waivers: Waivers,
}

/// How a run is going.
pub enum Event<'a> {
    /// A round begins, with this number and on these types.
    Round(usize, &'a BTreeMap<String, Scope>),
    /// The source has been edited.
    Step(&'a Step),
}

/// What a run has done, and what is left.
#[derive(Default)]
pub struct Outcome {
    /// The edits that are in the source.
    pub edits: Vec<Edit>,
    /// The findings that remain, the worst first.
    pub unexplained: Vec<Unexplained>,
    /// What the last round on each example tried.
    pub coverage: Vec<Coverage>,
    /// What any round could not destroy.
    pub leftovers: Vec<Leftover>,
    /// Why the run is not to be relied on, if it is not.
    pub errors: Diagnostics,
}

/// A run that has built the provider, and has made nothing yet.
pub struct Learner<'a> {
    project: &'a Project,
    folder: PathBuf,
    settings: Settings,
    examples: Examples,
    built: Built,
    notebook: Notebook,
}

impl<'a> Learner<'a> {
    /// Reads and builds the provider in `folder`, which is that of `project`.
    pub fn prepare(
        project: &'a Project,
        folder: &Path,
        settings: Settings,
    ) -> Result<Self, Diagnostics> {
        let examples = Examples::find(folder)?;
        let mut types = examples.types();
        let held = settings.held.iter().map(|held| held.split('.').next().unwrap_or_default());
        let named = settings.types.iter().chain(&settings.as_written).map(String::as_str);
        if let Some(stray) = named.chain(held).find(|name| !types.iter().any(|it| it == name)) {
            let detail = format!("There is no examples/resources/{stray}/resource.tf.");
            return Err(Diagnostic::error(Code::Usage, "Unknown resource type", detail).into());
        }
        types.retain(|name| settings.types.is_empty() || settings.types.contains(name));
        let built = cargo::build(folder)??;
        let notebook = Notebook::open(folder, &built.name, &types)?;
        Ok(Self { project, folder: folder.into(), settings, examples, built, notebook })
    }

    /// What each round may do with each example.
    pub fn intentions(&self) -> Result<Vec<Intention>, Diagnostics> {
        let build = ProviderBuild::new(self.project, &self.built.name, &self.built.path)?;
        let probes = self.probes(&build, &self.notebook.next_round())?;
        Ok(probes.iter().flat_map(|(_, probe)| probe.intentions()).collect())
    }

    /// Learns until nothing changes. After an error or an interrupt, only tested edits stay.
    pub fn run(mut self, report: &dyn Fn(Event<'_>)) -> Outcome {
        let mut outcome = Outcome::default();
        if let Err(errors) = self.rounds(&mut outcome, report) {
            outcome.errors = errors;
            let steps = outcome.errors.take(self.notebook.withdraw_untested());
            steps.iter().flatten().for_each(|step| report(Event::Step(step)));
        }
        outcome.edits = outcome.errors.take(self.notebook.edits()).unwrap_or_default();
        outcome.unexplained = outcome.errors.take(self.notebook.unexplained()).unwrap_or_default();
        outcome.coverage.sort_by(|a, b| a.example.cmp(&b.example));
        if outcome.errors.is_empty() {
            let error = unprobed(&outcome);
            outcome.errors.extend(error);
        }
        outcome
    }

    fn rounds(
        &mut self,
        outcome: &mut Outcome,
        report: &dyn Fn(Event<'_>),
    ) -> Result<(), Diagnostics> {
        let report_steps = |steps: &[Step]| steps.iter().for_each(|step| report(Event::Step(step)));
        for number in 1.. {
            let scopes = self.notebook.next_round();
            if scopes.is_empty() {
                break;
            }
            report(Event::Round(number, &scopes));
            let reports = self.probe(&scopes)?;
            outcome.note(&reports)?;
            let steps = self.notebook.take(&reports)?;
            report_steps(&steps);
            if steps.is_empty() {
                continue;
            }
            let mut builds = || builds(self.project, &self.folder);
            if !builds()? {
                report_steps(&self.notebook.withdraw_what_breaks(&mut builds)?);
                cargo::build(&self.folder)??;
            }
        }
        Ok(())
    }

    fn probe(
        &self,
        scopes: &BTreeMap<String, Scope>,
    ) -> Result<BTreeMap<String, Report>, Diagnostics> {
        let build = ProviderBuild::new(self.project, &self.built.name, &self.built.path)?;
        let interrupt = self.project.control().interrupt();
        let run = async |(type_name, probe): (String, Probe)| {
            let mut report = probe.run(interrupt, &|_| {}).await;
            // A data source of the same name says nothing of whether the resource works.
            report.coverage.retain(|coverage| !coverage.example.starts_with("data."));
            (type_name, report)
        };
        let runs = stream::iter(self.probes(&build, scopes)?).map(run);
        Ok(build.session.block_on(runs.buffer_unordered(self.at_once()).collect()))
    }

    /// Two examples that are made as written may have the same name.
    fn at_once(&self) -> usize {
        if self.settings.as_written.is_empty() { self.settings.parallelism } else { 1 }
    }

    fn probes(
        &self,
        build: &ProviderBuild<'_>,
        scopes: &BTreeMap<String, Scope>,
    ) -> Result<Vec<(String, Probe)>, Diagnostics> {
        let turns = u32::try_from(scopes.len().div_ceil(self.at_once())).unwrap_or(u32::MAX);
        let time = self.settings.time.map(|time| time / turns.max(1));
        let mut probes = Vec::new();
        for (type_name, scope) in scopes {
            let prepare = |files: &[&Path]| {
                let loaded = build.load(files)?;
                let (configuration, variables) = loaded.parts();
                let resources = configuration.root().resources.keys();
                let present: Vec<_> = resources.map(|resource| &*resource.type_name).collect();
                let options = Options { time, ..self.options(build, type_name, scope, &present) };
                build.session.block_on(Probe::prepare(options, configuration, variables))
            };
            let probe = match prepare(&self.examples.of_type(type_name)) {
                Err(alone) if alone.has_code(Code::InvalidReference) => {
                    prepare(&self.examples.all()).map_err(|_| alone)
                }
                prepared => prepared,
            };
            probes.push((type_name.clone(), probe?));
        }
        Ok(probes)
    }

    /// `present` has the types that the configuration has blocks of.
    fn options(
        &self,
        build: &ProviderBuild<'_>,
        type_name: &str,
        scope: &Scope,
        present: &[&str],
    ) -> Options {
        let settings = &self.settings;
        let of_present = |names: &[String]| {
            let is_present =
                |name: &&String| name.split('.').next().is_some_and(|it| present.contains(&it));
            names.iter().filter(is_present).cloned().collect()
        };
        let mut options = Options {
            journal: Some(self.project.data_dir().join(format!("learn-journal-{type_name}"))),
            environment: settings.environment.clone(),
            types: vec![type_name.into()],
            as_written: of_present(&settings.as_written),
            held: of_present(&settings.held),
            aggressive: settings.aggressive,
            waivers: settings.waivers.clone(),
            ..Options::new(build.host(), self.folder.join("examples/resources").join(type_name))
        };
        if let Scope::Arguments(arguments) = scope {
            options.only_varied.insert(type_name.into(), arguments.clone());
        }
        options
    }
}

impl Outcome {
    /// Whether a finding remains, or an edit that no round has been able to confirm.
    pub fn has_anything_left(&self) -> bool {
        !self.unexplained.is_empty() || self.edits.iter().any(|edit| !edit.is_confirmed)
    }

    /// Keeps what a round covered and left behind. It fails if the round cannot be relied on.
    fn note(&mut self, reports: &BTreeMap<String, Report>) -> Result<(), Diagnostics> {
        let mut errors = Diagnostics::new();
        for report in reports.values() {
            for coverage in &report.coverage {
                self.coverage.retain(|old| old.example != coverage.example);
                self.coverage.push(coverage.clone());
            }
            for leftover in &report.leftovers {
                if !self.leftovers.contains(leftover) {
                    self.leftovers.push(leftover.clone());
                }
            }
            // An example that cannot be probed is in the coverage, and does not stop the others.
            if errors.is_empty() {
                errors
                    .extend(report.errors.iter().filter(|it| it.code != Code::NotProbed).cloned());
            }
        }
        errors.into_result(())
    }
}

/// Whether the source compiles. An interrupt reaches cargo too, and is no fault of the source.
fn builds(project: &Project, folder: &Path) -> Result<bool, Diagnostic> {
    let built = cargo::build(folder)?;
    if project.control().interrupt().is_triggered() {
        return Err(Diagnostic::error(
            Code::Interrupted,
            "Interrupted",
            "The learning has not ended.",
        ));
    }
    Ok(built.is_ok())
}

/// An error for the examples of which nothing is known, though no finding says so.
fn unprobed(outcome: &Outcome) -> Option<Diagnostic> {
    let has_finding = |coverage: &Coverage| {
        let type_name = coverage.example.split('.').next();
        outcome.unexplained.iter().any(|left| Some(&*left.finding.resource_type) == type_name)
    };
    let is_all_skipped = outcome.coverage.iter().all(|coverage| coverage.skipped.is_some());
    let is_unprobed = |it: &&Coverage| {
        let has_failed = it.failure.is_some() || it.experiments == 0 && it.skipped.is_none();
        is_all_skipped || has_failed && !has_finding(it)
    };
    let examples: Vec<_> =
        outcome.coverage.iter().filter(is_unprobed).map(|it| &*it.example).collect();
    if examples.is_empty() {
        return None;
    }
    let detail =
        format!("Nothing is known of {}. The coverage above says why.", examples.join(", "));
    Some(Diagnostic::error(Code::NotProbed, "Not every example was probed", detail))
}
