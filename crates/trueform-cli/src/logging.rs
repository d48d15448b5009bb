//! Writing the engine's `tracing` events to its log.

use std::fmt::Debug;

use serde_json::Value as Json;
use tracing::field::{Field, Visit};
use tracing::subscriber::DefaultGuard;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;
use trueform_plugin::Log;
use trueform_value::{Code, Diagnostic};

/// Whose events are logged. Libraries log what they carry, and that may be a secret.
const TARGETS: [&str; 3] = [module_path!(), "trueform_engine", "trueform_plugin"];

/// Logs this thread's events until the guard is dropped, if the environment asks for that. Other
/// threads are left to a provider that runs in this process, which masks its own secrets.
pub(crate) fn start(command: &str) -> Result<Option<DefaultGuard>, Diagnostic> {
    let log = Log::of_engine().map_err(|cause| {
        Diagnostic::error(Code::Setting, "Cannot open the log", format!("{cause}."))
    })?;
    if !log.is_enabled() {
        return Ok(None);
    }
    let filter = Targets::new().with_targets(TARGETS.map(|target| (target, log.threshold())));
    let guard = tracing::subscriber::set_default(Registry::default().with(ToLog(log)).with(filter));
    // The arguments are left out, since a `-var` may hold a secret.
    tracing::info!(command, version = env!("CARGO_PKG_VERSION"), "running");
    Ok(Some(guard))
}

struct ToLog(Log);

impl<S: Subscriber> Layer<S> for ToLog {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut record = Record::default();
        event.record(&mut record);
        self.0.record(*event.metadata().level(), &record.message, record.fields);
    }
}

#[derive(Default)]
struct Record {
    message: String,
    fields: Vec<(&'static str, Json)>,
}

impl Visit for Record {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        match field.name() {
            "message" => self.message = format!("{value:?}"),
            name => self.fields.push((name, format!("{value:?}").into())),
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.fields.push((field.name(), value.into()));
    }
}
