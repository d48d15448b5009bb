//! An engine whose provider calls are watched, and cut off if they hang.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
use trueform_contract::{Applied, Provider, Reply, async_trait};
use trueform_engine::{Engine, Event, Host};
use trueform_state::{ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use crate::Setting;
use crate::outcome::Outcome;
use crate::relay::{Relay, Tap};

const CUT_OFF: &str = "Call cut off";
/// How long a call that has been asked to stop gets to say what it has made.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Whether a command failed before or while it changed anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Plan,
    Apply,
}

/// The ways of failing that are never a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Breach {
    Crash,
    InvalidPlan,
    ChangedPlan,
    InconsistentResult,
    LeftUnknown,
    NoObject,
}

impl Breach {
    const ALL: [Self; 6] = [
        Self::Crash,
        Self::InvalidPlan,
        Self::ChangedPlan,
        Self::InconsistentResult,
        Self::LeftUnknown,
        Self::NoObject,
    ];

    /// What trueform, Terraform or OpenTofu says of it, as alternatives with `|` between.
    pub(crate) fn wording(self) -> &'static str {
        match self {
            Self::Crash => {
                "Provider crashed|the provider panicked|Plugin did not respond|plugin crashed"
            }
            Self::InvalidPlan => "planned what the configuration rules out|produced invalid plan",
            Self::ChangedPlan => {
                "changed its plan during|now wants a replacement|differs from the plan|inconsistent final plan"
            }
            Self::InconsistentResult => "other than it planned|inconsistent result after apply",
            Self::LeftUnknown => "left values unknown|invalid result object after apply",
            Self::NoObject => "returned no object and no error|was present, but now absent",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) stage: Stage,
    pub(crate) said: Diagnostics,
}

impl Failure {
    pub(crate) fn planning(said: Diagnostics) -> Self {
        Self { stage: Stage::Plan, said }
    }

    /// The run's time was up, or a call took too long, so this says nothing of the provider.
    pub(crate) fn cut_off(why: &str) -> Self {
        Self::planning(Diagnostic::error(Code::CutOff, CUT_OFF, why).into())
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        self.said.iter().any(|it| it.summary == CUT_OFF)
    }

    pub(crate) fn breach(&self) -> Option<Breach> {
        let text = self.text();
        Breach::ALL.into_iter().find(|it| it.wording().split('|').any(|it| text.contains(it)))
    }

    /// Everything that was said, on one line, with no places.
    pub(crate) fn text(&self) -> String {
        let line = |it: &Diagnostic| {
            if it.detail.is_empty() {
                it.summary.clone()
            } else {
                format!("{}: {}", it.summary, it.detail)
            }
        };
        let all: Vec<_> = self.said.iter().map(line).collect();
        all.join("; ").split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// One create or update, as the provider saw it.
#[derive(Clone)]
pub(crate) struct Write {
    pub(crate) planned: Value,
    pub(crate) result: Option<Value>,
    pub(crate) has_failed: bool,
    pub(crate) took: Duration,
}

#[derive(Default)]
struct Watch {
    patience: Duration,
    /// When the last write began.
    written_at: Option<Instant>,
    last_write: Option<Write>,
}

#[derive(Default)]
struct Watcher {
    watch: Mutex<Watch>,
    write_began: Notify,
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
        let patience = self.watcher.watch().patience;
        let mut call = pin!(call);
        if writes {
            self.watcher.watch().written_at = Some(Instant::now());
            self.watcher.write_began.notify_waiters();
        }
        if let Ok(reply) = timeout(patience, &mut call).await {
            return reply;
        }
        let stopped = timeout(LAST_WORDS, async { tokio::join!(self.provider.stop(), call).1 });
        let mut reply = stopped.await.unwrap_or_else(|_| Diagnostics::new().into());
        let detail = format!("The provider did not answer in {:.0} s.", patience.as_secs_f64());
        reply.diagnostics = Diagnostic::error(Code::CutOff, CUT_OFF, detail).into();
        reply
    }

    fn applied(&self, planned: &Value, reply: &Reply<Applied>) {
        if !planned.is_null() {
            let result = reply.value.as_ref().map(|applied| applied.object.value.clone());
            let mut watch = self.watcher.watch();
            let took = watch.written_at.map(|at| at.elapsed()).unwrap_or_default();
            watch.last_write = Some(Write {
                planned: planned.clone(),
                result,
                has_failed: reply.diagnostics.has_errors(),
                took,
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
    async fn start_provider(&self, source: &ProviderSource) -> Outcome<Arc<dyn Provider>> {
        let previous = self.previous.as_ref().filter(|(replaced, _)| replaced == *source);
        let inner = previous.map_or(&self.host, |(_, host)| &host).start_provider(source).await?;
        let tap = WatchedCalls { watcher: self.watcher.clone(), provider: inner.clone() };
        Ok(Arc::new(Relay { tap: Arc::new(tap), inner }))
    }

    async fn read_state(&self, backend: &str, settings: &Value, workspace: &str) -> Outcome<State> {
        self.host.read_state(backend, settings, workspace).await
    }

    fn event(&self, _: Event<'_>) {}
}

/// The providers of one worker, so that a crash spoils no other's experiment.
pub(crate) struct Rig {
    engine: Engine,
    watcher: Arc<Watcher>,
}

impl Rig {
    pub(crate) fn new(setting: &Setting) -> Self {
        Self::with(setting, None)
    }

    /// One that has the older release in place of the provider `source`.
    pub(crate) fn previous(setting: &Setting, source: &ProviderSource) -> Self {
        Self::with(setting, setting.previous.clone().map(|host| (source.clone(), host)))
    }

    fn with(setting: &Setting, previous: Option<(ProviderSource, Arc<dyn Host>)>) -> Self {
        let watcher = Arc::<Watcher>::default();
        let host = WatchedHost { host: setting.host.clone(), watcher: watcher.clone(), previous };
        let mut engine = Engine::new(Arc::new(host));
        engine.base_dir.clone_from(&setting.base_dir);
        engine.original_dir.clone_from(&setting.original_dir);
        engine.workspace.clone_from(&setting.workspace);
        Self { engine, watcher }
    }

    /// The engine, for a command in which no call may take longer than `patience`.
    pub(crate) fn engine(&self, patience: Duration) -> &Engine {
        *self.watcher.watch() = Watch { patience, ..Watch::default() };
        &self.engine
    }

    /// Whether the last command asked a provider to change anything.
    pub(crate) fn has_written(&self) -> bool {
        self.watcher.watch().written_at.is_some()
    }

    pub(crate) fn last_write(&self) -> Option<Write> {
        self.watcher.watch().last_write.clone()
    }

    /// Interrupts the engine this long after a provider is next asked to change something.
    pub(crate) async fn interrupt_after(&self, delay: Duration) {
        self.watcher.write_began.notified().await;
        tokio::time::sleep(delay).await;
        self.engine.interrupt.trigger();
    }

    /// Ends the providers if the last command left them dead or stopped. Others start as needed.
    pub(crate) async fn mend(&mut self, failure: Option<&Failure>) {
        let is_broken = failure.is_some_and(|failure| {
            failure.is_cut_off()
                || failure.breach() == Some(Breach::Crash)
                || failure.said.iter().any(|it| it.summary == "Provider call failed")
        });
        if is_broken || self.engine.interrupt.is_triggered() {
            self.close().await;
            self.engine.interrupt = Default::default();
        }
    }

    pub(crate) async fn close(&self) {
        self.engine.close().await;
    }
}
