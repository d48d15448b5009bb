//! The terminal: data on standard output, diagnostics on standard error, and prompts.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use trueform_os::terminal;
use trueform_project::Environment;
use trueform_value::{Diagnostic, Diagnostics, file_error};

use crate::json;
use crate::render::{self, Paint};

/// What the flags choose about the terminal.
#[derive(Default)]
pub(crate) struct UiOptions {
    pub(crate) no_color: bool,
    /// Everything is printed as JSON events, one to a line.
    pub(crate) streams_json: bool,
    pub(crate) may_ask: bool,
    pub(crate) compact_warnings: bool,
    pub(crate) shows_progress: bool,
}

pub(crate) struct Ui {
    pub(crate) options: UiOptions,
    /// For standard output.
    pub(crate) paint: Paint,
    error_paint: Paint,
    /// Whether lines on standard output can be erased and drawn again.
    pub(crate) can_redraw: bool,
    pending: Mutex<Pending>,
}

/// What is left to report when the command ends.
#[derive(Default)]
struct Pending {
    diagnostics: Diagnostics,
    status: u8,
    write_error: Option<io::Error>,
}

impl Ui {
    pub(crate) fn new(options: UiOptions, environment: &Environment) -> Self {
        let is_dumb = environment.get("TERM").is_some_and(|name| name == "dumb");
        let is_plain = options.no_color || environment.get("NO_COLOR").is_some() || is_dumb;
        let paint =
            |takes_escapes| if takes_escapes && !is_plain { Paint::Colour } else { Paint::Plain };
        let takes_escapes = terminal::stdout_takes_escapes();
        let ui = Self {
            paint: paint(takes_escapes),
            error_paint: paint(terminal::stderr_takes_escapes()),
            can_redraw: takes_escapes && !options.streams_json && !is_dumb,
            options,
            pending: Mutex::default(),
        };
        if ui.streams_json() {
            ui.print(&json::events::version());
        }
        ui
    }

    pub(crate) fn streams_json(&self) -> bool {
        self.options.streams_json
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn print(&self, text: &str) {
        self.print_bytes(text.as_bytes());
    }

    /// A failure to write is reported at the end, because it must not cut an apply short.
    pub(crate) fn print_bytes(&self, bytes: &[u8]) {
        let mut stdout = io::stdout().lock();
        if let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush())
            && error.kind() != ErrorKind::BrokenPipe
        {
            self.pending().write_error = Some(error);
        }
    }

    pub(crate) fn print_json(&self, document: &impl Serialize) {
        self.print(&json::compact(document));
    }

    pub(crate) fn print_json_indented(&self, document: &impl Serialize) {
        self.print(&json::indented(document));
    }

    /// A line of prose, which in a stream of JSON is a `log` event.
    pub(crate) fn print_line(&self, text: &str) {
        if self.streams_json() {
            self.print(&json::events::log(text.trim()));
        } else {
            self.print(&format!("{text}\n"));
        }
    }

    /// Holds warnings back until the output that they belong under has been printed.
    pub(crate) fn defer(&self, diagnostics: impl Into<Diagnostics>) {
        self.pending().diagnostics.extend(diagnostics.into());
    }

    /// The diagnostics that have been held back.
    pub(crate) fn take_deferred(&self) -> Diagnostics {
        std::mem::take(&mut self.pending().diagnostics)
    }

    /// Prints the diagnostics that have been held back, with the errors last.
    pub(crate) fn flush(&self) {
        let mut diagnostics = self.take_deferred();
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        if self.streams_json() {
            self.print(&diagnostics.iter().map(json::events::diagnostic).collect::<String>());
            return;
        }
        let warnings = diagnostics.partition_point(|diagnostic| !diagnostic.is_error());
        let (brief, full) =
            diagnostics.split_at(if self.options.compact_warnings { warnings } else { 0 });
        let text =
            render::compact(brief, self.error_paint) + &render::diagnostics(full, self.error_paint);
        // There is nowhere left to report a failure to write this.
        let _ = io::stderr().write_all(text.as_bytes());
    }

    /// Chooses the exit status of a command that ends with no error.
    pub(crate) fn set_status(&self, status: u8) {
        self.pending().status = status;
    }

    /// Prints whatever is left to report, and gives the exit status.
    pub(crate) fn conclude(&self, result: Result<(), Diagnostics>) -> ExitCode {
        if let Err(errors) = result {
            self.defer(errors);
            self.set_status(1);
        }
        let write_error = self.pending().write_error.take();
        if let Some(cause) = write_error {
            self.defer(file_error("standard output", cause));
            self.set_status(1);
        }
        self.flush();
        self.pending().status.into()
    }

    /// Prints `question` and reads one line, unless standard input has ended.
    pub(crate) fn ask(&self, question: &str) -> Result<Option<String>, Diagnostic> {
        self.prompt(question);
        let mut answer = String::new();
        let read = io::stdin().read_line(&mut answer);
        self.print("\n");
        match read.map_err(|cause| file_error("standard input", cause))? {
            0 => Ok(None),
            _ => Ok(Some(answer.trim_end_matches(['\r', '\n']).to_owned())),
        }
    }

    /// Like [`Ui::ask`], but the terminal does not show what is typed.
    pub(crate) fn ask_secret(&self, question: &str) -> Result<Option<String>, Diagnostic> {
        if !io::stdin().is_terminal() {
            return self.ask(question);
        }
        self.prompt(question);
        Ok(Some(rpassword::read_password().map_err(|cause| file_error("the terminal", cause))?))
    }

    fn prompt(&self, question: &str) {
        self.print(&format!("{question}\n\n  {} ", self.paint.bold("Enter a value:")));
    }
}
