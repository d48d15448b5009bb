//! Internal to trueform: the backends that keep state, with their locks and workspaces.
//!
//! Each uses the layout and the lock that Terraform and OpenTofu use, so the three can share a
//! state. Every call blocks, and must not be made from an async task.

mod azurerm;
mod backend;
mod gcs;
mod http;
mod kind;
mod kubernetes;
mod local;
mod pg;
mod reader;
mod remote;
mod s3;
mod settings;
mod tfe;
mod web;

pub use backend::{Backend, DEFAULT_WORKSPACE, LocalFiles, Membership, Naming};
pub use settings::{Declaration, Settings, check_kind_exists};
