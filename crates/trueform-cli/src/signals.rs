//! SIGINT and SIGTERM, once a command has a lock to release or work to wind down.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::time::{Instant, sleep_until, timeout_at};
use trueform_engine::Interrupt;
use trueform_os::signal;
use trueform_value::{Code, Diagnostic};

use crate::host::CliHost;
use crate::ui::{self, Ui};
use crate::{Invocation, Outcome};

const FIRST: &str =
    "Interrupted. Waiting for the operations in progress; interrupt again to abandon them.";
const SECOND: &str = "Abandoning the operations in progress. Finished ones are kept.";
const LAST: &str = "Gave up waiting. Finished operations are in the journal, and the state may \
                    still be locked.";

/// Providers have this long after the first signal to hand over the ids of what they have made.
const GRACE: Duration = Duration::from_secs(1);
/// How long the state then has to be saved and unlocked.
const TIME_TO_SAVE: Duration = Duration::from_secs(5);

/// The command's runtime, and the task on it that listens for signals.
pub(crate) struct Signals {
    pub(crate) runtime: Runtime,
    pub(crate) interrupt: Interrupt,
    stakes: Arc<Stakes>,
}

/// What a second signal has to wind down.
#[derive(Default)]
struct Stakes {
    host: Mutex<Weak<CliHost>>,
    has_state: AtomicBool,
}

impl Invocation {
    /// From the first call on, one signal triggers the interrupt, and a second cuts the run short.
    pub(crate) fn catch_signals(&self) -> Outcome<Arc<Signals>> {
        let caught = self.signals.get_or_init(|| Signals::catch(self.ui.clone()).map(Arc::new));
        let failed = |cause| Diagnostic::error(Code::System, "Cannot start", format!("{cause}."));
        Ok(caught.as_ref().map_err(failed)?.clone())
    }

    /// Asks for the approval that `-auto-approve` would give.
    pub(crate) fn confirm(&self, question: impl Into<String>) -> Outcome {
        self.confirm_or(question, "Add -auto-approve.")
    }

    /// Asks for approval, and takes a signal for a refusal. `remedy` is for when nobody can answer.
    pub(crate) fn confirm_or(&self, question: impl Into<String>, remedy: &'static str) -> Outcome {
        let (signals, ui, question) = (self.catch_signals()?, self.ui.clone(), question.into());
        let (sender, answer) = tokio::sync::oneshot::channel();
        // A read cannot be cancelled, so it gets a thread that the process need not wait for.
        std::thread::spawn(move || sender.send(ui.confirm(&question, remedy)));
        signals.runtime.block_on(async {
            tokio::select! {
                biased;
                () = signals.interrupt.triggered() => Err(ui::cancelled()),
                answer = answer => answer.unwrap_or_else(|_| Err(ui::cancelled())),
            }
        })
    }
}

impl Signals {
    fn catch(ui: Arc<Ui>) -> io::Result<Self> {
        let runtime = Runtime::new()?;
        let (interrupt, stakes) = (Interrupt::default(), Arc::<Stakes>::default());
        let listener = {
            let _inside = runtime.enter();
            Listener {
                signals: signal::Signals::catch()?,
                interrupt: interrupt.clone(),
                stakes: stakes.clone(),
                ui,
            }
        };
        runtime.spawn(listener.listen());
        Ok(Self { runtime, interrupt, stakes })
    }

    /// Has a second signal end the providers of `host` too.
    pub(crate) fn attach(&self, host: &Arc<CliHost>) {
        *self.stakes.host.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(host);
    }

    /// Has a second signal leave time to save a state and release its lock.
    pub(crate) fn protect_state(&self) {
        self.stakes.has_state.store(true, Ordering::SeqCst);
    }
}

struct Listener {
    signals: signal::Signals,
    interrupt: Interrupt,
    stakes: Arc<Stakes>,
    ui: Arc<Ui>,
}

impl Listener {
    /// The command usually ends by itself before this gets to its end.
    async fn listen(mut self) {
        self.signals.next().await;
        let first = Instant::now();
        self.interrupt.trigger();
        self.say(FIRST);

        self.signals.next().await;
        self.say(SECOND);
        sleep_until(first + GRACE).await;
        self.interrupt.abandon();
        let deadline = Instant::now() + TIME_TO_SAVE;
        if let Some(host) = self.host() {
            let _ = timeout_at(deadline, host.close_providers()).await;
        }
        if self.stakes.has_state.load(Ordering::SeqCst) {
            sleep_until(deadline).await;
            self.say(LAST);
        }
        if let Some(host) = self.host() {
            host.progress.settle();
        }
        std::process::exit(1)
    }

    fn host(&self) -> Option<Arc<CliHost>> {
        self.stakes.host.lock().unwrap_or_else(PoisonError::into_inner).upgrade()
    }

    fn say(&self, text: &str) {
        match self.host() {
            Some(host) => host.progress.notice(text),
            None => self.ui.say(text),
        }
    }
}
