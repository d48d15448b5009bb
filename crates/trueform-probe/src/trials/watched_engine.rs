//! An engine whose provider calls are watched, and cut off if they hang.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{self, Instant};
use trueform_contract::{Applied, Provider, Reply, Scrutiny, async_trait};
use trueform_engine::{Engine, Event, Host};
use trueform_intercept::Proxy;
use trueform_state::{ProviderSource, State};
use trueform_value::{Diagnostics, Value};

use super::failure::{Failure, cut_off_error};
use crate::interception::{Interception, rewritten};
use crate::options::Options;
use crate::relay::{Relay, Tap};

/// How long a call that has been asked to stop gets to say what it has made.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

/// One create or update, as the provider saw it.
#[derive(Clone)]
pub(crate) struct Write {
    pub(crate) is_update: bool,
    pub(crate) planned: Value,
    pub(crate) result: Option<Value>,
    pub(crate) has_failed: bool,
    pub(crate) took: Duration,
    /// All that the provider said, its remarks for the probe among it.
    pub(crate) diagnostics: Diagnostics,
}

#[derive(Default)]
struct Watch {
    timeout: Duration,
    /// When the last write began.
    written_at: Option<Instant>,
    /// How many exchanges the proxy had had by then.
    exchanges_before_write: usize,
    last_write: Option<Write>,
}

#[derive(Default)]
struct Watcher {
    watch: Mutex<Watch>,
    write_began: Notify,
    scrutiny: Mutex<Scrutiny>,
    /// The proxy that only these providers use.
    proxy: Option<Proxy>,
}

impl Watcher {
    fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct WatchedCalls {
    watcher: Arc<Watcher>,
    provider: Arc<dyn Provider>,
}

impl Tap for WatchedCalls {
    async fn around<T: Send>(
        &self,
        writes: bool,
        call: impl Future<Output = Reply<T>> + Send,
    ) -> Reply<T> {
        let timeout = self.watcher.watch().timeout;
        let mut call = pin!(call);
        if writes {
            self.watcher.watch().written_at = Some(Instant::now());
            self.watcher.watch().exchanges_before_write =
                self.watcher.proxy.as_ref().map_or(0, Proxy::count);
            self.watcher.write_began.notify_waiters();
        }
        if let Ok(reply) = time::timeout(timeout, &mut call).await {
            return reply;
        }
        let stopped =
            time::timeout(STOP_TIMEOUT, async { tokio::join!(self.provider.stop(), call).1 });
        let mut reply = stopped.await.unwrap_or_else(|_| Diagnostics::new().into());
        let detail = format!("The provider did not answer in {:.0} s.", timeout.as_secs_f64());
        reply.diagnostics = cut_off_error(&detail).into();
        reply
    }

    fn settings(&self, settings: Value) -> Value {
        match &self.watcher.proxy {
            Some(proxy) => rewritten(&settings, proxy),
            None => settings,
        }
    }

    fn scrutiny(&self) -> Option<Scrutiny> {
        Some(*self.watcher.scrutiny.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn applied(&self, prior: &Value, planned: &Value, reply: &Reply<Applied>) {
        if !planned.is_null() {
            let result = reply.value.as_ref().map(|applied| applied.object.value.clone());
            let mut watch = self.watcher.watch();
            let took = watch.written_at.map(|at| at.elapsed()).unwrap_or_default();
            watch.last_write = Some(Write {
                is_update: !prior.is_null(),
                planned: planned.clone(),
                result,
                has_failed: reply.diagnostics.has_errors(),
                took,
                diagnostics: reply.diagnostics.clone(),
            });
        }
    }
}

struct WatchedHost {
    host: Arc<dyn Host>,
    watcher: Arc<Watcher>,
    /// Stands in for the provider of this source.
    previous: Option<(ProviderSource, Arc<dyn Host>)>,
}

#[async_trait]
impl Host for WatchedHost {
    async fn start_provider(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        let previous = self.previous.as_ref().filter(|(replaced, _)| replaced == source);
        let inner = previous.map_or(&self.host, |(_, host)| host).start_provider(source).await?;
        let tap = WatchedCalls { watcher: self.watcher.clone(), provider: inner.clone() };
        Ok(Arc::new(Relay { tap: Arc::new(tap), inner }))
    }

    async fn read_state(
        &self,
        backend: &str,
        settings: &Value,
        workspace: &str,
    ) -> Result<State, Diagnostics> {
        self.host.read_state(backend, settings, workspace).await
    }

    fn event(&self, _: Event<'_>) {}
}

/// The providers of one worker, so that a crash spoils no other's experiment.
pub(crate) struct WatchedEngine {
    engine: Engine,
    watcher: Arc<Watcher>,
}

impl WatchedEngine {
    pub(crate) fn new(options: &Options) -> Self {
        Self::with(options, options.host.clone(), None, None)
    }

    /// The one of a worker, whose providers use that worker's proxy if there are proxies.
    pub(crate) fn of_worker(
        options: &Options,
        interception: Option<&Interception>,
        worker: usize,
    ) -> Self {
        match interception.and_then(|interception| interception.for_worker(worker, options)) {
            Some((host, proxy)) => Self::with(options, host, None, Some(proxy)),
            None => Self::new(options),
        }
    }

    /// One that has the older release in place of the provider `source`.
    pub(crate) fn previous(options: &Options, source: &ProviderSource) -> Self {
        let previous = options.previous.clone().map(|host| (source.clone(), host));
        Self::with(options, options.host.clone(), previous, None)
    }

    fn with(
        options: &Options,
        host: Arc<dyn Host>,
        previous: Option<(ProviderSource, Arc<dyn Host>)>,
        proxy: Option<Proxy>,
    ) -> Self {
        let watcher = Arc::new(Watcher { proxy, ..Watcher::default() });
        let host = WatchedHost { host, watcher: watcher.clone(), previous };
        let mut engine = Engine::new(Arc::new(host));
        engine.base_dir.clone_from(&options.base_dir);
        engine.original_dir.clone_from(&options.original_dir);
        engine.workspace.clone_from(&options.workspace);
        Self { engine, watcher }
    }

    /// The engine, for a command in which no call may take longer than `timeout`.
    pub(crate) fn with_timeout(&self, timeout: Duration) -> &Engine {
        *self.watcher.watch() = Watch { timeout, ..Watch::default() };
        &self.engine
    }

    /// Tells providers on the SDK how long it is worth waiting for a write to show.
    pub(crate) fn set_patience(&self, patience: Option<Duration>) {
        self.watcher.scrutiny.lock().unwrap_or_else(PoisonError::into_inner).patience = patience;
    }

    /// Whether the last command asked a provider to change anything.
    pub(crate) fn has_written(&self) -> bool {
        self.watcher.watch().written_at.is_some()
    }

    pub(crate) fn proxy(&self) -> Option<&Proxy> {
        self.watcher.proxy.as_ref()
    }

    /// How many of the proxy's exchanges came before the last command's write, if it had one.
    pub(crate) fn exchanges_before_write(&self) -> usize {
        self.watcher.watch().exchanges_before_write
    }

    pub(crate) fn last_write(&self) -> Option<Write> {
        self.watcher.watch().last_write.clone()
    }

    /// Interrupts the engine this long after a provider is next asked to change something.
    pub(crate) async fn interrupt_after(&self, delay: Duration) {
        self.watcher.write_began.notified().await;
        time::sleep(delay).await;
        self.engine.interrupt.trigger();
    }

    /// Ends the providers if the last command left them dead or stopped. Others start as needed.
    pub(crate) async fn restart_if_broken(&mut self, failure: Option<&Failure>) {
        if failure.is_some_and(Failure::needs_restart) || self.engine.interrupt.is_triggered() {
            self.close().await;
            self.engine.interrupt = Default::default();
        }
    }

    pub(crate) async fn close(&self) {
        self.engine.close().await;
    }
}
