//! The SDK through its public API, driven as an engine drives it.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod compile_errors;
mod deferral;
mod driver;
mod formats;
mod imports;
mod inherited;
mod json;
mod lists;
mod mock;
mod planning;
mod property;
mod provider;
mod review;
mod running;
mod secrets;
mod slow_create;
mod trials;
mod types;
mod unconfirmed;
mod validation;
mod wrong_types;
