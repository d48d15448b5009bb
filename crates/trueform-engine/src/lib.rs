//! Internal to trueform: loads a configuration, plans it and applies it.
//!
//! The engine is handed its providers and its state, and reports through [`Event`]s. It knows
//! nothing of terminals, gRPC or the network. Its futures are not `Send`: one thread evaluates
//! and schedules, and providers work in parallel around it.

mod applying;
mod builtin;
pub mod config;
mod engine;
mod event;
mod graph;
mod host;
mod object;
mod plan;
mod planning;
mod pool;
mod program;
mod run;
mod secrets;
mod suggest;
mod survey;

pub use applying::{Applied, ApplyOptions};
pub use config::{Configuration, Input, InputValue, Variables};
pub use engine::{Engine, Inputs};
pub use event::{Event, Operation, Verb};
pub use host::{Host, Interrupt};
pub use object::decode_record;
pub use plan::{
    Action, Cause, Change, OutputChange, Plan, PlanMode, PlanOptions, ProviderPackage, Reason,
    Selection, Tally,
};
