//! The engine through its public interface, against a small provider in this process.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod arguments;
mod as_terraform;
mod blocks;
mod cloud;
mod contract;
mod explanations;
mod generation;
mod ignored_secrets;
mod late_deletes;
mod lifecycle;
mod limits;
mod ordering;
mod ordering_rules;
mod owed_replacements;
mod project;
mod races;
mod reads_in_modules;
mod refusals;
mod repeats;
mod rounds;
mod targets;
