//! The commands that only report.

use std::collections::BTreeMap;
use std::path::PathBuf;

use trueform_engine::Plan;
use trueform_project::inspect::{self, Stored};
use trueform_project::{Platform, Project, Session, providers, state, test_files};
use trueform_state::{Output, State, TERRAFORM_VERSION};
use trueform_value::{Code, Diagnostic, Diagnostics, Text, Type, Value, convert};

use super::common::{self, TestFlags};
use crate::context::Context;
use crate::flags::{flags, group, off, optional_operand, usage_error};
use crate::shared_flags::{COMPACT_WARNINGS, STATE, VARIABLES};
use crate::ui::Ui;
use crate::{json, render};

flags! {
    struct ValidateFlags {
        json: bool = common::json(),
        tests: TestFlags = group(),
        no_tests: bool = off("no-tests", "Pass over -test-directory"),
        query: bool = off("query", "Fail if there are query files, since none are read"),
        ..VARIABLES, ..COMPACT_WARNINGS,
    }

    struct OutputFlags {
        name: Option<String> = optional_operand("NAME"),
        json: bool = common::json(),
        raw: bool = off("raw", "Print one string, number or bool as it is"),
        ..STATE, ..COMPACT_WARNINGS,
    }

    struct ShowFlags {
        file: Option<PathBuf> = optional_operand("FILE"),
        json: bool = common::json(),
        ..VARIABLES, ..COMPACT_WARNINGS,
    }

    struct VersionFlags {
        json: bool = common::json(),
    }
}

pub(super) fn validate(context: &Context, flags: ValidateFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    let result = flags.check(&context.project).and_then(|()| inspect::validate(&context.project));
    if !flags.json {
        result?;
        ui.print_line(&format!("{} The configuration is valid.", ui.paint.green("Success!")));
        return Ok(());
    }
    let mut diagnostics = ui.take_deferred();
    if let Err(errors) = result {
        diagnostics.extend(errors);
    }
    let report = json::reports::validation(&diagnostics);
    if !report.valid {
        ui.set_status(1);
    }
    ui.print_json_indented(&report);
    Ok(())
}

impl ValidateFlags {
    /// Fails if they ask for files to be validated that trueform does not read.
    fn check(&self, project: &Project) -> Result<(), Diagnostics> {
        if !self.no_tests {
            self.tests.check(project)?;
        }
        if self.query {
            test_files::refuse_queries(project)?;
        }
        Ok(())
    }
}

pub(super) fn output(context: &Context, flags: OutputFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    if flags.raw && (flags.json || flags.name.is_none()) {
        let detail = "-raw needs the name of one output, and does not go with -json.";
        return Err(usage_error(detail).into());
    }
    let outputs = state::read(&context.project)?.outputs;
    let Some(name) = flags.name.as_deref() else {
        print_all_outputs(ui, &outputs, &flags);
        return Ok(());
    };
    let Some(Output { value, .. }) = outputs.get(name) else {
        let detail = format!(
            "The state holds no output named {name:?}. A new output is recorded by the next apply."
        );
        return Err(Diagnostic::error(Code::Usage, "Output not found", detail).into());
    };
    if flags.json {
        ui.print_json(&json::value::Plain(value.clone()));
    } else if flags.raw {
        ui.print(&raw_text(name, value)?);
    } else {
        ui.print_line(&render::printable(&trueform_lang::display_value(value)));
    }
    Ok(())
}

fn print_all_outputs(ui: &Ui, outputs: &BTreeMap<Text, Output>, flags: &OutputFlags) {
    if flags.json {
        ui.print_json_indented(&json::reports::outputs(outputs));
    } else if outputs.is_empty() {
        let detail = "The state holds none. They are recorded by an apply.";
        ui.defer(Diagnostic::warning(Code::Usage, "No outputs found", detail));
    } else {
        ui.print(&render::outputs(outputs));
    }
}

fn raw_text(name: &str, value: &Value) -> Result<String, Diagnostic> {
    if let Ok(converted) = convert(value, &Type::String)
        && let Some(text) = converted.as_str()
    {
        return Ok(text.to_owned());
    }
    let detail =
        format!("-raw prints a string, number or bool, and {name:?} is not one. Use -json.");
    Err(Diagnostic::error(Code::Usage, "Unsupported value for -raw", detail))
}

pub(super) fn show(context: &Context, flags: ShowFlags) -> Result<(), Diagnostics> {
    let Some(path) = &flags.file else {
        return show_state(context, &state::read(&context.project)?, &flags);
    };
    match inspect::read_file(&context.project, path)? {
        Stored::Plan(plan) => show_plan(context, &plan, &flags),
        Stored::State(state) => show_state(context, &state, &flags),
    }
}

fn show_state(context: &Context, state: &State, flags: &ShowFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    let session = Session::for_state(&context.project, state)?;
    if flags.json {
        ui.print_json(&json::state::document(state, &session)?);
        return Ok(());
    }
    let mut paragraphs = render::objects(state, &session, ui.paint)?;
    if !state.outputs.is_empty() {
        paragraphs.push(format!("Outputs:\n\n{}", render::outputs(&state.outputs)));
    }
    if paragraphs.is_empty() {
        ui.print_line("The state is empty.");
    } else {
        ui.print(&paragraphs.join("\n"));
    }
    Ok(())
}

fn show_plan(context: &Context, plan: &Plan, flags: &ShowFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    let session = Session::for_plan(&context.project, plan)?;
    if flags.json {
        ui.print_json(&json::plan::document(plan, &session)?);
    } else {
        ui.print(&render::plan(plan, &session, ui.paint));
    }
    Ok(())
}

/// Programs that drive Terraform choose their flags by its version, so that one comes first.
pub(super) fn version(context: &Context, flags: VersionFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    let ours = env!("CARGO_PKG_VERSION");
    let platform = Platform::current();
    // A damaged lock file must not keep anyone from learning the version.
    let locked = providers::locked_versions(&context.project).unwrap_or_default();
    if flags.json {
        let selections =
            locked.iter().map(|(source, version)| (source.to_string(), version.to_string()));
        ui.print(&json::indented(&json::reports::version(
            platform.to_string(),
            selections.collect(),
        )));
        return Ok(());
    }
    ui.print_line(&format!(
        "Terraform v{TERRAFORM_VERSION} compatible: trueform v{ours}\non {platform}"
    ));
    for (source, version) in locked {
        ui.print_line(&format!("+ provider {source} v{version}"));
    }
    Ok(())
}
