//! Which state a project works on, and opening it.

mod choice;
mod declaration;
mod files;
mod migrate;
mod record;
mod routes;
mod states;
mod workspace;

pub use choice::{BackendOptions, IfChanged};
pub(crate) use choice::{current, find, initialise};
pub(crate) use declaration::check_type;
pub(crate) use files::{check_backup, is_file_of, open_file, redirect};
pub(crate) use states::{Backend, read_remote_state};
pub(crate) use workspace::{
    WORKSPACE_VARIABLE, check_workspace_name, current_workspace, select_workspace,
};
