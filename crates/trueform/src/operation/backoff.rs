//! How long to wait between polls, and between retries.

use std::time::Duration;

use uuid::Uuid;

/// Delays that grow up to a limit.
pub(crate) struct Backoff {
    delay: Duration,
    growth: f64,
    limit: Duration,
    jitter: bool,
}

impl Backoff {
    pub(crate) const SHORTEST: Duration = Duration::from_millis(100);

    /// Grows slowly, so that a wait overshoots by no more than a quarter.
    pub(crate) fn for_polling() -> Self {
        Self { delay: Self::SHORTEST, growth: 1.25, limit: Duration::from_secs(10), jitter: false }
    }

    /// Grows fast and unevenly, so that siblings that were refused together come back apart.
    pub(crate) fn for_retrying() -> Self {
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
