//! One call from the engine: its deadline, its retries, what it has to say and what it has saved.

use std::any::Any;
use std::collections::HashMap;
use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{Mutex as AsyncMutex, watch};
use tokio::time::{Instant, sleep_until};
use trueform_contract::{Object, Observer};
use trueform_value::{Code, Diagnostic, Diagnostics, Severity, Value as Raw};
use uuid::Uuid;

use super::checkpoints::Claim;
use super::id::{id_of, with_id};
use super::job::Outcome;
use super::{identity, logging, wire_value};
use crate::classify::{Classifier, Classifiers};
use crate::error::Halt;
use crate::planning::memo::{Memo, Notes, Pending};
use crate::planning::once;
use crate::schema::{Phase, Schema, TIMEOUTS};
use crate::secrets::{Secrets, lock};
use crate::test_support::counted;
use crate::{Data, Error, ErrorKind, Result, Value};

/// A call that is under way at the deadline gets this long to finish: it may hold a new id.
const WRITE_GRACE: Duration = Duration::from_secs(30);
const READ_GRACE: Duration = Duration::from_secs(5);

/// Longer waits are cut to this, which keeps the clock's arithmetic in range.
pub(super) const LONGEST: Duration = Duration::from_hours(24 * 365);

/// What the operations of one provider share.
pub(crate) struct Session {
    pub(super) stop: watch::Sender<bool>,
    locks: Mutex<HashMap<String, Arc<AsyncMutex<()>>>>,
    classifiers: Arc<Classifiers>,
}

impl Session {
    pub(super) fn new(classifiers: Vec<Classifier>) -> Self {
        let classifiers = Classifiers::register(classifiers);
        Self { stop: watch::Sender::new(false), locks: Mutex::default(), classifiers }
    }

    pub(crate) fn mutex(&self, key: String) -> Arc<AsyncMutex<()>> {
        let mut locks = lock(&self.locks);
        locks.retain(|_, mutex| Arc::strong_count(mutex) > 1);
        locks.entry(key).or_default().clone()
    }
}

pub(crate) struct Operation {
    pub(crate) session: Arc<Session>,
    pub(super) schema: Arc<Schema>,
    pub(super) observer: Option<Arc<dyn Observer>>,
    pub(super) ledger: AsyncMutex<Ledger>,
    /// Null unless the module has a `provider_meta` block.
    pub(crate) meta: Value,
    stored: OnceLock<Value>,
    planned: OnceLock<Value>,
    notes: Mutex<Notes>,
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

/// What must not be lost if the operation ends here.
#[derive(Default)]
pub(super) struct Ledger {
    /// The object so far, with unknowns for what a create has yet to learn.
    pub(super) object: Value,
    pub(super) memo: Memo,
    /// The object exists and `object` has its id.
    pub(super) identified: bool,
    pub(super) claim: Option<Claim>,
    /// The replies to writes, which hold outputs that the API shows only once.
    pub(super) shown: Vec<Value>,
    /// The idempotency key of anything but a create.
    key: Option<String>,
}

impl Operation {
    pub(super) fn new(
        session: Arc<Session>,
        schema: Arc<Schema>,
        observer: Option<Arc<dyn Observer>>,
        meta: Value,
    ) -> Self {
        let limit = Limit { phase: Phase::Read, timeout: Duration::ZERO, deadline: Instant::now() };
        let limit = Mutex::new(limit);
        let (ledger, stored, planned, notes, diagnostics, secrets) = Default::default();
        Self {
            session,
            schema,
            observer,
            ledger,
            meta,
            stored,
            planned,
            notes,
            limit,
            diagnostics,
            secrets,
        }
    }

    /// Shows the author the object that this is about, and its private data.
    pub(super) fn recall(&self, object: &Value, memo: &Memo) {
        self.stored.get_or_init(|| object.clone());
        lock(&self.notes).clone_from(&memo.notes);
    }

    pub(crate) fn stored(&self) -> Option<&Value> {
        self.stored.get()
    }

    /// Shows the author what the object is to become, which is null in a delete.
    pub(super) fn aim_at(&self, planned: &Value) {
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

    /// `state` for an engine to keep. For `sources`, see [`wire_value::to_raw`].
    pub(super) fn object(&self, state: &Value, memo: &Memo, sources: &[&Raw]) -> Object {
        Object {
            value: wire_value::to_raw(&self.schema, state, sources),
            private: Memo { notes: lock(&self.notes).clone(), ..memo.clone() }.encode(),
            identity: identity::of(&self.schema, state),
        }
    }

    /// Starts the clock, with the timeout that `object` sets for `phase`.
    pub(super) fn begin(&self, phase: Phase, object: &Value) {
        let set = Duration::from_value(object.get(TIMEOUTS).get(phase.name()));
        let timeout = set.unwrap_or(self.schema.timeouts.of(phase));
        *lock(&self.limit) =
            Limit { phase, timeout, deadline: Instant::now() + timeout.min(LONGEST) };
    }

    pub(super) fn is_stopping(&self) -> bool {
        *self.session.stop.borrow()
    }

    async fn stopped(&self) {
        if self.session.stop.subscribe().wait_for(|stop| *stop).await.is_err() {
            pending().await
        }
    }

    fn halt(&self, halt: Halt, doing: &str) -> Error {
        let Limit { phase, timeout, .. } = *lock(&self.limit);
        let message = match halt {
            Halt::Stopped => format!("interrupted while {doing}"),
            Halt::TimedOut => {
                format!(
                    "the {} timeout of {} passed while {doing}",
                    phase.name(),
                    timeout.to_value()
                )
            }
        };
        Error::halted(halt, message)
    }

    /// Sleeps, unless the deadline or a request to stop comes first. A sleep that would cross the
    /// deadline ends there, to leave one last try.
    pub(crate) async fn pause(&self, delay: Duration, doing: &str) -> Result<()> {
        let (now, deadline) = (Instant::now(), lock(&self.limit).deadline);
        tokio::select! {
            biased;
            () = self.stopped() => Err(self.halt(Halt::Stopped, doing)),
            () = counted(sleep_until(deadline.min(now + delay.min(LONGEST)))) => {
                if now < deadline { Ok(()) } else { Err(self.halt(Halt::TimedOut, doing)) }
            }
        }
    }

    /// Runs an author's call that may change something. A request to stop lets it finish.
    pub(super) async fn write<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        if self.is_stopping() {
            return Err(self.halt(Halt::Stopped, "about to call the API"));
        }
        self.guarded(call, WRITE_GRACE).await
    }

    /// Runs an author's call that is safe to abandon.
    pub(super) async fn read<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            result = self.guarded(call, READ_GRACE) => result,
            () = self.stopped() => Err(self.halt(Halt::Stopped, "waiting for the API to answer")),
        }
    }

    /// Runs an author's call that cleans up, even after a request to stop.
    pub(super) async fn clean_up<F>(&self, mut call: impl FnMut() -> F) -> Result<()>
    where
        F: Future<Output = Result<()>>,
    {
        let mut backoff = Backoff::for_retrying();
        loop {
            match self.guarded(call(), WRITE_GRACE).await {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    self.wait_to_retry(error, &mut backoff).await?;
                }
                _ => return Ok(()),
            }
        }
    }

    async fn guarded<T>(
        &self,
        call: impl Future<Output = Result<T>>,
        grace: Duration,
    ) -> Result<T> {
        let cutoff = lock(&self.limit).deadline + grace;
        let classifiers = &self.session.classifiers;
        let call = AssertUnwindSafe(classifiers.scope(call)).catch_unwind();
        match tokio::time::timeout_at(cutoff, call).await {
            Ok(Ok(result)) => result.map_err(|error| error.classified(classifiers)),
            Ok(Err(panic)) => Err(panicked(&*panic)),
            Err(_) => Err(self.halt(Halt::TimedOut, "waiting for the API to answer")),
        }
    }

    pub(crate) async fn retry_read<T, F>(&self, mut call: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut backoff = Backoff::for_retrying();
        loop {
            match self.read(call()).await {
                Err(error) => self.wait_to_retry(error, &mut backoff).await?,
                done => return done,
            }
        }
    }

    pub(super) async fn retry_write<T, F>(&self, mut call: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut backoff = Backoff::for_retrying();
        loop {
            match self.write(call()).await {
                Err(error) => self.wait_to_retry(error, &mut backoff).await?,
                done => return done,
            }
        }
    }

    /// Returns when the call that gave `error` should be made again, or with why it should not.
    pub(super) async fn wait_to_retry(&self, error: Error, backoff: &mut Backoff) -> Result<()> {
        let doing = format!("retrying after this error: {error}");
        let delay = match error.kind() {
            ErrorKind::Retryable => backoff.next(),
            ErrorKind::RetryAfter(delay) => {
                let delay = delay.max(Backoff::SHORTEST);
                if delay > lock(&self.limit).deadline.saturating_duration_since(Instant::now()) {
                    let message = format!("{error}. The API asks for a wait beyond the timeout.");
                    return Err(Error::halted(Halt::TimedOut, message));
                }
                delay
            }
            _ => return Err(error),
        };
        self.progress(&doing);
        self.pause(delay, &doing).await
    }

    pub(crate) async fn idempotency_key(&self) -> Result<String> {
        let ledger = &mut *self.ledger.lock().await;
        match &mut ledger.claim {
            Some(claim) => claim.idempotency_key().await,
            None => Ok(ledger.key.get_or_insert_with(|| Uuid::new_v4().to_string()).clone()),
        }
    }

    pub(crate) async fn checkpoint(&self, id: Value) -> Result<()> {
        self.save(&id, Pending::Creating).await
    }

    /// Takes the `once` outputs from the API's `reply` to a write.
    pub(crate) async fn keep_once(&self, reply: &Value) -> Result<()> {
        self.learn_secrets(&self.schema, reply);
        let ledger = &mut *self.ledger.lock().await;
        if ledger.object.is_null() {
            return Err(Error::new("only a create or an update can keep an output"));
        }
        ledger.shown.push(wire_value::conform(&self.schema, reply)?);
        if ledger.memo.pending.is_none() {
            ledger.object = once::overwrite(&self.schema, &ledger.object, &ledger.shown);
            if let Err(error) = self.make_durable(ledger).await {
                self.warn("An output would be lost if this run were killed", &error.to_string());
            }
        }
        Ok(())
    }

    /// Records `id` and, in a create, how far that has got. Failing to make it last is only a
    /// warning: the id still reaches the state when the operation ends.
    pub(super) async fn save(&self, id: &Value, stage: Pending) -> Result<()> {
        let ledger = &mut *self.ledger.lock().await;
        if ledger.object.is_null() {
            return Err(Error::new("only a create or an update can make a checkpoint"));
        }
        ledger.object = with_id(&self.schema, &ledger.object, id)?;
        ledger.identified = true;
        if ledger.memo.pending.is_some() {
            ledger.memo.pending = Some(stage);
        }
        if let Err(error) = self.make_durable(ledger).await {
            self.warn("The object would be lost if this run were killed", &error.to_string());
        }
        Ok(())
    }

    async fn make_durable(&self, ledger: &mut Ledger) -> Result<()> {
        if let Some(claim) = &mut ledger.claim {
            claim.set_id(&id_of(&self.schema, &ledger.object));
            if ledger.memo.pending == Some(Pending::Waiting) {
                claim.set_returned();
            }
            if claim.has_file() || self.observer.is_none() {
                claim.save().await?;
            }
        }
        let Some(observer) = &self.observer else { return Ok(()) };
        let object = self.object(&ledger.object.with_nulls(), &ledger.memo, &[]);
        match (observer.checkpoint(object).await, &mut ledger.claim) {
            (Ok(()), Some(claim)) => claim.clear().await,
            (Err(_), Some(claim)) => {
                claim.unconfirmed = true;
                claim.save().await
            }
            (journalled, None) => Ok(journalled?),
        }
    }

    /// What is known to exist after a panic outside the author's calls.
    pub(super) async fn salvage(&self) -> Option<Outcome> {
        let ledger = self.ledger.lock().await;
        let state = ledger.identified.then(|| ledger.object.with_nulls())?;
        Some(Outcome::new(state, ledger.memo.clone()))
    }

    pub(super) fn learn_secrets(&self, schema: &Schema, object: &Value) {
        self.secrets.learn(schema, object);
        logging::learn_secrets(schema, object);
    }

    pub(super) fn mask(&self, text: &str) -> String {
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
    pub(super) fn warn_at(&self, summary: &str, about: &Error) {
        let mut warning = about.to_diagnostic(summary);
        warning.severity = Severity::Warning;
        self.report(warning);
    }

    /// Reports that this could not be done, such as "create".
    pub(super) fn fail(&self, verb: &str, error: &Error) {
        self.report(error.to_diagnostic(format!("Cannot {verb} {}", self.schema.name)));
    }

    pub(super) fn report(&self, diagnostic: Diagnostic) {
        lock(&self.diagnostics).push(diagnostic);
    }

    pub(super) fn take_diagnostics(&self) -> Diagnostics {
        let mut diagnostics = std::mem::take(&mut *lock(&self.diagnostics));
        for diagnostic in diagnostics.iter_mut() {
            diagnostic.summary = self.secrets.mask(&diagnostic.summary);
            diagnostic.detail = self.secrets.mask(&diagnostic.detail);
        }
        diagnostics
    }
}

/// Delays that grow up to a limit.
pub(crate) struct Backoff {
    delay: Duration,
    growth: f64,
    limit: Duration,
    jitter: bool,
}

impl Backoff {
    const SHORTEST: Duration = Duration::from_millis(100);

    /// Grows slowly, so that a wait overshoots by no more than a quarter.
    pub(crate) fn for_polling() -> Self {
        Self { delay: Self::SHORTEST, growth: 1.25, limit: Duration::from_secs(10), jitter: false }
    }

    /// Grows fast and unevenly, so that siblings that were refused together come back apart.
    pub(super) fn for_retrying() -> Self {
        Self {
            delay: 2 * Self::SHORTEST,
            growth: 2.0,
            limit: Duration::from_secs(30),
            jitter: true,
        }
    }

    pub(crate) fn next(&mut self) -> Duration {
        let delay = self.delay;
        self.delay = delay.mul_f64(self.growth).min(self.limit);
        let random = if self.jitter { Uuid::new_v4().as_bytes()[0] } else { 0 };
        delay.mul_f64(1.0 - f64::from(random) / 512.0)
    }
}

/// Runs code that calls an author's functions.
pub(crate) fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panicked(&*panic)))
}

pub(super) fn panicked(panic: &(dyn Any + Send)) -> Error {
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Error::new(format!("the provider panicked, which is a bug in it: {message}"))
        .with_code(Code::ProviderCrashed)
}
