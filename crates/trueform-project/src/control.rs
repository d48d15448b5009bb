//! Stopping a project's work from outside, as a signal handler does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tokio::task::JoinSet;
use trueform_contract::Provider;
use trueform_engine::Interrupt;

/// A handle on a project's work, for any thread. Clones share everything.
#[derive(Clone, Default)]
pub struct Control {
    interrupt: Interrupt,
    providers: Arc<Mutex<Vec<Weak<dyn Provider>>>>,
    has_state: Arc<AtomicBool>,
}

impl Control {
    /// Stops the engine, a wait for the lock, and a wait for approval.
    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// Whether a state has been opened for changing, so that it may need saving and unlocking.
    pub fn has_state(&self) -> bool {
        self.has_state.load(Ordering::SeqCst)
    }

    /// Ends every provider process, whatever it is doing.
    pub async fn close_providers(&self) {
        let providers = std::mem::take(&mut *self.providers());
        let mut closing = JoinSet::new();
        for provider in providers.iter().filter_map(Weak::upgrade) {
            closing.spawn(async move { provider.close().await });
        }
        closing.join_all().await;
    }

    pub(crate) fn note_state(&self) {
        self.has_state.store(true, Ordering::SeqCst);
    }

    pub(crate) fn note_provider(&self, provider: &Arc<dyn Provider>) {
        self.providers().push(Arc::downgrade(provider));
    }

    fn providers(&self) -> MutexGuard<'_, Vec<Weak<dyn Provider>>> {
        self.providers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
