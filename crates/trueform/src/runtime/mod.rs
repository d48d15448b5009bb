//! Carrying out an engine's calls: everything that waits, retries, or touches the API or the disk.

/// The value of a `Result`, whose error is returned at once as the call's `Reply`.
macro_rules! or_return {
    ($found:expr) => {
        match $found {
            Ok(found) => found,
            Err(diagnostic) => return diagnostic.into(),
        }
    };
}

mod action;
mod batch;
mod create;
mod declarations;
mod definition;
mod delete;
mod ephemeral;
mod erased;
mod faults;
mod function;
mod job;
mod listing;
mod parent;
mod provider_config;
mod refresh;
mod resource;
mod service;
mod stored;
mod update;
mod wrapping;

pub(crate) use action::ActionType;
pub(crate) use batch::Batch;
pub(crate) use definition::{Definition, ResourceType};
pub(crate) use ephemeral::EphemeralType;
pub(crate) use erased::Typed;
pub(crate) use function::FunctionType;
pub(crate) use listing::ListType;
pub(crate) use service::Service;
pub(crate) use wrapping::{Logs, Router, Whereabouts};
