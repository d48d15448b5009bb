//! How a project asks and reports.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use trueform_config::Variable;
use trueform_engine::{PlanMode, Tally};
use trueform_state::{InstanceAddress, ObjectAddress, Output, ProviderSource};
use trueform_value::{Diagnostics, Text};

use crate::control::Control;
use crate::edit::Edited;

/// Whoever a project works for: a terminal, a test, another program. Any thread may call it.
pub trait Frontend: Send + Sync {
    /// Told of each step as it happens. It must not block for long.
    fn report(&self, event: Event<'_>);

    /// Given the warnings of each step that succeeds. Those of one that fails are in its error.
    fn warn(&self, warnings: Diagnostics);

    /// A value for a root variable that has none, as a user would type it. After a `None` no more
    /// are asked for, and the variables that are left are errors.
    fn ask_variable(&self, variable: &Variable) -> Option<String>;

    /// The token that the user has made on a page of `host`, if they give one.
    fn ask_token(&self, _host: &str) -> Option<String> {
        None
    }

    /// Whether to go ahead. It is an error if nobody can answer.
    fn confirm(&self, question: &Question) -> Result<bool, Diagnostics>;

    /// Called once, inside the project's Tokio runtime, before the first lock, provider or
    /// question. From then on, the work should be stopped through `control` and not killed.
    fn supervise(&self, _control: Control) -> io::Result<()> {
        Ok(())
    }
}

/// Something that a project has done, or is doing.
///
/// A change to the state is reported as soon as it is stored, so it is known even if releasing the
/// lock then fails.
#[derive(Debug)]
pub enum Event<'a> {
    /// A step in fetching modules or providers.
    Install(trueform_install::Event<'a>),
    /// A state is open for changing, and any warning about its recovery has been given.
    StateOpened,
    /// The engine is set up, and its own events may follow.
    EngineReady,
    /// A step of the engine.
    Engine(trueform_engine::Event<'a>),
    /// A call of the engine has returned, so nothing is in progress.
    EngineIdle,
    /// An apply is about to begin a round, after which it will have done this much.
    Applying(Tally),
    /// A round has succeeded, and what waited is about to be planned.
    RoundApplied {
        /// The first is 1.
        number: usize,
        /// What it did.
        tally: Tally,
    },
    /// An apply has succeeded.
    Applied {
        /// The mode of its plan.
        mode: PlanMode,
        /// What it did, in all its rounds.
        tally: Tally,
        /// The outputs of the new state.
        outputs: &'a BTreeMap<Text, Output>,
    },
    /// An object is now in the state, at this address.
    Imported(&'a InstanceAddress),
    /// An edit of the state is stored.
    Edited(&'a Edited),
    /// A dry run has found what an edit would do.
    WouldEdit(&'a Edited),
    /// A state that a migration will overwrite has been saved in this file.
    StateKept(&'a Path),
    /// A migration has copied one state.
    StateCopied {
        /// The workspace that it belongs to.
        workspace: &'a str,
        /// Where it is now.
        location: &'a str,
    },
    /// The workspace of this name is gone.
    WorkspaceDeleted(&'a str),
    /// A login goes on in a browser, at this URL.
    VisitPage(&'a str),
}

/// A step that needs approval.
#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    /// Carry out the plan that has been shown?
    Apply {
        /// The plan's mode.
        mode: PlanMode,
        /// The workspace that it changes.
        workspace: String,
        /// Which round of the apply it is. The first is 1.
        round: usize,
    },
    /// Copy the local state to the backend that is now configured?
    CopyLocalState {
        /// The backend's type, such as `s3`.
        backend: &'static str,
    },
    /// Copy a state over one that the new backend already holds?
    OverwriteState {
        /// Where that state is.
        location: String,
        /// How many objects it has.
        objects: usize,
    },
    /// Hand objects to another provider?
    ReplaceProvider {
        /// The provider that has them.
        from: ProviderSource,
        /// The provider that would get them.
        to: ProviderSource,
        /// The objects.
        objects: Vec<ObjectAddress>,
    },
    /// Release a lock whose holder may still be running?
    ForceUnlock,
    /// Make and destroy the objects that the probe has listed?
    Probe,
    /// Get a token from a host, and keep it?
    Login {
        /// The host.
        host: String,
        /// The file or the helper that would keep it.
        place: String,
    },
}
