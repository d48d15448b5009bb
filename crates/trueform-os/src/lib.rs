//! Internal to trueform: what differs between Linux, macOS and Windows.
//!
//! A module that makes system calls states its contract in `mod.rs`, and keeps it in `unix.rs` and
//! `windows.rs`. No other crate calls the system except through the standard library.

pub mod atomic;
pub mod child;
mod disk;
mod environment;
pub mod file;
pub mod link;
pub mod lock;
pub mod path;
pub mod platform;
pub mod process;
pub mod shell;
pub mod signal;
pub mod socket;
pub mod terminal;
pub mod user;
#[cfg(windows)]
mod win32;

pub use disk::{Disk, RealDisk};
pub use environment::Environment;
