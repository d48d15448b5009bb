//! Internal to trueform: the workflow around the engine, as a library.
//!
//! [`memory`] plans and applies a configuration and a state that are held in memory.

pub mod memory;
mod runner;
