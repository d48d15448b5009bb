//! The choices that hold for every kind of work on a project.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

/// How a project gets its variables, opens its state and calls its providers.
#[derive(Clone, Default)]
pub struct Options {
    /// Settings of root variables. A later one wins, and all win over the environment and over
    /// the files that are read automatically.
    pub variables: Vec<VariableSetting>,
    /// Whether the state is locked before it is changed.
    pub locking: Locking,
    /// A file to use in place of the local backend's own.
    pub state_file: Option<PathBuf>,
    /// A file to write changes to, which leaves the state that is read as it was.
    pub state_out: Option<PathBuf>,
    /// A folder to read the root module from. The backend, the files of variables and all that is
    /// installed are still the project's.
    pub configuration_folder: Option<String>,
    /// Where the local backend keeps the state from before a change.
    pub backup: Backup,
    /// The most provider calls in flight at once, if not the engine's default.
    pub parallelism: Option<NonZeroUsize>,
}

/// A source of values for root variables.
#[derive(Clone)]
pub enum VariableSetting {
    /// One variable, as a user would type it.
    Value {
        /// The variable's name.
        name: String,
        /// A string, or an expression if the variable's type is compound.
        value: String,
    },
    /// A `.tfvars` or `.tfvars.json` file.
    File(PathBuf),
}

/// Whether the state is locked before it is changed.
#[derive(Clone, Copy, Debug)]
pub enum Locking {
    /// Take the lock, and wait at most this long for it.
    Wait(Duration),
    /// Take no lock.
    Skip,
    /// Take no lock and recover nothing, for work that only plans.
    ReadOnly,
}

impl Default for Locking {
    fn default() -> Self {
        Self::Wait(Duration::ZERO)
    }
}

/// Where the local backend keeps the state from before a change.
#[derive(Clone, Debug, Default)]
pub enum Backup {
    /// Beside the state, as `NAME.backup`.
    #[default]
    Beside,
    /// In this file.
    File(PathBuf),
    /// Nowhere.
    None,
}

/// Whether a step that needs the user's approval has it already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    /// Ask the frontend.
    Ask,
    /// Go ahead.
    Given,
}

/// Whether a step that would lose track of objects is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safety {
    /// Refuse it.
    Checked,
    /// Go ahead.
    Forced,
}
