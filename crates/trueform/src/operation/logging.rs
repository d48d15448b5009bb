//! Passing `tracing` events to the engine's log, as JSON lines on stderr.

use std::fmt::Debug;
use std::io::Write;
use std::sync::OnceLock;

use serde_json::{Map, Value as Json};
use tracing::field::{Field, Visit};
use tracing::instrument::WithSubscriber;
use tracing::level_filters::LevelFilter;
use tracing::{Dispatch, Event, Subscriber, span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

use crate::Value;
use crate::schema::Schema;
use crate::secrets::Secrets;

/// Present once anything may be written to stderr.
static SECRETS: OnceLock<Secrets> = OnceLock::new();
static SUBSCRIBER: OnceLock<Dispatch> = OnceLock::new();

/// These log what they carry, which for the plugin protocol is whole configurations and states.
const TRANSPORTS: [&str; 5] = ["h2", "hyper", "rustls", "tonic", "tower"];

/// An engine in the same process has a log of its own.
const ENGINE: [&str; 2] = ["trueform_engine", "trueform_plugin"];

pub(crate) fn learn_secrets(schema: &Schema, object: &Value) {
    if let Some(secrets) = SECRETS.get() {
        secrets.learn(schema, object);
    }
}

/// Logs to the engine that started this process.
pub(crate) fn install() {
    // The default hook would print a panic's message with its secrets.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    // There is nowhere to report a failure to log.
    subscribe(|line| _ = std::io::stderr().write_all(format!("{line}\n").as_bytes()));
}

/// Logs as the engine in this process would on behalf of a plugin.
pub(crate) fn install_in_process(source: &str) {
    if let Ok(log) = trueform_plugin::Log::from_environment(source) {
        subscribe(move |line| log.write(line));
    }
}

/// Logs at the level that `TF_LOG_PROVIDER` or `TF_LOG` asks for, unless there is a subscriber
/// already, such as the author's own.
fn subscribe(write: impl Fn(&str) + Send + Sync + 'static) {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let Some(level) = variable("TF_LOG_PROVIDER").or_else(|| variable("TF_LOG")) else { return };
    // As in the engines, an unknown level such as "json" means everything.
    // `tracing` would take a digit for a level, and the engines do not.
    let level = match level.parse() {
        Ok(parsed) if level.len() > 1 => parsed,
        _ => LevelFilter::TRACE,
    };
    let quiet = TRANSPORTS.map(|target| (target, level.min(LevelFilter::WARN)));
    let off = ENGINE.map(|target| (target, LevelFilter::OFF));
    let filter = Targets::new().with_default(level).with_targets(quiet).with_targets(off);
    let lines = JsonLines(SECRETS.get_or_init(Secrets::new), Box::new(write));
    let subscriber = Dispatch::new(Registry::default().with(lines).with(filter));
    if tracing::dispatcher::set_global_default(subscriber.clone()).is_ok() {
        let _ = SUBSCRIBER.set(subscriber);
    }
}

/// Runs `work` under our subscriber, if we have one, even on a thread where an engine in this
/// process has its own.
pub(crate) async fn logged<T>(work: impl Future<Output = T>) -> T {
    match SUBSCRIBER.get() {
        Some(subscriber) => work.with_subscriber(subscriber.clone()).await,
        None => work.await,
    }
}

struct JsonLines(&'static Secrets, Box<dyn Fn(&str) + Send + Sync>);

#[derive(Clone, Default)]
struct Fields(Map<String, Json>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for JsonLines {
    fn on_new_span(&self, attributes: &span::Attributes<'_>, id: &span::Id, cx: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = cx.span(id) {
            span.extensions_mut().replace(fields);
        }
    }

    fn on_record(&self, id: &span::Id, values: &span::Record<'_>, cx: Context<'_, S>) {
        if let Some(span) = cx.span(id)
            && let Some(fields) = span.extensions_mut().get_mut::<Fields>()
        {
            values.record(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, cx: Context<'_, S>) {
        let mut fields = Fields::default();
        for span in cx.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
            fields.0.extend(span.extensions().get::<Fields>().cloned().unwrap_or_default().0);
        }
        event.record(&mut fields);
        let Fields(mut line) = fields;
        for value in line.values_mut() {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let masked = self.0.mask(&text);
            if masked != text {
                *value = masked.into();
            }
        }
        let message = line.remove("message").unwrap_or_else(|| "".into());
        line.insert("@message".into(), message);
        line.insert("@level".into(), event.metadata().level().as_str().to_lowercase().into());
        line.insert("@module".into(), event.metadata().target().into());
        self.1(&Json::Object(line).to_string());
    }
}

impl Fields {
    fn set(&mut self, field: &Field, value: impl Into<Json>) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.set(field, format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }
}
