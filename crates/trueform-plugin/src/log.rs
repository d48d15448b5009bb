//! Providers' logs, as `TF_LOG` and its relatives ask for them.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

/// The most bytes that may come before the level in a record of text.
const LONGEST_TIME: usize = 31;

/// Where a provider's log lines go: to standard error or `TF_LOG_PATH`, if the user asked.
#[derive(Clone)]
pub struct Log {
    pub(crate) enabled: bool,
    name: Arc<str>,
    file: Option<Arc<File>>,
    threshold: Level,
}

/// How much a log record matters.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Level {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

/// The file that `TF_LOG_PATH` names cannot be opened.
#[derive(Debug, thiserror::Error)]
#[error("TF_LOG_PATH names {path}: {cause}")]
pub struct LogError {
    path: String,
    cause: io::Error,
}

impl Log {
    /// The log of the provider called `name`.
    pub fn from_environment(name: &str) -> Result<Self, LogError> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let mut log =
            Self { enabled: false, name: name.into(), file: None, threshold: Level::Trace };
        let level = match variable("TF_LOG_PROVIDER").or_else(|| variable("TF_LOG")) {
            Some(level) if !level.eq_ignore_ascii_case("off") => level,
            _ => return Ok(log),
        };
        log.enabled = true;
        log.threshold = level_named(&level).unwrap_or(Level::Trace);
        if let Some(path) = variable("TF_LOG_PATH") {
            let file = File::options().create(true).append(true).open(&path);
            log.file = Some(Arc::new(file.map_err(|cause| LogError { path, cause })?));
        }
        Ok(log)
    }

    /// Passes on one line, if its level was asked for.
    pub fn write(&self, line: &str) {
        if !self.enabled || level_of(line).unwrap_or(Level::Debug) < self.threshold {
            return;
        }
        let line = format!("{}: {line}\n", self.name);
        // A log that cannot be written must not stop the work that it describes.
        let _ = match self.file.as_deref() {
            Some(mut file) => file.write_all(line.as_bytes()),
            None => io::stderr().write_all(line.as_bytes()),
        };
    }
}

fn level_named(name: &str) -> Option<Level> {
    let levels = [
        ("TRACE", Level::Trace),
        ("DEBUG", Level::Debug),
        ("INFO", Level::Info),
        ("WARN", Level::Warn),
        ("ERROR", Level::Error),
    ];
    levels.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, level)| level)
}

/// The level of a log record: a JSON object with `@level`, or text with `[LEVEL]` near its start.
pub(crate) fn level_of(line: &str) -> Option<Level> {
    if let Some((_, rest)) = line.split_once(r#""@level":""#) {
        let (name, _) = rest.split_once('"')?;
        return level_named(name);
    }
    let (time, rest) = line.split_once('[')?;
    if time.len() > LONGEST_TIME {
        return None;
    }
    let (name, _) = rest.split_once(']')?;
    level_named(name)
}
