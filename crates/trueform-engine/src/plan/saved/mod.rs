//! A saved plan: trueform's own format, in JSON. Like a state, it holds secrets in the clear.
//!
//! The format has types of its own, so that a change to the engine's cannot change it by accident.

mod changes;
mod files;
mod round;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use trueform_config::{Configuration, Snapshot, Variables};
use trueform_state::{CheckResult, State, Target};
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Text, json};

use changes::{SavedAttribute, SavedChange, SavedMode, SavedOutput};
use files::SavedFile;
use round::SavedRound;
use values::SavedValue;

use super::{Plan, ProviderPackage};
use crate::selection::Selection;

/// Version 1 lacks the paths of concealed values, and each member that has a default.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct SavedPlan {
    trueform_plan: u32,
    mode: SavedMode,
    selection: SavedSelection,
    #[serde(default)]
    as_terraform: bool,
    workspace: String,
    state_location: String,
    #[serde(default)]
    providers: BTreeMap<String, Option<SavedPackage>>,
    #[serde(default)]
    files: Vec<SavedFile>,
    #[serde(default)]
    errored: bool,
    timestamp: SystemTime,
    /// The name and text of each file, by folder.
    folders: BTreeMap<String, Vec<[String; 2]>>,
    /// The folder of each module that is not local, by call path.
    installed: BTreeMap<String, String>,
    hosts: BTreeMap<String, String>,
    variables: BTreeMap<Text, SavedValue>,
    /// What was given for each variable whose value is something else, once it is converted.
    #[serde(default)]
    variables_as_given: BTreeMap<Text, SavedValue>,
    ephemeral_variables: Vec<Text>,
    /// In the format of a state file.
    prior_state: Box<RawValue>,
    changes: Vec<SavedChange>,
    drift: Vec<SavedChange>,
    outputs: Vec<SavedOutput>,
    #[serde(default)]
    relevant_attributes: Vec<SavedAttribute>,
    /// In the format of a state file's `check_results`.
    checks: Vec<CheckResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    round: Option<SavedRound>,
}

/// The one member that every version has.
#[derive(Deserialize)]
struct Versioned {
    trueform_plan: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedSelection {
    All,
    Only(Vec<Target>),
    Except(Vec<Target>),
}

#[derive(Serialize, Deserialize)]
struct SavedPackage {
    version: String,
    checksums: BTreeSet<String>,
}

impl Plan {
    /// Whether `bytes` begin as a saved plan does.
    pub fn is_saved_plan(bytes: &[u8]) -> bool {
        bytes.starts_with(br#"{"trueform_plan":"#)
    }

    /// The plan as a file. No ephemeral value is in it.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Diagnostic> {
        let failed = |cause: &dyn Display| {
            Diagnostic::error(Code::PlanFile, "Cannot save the plan", format!("{cause}."))
        };
        let state = self.prior_state.to_json().map_err(|error| failed(&error))?;
        let state = serde_json::from_slice(&state).map_err(|error| failed(&error))?;
        serde_json::to_vec(&SavedPlan::new(self, state)).map_err(|error| failed(&error))
    }

    /// Reads what [`Plan::to_bytes`] wrote. `name` is for messages.
    pub fn from_bytes(bytes: &[u8], name: &str) -> Result<Plan, Diagnostics> {
        let refuse = |cause: &dyn Display| {
            let detail = format!("{name}: {cause}. Make a new one with `trueform plan -out`.");
            Diagnostic::error(Code::PlanFile, "Cannot read the saved plan", detail)
        };
        match serde_json::from_slice(bytes) {
            Ok(Versioned { trueform_plan: 1..=VERSION }) => {}
            Ok(_) => return Err(refuse(&"it was saved by a newer trueform").into()),
            Err(_) => return Err(refuse(&"it is damaged, or was not saved by trueform").into()),
        }
        let saved: SavedPlan =
            serde_json::from_slice(bytes).map_err(|error| refuse(&json::describe_error(&error)))?;
        let prior_state = State::from_json(saved.prior_state.get().as_bytes());
        saved.into_plan(prior_state.map_err(|error| refuse(&error))?)
    }
}

impl SavedPlan {
    fn new(plan: &Plan, prior_state: Box<RawValue>) -> Self {
        let Snapshot { folders, installed, hosts, .. } = plan.configuration.snapshot();
        let folders = folders.iter().map(|(folder, sources)| {
            let files = sources.iter().map(|source| [source.name().into(), source.text().into()]);
            (folder.clone(), files.collect())
        });
        let declared = &plan.configuration.root().variables;
        let mut variables = BTreeMap::new();
        let mut variables_as_given = BTreeMap::new();
        for (name, value) in plan.variables.iter() {
            if declared.get(name).is_none_or(|variable| variable.ephemeral) {
                continue;
            }
            variables.insert(name.clone(), SavedValue(value.clone()));
            if let Some(given) = plan.variables.as_given(name).filter(|given| *given != value) {
                variables_as_given.insert(name.clone(), SavedValue(given.clone()));
            }
        }
        let providers = plan.providers.clone().into_iter().map(|(source, package)| {
            let saved =
                |ProviderPackage { version, checksums }| SavedPackage { version, checksums };
            (source, package.map(saved))
        });
        Self {
            trueform_plan: VERSION,
            mode: plan.mode.into(),
            selection: match plan.selection.clone() {
                Selection::All => SavedSelection::All,
                Selection::Only(targets) => SavedSelection::Only(targets),
                Selection::Except(targets) => SavedSelection::Except(targets),
            },
            as_terraform: plan.as_terraform,
            workspace: plan.workspace.clone(),
            state_location: plan.state_location.clone(),
            providers: providers.collect(),
            files: plan.files.iter().map(Into::into).collect(),
            errored: plan.errored,
            timestamp: plan.timestamp,
            folders: folders.collect(),
            installed: installed.clone(),
            hosts: hosts.clone(),
            variables,
            variables_as_given,
            ephemeral_variables: plan.ephemeral_variables.clone(),
            prior_state,
            changes: plan.changes.iter().cloned().map(Into::into).collect(),
            drift: plan.drift.iter().cloned().map(Into::into).collect(),
            outputs: plan.outputs.iter().cloned().map(Into::into).collect(),
            relevant_attributes: plan.relevant_attributes.iter().cloned().map(Into::into).collect(),
            checks: plan.checks.clone(),
            round: SavedRound::new(&plan.round, &plan.triggers),
        }
    }

    fn into_plan(self, prior_state: State) -> Result<Plan, Diagnostics> {
        let variables: BTreeMap<_, _> =
            self.variables.into_iter().map(|(name, SavedValue(value))| (name, value)).collect();
        let folders = self.folders.into_iter().map(|(folder, files)| {
            (folder, files.into_iter().map(|[name, text]| Source::new(name, text)).collect())
        });
        let snapshot = Snapshot {
            folders: folders.collect(),
            installed: self.installed,
            constants: variables.clone(),
            hosts: self.hosts,
        };
        let providers = self.providers.into_iter().map(|(source, package)| {
            let read = |SavedPackage { version, checksums }| ProviderPackage { version, checksums };
            (source, package.map(read))
        });
        let mut variables = Variables::from_values(variables);
        for (name, SavedValue(given)) in self.variables_as_given {
            variables.note_given(name, given);
        }
        let (round, triggers) = self.round.map(SavedRound::into_parts).unwrap_or_default();
        let mut diagnostics = Diagnostics::new();
        let configuration = Configuration::load(&snapshot, &mut diagnostics);
        diagnostics.into_result(Plan {
            mode: self.mode.into(),
            selection: match self.selection {
                SavedSelection::All => Selection::All,
                SavedSelection::Only(targets) => Selection::Only(targets),
                SavedSelection::Except(targets) => Selection::Except(targets),
            },
            as_terraform: self.as_terraform,
            changes: self.changes.into_iter().map(Into::into).collect(),
            drift: self.drift.into_iter().map(Into::into).collect(),
            outputs: self.outputs.into_iter().map(Into::into).collect(),
            relevant_attributes: self.relevant_attributes.into_iter().map(Into::into).collect(),
            checks: self.checks,
            prior_state,
            generated_config: String::new(),
            configuration,
            variables,
            ephemeral_variables: self.ephemeral_variables,
            workspace: self.workspace,
            state_location: self.state_location,
            providers: providers.collect(),
            files: self.files.into_iter().map(Into::into).collect(),
            round,
            triggers,
            errored: self.errored,
            timestamp: self.timestamp,
        })
    }
}
