//! The logs of providers and of the engine, as `TF_LOG` and its relatives ask for them.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Map, Value as Json};
use tracing::Level;
use tracing::level_filters::LevelFilter;

/// The most bytes that may come before the level in a record of text.
const LONGEST_TIME: usize = 31;
const LEVELS: [Level; 5] = [Level::TRACE, Level::DEBUG, Level::INFO, Level::WARN, Level::ERROR];

/// Where the records of one provider, or of the engine, go: to standard error or `TF_LOG_PATH`, if
/// the user asked.
#[derive(Clone)]
pub struct Log {
    name: Arc<str>,
    file: Option<Arc<File>>,
    threshold: LevelFilter,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Text,
    Json,
    /// As the provider wrote it, for an engine to read.
    Verbatim,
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
        Self::open(name, provider_setting())
    }

    /// The log of a provider that another has started. It goes on to the engine of that one.
    pub(crate) fn relay() -> Self {
        let threshold = threshold_for(provider_setting());
        Self { name: "".into(), file: None, threshold, form: Form::Verbatim }
    }

    /// The log of the engine. As in Terraform, `TF_LOG` outranks `TF_LOG_CORE`.
    pub fn of_engine() -> Result<Self, LogError> {
        Self::open("trueform", variable("TF_LOG").or_else(|| variable("TF_LOG_CORE")))
    }

    fn open(name: &str, setting: Option<String>) -> Result<Self, LogError> {
        let threshold = threshold_for(setting);
        let mut log = Self { name: name.into(), file: None, threshold, form: Form::Text };
        if !log.is_enabled() {
            return Ok(log);
        }
        // The file is shared, so one request for JSON covers every record in it.
        let settings = ["TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER"].map(variable);
        if settings.iter().flatten().any(|setting| setting.eq_ignore_ascii_case("json")) {
            log.form = Form::Json;
        }
        if let Some(path) = variable("TF_LOG_PATH") {
            let file = File::options().create(true).append(true).open(&path);
            log.file = Some(Arc::new(file.map_err(|cause| LogError { path, cause })?));
        }
        Ok(log)
    }

    /// Whether anything is logged.
    pub fn is_enabled(&self) -> bool {
        self.threshold != LevelFilter::OFF
    }

    /// The most detailed level that was asked for.
    pub fn threshold(&self) -> LevelFilter {
        self.threshold
    }

    /// Passes on one line from a provider, if its level was asked for.
    pub fn write(&self, line: &str) {
        if !self.is_enabled() {
            return;
        }
        let level = level_of(line).unwrap_or(Level::DEBUG);
        if level > self.threshold {
            return;
        }
        match self.form {
            Form::Text => return self.append(format!("{}: {line}", self.name)),
            Form::Verbatim => return self.append(line.into()),
            Form::Json => {}
        }
        let mut record = serde_json::from_str(line)
            .unwrap_or_else(|_| Map::from_iter([("@message".into(), line.into())]));
        record.insert("provider".into(), (*self.name).into());
        self.append_json(level, record);
    }

    /// Writes one record, whatever its level.
    pub fn record(&self, level: Level, message: &str, fields: Vec<(&str, Json)>) {
        if self.form == Form::Json {
            let fields = fields.into_iter().chain([("@message", message.into())]);
            return self.append_json(level, fields.map(|(name, it)| (name.into(), it)).collect());
        }
        let time = humantime::format_rfc3339_millis(SystemTime::now());
        let mut line = format!("{time} {:7} {}: {message}", format!("[{level}]"), self.name);
        for (position, (name, value)) in fields.iter().enumerate() {
            line += if position == 0 { ": " } else { " " };
            line += &match value.as_str() {
                Some(text) if text.bytes().all(|byte| byte.is_ascii_graphic()) => {
                    format!("{name}={text}")
                }
                _ => format!("{name}={value}"),
            };
        }
        self.append(line);
    }

    /// Writes `record` with the fields that each of Terraform's has.
    fn append_json(&self, level: Level, mut record: Map<String, Json>) {
        let time = humantime::format_rfc3339_micros(SystemTime::now());
        record.entry("@level").or_insert(level.as_str().to_lowercase().into());
        record.entry("@module").or_insert((*self.name).into());
        record.entry("@timestamp").or_insert(time.to_string().into());
        self.append(Json::Object(record).to_string());
    }

    fn append(&self, mut line: String) {
        line.push('\n');
        // A log that cannot be written must not stop the work that it describes.
        let _ = match self.file.as_deref() {
            Some(mut file) => file.write_all(line.as_bytes()),
            None => io::stderr().write_all(line.as_bytes()),
        };
    }
}

fn provider_setting() -> Option<String> {
    variable("TF_LOG_PROVIDER").or_else(|| variable("TF_LOG"))
}

/// A `setting` that is neither a level nor `off` asks for everything.
fn threshold_for(setting: Option<String>) -> LevelFilter {
    match setting {
        Some(setting) if !setting.eq_ignore_ascii_case("off") => {
            level_named(&setting).unwrap_or(Level::TRACE).into()
        }
        _ => LevelFilter::OFF,
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn level_named(name: &str) -> Option<Level> {
    LEVELS.into_iter().find(|level| level.as_str().eq_ignore_ascii_case(name))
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
