//! Internal to trueform: finds lifecycle faults in any provider, by experiment.
//!
//! A folder's resource blocks are read as `examples`, and `inputs` says how each may be varied.
//! The `experiments` on an example run as `trials`, which journal every object. A symptom becomes
//! a script of plain steps, which `findings` shrinks, runs again and writes out as shell. Every
//! step goes through the engine, so the probe holds a provider to the engine's own rules.

mod compare;
mod examples;
mod experiments;
mod findings;
mod hcl;
mod inputs;
mod interception;
mod mark;
mod meaning;
mod options;
mod places;
mod policy;
mod probe;
mod references;
pub mod relay;
mod report;
mod schedule;
mod secrets;
mod spelling;
mod term;
mod trials;
mod words;

pub use options::{HostWithVariables, Intercept, Options, Output};
pub use probe::{Intention, Probe};
pub use report::{
    Advice, Behaviour, Clue, Coverage, Finding, Kind, Leftover, Progress, Report, Severity, Waivers,
};
