//! The flags that mean the same to every command that takes them. They set up the terminal and the
//! project, so a command only has to accept them.

use std::num::NonZeroUsize;
use std::time::Duration;

use jiff::SignedDuration;
use trueform_project::{Backup, Environment, Locking, Options, VariableSetting};
use trueform_value::Diagnostic;

use crate::flags::{Arguments, Parameter, boolean, usage_error};
use crate::ui::UiOptions;

pub(crate) const NO_COLOR: Parameter = Parameter::off("no-color", "Use no colour").shared();
pub(crate) const INPUT: Parameter =
    Parameter::on("input", "Fail instead of asking a question").shared();
pub(crate) const COMPACT_WARNINGS: Parameter =
    Parameter::off("compact-warnings", "Show each warning on one line").shared();
pub(crate) const JSON_EVENTS: Parameter =
    Parameter::off("json", "Print a stream of JSON events, and ask nothing").shared();
pub(crate) const STATE: Parameter =
    Parameter::value("state", "FILE", "Use this state file").shared();
pub(crate) const STATE_OUT: Parameter =
    Parameter::value("state-out", "FILE", "Write the new state here, and leave the old").shared();
pub(crate) const CONFIG: Parameter =
    Parameter::value("config", "DIR", "Read the configuration from this folder").shared();
pub(crate) const BACKUP: Parameter =
    Parameter::value("backup", "FILE", "Keep the old state here; - keeps none").shared();
pub(crate) const PARALLELISM: Parameter =
    Parameter::value("parallelism", "N", "Run N operations at once (10)").shared();

pub(crate) const LOCKING: [Parameter; 2] = [LOCK, LOCK_TIMEOUT];
const LOCK: Parameter = Parameter::on("lock", "Do not lock the state").shared();
const LOCK_TIMEOUT: Parameter =
    Parameter::value("lock-timeout", "DURATION", "Wait this long for the lock, such as 5m")
        .shared();

/// For a command that takes no lock, and is given the flags of those that do.
pub(crate) const NO_LOCKING: [Parameter; 2] =
    [without_effect("lock", None), without_effect("lock-timeout", Some("DURATION"))];
/// For a command that writes no state, and is given the flags of those that do.
pub(crate) const NO_WRITING: [Parameter; 2] =
    [without_effect("state-out", Some("FILE")), without_effect("backup", Some("FILE"))];
/// It concerns only workspaces that run remotely, which are refused.
pub(crate) const IGNORE_REMOTE_VERSION: Parameter = without_effect("ignore-remote-version", None);

pub(crate) const VARIABLES: [Parameter; 2] = [VAR, VAR_FILE];
const VAR: Parameter = Parameter::value("var", "NAME=VALUE", "Set a variable").shared();
const VAR_FILE: Parameter =
    Parameter::value("var-file", "FILE", "Set variables from a file").shared();

/// A flag that is accepted so that scripts run, and that could change no result.
pub(crate) const fn without_effect(name: &'static str, value: Option<&'static str>) -> Parameter {
    const HELP: &str = "Has no effect";
    match value {
        Some(value) => Parameter::value(name, value, HELP),
        None => Parameter::off(name, HELP),
    }
}

pub(crate) fn ui_options(arguments: &Arguments, environment: &Environment) -> UiOptions {
    let streams_json = arguments.is_on(JSON_EVENTS);
    let environment_allows_input =
        environment.get("TF_INPUT").is_none_or(|value| boolean(&value) != Some(false));
    let flags_allow_input = arguments.accepts(INPUT) && arguments.is_on(INPUT) && !streams_json;
    UiOptions {
        no_color: arguments.is_on(NO_COLOR),
        streams_json,
        may_ask: flags_allow_input && environment_allows_input,
        compact_warnings: arguments.is_on(COMPACT_WARNINGS),
        // The commands that lock the state have work to report. The others print data.
        shows_progress: arguments.accepts(LOCK),
    }
}

pub(crate) fn project_options(arguments: &Arguments) -> Result<Options, Diagnostic> {
    let timeout = lock_timeout(arguments)?;
    Ok(Options {
        variables: variables(arguments)?,
        locking: if arguments.is_on(LOCK) { Locking::Wait(timeout) } else { Locking::Skip },
        state_file: arguments.last(STATE)?,
        state_out: arguments.last(STATE_OUT)?,
        configuration_folder: arguments.last(CONFIG)?,
        backup: backup(arguments.last::<String>(BACKUP)?.as_deref()),
        parallelism: arguments.last(PARALLELISM)?.map(check_parallelism).transpose()?,
    })
}

/// What the value of a flag such as `-backup` means.
pub(crate) fn backup(value: Option<&str>) -> Backup {
    match value {
        None | Some("") => Backup::Beside,
        Some("-") => Backup::None,
        Some(path) => Backup::File(path.into()),
    }
}

pub(crate) fn check_parallelism(count: usize) -> Result<NonZeroUsize, Diagnostic> {
    NonZeroUsize::new(count).ok_or_else(|| usage_error("-parallelism must be at least 1."))
}

fn lock_timeout(arguments: &Arguments) -> Result<Duration, Diagnostic> {
    match arguments.last::<String>(LOCK_TIMEOUT)?.as_deref() {
        None | Some("0") => Ok(Duration::ZERO),
        Some(text) => match text.parse::<SignedDuration>() {
            Ok(timeout) => Ok(timeout.unsigned_abs()),
            Err(_) => Err(usage_error("-lock-timeout is a duration such as 30s or 5m.")),
        },
    }
}

/// Both kinds of setting, in the order in which they were given.
fn variables(arguments: &Arguments) -> Result<Vec<VariableSetting>, Diagnostic> {
    let mut settings = Vec::new();
    for (flag, text) in arguments.values() {
        if *flag == VAR_FILE {
            settings.push(VariableSetting::File(text.into()));
        } else if *flag == VAR {
            let Some((name, value)) = text.split_once('=') else {
                return Err(usage_error("Write each -var as -var NAME=VALUE."));
            };
            settings.push(VariableSetting::Value { name: name.into(), value: value.into() });
        }
    }
    Ok(settings)
}
