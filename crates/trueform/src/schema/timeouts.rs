//! How long each operation on a resource may take.

use std::time::Duration;

/// The name of the block in which users set [`Timeouts`].
pub(crate) const TIMEOUTS: &str = "timeouts";

/// How long each operation on a resource may take, retries and waiting included. The default is
/// five minutes for a read and twenty for the others.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Timeouts {
    /// Until a new object is ready.
    pub create: Duration,
    /// For a refresh or an import.
    pub read: Duration,
    /// Until a change shows.
    pub update: Duration,
    /// Until the object is gone.
    pub delete: Duration,
}

impl Timeouts {
    pub(crate) fn of(&self, phase: Phase) -> Duration {
        match phase {
            Phase::Create => self.create,
            Phase::Read => self.read,
            Phase::Update | Phase::Action => self.update,
            Phase::Delete => self.delete,
        }
    }
}

impl Default for Timeouts {
    fn default() -> Self {
        let write = Duration::from_mins(20);
        Self { create: write, read: Duration::from_mins(5), update: write, delete: write }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Create,
    Read,
    Update,
    Delete,
    Action,
}

impl Phase {
    pub(crate) const ALL: [Self; 4] = [Self::Create, Self::Read, Self::Update, Self::Delete];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Action => "action",
        }
    }
}
