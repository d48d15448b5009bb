//! `console`: expressions evaluated in the root module, against the state or a plan.

use std::io::{self, IsTerminal};

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use trueform_lang::{Scope, console_answer, parse_expression};
use trueform_project::inspect;
use trueform_value::{Diagnostics, Source, file_error};

use crate::context::Context;
use crate::flags::{flags, off};
use crate::render::printable;
use crate::shared_flags::{COMPACT_WARNINGS, INPUT, STATE, VARIABLES};
use crate::ui::Ui;

const HELP: &str = "Type an expression, such as 1 + 2 or var.NAME. `exit` or Ctrl-D leaves.";

flags! {
    struct ConsoleFlags {
        plan: bool = off("plan", "Make a plan, and evaluate against what it would leave"),
        ..VARIABLES, ..STATE, ..INPUT, ..COMPACT_WARNINGS,
    }
}

pub(super) fn console(context: &Context, flags: ConsoleFlags) -> Result<(), Diagnostics> {
    let Context { project, ui, .. } = context;
    let converse = |scope: &dyn Scope| {
        ui.flush();
        if io::stdin().is_terminal() { read_terminal(ui, scope) } else { read_pipe(ui, scope) }
    };
    if flags.plan {
        inspect::with_planned_scope(project, converse)?
    } else {
        inspect::with_scope(project, converse)?
    }
}

/// As under Terraform, only the last result is printed, and the first error ends the run.
fn read_pipe(ui: &Ui, scope: &dyn Scope) -> Result<(), Diagnostics> {
    let mut entry = Entry::default();
    let mut last_result = None;
    for line in io::stdin().lines() {
        let line = line.map_err(|cause| file_error("standard input", cause))?;
        if entry.is_exit(&line) {
            break;
        }
        if let Some(result) = entry.add(&line, scope)? {
            last_result = Some(result);
        }
    }
    if let Some(errors) = entry.unfinished {
        return Err(errors);
    }
    if let Some(result) = last_result {
        ui.print_line(&result);
    }
    Ok(())
}

fn read_terminal(ui: &Ui, scope: &dyn Scope) -> Result<(), Diagnostics> {
    let terminal_error = |cause| file_error("the terminal", cause);
    let mut editor = DefaultEditor::new().map_err(terminal_error)?;
    let mut entry = Entry::default();
    loop {
        let prompt = if entry.unfinished.is_some() { "  " } else { "> " };
        match editor.readline(prompt) {
            Ok(line) if entry.is_exit(&line) => return Ok(()),
            Ok(line) => {
                editor.add_history_entry(&line).map_err(terminal_error)?;
                match entry.add(&line, scope) {
                    Ok(Some(result)) => ui.print_line(&result),
                    Ok(None) => {}
                    Err(errors) => ui.defer(errors),
                }
                ui.flush();
            }
            Err(ReadlineError::Interrupted) => entry = Entry::default(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(terminal_error(cause).into()),
        }
    }
}

/// An expression that may take several lines.
#[derive(Default)]
struct Entry {
    text: String,
    /// What would be wrong with the text if no more came.
    unfinished: Option<Diagnostics>,
}

impl Entry {
    fn is_exit(&self, line: &str) -> bool {
        self.unfinished.is_none() && line.trim() == "exit"
    }

    /// The result, if `line` completes an expression.
    fn add(&mut self, line: &str, scope: &dyn Scope) -> Result<Option<String>, Diagnostics> {
        let text = std::mem::take(self).text + line + "\n";
        match text.trim() {
            "" => return Ok(None),
            "help" => return Ok(Some(HELP.into())),
            _ => {}
        }
        match parse_expression(&Source::new("<console>", &*text)) {
            Ok(expression) => Ok(Some(printable(&console_answer(&expression, scope)?))),
            // An empty line gives up on the expression.
            Err(errors) if may_continue(&text) && !line.trim().is_empty() => {
                *self = Self { text, unfinished: Some(errors) };
                Ok(None)
            }
            Err(errors) => Err(errors),
        }
    }
}

/// Whether `text` has an open bracket or a heredoc.
fn may_continue(text: &str) -> bool {
    let opened = text.matches(['(', '[', '{']).count();
    let closed = text.matches([')', ']', '}']).count();
    opened > closed || text.contains("<<")
}
