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
pub(super) struct Clock(Mutex<Calls>);

#[derive(Default)]
struct Calls {
    in_flight: usize,
    writes: usize,
    is_skipping: bool,
    /// The API keeps its own time, so no wait is skipped.
    is_real: bool,
    /// An apply is to be caught in its wait, so no wait of one is skipped.
    is_held: bool,
    alarm: Option<oneshot::Sender<()>>,
}

impl Clock {
    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn stop_skipping(&self) {
        self.calls().is_real = true;
    }

    /// Until [`Clock::release`], an apply that waits is left waiting, and sets off the alarm.
    pub(super) fn hold(&self) -> oneshot::Receiver<()> {
        let (alarm, bell) = oneshot::channel();
        let mut calls = self.calls();
        (calls.is_held, calls.alarm) = (true, Some(alarm));
        bell
    }

    pub(super) fn release(&self) {
        let mut calls = self.calls();
        (calls.is_held, calls.alarm) = (false, None);
    }
}

impl Calls {
    fn adjust(&mut self) {
        let all_wait = self.in_flight > 0 && trueform::test_support::waiting() >= self.in_flight;
        let is_caught = all_wait && self.is_held && self.writes > 0;
        if let Some(alarm) = self.alarm.take_if(|_| is_caught) {
            // Nobody listens if the apply has already ended.
            let _ = alarm.send(());
        }
        let skips = all_wait && !is_caught && !self.is_real;
        if skips != self.is_skipping && Handle::try_current().is_ok() {
            self.is_skipping = skips;
            if skips { tokio::time::pause() } else { tokio::time::resume() }
        }
    }
}

struct InFlight<'a>(&'a Clock, usize);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut calls = self.0.calls();
        calls.in_flight -= 1;
        calls.writes -= self.1;
        calls.adjust();
    }
}

impl Tap for Clock {
    async fn around<T: Send>(
        &self,
        writes: bool,
        call: impl Future<Output = Reply<T>> + Send,
    ) -> Reply<T> {
        let flight = InFlight(self, writes.into());
        self.calls().in_flight += 1;
        self.calls().writes += flight.1;
        let mut call = pin!(call);
        poll_fn(|context| {
            let polled = call.as_mut().poll(context);
            self.calls().adjust();
            polled
        })
        .await
    }
}
