//! The `trueform` command: it parses flags, asks and renders. The work is `trueform-project`'s.

mod commands;
mod context;
mod downloads;
mod flags;
mod frontend;
mod json;
mod logging;
mod progress;
mod questions;
mod render;
mod shared_flags;
mod signals;
mod ui;

use std::process::ExitCode;
use std::sync::Arc;
use std::{env, panic, thread};

use trueform_project::Environment;
use trueform_value::{Diagnostic, file_error};

use crate::commands::Request;
use crate::context::Context;
use crate::flags::usage_error;
use crate::ui::{Ui, UiOptions};

/// With the system's allocator, a large plan spends a fifth of its time allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What Linux gives a main thread. Windows gives an eighth, which deeply nested values may outgrow.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    match thread::Builder::new().stack_size(STACK_BYTES).spawn(run) {
        Ok(thread) => thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
        Err(cause) => {
            eprintln!("Error: Cannot start a thread: {cause}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> ExitCode {
    let mut environment = Environment { variables: env::vars_os().collect(), ..Default::default() };
    match read_command_line(&mut environment) {
        Ok(Request::Run(command, arguments)) => {
            let options = shared_flags::ui_options(&arguments, &environment);
            let ui = Arc::new(Ui::new(options, &environment));
            let _log = match logging::start(command.name) {
                Ok(log) => log,
                Err(error) => return ui.conclude(Err(error.into())),
            };
            let result = match Context::new(ui.clone(), environment, &arguments) {
                Ok(context) => (command.run)(&context, &arguments),
                Err(error) => Err(error.into()),
            };
            ui.conclude(result)
        }
        Ok(Request::Help(text)) => {
            let ui = Ui::new(UiOptions::default(), &environment);
            ui.print(&text);
            ui.conclude(Ok(()))
        }
        Err(error) => {
            let no_color = env::args_os().any(|word| word == "-no-color");
            let ui = Ui::new(UiOptions { no_color, ..UiOptions::default() }, &environment);
            ui.conclude(Err(error.into()))
        }
    }
}

/// Notes the user's directory in `environment`, carries out any `-chdir`, and parses the rest.
fn read_command_line(environment: &mut Environment) -> Result<Request, Diagnostic> {
    let mut words = Vec::new();
    for word in env::args_os().skip(1) {
        let invalid = |word| usage_error(format!("{word:?} is not valid UTF-8."));
        words.push(word.into_string().map_err(invalid)?);
    }
    environment.working_dir = env::current_dir().map_err(|cause| file_error(".", cause))?;

    let first_flag = words.first().and_then(|word| flags::name_of(word));
    if let Some(rest) = first_flag.and_then(|flag| flag.strip_prefix("chdir")) {
        let Some(directory) = rest.strip_prefix('=') else {
            return Err(usage_error("Write it as -chdir=DIR."));
        };
        // The whole process moves, since providers and provisioners start from its directory.
        env::set_current_dir(directory).map_err(|cause| file_error(directory, cause))?;
        words.remove(0);
    }
    commands::parse(words, environment)
}
