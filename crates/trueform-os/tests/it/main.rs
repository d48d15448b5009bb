//! Each contract, held against the system that the tests run on.
#![allow(clippy::unwrap_used, clippy::panic)]

mod files;
mod locks;
mod processes;
