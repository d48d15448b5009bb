//! One call from the engine: its deadline, its retries, what it has to say and what it has saved.

mod backoff;
mod calls;
pub(crate) mod checkpoints;
pub(crate) mod logging;
mod remarks;
mod renames;
mod saving;
mod trail;

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use tokio::sync::{Mutex as AsyncMutex, watch};
use tokio::time::Instant;
use trueform_contract::{Object, Observer};
use trueform_value::{Code, Diagnostic, Diagnostics, Severity, Value as Raw};

use crate::error::classify::{Classifier, Classifiers};
use crate::planning::memo::{FormerNames, Memo, Notes};
use crate::schema::{Phase, Schema};
use crate::secrets::Secrets;
use crate::sync::lock;
use crate::wire::identity;
use crate::wire::value::to_raw;
use crate::{Error, Value};
use remarks::Remarks;
use renames::Renames;
use saving::InFlight;
use trail::Trail;

pub(crate) use backoff::Backoff;

/// Longer waits are cut to this, which keeps the clock's arithmetic in range.
pub(crate) const LONGEST: Duration = Duration::from_hours(24 * 365);

/// What the operations of one provider share.
pub(crate) struct Session {
    pub(crate) stop: watch::Sender<bool>,
    locks: Mutex<HashMap<String, Arc<AsyncMutex<()>>>>,
    classifiers: Arc<Classifiers>,
    /// Absent unless one of the provider's types has a parent.
    pub(crate) renames: Option<Renames>,
}

impl Session {
    pub(crate) fn new(classifiers: Vec<Classifier>, has_children: bool) -> Self {
        let classifiers = Classifiers::register(classifiers);
        let renames = if has_children { Some(Renames::default()) } else { None };
        Self { stop: watch::Sender::new(false), locks: Mutex::default(), classifiers, renames }
    }

    pub(crate) fn mutex(&self, key: String) -> Arc<AsyncMutex<()>> {
        let mut locks = lock(&self.locks);
        locks.retain(|_, mutex| Arc::strong_count(mutex) > 1);
        locks.entry(key).or_default().clone()
    }
}

pub(crate) struct Operation {
    this: Weak<Self>,
    pub(crate) session: Arc<Session>,
    pub(crate) schema: Arc<Schema>,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    pub(crate) in_flight: AsyncMutex<InFlight>,
    /// Null unless the module has a `provider_meta` block.
    pub(crate) meta: Value,
    stored: OnceLock<Value>,
    former_names: OnceLock<FormerNames>,
    planned: OnceLock<Value>,
    notes: Mutex<Notes>,
    /// Present while a read is being followed.
    trail: Mutex<Option<Trail>>,
    remarks: Mutex<Option<Remarks>>,
    limit: Mutex<Limit>,
    diagnostics: Mutex<Diagnostics>,
    secrets: Secrets,
}

#[derive(Clone, Copy)]
struct Limit {
    phase: Phase,
    timeout: Duration,
    deadline: Instant,
}

impl Operation {
    pub(crate) fn new(
        session: Arc<Session>,
        schema: Arc<Schema>,
        observer: Option<Arc<dyn Observer>>,
        meta: Value,
    ) -> Arc<Self> {
        let limit = Limit { phase: Phase::Read, timeout: Duration::ZERO, deadline: Instant::now() };
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            session,
            schema,
            observer,
            meta,
            limit: Mutex::new(limit),
            in_flight: AsyncMutex::default(),
            stored: OnceLock::new(),
            former_names: OnceLock::new(),
            planned: OnceLock::new(),
            notes: Mutex::default(),
            trail: Mutex::default(),
            remarks: Mutex::default(),
            diagnostics: Mutex::default(),
            secrets: Secrets::new(),
        })
    }

    /// Shows the author the object that this is about, and its private data.
    pub(crate) fn set_stored(&self, object: &Value, memo: &Memo) {
        self.stored.get_or_init(|| object.clone());
        self.former_names.get_or_init(|| memo.former_names.clone());
        lock(&self.notes).clone_from(&memo.notes);
    }

    pub(crate) fn stored(&self) -> Option<&Value> {
        self.stored.get()
    }

    /// Shows the author what the object is to become, which is null in a delete.
    pub(crate) fn set_planned(&self, planned: &Value) {
        self.planned.get_or_init(|| planned.clone());
    }

    pub(crate) fn planned(&self) -> Option<&Value> {
        self.planned.get().filter(|planned| !planned.is_null())
    }

    pub(crate) fn note(&self, key: &str) -> Option<String> {
        lock(&self.notes).get(key).cloned()
    }

    pub(crate) fn set_note(&self, key: &str, json: Option<String>) {
        match json {
            Some(json) => lock(&self.notes).insert(key.to_owned(), json),
            None => lock(&self.notes).remove(key),
        };
    }

    /// `state` for an engine to keep. For `sources`, see [`to_raw`].
    pub(crate) fn object(&self, state: &Value, memo: &Memo, sources: &[&Raw]) -> Object {
        let former_names = match (&self.session.renames, self.former_names.get(), self.stored()) {
            (Some(renames), Some(former), Some(before)) => {
                renames.note(&self.schema, former, before, state)
            }
            _ => FormerNames::new(),
        };
        Object {
            value: to_raw(&self.schema, state, sources),
            private: Memo { notes: lock(&self.notes).clone(), former_names, ..memo.clone() }
                .encode(),
            identity: identity::of(&self.schema, state),
        }
    }

    pub(crate) fn learn_secrets(&self, schema: &Schema, object: &Value) {
        self.secrets.learn(schema, object);
        logging::learn_secrets(schema, object);
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.secrets.mask(text)
    }

    pub(crate) fn progress(&self, message: &str) {
        let message = self.secrets.mask(message);
        tracing::info!("{message}");
        if let Some(observer) = &self.observer {
            observer.progress(&message);
        }
    }

    pub(crate) fn warn(&self, summary: &str, detail: &str) {
        self.report(Diagnostic::warning(Code::Provider, summary, detail));
    }

    /// A warning that points where `about` does.
    pub(crate) fn warn_at(&self, summary: &str, about: &Error) {
        let mut warning = about.to_diagnostic(summary);
        warning.severity = Severity::Warning;
        self.report(warning);
    }

    /// Reports that this could not be done, such as "create".
    pub(crate) fn fail(&self, verb: &str, error: &Error) {
        self.report(error.to_diagnostic(format!("Cannot {verb} {}", self.schema.name)));
    }

    pub(crate) fn report(&self, diagnostic: Diagnostic) {
        lock(&self.diagnostics).push(diagnostic);
    }

    pub(crate) fn take_diagnostics(&self) -> Diagnostics {
        let mut diagnostics = std::mem::take(&mut *lock(&self.diagnostics));
        for diagnostic in diagnostics.iter_mut() {
            diagnostic.summary = self.secrets.mask(&diagnostic.summary);
            diagnostic.detail = self.secrets.mask(&diagnostic.detail);
        }
        diagnostics
    }
}

pub(crate) type Client = Arc<dyn Any + Send + Sync>;

/// What a [`Context`](crate::Context) is made from.
#[derive(Clone)]
pub(crate) struct ContextParts {
    pub(crate) client: Client,
    pub(crate) operation: Arc<Operation>,
}
