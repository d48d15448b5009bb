//! The ways in which the API is made to misbehave, and which requests each one hits.

use std::str::FromStr;
use std::time::{Duration, Instant};

use crate::{Error, Pattern, Request};

/// What `Retry-After` says, in seconds.
pub(crate) const RETRY_AFTER_SECONDS: u16 = 1;
/// How long a throttle or a lag lasts. A client that waits for a second is safely past it.
const WHILE: Duration = Duration::from_millis(900);
/// A lack of rights lasts, but a client that takes it for a delay must get an answer in the end.
const MAX_FORBIDDEN: usize = 3;

/// One way to misbehave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The request is answered with 403 and not forwarded, up to three times.
    Forbidden,
    /// For a second, the request is answered with 429 and not forwarded.
    Throttled,
    /// The request is answered with 500 and not forwarded.
    ServerError,
    /// The request is carried out, and then answered with 502.
    BadGateway,
    /// The request is carried out, and the connection is closed with no answer.
    Dropped,
    /// The request is carried out, and the answer's body is not valid JSON.
    Garbled,
    /// The request is carried out, and the answer's body is `{}`.
    Emptied,
    /// For a second, a read gets the answer that it got before the first write.
    Stale,
    /// For a second, reads do not show the object that a write has made.
    Missing,
}

impl FaultKind {
    const ALL: [Self; 9] = [
        Self::Forbidden,
        Self::Throttled,
        Self::ServerError,
        Self::BadGateway,
        Self::Dropped,
        Self::Garbled,
        Self::Emptied,
        Self::Stale,
        Self::Missing,
    ];

    /// As a command line spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Forbidden => "403",
            Self::Throttled => "429",
            Self::ServerError => "500",
            Self::BadGateway => "502",
            Self::Dropped => "drop",
            Self::Garbled => "garble",
            Self::Emptied => "empty",
            Self::Stale => "stale",
            Self::Missing => "missing",
        }
    }
}

impl FromStr for FaultKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|kind| kind.name() == name);
        found.ok_or_else(|| Error::FaultKind(Self::ALL.map(Self::name).join(", ")))
    }
}

/// What is to go wrong, and with which request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What goes wrong.
    pub kind: FaultKind,
    /// The requests that must pass first, in this order. Others may come between them.
    pub after: Vec<Pattern>,
    /// The request that is hit.
    pub at: Pattern,
}

/// A fault that is waiting for its request, or has met it.
pub(crate) struct Armed {
    pub(crate) fault: Fault,
    /// How many of the requests before its own have passed.
    passed: usize,
    first_hit: Option<Instant>,
    hits: usize,
}

impl Armed {
    pub(crate) fn new(fault: Fault) -> Self {
        Self { fault, passed: 0, first_hit: None, hits: 0 }
    }

    /// Takes note of a request, and says whether the fault hits it.
    pub(crate) fn hits(&mut self, request: &Request, now: Instant) -> bool {
        if let Some(awaited) = self.fault.after.get(self.passed) {
            self.passed += usize::from(awaited.matches(request));
            return false;
        }
        let is_target = self.fault.at.matches(request);
        let is_hit = match self.first_hit {
            None => is_target,
            Some(first) => {
                let lasts = now.saturating_duration_since(first) < WHILE;
                match self.fault.kind {
                    FaultKind::Forbidden => is_target && self.hits < MAX_FORBIDDEN,
                    FaultKind::Throttled => is_target && lasts,
                    FaultKind::Stale | FaultKind::Missing => request.method().is_safe() && lasts,
                    _ => false,
                }
            }
        };
        if is_hit {
            self.first_hit.get_or_insert(now);
            self.hits += 1;
        }
        is_hit
    }
}
