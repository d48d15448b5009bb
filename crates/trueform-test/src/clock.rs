//! Virtual time.
//!
//! The clock runs at its ordinary speed while any call is at work, so a real socket is never timed
//! out early. Once every call in flight is waiting inside the SDK, it jumps to the next timer.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use trueform_contract::Reply;
use trueform_probe::relay::Tap;

#[derive(Default)]
pub(crate) struct Clock(Mutex<Calls>);

#[derive(Default)]
struct Calls {
    in_flight: usize,
    /// How many of those are creates, updates or deletes.
    writes_in_flight: usize,
    is_skipping: bool,
    /// The API keeps its own time, so no wait is skipped.
    is_real_time: bool,
    /// An apply is to be caught in its wait, so no wait of one is skipped.
    is_held: bool,
    /// Told when a held apply has begun to wait.
    on_caught: Option<oneshot::Sender<()>>,
}

impl Clock {
    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn stop_skipping(&self) {
        self.calls().is_real_time = true;
    }

    /// Until [`Clock::release`], an apply that waits is left waiting. The receiver is told when
    /// that happens.
    pub(crate) fn hold(&self) -> oneshot::Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        let mut calls = self.calls();
        calls.is_held = true;
        calls.on_caught = Some(sender);
        receiver
    }

    pub(crate) fn release(&self) {
        let mut calls = self.calls();
        calls.is_held = false;
        calls.on_caught = None;
    }
}

impl Calls {
    /// Pauses Tokio's clock, which makes it jump, exactly while waits are to be skipped.
    fn adjust(&mut self) {
        let all_wait = self.in_flight > 0 && trueform::test_support::waiting() >= self.in_flight;
        let is_caught = all_wait && self.is_held && self.writes_in_flight > 0;
        if is_caught && let Some(sender) = self.on_caught.take() {
            // Nobody listens if the apply has already ended.
            let _ = sender.send(());
        }
        let should_skip = all_wait && !is_caught && !self.is_real_time;
        if should_skip != self.is_skipping && Handle::try_current().is_ok() {
            self.is_skipping = should_skip;
            if should_skip { tokio::time::pause() } else { tokio::time::resume() }
        }
    }
}

/// Counts one call as in flight until it is dropped.
struct InFlight<'a> {
    clock: &'a Clock,
    is_write: bool,
}

impl InFlight<'_> {
    fn count(self) -> Self {
        let mut calls = self.clock.calls();
        calls.in_flight += 1;
        if self.is_write {
            calls.writes_in_flight += 1;
        }
        self
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut calls = self.clock.calls();
        calls.in_flight -= 1;
        if self.is_write {
            calls.writes_in_flight -= 1;
        }
        calls.adjust();
    }
}

impl Tap for Clock {
    async fn around<T: Send>(
        &self,
        writes: bool,
        call: impl Future<Output = Reply<T>> + Send,
    ) -> Reply<T> {
        let _in_flight = InFlight { clock: self, is_write: writes }.count();
        let mut call = pin!(call);
        poll_fn(|context| {
            let polled = call.as_mut().poll(context);
            self.calls().adjust();
            polled
        })
        .await
    }
}
