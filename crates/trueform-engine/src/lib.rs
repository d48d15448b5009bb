//! Internal to trueform: plans a configuration and applies the plan.
//!
//! The engine is handed its providers and its state, and reports through [`Event`]s. It knows
//! nothing of terminals, gRPC or the network. Its futures are not `Send`: one thread evaluates
//! and schedules, and providers work in parallel around it.

// Each group of modules imports only from itself and the groups above it.

mod cause;
mod digest;
mod event;
mod graph;
mod leaves;
mod log;
mod secrets;
mod selection;

mod builtin;
mod context;
mod host;
mod moves;
mod pool;
mod record;

mod names;

mod program;

mod walk;

mod inspect;
mod validate;

mod plan;

mod order;

mod diagram;
mod planning;

mod applying;

mod engine;

pub use applying::{Applied, ApplyOptions};
pub use cause::Cause;
pub use context::Inputs;
pub use diagram::{Diagram, Shape, Walked};
pub use engine::Engine;
pub use event::{Event, Operation, Verb};
pub use host::{Host, Interrupt};
pub use inspect::ResourceGraph;
pub use log::LoggedStep;
pub use plan::{
    Action, Change, Handling, OutputChange, Plan, PlanMode, PlanOptions, ProviderPackage, Reason,
    RelevantAttribute, Remainder, Repeat, Round, Subject, Tally, WaitReason, Waiting,
};
pub use program::optional_providers;
pub use record::decode_record;
pub use selection::{Selection, shell_word, target_flags};
