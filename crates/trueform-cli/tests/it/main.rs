//! The real binary, in temporary directories, with `terraform_data` and the built-in sandbox.
#![allow(clippy::unwrap_used, clippy::panic)]

mod bots;
#[cfg(unix)]
mod compare;
mod encodings;
mod formats;
#[cfg(unix)]
mod intercept;
mod json;
mod json_provider_keys;
mod json_provisioners;
mod logs;
mod probe;
mod secrets;
#[cfg(unix)]
mod signals;
#[path = "../support/mod.rs"]
mod support;
#[cfg(unix)]
mod terminal;

use support::{Project, SANDBOX};
