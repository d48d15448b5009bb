//! What every part of one call of the engine is given.

use std::path::Path;
use std::sync::Arc;

use trueform_config::{Configuration, Variables};
use trueform_state::State;

use crate::host::{Host, Interrupt};
use crate::pool::Pool;

/// What a plan is made from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The configuration, which loaded with no error.
    pub configuration: &'a Configuration,
    /// The values of its root variables.
    pub variables: &'a Variables,
    /// The stored state.
    pub state: &'a State,
}

/// The providers and the settings of an [`Engine`](crate::Engine), whose fields say more.
pub(crate) struct Context<'a> {
    pub(crate) host: &'a Arc<dyn Host>,
    pub(crate) pool: &'a Pool,
    /// At least 1.
    pub(crate) parallelism: usize,
    pub(crate) workspace: &'a str,
    pub(crate) base_dir: &'a Path,
    pub(crate) original_dir: &'a Path,
    pub(crate) interrupt: &'a Interrupt,
    pub(crate) as_terraform: bool,
}
