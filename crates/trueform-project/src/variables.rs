//! Gathering the settings of root variables, from the weakest source to the strongest.

use std::fs;
use std::path::Path;

use trueform_config::{Configuration, Input, InputValue, Module, Variables};
use trueform_os::Environment;
use trueform_value::{Diagnostic, Diagnostics, file_error};

use crate::folder::Folder;
use crate::options::VariableSetting;
use crate::project::{Project, usage_error};

/// The environment, the files that are read automatically, and then the options in order.
pub(crate) fn inputs(project: &Project, root: &Module) -> Result<Vec<Input>, Diagnostics> {
    let folder = &project.folder;
    let automatic_files = automatic_files(folder)?;
    project.attempt(|diagnostics| {
        let mut inputs = from_environment(&project.environment, diagnostics);
        for name in &automatic_files {
            inputs.extend(from_file(folder, Path::new(name), diagnostics));
        }
        for setting in &project.options.variables {
            match setting {
                VariableSetting::Value { name, value } => inputs.push(typed(name, value.clone())),
                VariableSetting::File(path) => inputs.extend(from_file(folder, path, diagnostics)),
            }
        }
        // A line that does not parse cannot be told to be free of secrets.
        if root.variables.values().any(|variable| variable.sensitive || variable.ephemeral) {
            diagnostics.iter_mut().for_each(hide_source_line);
        }
        Some(inputs)
    })
}

/// A value for every root variable. The frontend is asked for those that have none.
pub(crate) fn complete(
    project: &Project,
    configuration: &Configuration,
) -> Result<Variables, Diagnostics> {
    let mut inputs = inputs(project, configuration.root())?;
    for variable in configuration.unset_variables(&inputs) {
        let Some(answer) = project.frontend.ask_variable(variable) else { break };
        inputs.push(typed(&variable.name, answer));
    }
    project.attempt(|diagnostics| configuration.variables(&inputs, diagnostics))
}

fn typed(name: &str, value: String) -> Input {
    Input { name: name.into(), value: InputValue::Flag(value) }
}

fn from_environment(environment: &Environment, diagnostics: &mut Diagnostics) -> Vec<Input> {
    let mut inputs = Vec::new();
    for (name, value) in &environment.variables {
        let Some(name) = name.to_str().and_then(|name| name.strip_prefix("TF_VAR_")) else {
            continue;
        };
        let Some(value) = value.to_str() else {
            diagnostics.push(usage_error(format!("TF_VAR_{name} is not valid UTF-8.")));
            continue;
        };
        inputs.push(Input { name: name.into(), value: InputValue::Environment(value.into()) });
    }
    inputs
}

/// `terraform.tfvars` and then each `*.auto.tfvars`, either of which may end in `.json`.
fn automatic_files(folder: &Folder) -> Result<Vec<String>, Diagnostic> {
    let unreadable = |cause| file_error(folder.root(), cause);
    let mut names = Vec::new();
    for entry in fs::read_dir(folder.root()).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let stem = name.strip_suffix(".json").unwrap_or(&name);
        let is_automatic = stem == "terraform.tfvars" || stem.ends_with(".auto.tfvars");
        if is_automatic && !entry.path().is_dir() {
            names.push(name);
        }
    }
    names.sort_by_cached_key(|name| (name.contains(".auto.tfvars"), name.clone()));
    Ok(names)
}

fn from_file(folder: &Folder, path: &Path, diagnostics: &mut Diagnostics) -> Vec<Input> {
    let source = trueform_lang::read_source(&folder.join(path), &path.to_string_lossy());
    match diagnostics.take(source) {
        Some(source) => Input::from_file(&source, diagnostics),
        None => Vec::new(),
    }
}

fn hide_source_line(diagnostic: &mut Diagnostic) {
    diagnostic.related.clear();
    if let Some(span) = diagnostic.span.take() {
        let column = span.start().column;
        diagnostic.detail = format!(
            "The fault is at {span}:{column}. That line may hold a secret, so it is not shown."
        );
    }
}
