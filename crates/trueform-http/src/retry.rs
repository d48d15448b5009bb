//! How often a request is tried again, and how long to wait between tries.

use std::time::Duration;

use jiff::Timestamp;
use ureq::http::HeaderMap;
use ureq::http::header::RETRY_AFTER;

/// The waits double, from the first to the longest. A server's `Retry-After` lengthens one, but
/// not past the longest. The default is to try only once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retries {
    /// How many more times a request is tried after the first.
    pub count: u32,
    /// The wait before the second try.
    pub first_wait: Duration,
    /// The limit on any wait.
    pub longest_wait: Duration,
}

impl Retries {
    /// How long to wait after a failure that has been preceded by `earlier` others. `headers` are
    /// those of the answer, if there was one.
    pub fn wait(&self, earlier: u32, headers: &HeaderMap) -> Duration {
        let doubled = self.first_wait.saturating_mul(2u32.saturating_pow(earlier));
        doubled.max(retry_after(headers).unwrap_or_default()).min(self.longest_wait)
    }
}

/// The header holds a number of seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
    date.duration_since(Timestamp::now()).try_into().ok()
}
