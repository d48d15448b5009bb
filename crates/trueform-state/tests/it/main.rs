//! Addresses, the state file, the local store and the journal, through the public interface.

#![expect(clippy::panic, clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod address;
mod enclosing;
mod faults;
mod format;
mod journal;
mod local;
mod outages;
mod remote;
mod stale_journals;
mod support;
mod write_rate;
