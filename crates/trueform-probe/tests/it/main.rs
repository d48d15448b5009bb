//! What the probe may and may not ask of a provider, as tables.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers fail by panicking")]

mod dependents;
mod imports;
mod leftovers;
mod naming;
mod recorder;
mod restraint;
mod table;
