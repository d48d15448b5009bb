//! The order of an apply. Every rule is in this module, and every edge records its reason.
//!
//! Creates, updates and reads (together, *writes*) follow the configuration's references. Deletes
//! follow the dependencies in the state. `rules` has both; `releases` finds the deletes that may
//! come later than Terraform would have them.

mod graph;
mod reason;
mod releases;
mod rules;
mod steps;
mod targets;

pub(crate) use graph::{StepGraph, drop_cyclic, order};
pub(crate) use releases::{
    check_no_late_delete_begun, find_releases, is_kept_while_referenced, plan_late_deletes,
    releases_among,
};
pub(crate) use rules::{Fence, Lateness, Releases};
pub(crate) use steps::{Step, StepId, Steps};
pub(crate) use targets::{drop_untargeted_deletes, untargeted_deletes};
