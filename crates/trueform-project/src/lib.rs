//! Internal to trueform: the workflow around the engine, as a library.
//!
//! [`memory`] plans and applies a configuration and a state that are held in memory.
//!
//! The rest needs the feature `folder`. A `Project` is a folder, an `Environment`, `Options` and a
//! `Frontend`, and each public module has the functions for one kind of work on it. They block, so
//! they must not be called from an async task. They never print: warnings, progress and questions
//! go to the frontend.
//!
//! This crate reads neither the process's environment nor its current directory. The programs that
//! it starts do inherit that environment: providers, provisioners, git and credential helpers.

pub mod memory;
mod runner;

#[cfg(feature = "folder")]
pub mod compare;
#[cfg(feature = "folder")]
pub mod configuration;
#[cfg(feature = "folder")]
pub mod init;
#[cfg(feature = "folder")]
pub mod inspect;
#[cfg(feature = "folder")]
pub mod login;
#[cfg(feature = "folder")]
pub mod plan;
#[cfg(feature = "folder")]
pub mod probe;
#[cfg(feature = "folder")]
pub mod providers;
#[cfg(feature = "folder")]
pub mod recover;
#[cfg(feature = "folder")]
pub mod saved_plan;
#[cfg(feature = "folder")]
pub mod state;
#[cfg(feature = "folder")]
pub mod test_files;
#[cfg(feature = "folder")]
pub mod workspace;

#[cfg(feature = "folder")]
mod backend;
#[cfg(feature = "folder")]
mod control;
#[cfg(feature = "folder")]
mod edit;
#[cfg(feature = "folder")]
mod folder;
#[cfg(feature = "folder")]
mod frontend;
#[cfg(feature = "folder")]
mod host;
#[cfg(feature = "folder")]
mod modules;
#[cfg(feature = "folder")]
mod network;
#[cfg(feature = "folder")]
mod options;
#[cfg(feature = "folder")]
mod project;
#[cfg(feature = "folder")]
mod session;
#[cfg(feature = "folder")]
mod variables;
#[cfg(feature = "folder")]
mod versions;

#[cfg(feature = "folder")]
pub use self::{
    control::Control,
    edit::{Edit, Edited, IfMissing},
    frontend::{Event, Frontend, Question},
    options::{Approval, Backup, Locking, Options, Safety, VariableSetting},
    project::Project,
    session::Session,
};
#[cfg(feature = "folder")]
pub use trueform_backend::DEFAULT_WORKSPACE;
#[cfg(feature = "folder")]
pub use trueform_install::{Constraints, Event as InstallEvent, Platform};
#[cfg(feature = "folder")]
pub use trueform_os::Environment;
