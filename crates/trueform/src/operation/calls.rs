//! Running an author's calls within an operation's deadline, and retrying them.

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::sync::Weak;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until};

use super::{Backoff, LONGEST, Limit, Operation};
use crate::error::{Halt, panicked};
use crate::schema::{Phase, TIMEOUTS};
use crate::sync::{counted, lock};
use crate::{Data, Error, ErrorKind, Result, Value};

/// A call that is under way at the deadline gets this long to finish: it may hold a new id.
const WRITE_GRACE: Duration = Duration::from_secs(30);
const READ_GRACE: Duration = Duration::from_secs(5);

tokio::task_local! {
    /// The operation whose author's call this task is running.
    static CURRENT: Weak<Operation>;
}

impl Operation {
    /// There is none in a task that the author started, or outside a provider.
    #[cfg(feature = "http")]
    pub(crate) fn current() -> Option<std::sync::Arc<Self>> {
        CURRENT.try_with(Weak::upgrade).ok().flatten()
    }

    /// Starts the clock, with the timeout that `object` sets for `phase`.
    pub(crate) fn begin(&self, phase: Phase, object: &Value) {
        let set = Duration::from_value(object.get(TIMEOUTS).get(phase.name()));
        let timeout = set.unwrap_or(self.schema.timeouts.of(phase));
        *lock(&self.limit) =
            Limit { phase, timeout, deadline: Instant::now() + timeout.min(LONGEST) };
    }

    pub(crate) fn is_stopping(&self) -> bool {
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
        let now = Instant::now();
        let deadline = lock(&self.limit).deadline;
        tokio::select! {
            biased;
            () = self.stopped() => Err(self.halt(Halt::Stopped, doing)),
            () = counted(sleep_until(deadline.min(now + delay.min(LONGEST)))) => {
                if now < deadline { Ok(()) } else { Err(self.halt(Halt::TimedOut, doing)) }
            }
        }
    }

    /// Runs an author's call that may change something. A request to stop lets it finish.
    pub(crate) async fn write<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        if self.is_stopping() {
            return Err(self.halt(Halt::Stopped, "about to call the API"));
        }
        self.guarded(call, WRITE_GRACE).await
    }

    /// Runs an author's call that is safe to abandon.
    pub(crate) async fn read<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            result = self.guarded(call, READ_GRACE) => result,
            () = self.stopped() => Err(self.halt(Halt::Stopped, "waiting for the API to answer")),
        }
    }

    /// Runs an author's call that cleans up, even after a request to stop.
    pub(crate) async fn clean_up<F>(&self, mut call: impl FnMut() -> F) -> Result<()>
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
        let call = CURRENT.scope(self.this.clone(), classifiers.scope(call));
        let call = AssertUnwindSafe(call).catch_unwind();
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

    pub(crate) async fn retry_write<T, F>(&self, mut call: impl FnMut() -> F) -> Result<T>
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
    pub(crate) async fn wait_to_retry(&self, error: Error, backoff: &mut Backoff) -> Result<()> {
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
}
