//! The `trueform` command: flags, prompts, rendering and wiring. It holds no lifecycle rules.

mod backend;
mod commands;
mod downloads;
mod flags;
mod help;
mod host;
mod json;
mod modules;
mod progress;
mod project;
mod render;
mod selections;
mod session;
mod signals;
mod ui;
mod variables;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use trueform_value::{Code, Diagnostic, Diagnostics, file_error};

use crate::commands::Command;
use crate::flags::Arguments;
use crate::signals::Signals;
use crate::ui::Ui;

/// With the system's allocator, a large plan spends a fifth of its time allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A result, or the diagnostics that explain why there is none.
type Outcome<T = ()> = Result<T, Diagnostics>;

/// One run of one command.
struct Invocation {
    args: Arguments,
    ui: Arc<Ui>,
    /// Where the user was, before any `-chdir`.
    original_dir: PathBuf,
    signals: OnceLock<std::io::Result<Arc<Signals>>>,
}

fn main() -> ExitCode {
    let (ui, outcome) = match prepare() {
        Ok((Some(command), invocation)) => {
            let outcome = (command.run)(&invocation);
            (invocation.ui, outcome)
        }
        Ok((None, invocation)) => (invocation.ui, Ok(())),
        Err(errors) => {
            let no_color = env::args_os().any(|word| word == "-no-color");
            (Arc::new(Ui::for_errors(no_color)), Err(errors))
        }
    };
    ui.conclude(outcome)
}

/// Reads the command line. There is no command to run if it only asked for help.
fn prepare() -> Outcome<(Option<&'static Command>, Invocation)> {
    let words = env::args_os().skip(1).map(|word| word.into_string());
    let words = words.collect::<Result<Vec<_>, _>>();
    let words = words.map_err(|word| usage_error(format!("{word:?} is not valid UTF-8.")))?;
    let original_dir = env::current_dir().map_err(|cause| file_error(".", cause))?;

    let mut words = &words[..];
    if let Some(directory) = words.first().and_then(|it| flags::name_of(it)?.strip_prefix("chdir"))
    {
        let directory = directory.strip_prefix('=');
        let directory = directory.ok_or_else(|| usage_error("Write it as -chdir=DIR."))?;
        env::set_current_dir(directory).map_err(|cause| file_error(directory, cause))?;
        words = &words[1..];
    }

    let asked_about;
    if let [first, topic @ ..] = words
        && (first == "help" || flags::asks_for_help(first))
    {
        asked_about = [topic, &["-help".to_owned()]].concat();
        words = &asked_about;
    }

    let (command, rest) = commands::find(words)?;
    let args = match command {
        Some(command) => Arguments::parse(command, extra_words(command)?.iter().chain(rest))?,
        None => None,
    };
    let (runnable, args) = (command.filter(|_| args.is_some()), args.unwrap_or_default());
    let ui = Arc::new(Ui::new(&args, command.is_some_and(Command::streams_json)));
    if runnable.is_none() {
        ui.print(&command.map_or_else(|| help::overview(rest.first()), help::command));
    }
    Ok((runnable, Invocation { args, ui, original_dir, signals: OnceLock::new() }))
}

/// The flags in `TF_CLI_ARGS` and `TF_CLI_ARGS_command`, which come before those that were typed.
fn extra_words(command: &Command) -> Outcome<Vec<String>> {
    let own = format!("TF_CLI_ARGS_{}", command.name.replace([' ', '-'], "_"));
    let mut words = Vec::new();
    for name in ["TF_CLI_ARGS", &own] {
        let split = shlex::split(&environment(name).unwrap_or_default());
        words.extend(split.ok_or_else(|| usage_error(format!("{name} has an unclosed quote.")))?);
    }
    Ok(words)
}

/// An environment variable that is set to something.
fn environment(name: &str) -> Option<String> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

fn usage_error(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Usage, "Invalid command line", detail)
}
