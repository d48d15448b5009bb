//! Why one step of an apply waits for another.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(super) wait: Wait,
    /// It joins objects of different provider configurations. Such an edge gives way to a cycle,
    /// which arises when one provider is configured from an object that is being replaced.
    pub(super) may_yield: bool,
}

impl Edge {
    /// An edge that never gives way.
    pub(super) fn firm(wait: Wait) -> Self {
        Self { wait, may_yield: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Wait {
    /// The configuration says so.
    Configuration,
    /// A check is evaluated on the finished result.
    Everything,
    /// One half of a replacement waits for the other.
    Replacement,
    /// An object is deleted after the update that lets go of it.
    Release,
    /// A late delete, and a user that only lets go, come after the updates that protect the objects
    /// which stay.
    Protection,
    /// A preference: an object gives up its name before another takes it.
    Name,
    /// A preference: an object is deleted after those whose blocks now depend on its own.
    DeclaredUser,
    /// A preference: under `create_before_destroy`, a block's new keys come before its old ones go.
    NewKey,
    // Each of the rest is a row of `rules::DEPENDENCY_RULES`.
    DeleteAfterUserDeleted,
    WriteAfterUserDeleted,
    DeleteAfterUsedWritten,
    WriteAfterUsedDeleted,
    WriteAfterReleasedDeleted,
    DeleteAfterUserWritten,
}

impl Wait {
    /// What follows "because" in the account of a cycle.
    pub(super) fn explain(self) -> &'static str {
        match self {
            Wait::Configuration => "the configuration makes it depend on that",
            Wait::Everything => "a check comes last",
            Wait::Replacement => "that is the other half of its replacement",
            Wait::Release => "that update lets go of it",
            Wait::Protection => "that update protects an object that stays",
            Wait::Name => "it takes the name of that object",
            Wait::DeleteAfterUserDeleted | Wait::WriteAfterUserDeleted | Wait::DeclaredUser => {
                "that object depends on it"
            }
            Wait::WriteAfterUsedDeleted | Wait::WriteAfterReleasedDeleted => {
                "it depended on that object, which is deleted first"
            }
            Wait::DeleteAfterUsedWritten | Wait::DeleteAfterUserWritten | Wait::NewKey => {
                "create_before_destroy puts the delete last"
            }
        }
    }
}
