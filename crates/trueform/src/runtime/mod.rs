//! Carrying out an engine's calls: everything that waits, retries, or touches the API or the disk.

/// Returns a diagnostic from a call whose type is not the provider's.
macro_rules! known {
    ($found:expr) => {
        match $found {
            Ok(found) => found,
            Err(diagnostic) => return diagnostic.into(),
        }
    };
}

mod action;
mod batch;
mod checkpoints;
mod create;
mod declarations;
mod definition;
mod delete;
mod ephemeral;
mod erased;
mod function;
mod id;
mod identity;
mod job;
mod listing;
pub(crate) mod logging;
mod operation;
mod provider_config;
mod refresh;
mod resource;
mod service;
mod stored;
mod update;
mod wire_schema;
mod wire_value;

pub(crate) use action::ActionType;
pub(crate) use batch::Batch;
pub(crate) use checkpoints::remember_engine;
pub(crate) use definition::Definition;
pub(crate) use ephemeral::EphemeralType;
pub(crate) use erased::{Client, Link, Typed};
pub(crate) use function::FunctionType;
pub(crate) use id::ImportSyntax;
pub(crate) use listing::ListType;
pub(crate) use operation::{Backoff, Operation, caught};
pub(crate) use service::Service;
