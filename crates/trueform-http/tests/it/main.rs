//! The client against servers on loopback, and its rules as tables.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod certificates;
mod exchanges;
mod rules;
