//! Runs a scenario through a command line like Terraform's, and records what it did or compares
//! that with the recording. `conformance/scenarios.md` gives the format.

mod case;
mod checks;
mod difference;
mod error;
mod exceptions;
mod meaning;
mod names;
mod recording;
mod sandbox;
mod shown;
mod snapshot;
mod stream;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::case::{Case, Item};
pub use crate::difference::differences;
pub use crate::error::Error;
pub use crate::exceptions::check_list;
use crate::sandbox::Sandbox;

/// The names of the scenarios that need a Go provider, one a line.
const NEED_GO_PROVIDERS: &str = include_str!("../../need-go-providers.txt");

/// The most faults that a failed command reports.
const SHOWN_FAULTS: usize = 8;

/// A case file, with its recording beside it.
#[derive(Clone, Debug)]
pub struct Scenario {
    path: PathBuf,
    source: String,
}

/// The programs that a scenario runs with.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The CLIs, which take the steps in turn.
    pub clis: Vec<PathBuf>,
    /// A filesystem mirror of Go providers. Without one, only built-in providers are found.
    pub plugins: Option<PathBuf>,
    /// Whether to set `TRUEFORM_AS_TERRAFORM`.
    pub as_terraform: bool,
    /// Whether to print each command and its output.
    pub verbose: bool,
}

impl Scenario {
    /// The scenarios in `conformance/scenarios`, by name.
    pub fn all() -> Result<Vec<Self>, Error> {
        Self::in_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios"))
    }

    /// The scenarios in `folder`, by name. A folder with none is an error.
    pub fn in_folder(folder: &Path) -> Result<Vec<Self>, Error> {
        let mut scenarios = Vec::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "txt") {
                let source = fs::read_to_string(&path)?;
                scenarios.push(Self { path, source });
            }
        }
        if scenarios.is_empty() {
            return Err(Error::NoScenarios);
        }
        scenarios.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(scenarios)
    }

    /// The file's name, without its extension.
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether `conformance/need-go-providers.txt` lists it.
    pub fn needs_go_providers(&self) -> bool {
        NEED_GO_PROVIDERS.lines().any(|line| line == self.name())
    }

    /// Whether `conformance/need-as-terraform.txt` lists it.
    pub fn needs_as_terraform(&self) -> bool {
        exceptions::needs_as_terraform(&self.name())
    }

    /// Whether it has provisioners, whose commands are written for `sh`.
    pub fn needs_unix_shell(&self) -> bool {
        self.source.contains("local-exec")
    }

    /// Runs the scenario, and stops at the first result that differs from the recording. One that
    /// [needs the switch](Self::needs_as_terraform) must have such a result without it.
    pub fn replay(&self, setup: &Setup) -> Result<(), Error> {
        let must_differ = self.needs_as_terraform() && !setup.as_terraform;
        match self.play_in_turns(setup) {
            Ok(()) if must_differ => Err(Error::NeedlesslyListed),
            Err(Error::WrongResult { .. }) if must_differ => Ok(()),
            outcome => outcome,
        }
    }

    /// Each CLI goes first once, so that each reads what the others wrote.
    fn play_in_turns(&self, setup: &Setup) -> Result<(), Error> {
        let case = Case::parse(&self.source)?;
        let recording = self.read_recording(&case)?;
        let mut setup = setup.clone();
        for _ in 0..setup.clis.len().min(case.steps.len()) {
            self.play(&case, &setup, Some(&recording))?;
            setup.clis.rotate_left(1);
        }
        Ok(())
    }

    /// Runs the scenario, and stores its results as the expected ones.
    pub fn record(&self, setup: &Setup) -> Result<(), Error> {
        let results = self.play(&Case::parse(&self.source)?, setup, None)?;
        Ok(fs::write(self.recording_path(), recording::write(&results))?)
    }

    fn recording_path(&self) -> PathBuf {
        self.path.with_extension("jsonl")
    }

    /// One result for each of the case's commands.
    fn read_recording(&self, case: &Case) -> Result<Vec<Json>, Error> {
        let text = fs::read_to_string(self.recording_path()).map_err(|_| Error::StaleRecording)?;
        let results = recording::read(&text)?;
        let recorded = results.iter().map(|result| result["command"].as_str());
        let written = case.commands().map(|command| Some(command.line.as_str()));
        if !recorded.eq(written) {
            return Err(Error::StaleRecording);
        }
        Ok(results)
    }

    fn play(
        &self,
        case: &Case,
        setup: &Setup,
        recording: Option<&[Json]>,
    ) -> Result<Vec<Json>, Error> {
        let mut sandbox = Sandbox::new(&self.source, setup)?;
        let mut results = Vec::new();
        for (index, (step, cli)) in case.steps.iter().zip(setup.clis.iter().cycle()).enumerate() {
            sandbox.start_step(cli);
            for item in step {
                let command = match item {
                    Item::File(file) => {
                        file.write(sandbox.folder())?;
                        continue;
                    }
                    Item::Command(command) => command,
                };
                let faults = match sandbox.run(command) {
                    Ok(mut outcome) => {
                        if let Some(recording) = recording {
                            let expected = &recording[results.len()];
                            let excused = &command.checks.excused(setup.as_terraform);
                            outcome.faults.extend(differences(expected, &outcome.result, excused));
                        }
                        results.push(outcome.result);
                        outcome.faults
                    }
                    Err(error) => vec![error.to_string()],
                };
                if !faults.is_empty() {
                    return Err(Error::WrongResult {
                        step: index + 1,
                        command: format!("{} {}", cli.display(), command.line),
                        faults: abridge(faults, sandbox.last_stderr()),
                    });
                }
            }
        }
        Ok(results)
    }
}

/// The first few faults, and then what the CLI printed as errors.
fn abridge(mut faults: Vec<String>, stderr: &str) -> Vec<String> {
    if faults.len() > SHOWN_FAULTS {
        let rest = faults.split_off(SHOWN_FAULTS);
        faults.push(format!("{} more", rest.len()));
    }
    if !stderr.is_empty() {
        faults.push(format!("stderr: {stderr}"));
    }
    faults
}
