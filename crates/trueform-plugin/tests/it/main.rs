//! Both ends of the protocol against each other. The interop suite tries them against Go peers.
#![allow(clippy::unwrap_used, clippy::panic)]

#[cfg(unix)]
mod launch;
mod round_trip;
