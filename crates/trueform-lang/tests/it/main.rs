//! Tests of the language through its public interface.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers fail by panicking")]

mod case_files;
mod formatting;
mod limits;
mod mutation;
mod reuse;
mod rsa;
mod secrets;
mod sizes;
mod support;
mod syntax;
mod writing;
mod yaml;
