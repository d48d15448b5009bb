//! The terminal: data on standard output, diagnostics on standard error, and questions.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value as Json;
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::flags::{Arguments, boolean};
use crate::render::{self, Paint};
use crate::{Outcome, environment, file_error, json};

pub(crate) struct Ui {
    /// For standard output.
    pub(crate) paint: Paint,
    error_paint: Paint,
    /// Everything is printed as JSON events, one to a line.
    pub(crate) streams_json: bool,
    pub(crate) may_ask: bool,
    compact_warnings: bool,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    diagnostics: Diagnostics,
    status: u8,
    write_error: Option<io::Error>,
}

impl Ui {
    pub(crate) fn new(args: &Arguments, can_stream: bool) -> Self {
        let streams_json = can_stream && args.is_on("json");
        let input_allowed = environment("TF_INPUT").is_none_or(|it| boolean(&it) != Some(false));
        let ui = Self {
            streams_json,
            may_ask: args.is_on("input") && input_allowed && !streams_json,
            compact_warnings: args.is_on("compact-warnings"),
            ..Self::for_errors(args.is_on("no-color"))
        };
        if streams_json {
            ui.print(&json::events::version());
        }
        ui
    }

    /// Enough to report a command line that could not be read.
    pub(crate) fn for_errors(no_color: bool) -> Self {
        let plain = no_color || environment("NO_COLOR").is_some() || is_dumb_terminal();
        let paint = |is_terminal| if is_terminal && !plain { Paint::Colour } else { Paint::Plain };
        Self {
            paint: paint(io::stdout().is_terminal()),
            error_paint: paint(io::stderr().is_terminal()),
            streams_json: false,
            may_ask: false,
            compact_warnings: false,
            pending: Mutex::default(),
        }
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A failure to write is reported at the end, because it must not cut an apply short.
    pub(crate) fn print(&self, text: &str) {
        let mut stdout = io::stdout().lock();
        if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
            && error.kind() != ErrorKind::BrokenPipe
        {
            self.pending().write_error = Some(error);
        }
    }

    pub(crate) fn print_json(&self, document: &Json) {
        self.print(&format!("{document}\n"));
    }

    pub(crate) fn print_json_indented(&self, document: &Json) {
        self.print(&format!("{document:#}\n"));
    }

    /// A line of prose.
    pub(crate) fn say(&self, text: &str) {
        self.print(&if self.streams_json {
            json::events::log(text.trim())
        } else {
            format!("{text}\n")
        });
    }

    /// Holds warnings back until the output that they belong under has been printed.
    pub(crate) fn defer(&self, diagnostics: impl Into<Diagnostics>) {
        self.pending().diagnostics.extend(diagnostics.into());
    }

    /// Runs a step that reports into a list of diagnostics, and keeps its warnings for later.
    pub(crate) fn attempt<T>(
        &self,
        step: impl FnOnce(&mut Diagnostics) -> Option<T>,
    ) -> Outcome<T> {
        let mut said = Diagnostics::new();
        match step(&mut said) {
            Some(value) if !said.has_errors() => {
                self.defer(said);
                Ok(value)
            }
            _ => Err(said),
        }
    }

    /// The diagnostics that have been held back.
    pub(crate) fn take_deferred(&self) -> Diagnostics {
        std::mem::take(&mut self.pending().diagnostics)
    }

    /// Prints the diagnostics that have been held back, with the errors last.
    pub(crate) fn flush(&self) {
        let mut all = self.take_deferred();
        all.sort_by_key(|diagnostic| diagnostic.severity);
        if self.streams_json {
            return self.print(&all.iter().map(json::events::diagnostic).collect::<String>());
        }
        let brief = all.iter().filter(|it| self.compact_warnings && !it.is_error()).count();
        let text = render::compact(&all[..brief], self.error_paint)
            + &render::diagnostics(&all[brief..], self.error_paint);
        // There is nowhere left to report a failure to write this.
        let _ = io::stderr().write_all(text.as_bytes());
    }

    /// Chooses the exit status of a command that ends with no error.
    pub(crate) fn set_status(&self, status: u8) {
        self.pending().status = status;
    }

    pub(crate) fn conclude(&self, outcome: Outcome) -> ExitCode {
        let unwritten = self.pending().write_error.take();
        let unwritten =
            unwritten.map(|cause| Diagnostics::from(file_error("standard output", cause)));
        for errors in outcome.err().into_iter().chain(unwritten) {
            self.defer(errors);
            self.set_status(1);
        }
        self.flush();
        self.pending().status.into()
    }

    /// Prints `question` and reads one line, unless standard input has ended.
    pub(crate) fn ask(&self, question: &str) -> Outcome<Option<String>> {
        self.prompt(question);
        let mut answer = String::new();
        let read = io::stdin().read_line(&mut answer);
        self.print("\n");
        let length = read.map_err(|cause| file_error("standard input", cause))?;
        Ok((length > 0).then(|| answer.trim_end_matches(['\r', '\n']).to_owned()))
    }

    /// Like [`Ui::ask`], but the terminal does not show what is typed.
    pub(crate) fn ask_secret(&self, question: &str) -> Outcome<Option<String>> {
        if !io::stdin().is_terminal() {
            return self.ask(question);
        }
        self.prompt(question);
        Ok(Some(rpassword::read_password().map_err(|cause| file_error("the terminal", cause))?))
    }

    fn prompt(&self, question: &str) {
        self.print(&format!("{question}\n\n  {} ", self.paint.bold("Enter a value:")));
    }

    /// Fails unless the user answers `yes`. `remedy` says how to approve without being asked.
    pub(crate) fn confirm(&self, question: &str, remedy: &str) -> Outcome {
        if !self.may_ask {
            let detail = format!("Input is turned off, so nobody can approve this. {remedy}");
            return Err(Diagnostic::error(Code::NotApproved, "Approval is needed", detail).into());
        }
        self.flush();
        let question = format!("\n{}\n  Only 'yes' goes ahead.", self.paint.bold(question));
        let answer = self.ask(&question)?.ok_or_else(|| {
            let detail = format!("Standard input ended before an answer came. {remedy}");
            Diagnostic::error(Code::NotApproved, "No answer", detail)
        })?;
        if answer.trim() == "yes" { Ok(()) } else { Err(cancelled()) }
    }
}

pub(crate) fn cancelled() -> Diagnostics {
    Diagnostic::error(Code::NotApproved, "Cancelled", "Nothing has been changed.").into()
}

pub(crate) fn is_dumb_terminal() -> bool {
    environment("TERM").is_some_and(|name| name == "dumb")
}
