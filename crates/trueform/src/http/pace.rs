//! Limits on how often requests start, and on how many are under way.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep};

use crate::Result;
use crate::operation::{LONGEST, Operation};
use crate::sync::{counted, lock};

/// A request that was not itself told to wait is held for no longer than this.
const LONGEST_HOLD: Duration = Duration::from_secs(30);

pub(super) struct Pace {
    slots: Semaphore,
    interval: Duration,
    /// When the next request may start, if one has been put off.
    next: Mutex<Option<Instant>>,
}

impl Default for Pace {
    fn default() -> Self {
        let slots = Semaphore::new(Semaphore::MAX_PERMITS);
        Self { slots, interval: Duration::ZERO, next: Mutex::default() }
    }
}

impl Pace {
    pub(super) fn set_interval(&mut self, interval: Duration) {
        self.interval = interval.min(LONGEST);
    }

    pub(super) fn set_concurrency(&mut self, requests: u16) {
        self.slots = Semaphore::new(requests.into());
    }

    /// Waits until a request may start. It is under way for as long as the permit is held.
    pub(super) async fn admit(&self) -> Result<SemaphorePermit<'_>> {
        let permit = counted(self.slots.acquire()).await?;
        let now = Instant::now();
        let start = {
            let mut next = lock(&self.next);
            let start = next.map_or(now, |next| next.max(now));
            *next = Some(start + self.interval);
            start
        };
        if start > now {
            pause(start - now, "keeping to the API's rate limit").await?;
        }
        Ok(permit)
    }

    /// Puts off every request that has not yet asked to start.
    pub(super) fn hold(&self, delay: Duration) {
        let mut next = lock(&self.next);
        *next = (*next).max(Some(Instant::now() + delay.min(LONGEST_HOLD)));
    }
}

/// Sleeps, unless the operation in progress is stopped or runs out of time.
async fn pause(delay: Duration, doing: &str) -> Result<()> {
    match Operation::current() {
        Some(operation) => operation.pause(delay, doing).await,
        None => {
            sleep(delay).await;
            Ok(())
        }
    }
}
