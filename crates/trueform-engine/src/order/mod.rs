//! The order of an apply. Every rule is in this module, and every edge records its reason.
//!
//! Creates, updates and reads (together, *writes*) follow the configuration's references. Deletes
//! follow the dependencies in the state. `rules` has both; `releases` finds the deletes that may
//! come later than Terraform would have them. Where the rules leave two steps to race,
//! `preferences` picks the safer order, with the help of `contests` for names.

mod contests;
mod graph;
mod lost_races;
mod name_index;
mod preferences;
mod reason;
mod releases;
mod rules;
mod steps;
mod targets;

pub(crate) use contests::{Contest, Contests};
pub(crate) use graph::{StepGraph, drop_cyclic, order};
pub(crate) use lost_races::{lost_races, races_lost_in_plan};
pub(crate) use preferences::{add_preferences, stop_waiting_in_vain};
pub(crate) use releases::{
    check_no_late_delete_begun, find_releases, is_kept_while_referenced, plan_late_deletes,
    releases_among,
};
pub(crate) use rules::{Fence, Lateness, Releases};
pub(crate) use steps::{Step, StepId, Steps};
pub(crate) use targets::untargeted_deletes;
